"""A person's earlier values of the target as inputs: the last one known, its age, and what has changed since.

A known person never reads the row that holds their present value. They are given as much history as a gap has, and
history that is as old, so that their held-out errors are those to expect of the gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core import forecast
from kithgraph_core.graph import GraphData
from kithgraph_core.history import ABSENCE, EMPTY, UNDATED, Cells, History, Numbers
from kithgraph_core.matching import among
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.examples import Examples, people_of, without_codes
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.tracks import Track
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.kinds import Kind, Spelling

_WAITS = 50  # quantiles of the gaps' ages, from which known people draw theirs
_NEARLY = 0.95  # A row that is nearly as old as wanted will do, since years and months differ in length.
_MOST_MOVING = 12  # properties whose changes are read: each adds up to two inputs


class Moments(NamedTuple):
    """Some people, each on a day."""

    people: Numbers
    days: Numbers
    hashes: NDArray[np.uint64]
    is_known: Mask


def rows_of(graph: GraphData, selection: Selection) -> History:
    """Gives people's dated rows, in which a code for "unknown" in the target is an empty cell."""
    history = graph.dated_rows().having([name := selection.target])
    codes, levels = history.cells[name]
    is_code = np.isin(codes, np.flatnonzero(among(levels, selection.codes(name))))
    return replace(history, cells=history.cells | {name: Cells(np.where(is_code, EMPTY, codes), levels)})


@dataclass(frozen=True)
class Earlier:
    target: str
    kind: Kind
    spelling: Spelling
    today: int
    """The day of training, which dates the values and gaps that are newer than any row."""
    waits: Doubles
    """The ages of the gaps' last known values, in days."""
    keep: float
    """The share of known people who keep their history."""
    moving: tuple[str, ...]
    """The inputs that change from row to row."""
    names: tuple[str, ...] = ()
    """The columns that are inputs: those that tell people apart."""

    @classmethod
    def fit(cls, graph: GraphData, selection: Selection, own: dict[str, Column], examples: Examples) -> Self | None:
        """Gives None if no gap has an earlier value, since then there is nothing to gain."""
        name, task = selection.target, examples.task
        if not (selection.history and graph.history and name in graph.history.cells) or selection.link:
            return None
        history = rows_of(graph, selection)
        changes = pd.Series({each: history.changes(each).sum() for each in own if each in history.cells}, dtype=int)
        moving = tuple(changes[changes > 0].nlargest(_MOST_MOVING).index)
        kind: Kind = "number" if not task.categorical else "category" if task.exclusive else "tags"
        whole = cls(name, kind, task.spelling, forecast.today().toordinal(), np.ones(1), 1.0, moving)
        now = whole.now(graph, history, selection)
        last = whole.last_rows(history, now)
        gaps = examples.concerned & ~examples.labelled
        if not (gaps & (last >= 0)).any():
            return None
        ages = (now.days - history.days_at(last))[gaps & (history.days_at(last) > UNDATED)]
        if len(ages):
            whole = replace(whole, waits=np.quantile(ages, (np.arange(_WAITS) + 0.5) / _WAITS, method="nearest"))
        have = (whole.last_rows(history, now)[examples.labelled] >= 0).mean()
        return replace(whole, keep=float(min(1, (last[gaps] >= 0).mean() / have))) if have else None

    @property
    def last_known(self) -> str:
        return f"{self.target}, last known"

    def of_graph(self, graph: GraphData, selection: Selection, own: dict[str, Column]) -> dict[str, Column]:
        history = rows_of(graph, selection)
        return self.columns(history, selection, self.now(graph, history, selection), own)

    def now(self, graph: GraphData, history: History, selection: Selection) -> Moments:
        """Dates everyone: a known value by the last row that gave it, and a gap by the latest row that lacks it."""
        name, everyone = self.target, history.everyone
        values = without_codes(people_of(graph, (name,)), name, selection).reset_index(drop=True).astype(object)
        is_known, given = values.notna().to_numpy(), history.last_given(name, everyone)
        latest = history.last_row(history.kind != ABSENCE, everyone)
        is_of_row = is_known & (values.where(is_known, None).to_numpy() == history.values_at(name, given).to_numpy())
        row = np.where(is_of_row, given, np.where(~is_known & (latest > given), latest, -1))
        days = np.where(row >= 0, history.days_at(row), np.maximum(self.today, history.days_at(latest) + 1))
        return Moments(everyone, days, label_and_key_hashes(graph), is_known)

    def last_rows(self, history: History, moments: Moments) -> Numbers:
        """Finds the row of the last value that each may read, or gives -1."""
        people, days, hashes, is_known = moments
        draws = (hashes >> np.uint64(16)).astype(np.intp)  # The lowest bits decide a person's fold.
        waits = np.maximum(_NEARLY * self.waits[draws % len(self.waits)], 1).astype(np.int64)
        rows = history.last_given(self.target, people, days - is_known * waits)
        is_hidden = (draws // _WAITS % 1000 >= 1000 * self.keep) | (days == UNDATED)
        return np.where(is_known & is_hidden, -1, rows)

    def columns(
        self, history: History, selection: Selection, moments: Moments, own: dict[str, Column]
    ) -> dict[str, Column]:
        """Gives the inputs at `moments`, at which people had the values in `own`."""
        track = Track.of(history, selection, self.target, self.kind, self.spelling)
        last = self.last_rows(history, moments)
        found = dict(self._numbers(track, selection, moments, last, own))
        columns = {name: Column(name, "number", len(last), np.asarray(each, float)) for name, each in found.items()}
        return {self.last_known: replace(track.at(last), name=self.last_known), **columns}

    def _numbers(
        self, track: Track, selection: Selection, moments: Moments, last: Numbers, own: dict[str, Column]
    ) -> Iterator[tuple[str, Doubles]]:
        history, target, (people, days, *_) = track.history, self.target, moments
        then = history.days_at(last)
        yield f"{target}, days since it was known", np.where(then > UNDATED, days - then, np.nan)
        yield f"{target}, year", np.where(days > UNDATED, 1 + days / 365.2425, np.nan).round(2)
        if self.kind == "number":
            yield f"{target}, the change before that", track.step(last)
        for name, column in own.items():
            if column.kind == "date":
                yield f"{name}, days since", np.where(days > UNDATED, days - np.asarray(column.numbers), np.nan)
            elif name in self.moving and column.kind in ("number", "boolean", "category"):
                its = Track.of(history, selection, name, column.kind, column.spelling)
                was = its.at(np.where(last < 0, -1, its.history.last_given(name, people, then)))
                if column.numbers is not None:
                    yield f"{name}, change since {target} was known", column.numbers - np.asarray(was.numbers)
                    yield f"{name}, earlier mean", its.mean_before(people, days)
                else:
                    differs = column.strings.ne(was.strings).reindex(range(len(last))).to_numpy(float)
                    yield f"{name}, changed since {target} was known", np.where(was.present, differs, np.nan)
