"""The number of events, or the sum of amounts, to expect in each group, with a range that held in the backtest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from kithgraph_core.forecast import Expected
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.tasks.conformal import COVERAGE, DEVIATIONS

_DRIFTS = np.arange(0.1, 5, 0.05)  # drifts to try. A few windows cannot rule out a drift of 0.1


class Tested(NamedTuple):
    """The forecasts and outcomes of the people in one backtested window."""

    found: pd.DataFrame
    """What is `expected` of each person, and for an amount its `spread`. A probability of 0 or 1 is `certain`."""
    happened: NDArray[Any]
    groups: pd.Series | None


@dataclass(frozen=True)
class Ranges:
    """The drifts, for the total and for groups, that widen the range of chance alone. A group shares its drift.

    For events a drift is in log-odds, and for amounts in each person's standard deviations.
    """

    of_all: float
    of_groups: float

    @classmethod
    def fit(cls, windows: Sequence[Tested]) -> tuple[Self, pd.DataFrame]:
        """Finds the least drifts at which nine ranges in ten held in the backtest.

        Also gives a row for each range, with its sums and whether it `held`. Those for everyone come first.
        """
        totals = pd.concat([_sums(it.found.assign(happened=it.happened), None) for it in windows])
        grouped = (_sums(it.found.assign(happened=it.happened), it.groups) for it in windows if it.groups is not None)
        drifts, held = [], []
        for sums in (totals, pd.concat([totals[:0], *grouped])):
            drifts.append(next((it for it in _DRIFTS if _held(sums, it).sum() >= COVERAGE * len(sums)), _DRIFTS[-1]))
            held.append(sums.assign(held=_held(sums, drifts[-1])))
        # With no groups to go by, a group is taken to drift as far as everyone does.
        return cls(float(drifts[0]), float(drifts[bool(len(held[1]))])), pd.concat(held)

    def total(self, found: pd.DataFrame) -> Expected:
        return next(iter(_expected(found, None, self.of_all).values()), Expected(people=0, number=0, low=0, high=0))

    def by_group(self, found: pd.DataFrame, groups: pd.Series) -> dict[str, Expected]:
        """Gives each group's expected number and range, the largest number first."""
        return dict(sorted(_expected(found, groups, self.of_groups).items(), key=lambda item: -item[1].number))


def _sums(found: pd.DataFrame, groups: pd.Series | None) -> pd.DataFrame:
    people = found.filter(["expected", "spread", "happened"]).astype(float).assign(people=1)
    if "spread" in found:
        people = people.assign(variance=found["spread"] ** 2, negative=found["low"] < 0)
    else:
        people = people.assign(
            certain=found.get("certain", False), sure=found.get("certain", False) * found["expected"]
        )
    return people.groupby(np.zeros(len(people)) if groups is None else groups.to_numpy()).sum()


def _bounds(sums: pd.DataFrame, drift: float) -> tuple[Doubles, Doubles]:
    from scipy.stats import binom

    expected = sums["expected"].to_numpy(float)
    if "spread" in sums:
        half = DEVIATIONS * np.sqrt(sums["variance"].to_numpy()) + drift * sums["spread"].to_numpy()
        return np.where(sums["negative"] > 0, expected - half, np.maximum(expected - half, 0)), expected + half
    people, sure, tail = (sums["people"] - sums["certain"]).to_numpy(), sums["sure"].to_numpy(), (1 - COVERAGE) / 2
    odds = logit(((expected - sure) / np.maximum(people, 1)).clip(1e-12, 1 - 1e-12))
    low, high = binom.ppf(tail, people, expit(odds - drift)), binom.ppf(1 - tail, people, expit(odds + drift))
    return (sure + low).astype(int), (sure + high).astype(int)


def _held(sums: pd.DataFrame, drift: float) -> Mask:
    return np.asarray(sums["happened"].between(*_bounds(sums, drift)))


def _expected(found: pd.DataFrame, groups: pd.Series | None, drift: float) -> dict[str, Expected]:
    sums = _sums(found, groups)
    rows = zip(sums.index, sums["people"], sums["expected"], *(it.tolist() for it in _bounds(sums, drift)), strict=True)
    return {str(name): Expected(people=n, number=number, low=low, high=high) for name, n, number, low, high in rows}
