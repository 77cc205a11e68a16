"""One property of people through time: its value on any day, and its changes up to then."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kithgraph_core.history import UNDATED, History, Numbers
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.examples import without_codes
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.features.kinds import Kind, Spelling


@dataclass(frozen=True)
class Track:
    history: History
    levels: Column
    """Each value that the rows give, read once, and then a gap."""

    @classmethod
    def of(cls, history: History, selection: Selection, name: str, kind: Kind | None, spelling: Spelling) -> Self:
        history = history.having([name])
        levels = history.cells[name].levels.astype(object)
        values = without_codes(levels.reindex(range(len(levels) + 1)).to_frame(name), name, selection)
        return cls(history, read_column(values, name, kind, spelling))

    @property
    def name(self) -> str:
        return self.levels.name

    def at(self, rows: Numbers) -> Column:
        """Gives the value in each of the history's `rows`, and a gap for -1."""
        return self.levels.taken(np.maximum(self.history.codes_at(self.name, rows), -1) % self.levels.size)

    def on(self, people: Numbers, days: Numbers | int) -> Column:
        """Gives the value that stood for each of `people` on their day."""
        return self.at(self.history.standing(self.name, people, days))

    def last_change(self, people: Numbers, days: Numbers | int) -> Numbers:
        """Finds the row from which each person has had the value of their day."""
        return self.history.last_row(self._beginnings, people, days)

    def step(self, rows: Numbers) -> Doubles:
        """Gives the change in each of `rows`, as a share of the number before it. It is NaN where there was none."""
        people, days = np.append(self.history.person, -1)[rows], self.history.days_at(rows)
        before = np.where(days > UNDATED, self.history.last_given(self.name, people, days - 1), -1)
        new, old = (np.asarray(self.at(each).numbers) for each in (rows, before))
        return np.asarray((new - old) / np.where(old == 0, 1, np.abs(old)))

    def mean_before(self, people: Numbers, days: Numbers) -> Doubles:
        """Gives the mean of the numbers in each person's rows before their day."""
        history = self.history
        numbers = np.asarray(self.at(np.arange(len(history.day))).numbers)
        sums, counts = (np.append(0, np.cumsum(each)) for each in (np.nan_to_num(numbers), ~np.isnan(numbers)))
        first = np.searchsorted(history.person, people)
        last = np.maximum(history.last_given(self.name, people, days - 1) + 1, first)
        count = counts[last] - counts[first]
        return np.asarray((sums[last] - sums[first]) / np.where(count > 0, count, np.nan)).round(6)

    @cached_property
    def _beginnings(self) -> Mask:
        codes = self.history.cells[self.name].codes
        return np.asarray((codes >= 0) & (codes != self.history.carried(self.name)))
