"""Adding dated rows to a stored history: who has left, which values have gone stale, and what each node then holds.

A history comes out the same in whatever order its files are loaded, since all of this is worked out from all rows.
"""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.forecast import today
from kithgraph_core.history import (
    ABSENCE,
    EVER,
    SNAPSHOT,
    UNDATED,
    Cells,
    History,
    Numbers,
    day_numbers,
    moments,
)
from kithgraph_core.staff import Stays

Mask = NDArray[np.bool_]


@dataclass
class Merge:
    """`stored` and `file` have the same people, and `nodes` has what is on each of those people's nodes now."""

    stored: History
    file: History
    nodes: pd.DataFrame
    is_stored: Mask
    stays: Stays
    links: frozenset[str]
    snapshot: int | None
    update: bool
    standing: dict[str, int] = field(default_factory=dict)
    """By property, how many nodes keep a value that differs from their latest row, since it may be newer."""

    @cached_property
    def rows(self) -> History:
        """The stored rows with the file's, in which those of one person and day are made one."""
        stored = self.stored
        if self.snapshot:  # A snapshot that is loaded again replaces the list of that day's staff.
            unlisted = ~np.isin(stored.person, self.file.person)
            stored = stored.taken(
                ~(
                    (stored.day == self.snapshot)
                    & np.where(stored.kind == SNAPSHOT, unlisted, ~unlisted & (stored.kind == ABSENCE))
                )
            )
        real = stored.kind != ABSENCE
        # An absence after a row is worked out anew. One of someone who has no earlier row cannot be.
        kept = real | (stored.last_row(real & (stored.day > UNDATED), stored.person, stored.day) < 0)
        rows = _one_a_day(stored.taken(kept).joined(self.file))
        return _one_a_day(self._with_absences(rows)) if (rows.kind == SNAPSHOT).any() else rows

    def result(self) -> tuple[History, pd.DataFrame]:
        """Gives all rows, among them the values that nodes are about to lose, and what each node is to hold."""
        rows, values, everyone = self.rows, {}, self.rows.everyone
        for name in [*rows.cells]:
            own = self.nodes[name] if name in self.nodes else pd.Series(None, range(len(everyone)), object)
            rows, values[name] = self._settled(rows, name, own.astype(object).where(own.notna(), None))
        return _one_a_day(rows), pd.DataFrame(values, dtype=object)

    def corrections(self) -> int:
        """Counts the stored values that the file gives otherwise for the same person and day."""
        both = self.stored.taken(self.stored.kind != ABSENCE).joined(_one_a_day(self.file))
        same_day = np.flatnonzero(np.diff(moments(both.person, both.day)) == 0)
        pairs = ((codes[same_day], codes[same_day + 1]) for codes, _ in both.cells.values())
        return sum(int(((old >= 0) & (new >= 0) & (old != new)).sum()) for old, new in pairs)

    @cached_property
    def _hired(self) -> Numbers:
        """The latest hire date on each node that has passed, or `UNDATED`."""
        days = [day_numbers(self.nodes[name], name) for name in self.stays.hires if name in self.nodes]
        return np.asarray(np.max([np.zeros(len(self.nodes), np.int64), *days], axis=0))

    @cached_property
    def _roster_day(self) -> int:
        """A day on or after which the undated values were loaded: that of the latest hire. It is 0 if there is none."""
        return int(self._hired[self._hired <= today().toordinal()].max(initial=UNDATED))

    def _with_absences(self, rows: History) -> History:
        """Adds an exit for each person who was employed before a snapshot that lacks them."""
        name, everyone = self.stays.exits[0], rows.everyone
        rows = rows.having([name])
        days, dated = np.unique(rows.day[rows.kind == SNAPSHOT]), (rows.kind != ABSENCE) & (rows.day > UNDATED)
        person, since = rows.person[dated], rows.day[dated]
        missed = np.append(days, EVER)[np.searchsorted(days, since, side="right")]
        is_last = rows.days_at(rows.last_row(dated, person, missed)) == since
        person, since, missed = (each[is_last & (missed < EVER)] for each in (person, since, missed))
        if day := self.snapshot:  # These people have no row, so only their nodes say that they were here.
            has_left = np.isin(everyone, rows.person[rows.kind == ABSENCE])
            was_here = np.where(self._hired > UNDATED, self._hired < day, has_left | (day == days[-1]))
            more = everyone[self.is_stored & was_here & ~np.isin(everyone, rows.person[dated])]
            person, since = np.append(person, more), np.append(since, np.full(len(more), UNDATED))
            missed = np.append(missed, np.full(len(more), day))
        in_rows = day_numbers(rows.values_at(name, rows.exit_rows(name, person, missed)), name)
        on_node = day_numbers(self._own(name)[person], name)
        has_exit = ((in_rows > UNDATED) & (in_rows <= missed)) | (
            (on_node > UNDATED) & (on_node >= since) & (on_node <= missed)
        )
        exits = pd.Series([*map(date.fromordinal, missed[~has_exit].tolist())], dtype=object)
        rows = rows.with_rows(person[~has_exit], missed[~has_exit], {name: exits}, ABSENCE)
        return rows.taken(~((rows.kind == ABSENCE) & (np.roll(rows.kind, 1) == ABSENCE) & ~rows.first_rows))

    def _own(self, name: str) -> pd.Series:
        """The values on the nodes that no stored row gave them, as from a roster, an edit or a later import."""
        nodes = self.nodes[name].astype(object) if name in self.nodes else pd.Series(None, self.nodes.index, object)
        if name in self.stored.cells:
            nodes = nodes.mask(
                _are_equal(nodes, self.stored.values_at(name, self.stored.last_given(name, self.stored.everyone)))
            )
        return nodes.where(nodes.notna(), None)

    def _settled(self, rows: History, name: str, now: pd.Series) -> tuple[History, pd.Series]:
        everyone, own = rows.everyone, self._own(name)
        given, was = (
            rows.last_given(name, everyone),
            self.stored.last_given(name, everyone) if name in self.stored.cells else np.full(len(now), -1),
        )
        latest, day = rows.values_at(name, given), rows.days_at(given)
        is_news = (given >= 0) & ((was < 0) | (day > self.stored.days_at(was)))
        if name in self.stored.cells:
            is_news |= (given >= 0) & ~_are_equal(latest, self.stored.values_at(name, was))
        differs = own.notna().to_numpy() & is_news & ~_are_equal(own, latest)
        is_newer = day >= self._roster_day if self._roster_day else bool(self.snapshot)
        is_replaced = differs & (is_newer | self.update | self._is_outdated(rows, name, own, differs))
        if count := int((differs & ~is_replaced).sum()):
            self.standing[name] = count
        if name in self.stays.exits:
            is_replaced |= self._have_returned(rows, name, own)
        if is_replaced.any():  # The value is kept as a row: just before the one that replaces it, or else undated.
            people = everyone[is_replaced]
            days = np.where(was[people] < 0, UNDATED, np.maximum(day[people] - 1, self.stored.days_at(was[people]) + 1))
            fits = ~np.isin(moments(people, days), moments(rows.person, rows.day)) | (days == UNDATED)
            rows = rows.with_rows(people[fits], days[fits], {name: own[people[fits]]})
        current = rows.exit_rows(name, everyone) if name in self.stays.exits else self._fresh(rows, name)
        follows = (now.notna() & own.isna()).to_numpy() | is_replaced | (now.isna().to_numpy() & is_news)
        return rows, now.mask(follows, rows.values_at(name, current)).where(lambda it: it.notna(), None)

    def _is_outdated(self, rows: History, name: str, own: pd.Series, differs: Mask) -> Mask:
        """Marks the people whose own value is that of an earlier row, which a later row has replaced."""
        theirs = np.flatnonzero(differs[rows.person])
        matches = _are_equal(rows.values_at(name, theirs), own[rows.person[theirs]])
        return np.bincount(rows.person[theirs][matches], minlength=len(own)) > 0

    def _have_returned(self, rows: History, name: str, own: pd.Series) -> Mask:
        left, listed = day_numbers(own, name), (rows.kind == SNAPSHOT) & (rows.cells[name].codes < 0)
        return np.asarray((left > UNDATED) & (rows.days_at(rows.last_row(listed, rows.everyone)) > left))

    def _fresh(self, rows: History, name: str) -> Numbers:
        """Finds the row of each person's value, or gives -1 if it has gone stale. A link never does."""
        if name in self.links:
            return rows.last_given(name, rows.everyone)
        is_blank = self.is_stored & ~np.isin(rows.everyone, self.stored.person)
        is_blank &= name in self.nodes and self.nodes[name].isna().to_numpy()
        return rows.standing(name, rows.everyone, blank=is_blank * (self._roster_day or today().toordinal()))


def _one_a_day(rows: History) -> History:
    """Makes one row of those that a person has on a day. For each property, the last that gives a value counts."""
    is_first = np.diff(moments(rows.person, rows.day), prepend=-1) != 0
    if is_first.all():
        return rows
    starts, places, cells = np.flatnonzero(is_first), np.arange(len(is_first)), {}
    for name, (codes, levels) in rows.cells.items():
        given = np.maximum.reduceat(np.where(codes >= 0, places, -1), starts)
        cells[name] = Cells(np.where(given >= 0, codes[given], np.minimum.reduceat(codes, starts)), levels)
    return replace(rows.taken(starts), kind=np.maximum.reduceat(rows.kind, starts), cells=cells)


def _are_equal(ours: pd.Series, theirs: pd.Series) -> Mask:
    return np.asarray(ours.to_numpy(object) == theirs.to_numpy(object), bool)
