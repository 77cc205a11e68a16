"""Targets that mix scales, such as hourly and annual pay or two currencies, which another property tells apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.features.columns import FEW_VALUES, Column, read_column
from kithgraph_gcn.tasks.regression import as_written, decimal_places

_APART = 7  # times, between neighbouring groups' medians: more than a promotion pays, less than annual over monthly pay
_TAIL_RATIO, _TAIL = 2, 0.05  # the least ratio between the two scales' facing tails; the share of each that is its tail
_SHOWN_BY, _LEAST = 5, 3  # known people: to show that there is a second scale; and to give a group its factor
_VARIED = 0.2  # of the amounts must differ from their group's median: otherwise the group just sets the amount
_SAME = 2  # times: a group whose median is this near the largest group's is on the same scale


@dataclass(frozen=True)
class Scales:
    """A factor for each group. Amounts are learnt on the largest group's scale, and written on each person's own."""

    name: str
    """The property that tells the scales apart."""
    values: tuple[str, ...]
    factors: Doubles
    typical: float
    """The largest group's median."""
    whole: bool
    places: int | None = None

    @classmethod
    def find(cls, people: pd.DataFrame, columns: Iterable[Column], rows: Rows, amounts: Doubles) -> Self | None:
        """Finds the property with the fewest values that separates the known `amounts` of `rows` into scales."""
        whole, rows, amounts = not (amounts % 1).any(), rows[amounts > 0], amounts[amounts > 0]
        few = [each for each in columns if each.is_grouping and each.codes.max() < FEW_VALUES]
        for column in sorted(few, key=lambda each: each.codes.max()):
            if _are_separated(amounts[column.codes[rows] >= 0], column.codes[rows][column.codes[rows] >= 0]):
                groups = pd.Series(amounts, rows).groupby(_texts(people, column.name)).agg(["median", "size"])
                groups = groups[groups["size"] >= _LEAST]
                typical = float(groups["median"][groups["size"].idxmax()])
                factors = groups["median"].to_numpy() / typical
                factors = np.where((factors < _SAME) & (factors > 1 / _SAME), 1.0, factors)
                return cls(column.name, tuple(groups.index), factors, typical, whole, decimal_places(amounts))
        return None

    def factors_of(self, people: pd.DataFrame, amounts: Doubles) -> Doubles:
        """Gives each person's factor: by the property, or else by their known amount, or else NaN."""
        by_property = _texts(people, self.name).map(dict(zip(self.values, self.factors, strict=True)))
        factors = np.array(by_property.reindex(range(len(people))), np.float64)
        by_amount = np.isnan(factors) & (amounts > 0)
        distances = np.abs(np.log(amounts[by_amount, None] / (self.typical * self.factors)))
        factors[by_amount] = self.factors[distances.argmin(axis=1)]
        return factors

    def applied(self, written: pd.DataFrame, factors: Doubles) -> pd.DataFrame:
        """Rescales the `written` amounts. A person of unknown scale is unfamiliar, with an interval over all scales."""
        otherwise = {"": 1, "_low": self.factors.min(), "_high": self.factors.max()}
        amounts = {name: written[name] * np.nan_to_num(factors, nan=factor) for name, factor in otherwise.items()}
        amounts = {name: as_written(each.to_numpy(), self.whole, self.places) for name, each in amounts.items()}
        if "_mean" in written:
            amounts["_mean"] = as_written(
                written["_mean"].to_numpy() * np.nan_to_num(factors, nan=1), False, self.places
            )
        return written.assign(**amounts, _unfamiliar=written["_unfamiliar"] | np.isnan(factors))


def _texts(people: pd.DataFrame, name: str) -> pd.Series:
    return pd.Series(read_column(people[name], name, "category").texts)


def _are_separated(amounts: Doubles, groups: Rows) -> bool:
    """Says whether the groups lie on the two sides of a wide range that holds hardly any amount."""
    by_group = pd.Series(amounts).groupby(groups)
    medians, of_own_group = by_group.median()[by_group.size() >= _SHOWN_BY], by_group.transform("median").to_numpy()
    return (amounts != of_own_group).sum().item() >= _VARIED * len(amounts) and any(
        high >= _APART * low
        and np.quantile(amounts[of_own_group >= high], _TAIL)
        >= _TAIL_RATIO * np.quantile(amounts[of_own_group <= low], 1 - _TAIL)
        for low, high in pairwise(sorted(medians))
    )
