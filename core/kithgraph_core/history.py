"""People's dated rows: the one notion of time that imports, gaps and forecasts share.

A row says what held from its day on. Days are ordinals, and values are coded, so that a million rows stay small.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.matching import is_list
from kithgraph_core.spelling import read_dates

Numbers = NDArray[np.int64]

UNLISTED, EMPTY = -1, -2
"""The codes of a cell that gives no value: its file had no such column, or it was left empty."""
ROW, SNAPSHOT, ABSENCE = range(3)
"""The kinds of row. An absence is made for whoever a snapshot lacks, and gives only their exit date."""
UNDATED, EVER = 0, date.max.toordinal() + 1
"""The day of a value that held before all dated rows, and a day after all of them."""
YEAR = 360  # days: one yearly file may follow another by 52 weeks, less a weekend
_YEARS = 1800, 2200  # A whole number between these is a year.
_FEW_REPEATS = 0.05  # of a column's later values repeat the one before, at most, if it is filled only when it changes
_FEW_VALUES = 20  # Numbers with more different values are amounts, and not levels.
_HANDOVER = 7  # days, up to which a record that follows another's end continues the stay, as over a holiday


class Cells(NamedTuple):
    """One property in every row. A code from 0 on is a position in `levels`, which has each value once."""

    codes: NDArray[np.int32]
    levels: pd.Series

    @classmethod
    def of(cls, values: pd.Series, gap: int = EMPTY) -> Self:
        has_lists = values.dtype == object and any(map(is_list, values.dropna()))
        codes = pd.factorize(values.map(repr, na_action="ignore") if has_lists else values)[0]
        firsts = pd.Series(codes).drop_duplicates()
        levels = values.iloc[firsts.index[firsts >= 0]].reset_index(drop=True)
        return cls(np.where(codes < 0, gap, codes).astype(np.int32), levels)

    def values(self, codes: NDArray[np.integer]) -> pd.Series:
        """Gives the value of each of `codes`, as plain Python, or None where it gives none."""
        return pd.Series(np.append(self.levels.to_numpy(object), np.full(1, None))[np.maximum(codes, -1)], dtype=object)


@dataclass(frozen=True)
class History:
    """The rows are in order of person and day."""

    people: dict[str, pd.Index]
    """The keys by label. `person` counts through them, one label after another."""
    person: Numbers
    day: Numbers
    kind: NDArray[np.int8]
    cells: dict[str, Cells]
    _given: dict[str, tuple[Numbers, Numbers]] = field(default_factory=dict, init=False, repr=False)
    _stale: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def in_order(
        cls, people: dict[str, pd.Index], person: Any, day: Any, kind: Any, cells: Mapping[str, Cells]
    ) -> Self:
        """Sorts the rows. Those of one person and day keep their order."""
        person, day = np.asarray(person, np.int64), np.broadcast_to(np.asarray(day, np.int64), len(person))
        rows = cls(people, person, day, np.broadcast_to(np.asarray(kind, np.int8), len(person)), dict(cells))
        return rows.taken(np.argsort(moments(person, day), kind="stable"))

    @property
    def everyone(self) -> Numbers:
        return np.arange(sum(map(len, self.people.values())))

    @property
    def first_rows(self) -> NDArray[np.bool_]:
        return np.asarray(np.diff(self.person, prepend=-1) != 0)

    def taken(self, rows: NDArray[Any]) -> Self:
        cells = {name: each._replace(codes=each.codes[rows]) for name, each in self.cells.items()}
        return replace(self, person=self.person[rows], day=self.day[rows], kind=self.kind[rows], cells=cells)

    def of_people(self, people: dict[str, pd.Index]) -> Self:
        """Numbers people by their places among `people`, and drops the rows of anyone who is not among them."""
        firsts = dict(zip(people, np.cumsum([0, *map(len, people.values())]), strict=False))
        found = ((label, people[label].get_indexer(keys)) for label, keys in self.people.items())
        person = np.concatenate([np.where(places < 0, -1, places + firsts[label]) for label, places in found])
        kept = self.taken(person[self.person] >= 0)
        return self.in_order(people, person[kept.person], kept.day, kept.kind, kept.cells)

    def joined(self, other: Self) -> Self:
        """Adds the rows of `other`, which is of the same people. Every value of this history keeps its code."""
        cells = {}
        for name in dict.fromkeys((*self.cells, *other.cells)):
            ours, theirs = (each.cells.get(name) or _unlisted(len(each.day)) for each in (self, other))
            both = Cells.of(pd.concat([ours.levels.astype(object), theirs.levels.astype(object)], ignore_index=True))
            recoded = np.append(both.codes[len(ours.levels) :], [EMPTY, UNLISTED])[theirs.codes]
            cells[name] = Cells(np.concatenate([ours.codes, recoded], dtype=np.int32), both.levels)
        person, day, kind = (
            np.concatenate([getattr(self, it), getattr(other, it)]) for it in ("person", "day", "kind")
        )
        return self.in_order(self.people, person, day, kind, cells)

    def with_rows(self, people: Numbers, days: Numbers | int, values: Mapping[str, pd.Series], kind: int = ROW) -> Self:
        cells = {name: Cells.of(each.reset_index(drop=True), UNLISTED) for name, each in values.items()}
        return self.joined(self.in_order(self.people, people, days, kind, cells))

    def having(self, names: Iterable[str]) -> Self:
        """Adds cells with no values for any of `names` that no row lists."""
        return replace(self, cells={name: _unlisted(len(self.day)) for name in names} | self.cells)

    def last_row(self, rows: NDArray[np.bool_], people: Numbers, days: Numbers | int = EVER) -> Numbers:
        """Finds the latest of the chosen `rows` that each of `people` has up to their day, or gives -1."""
        chosen = np.flatnonzero(rows)
        return self._latest(chosen, moments(self.person[chosen], self.day[chosen]), people, days)

    def last_given(self, name: str, people: Numbers, days: Numbers | int = EVER) -> Numbers:
        """Finds the latest row up to each person's day that gives a value of `name`, or gives -1."""
        if name not in self._given:
            chosen = np.flatnonzero(self.cells[name].codes >= 0)
            self._given[name] = chosen, moments(self.person[chosen], self.day[chosen])
        return self._latest(*self._given[name], people, days)

    def standing(self, name: str, people: Numbers, days: Numbers | int = EVER, blank: Numbers | int = 0) -> Numbers:
        """Finds the row of the value that stands on each person's day, or gives -1 if there is none or it is stale.

        A value goes stale when a row that is a year or more after it leaves it empty. `blank` is the day of another
        such sign, as a roster that has no value is.
        """
        given = self.last_given(name, people, days)
        if not self._can_go_stale(name):
            return given
        emptied = np.maximum(self.days_at(self.last_row(self.cells[name].codes == EMPTY, people, days)), blank)
        # An undated value held until the first dated row at least.
        since = self.days_at(given + (self.days_at(given) == UNDATED))
        return np.where(emptied - since >= YEAR, -1, given)

    def codes_at(self, name: str, rows: Numbers) -> NDArray[np.int32]:
        return np.asarray(np.append(self.cells[name].codes, np.int32(UNLISTED))[rows])

    def days_at(self, rows: Numbers) -> Numbers:
        return np.asarray(np.append(self.day, UNDATED)[rows])

    def values_at(self, name: str, rows: Numbers) -> pd.Series:
        """Gives the value of `name` in each of `rows`, and None for -1."""
        return self.cells[name].values(self.codes_at(name, rows))

    def carried(self, name: str) -> NDArray[np.int32]:
        """Gives for each row the code of the last value that the person's earlier rows gave, or `UNLISTED`."""
        rows = np.arange(len(self.day))
        before = np.maximum.accumulate(np.append(-1, np.where(self.cells[name].codes >= 0, rows, -1)))[:-1]
        return self.codes_at(name, np.where(self.person[before] == self.person, before, -1))

    def changes(self, name: str) -> NDArray[np.bool_]:
        """Marks the rows that replace an earlier value of `name` with another."""
        codes, carried = self.cells[name].codes, self.carried(name)
        return np.asarray((codes >= 0) & (carried >= 0) & (codes != carried))

    def returns(self, name: str) -> NDArray[np.bool_]:
        """Marks the rows that show someone at work after their exit date `name`, and so as having a new stay."""
        codes, levels = self.cells[name]
        left = np.append(day_numbers(levels, name), UNDATED)[self.carried(name)]
        # A snapshot may list someone on their last day, whereas a row begins where the one before it ends.
        is_later = np.where(
            self.kind == SNAPSHOT, (codes < 0) & (self.day > left), (codes == EMPTY) & (self.day >= left)
        )
        return np.asarray(is_later & (left > UNDATED))

    def exit_rows(self, name: str, people: Numbers, days: Numbers | int = EVER) -> Numbers:
        """Finds the row of the exit date that stands on each person's day, or gives -1."""
        given = self.last_given(name, people, days)
        return np.where(given > self.last_row(self.returns(name), people, days), given, -1)

    def breaks(self, name: str) -> tuple[Numbers, Numbers, Numbers]:
        """Gives the people who came back after an exit date `name`, with that date and the day of their return."""
        codes, levels = self.cells[name]
        left, leaves = np.append(day_numbers(levels, name), [UNDATED] * 2)[[self.carried(name), codes]]
        rows = np.flatnonzero(self.returns(name) | ((left > UNDATED) & (left <= self.day) & (self.day < leaves)))
        rows = rows[np.unique(moments(self.person[rows], left[rows]), return_index=True)[1]]
        rows = rows[self.day[rows] - left[rows] > _HANDOVER]
        return self.person[rows], left[rows], self.day[rows]

    def _can_go_stale(self, name: str) -> bool:
        """A column that is filled only when it changes never does, unless it is an amount, which moves all the time."""
        if name not in self._stale:
            codes, levels = self.cells[name]
            later = int(((codes >= 0) & (self.carried(name) >= 0)).sum())
            are_numbers = pd.api.types.infer_dtype(levels) in ("integer", "floating", "mixed-integer-float")
            is_amount = are_numbers and len(pd.unique(codes[codes >= 0])) > _FEW_VALUES
            repeats = later - int(self.changes(name).sum())
            self._stale[name] = bool(later) and (is_amount or repeats > _FEW_REPEATS * later)
        return self._stale[name]

    def _latest(self, rows: Numbers, their_moments: Numbers, people: Numbers, days: Numbers | int) -> Numbers:
        wanted = moments(people, np.clip(days, UNDATED, EVER))
        found = np.append(rows, -1)[np.searchsorted(their_moments, wanted, side="right") - 1]
        return np.where(np.append(self.person, -1)[found] == people, found, -1)


def moments(people: Numbers, days: Numbers) -> Numbers:
    """Gives one number for each person and day, which sorts as the rows of a history do."""
    return np.asarray(people * (EVER + 1) + days)


def day_numbers(values: pd.Series | Sequence[Any], name: str) -> Numbers:
    """Gives the ordinal day of each date, text or year, or `UNDATED`. A year counts from its first day."""
    cells = Cells.of(pd.Series(values).reset_index(drop=True))
    levels = cells.levels.astype(object)
    texts = levels[levels.map(type).eq(str)].astype("str")
    if len(texts) and (dates := read_dates(texts, name)) is not None:
        levels[texts.index] = dates

    def day(value: object) -> int:
        if isinstance(value, int | float) and _YEARS[0] <= value <= _YEARS[1]:
            return date(int(value), 1, 1).toordinal()
        return value.toordinal() if isinstance(value, date) else UNDATED

    return np.array([*map(day, levels), UNDATED, UNDATED], np.int64)[cells.codes]


def _unlisted(rows: int) -> Cells:
    return Cells(np.full(rows, UNLISTED, np.int32), pd.Series([], dtype=object))
