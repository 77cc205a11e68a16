"""The number of events to expect in each group, with a range that held in the backtest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from kithgraph_core.forecast import Expected
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.tasks.conformal import COVERAGE

_DRIFTS = np.arange(0.1, 5, 0.05)  # drifts to try, in log-odds. A few windows cannot rule out a drift of 0.1


class Tested(NamedTuple):
    """The forecasts and outcomes of the people in one backtested window."""

    probabilities: Doubles
    happened: Mask
    groups: pd.Series | None


@dataclass(frozen=True)
class Ranges:
    """The drifts in log-odds, for the total and for groups, that widen a binomial range. A group shares its drift."""

    of_all: float
    of_groups: float

    @classmethod
    def fit(cls, windows: Sequence[Tested]) -> tuple[Self, Mask]:
        """Finds the least drifts at which nine ranges in ten held in the backtest. Also gives which ranges held."""
        totals = pd.concat([_sums(it.probabilities, it.happened, None) for it in windows])
        groups = pd.concat([totals[:0], *(_sums(*it) for it in windows if it.groups is not None)])
        drifts, held = [], []
        for counts in (totals, groups):
            drifts.append(
                next((it for it in _DRIFTS if _held(counts, it).sum() >= COVERAGE * len(counts)), _DRIFTS[-1])
            )
            held.append(_held(counts, drifts[-1]))
        return cls(*map(float, drifts)), np.concatenate(held)

    def total(self, probabilities: Doubles) -> Expected:
        return next(
            iter(_expected(probabilities, None, self.of_all).values()), Expected(people=0, number=0, low=0, high=0)
        )

    def by_group(self, probabilities: Doubles, groups: pd.Series) -> dict[str, Expected]:
        """Gives each group's expected number and range, the largest number first."""
        return dict(sorted(_expected(probabilities, groups, self.of_groups).items(), key=lambda item: -item[1].number))


def _sums(probabilities: Doubles, happened: Mask | None, groups: pd.Series | None) -> pd.DataFrame:
    people = pd.DataFrame({"people": 1, "number": probabilities, "happened": 0 if happened is None else happened})
    return people.groupby(np.zeros(len(people)) if groups is None else groups.to_numpy()).sum()


def _bounds(counts: pd.DataFrame, drift: float) -> tuple[Doubles, Doubles]:
    from scipy.stats import binom

    people, tail = counts["people"].to_numpy(), (1 - COVERAGE) / 2
    odds = logit(counts["number"].to_numpy(float) / people)
    return binom.ppf(tail, people, expit(odds - drift)), binom.ppf(1 - tail, people, expit(odds + drift))


def _held(counts: pd.DataFrame, drift: float) -> Mask:
    low, high = _bounds(counts, drift)
    return np.asarray(counts["happened"].between(low, high))


def _expected(probabilities: Doubles, groups: pd.Series | None, drift: float) -> dict[str, Expected]:
    counts = _sums(probabilities, None, groups)
    rows = zip(counts.index, counts["people"], counts["number"], *_bounds(counts, drift), strict=True)
    return {str(name): Expected(people=n, number=number, low=low, high=high) for name, n, number, low, high in rows}
