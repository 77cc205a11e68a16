"""Finds the people who are unlike everyone with a known value, so that no score or interval was measured for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Floats, Mask, Rows
from kithgraph_gcn.data.support import BLANK, TIES
from kithgraph_gcn.features.columns import Column

_LONE_SHARE, _LONE_PEOPLE = 0.02, 2  # known people with a unique value: with more, a new value is no surprise
_MARGIN = 0.25  # of the known range, allowed beyond each end, so that this year's hires are not unfamiliar
_CUT_OFF = 0.75  # of the lowest share of known neighbours among known people: a gap below that is unfamiliar


@dataclass(frozen=True)
class Seen:
    """The values of one property among the known people: their hashes, their range, or for a level both."""

    name: str
    values: NDArray[np.uint64] | None
    low: float = 0
    high: float = 0

    def is_new(self, column: Column) -> Mask:
        """Marks the people whose value was not seen in training. If someone has several tags, all must be new."""
        if self.values is None:
            return self.is_beyond(column)
        hashes = _hashes(column)
        return column.present & ~np.isin(np.arange(column.size), hashes.index[hashes.isin(self.values)])

    def is_beyond(self, column: Column) -> Mask:
        return (np.asarray(column.numbers) < self.low) | (np.asarray(column.numbers) > self.high)


@dataclass(frozen=True)
class Familiar:
    properties: tuple[Seen, ...]
    least_ties: float
    """The fewest ties that a known person has, as log(1 + neighbours)."""
    all_have_properties: bool
    least_known: float
    """The least share of known values around a known person."""

    @classmethod
    def fit(cls, columns: dict[str, Column], known: Rows, support: Floats) -> Self:
        """Records what the `known` people are like. `support` may be that of only a sample of them."""
        seen = tuple(each for column in columns.values() for each in _seen(column.taken(known)))
        return cls(seen, float(support[:, TIES].min()), bool(support[:, BLANK].max() < 1), float(support[:, -1].min()))

    def new_values(self, columns: dict[str, Column], rows: Rows) -> Mask:
        found = np.zeros(len(rows), bool)
        for each in self.properties:
            found |= each.is_new(columns[each.name].taken(rows))
        return found

    def lack_all(self, support: Floats) -> Mask:
        """Marks the people with no tie at all, or no property, where every known person has one."""
        untied, blank = support[:, TIES] == 0, support[:, BLANK] == 1
        return np.asarray((untied & (self.least_ties > 0)) | (blank & self.all_have_properties))

    def are_cut_off(self, support: Floats) -> Mask:
        """Marks the people who have enough ties, but clearly fewer known neighbours than any known person has."""
        return (support[:, TIES] >= self.least_ties) & (support[:, -1] < _CUT_OFF * self.least_known)


def _seen(column: Column) -> Iterator[Seen]:
    if column.is_grouping or column.kind == "tags":
        hashes = _hashes(column)
        lone = (~hashes.duplicated(keep=False)).groupby(level=0).all().sum()
        if lone <= max(_LONE_PEOPLE, _LONE_SHARE * column.size):
            levels = np.asarray(column.numbers)[column.present] if column.kind == "number" else np.empty(0)
            yield Seen(
                column.name, np.unique(hashes), *((float(levels.min()), float(levels.max())) if len(levels) else ())
            )
            return
    if column.kind in ("number", "date", "duration") and column.present.any():
        low, high = np.nanmin(np.asarray(column.numbers)), np.nanmax(np.asarray(column.numbers))
        yield Seen(column.name, None, float(low - _MARGIN * (high - low)), float(high + _MARGIN * (high - low)))


def _hashes(column: Column) -> pd.Series:
    """Hashes the values, indexed by row. A model's file should not hold a value that only one person has."""
    values = pd.Series(column.numbers).dropna() + 0.0 if column.texts is None else column.texts
    return pd.Series(pd.util.hash_array(values.to_numpy(float if column.texts is None else object)), values.index)
