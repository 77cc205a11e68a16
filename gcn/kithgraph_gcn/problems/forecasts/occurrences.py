"""The dated things that a question is about: exits, other events, ties or changes. Every question reduces them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.history import UNDATED, day_numbers
from kithgraph_core.matching import among, spelled, without_lists
from kithgraph_core.measure import Measure
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.sources import read_detail, stored_values
from kithgraph_gcn.data.tracks import Track
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.problems.forecasts.cut import ALWAYS, Cut

_LOAD_IT = "Load it with `kithgraph import FILE --dated COLUMN`"


@dataclass(frozen=True)
class Occurrences:
    """They are in order of time, and all came before the day of the forecast."""

    person: Rows
    time: Doubles
    value: Doubles
    people: int

    @classmethod
    def of(cls, cut: Cut) -> Self:
        question = cut.question
        found = _events(cut) if question.event else _ties(cut) if question.tie_type else _changes(cut)
        person, time, value = np.broadcast_arrays(*found)
        kept = np.flatnonzero((time > ALWAYS) & (time < cut.day) & ~np.isnan(value))
        kept = kept[np.argsort(time[kept], kind="stable")]
        return cls(person[kept].astype(np.intp), time[kept].astype(float), value[kept].astype(float), len(cut.end))

    def between(self, first: float, until: float) -> Self:
        part = slice(*np.searchsorted(self.time, [first, until]))
        return type(self)(self.person[part], self.time[part], self.value[part], self.people)

    def sums(self, values: Doubles | None = None) -> Doubles:
        return np.bincount(self.person, values, self.people).astype(np.float64)

    def reduced(self, function: str) -> Doubles:
        """Gives each person's count, sum, mean, min or max. The last three are NaN for someone who has none."""
        if function in ("count", "sum", "change"):
            return self.sums(None if function == "count" else self.value)
        values = pd.Series(self.value).groupby(self.person).agg("max" if function == "any" else function)
        return np.asarray(values.reindex(range(self.people)), np.float64)

    def latest(self) -> Doubles:
        last = np.full(self.people, ALWAYS)
        np.maximum.at(last, self.person, self.time)
        return last


def count_as_asked(cut: Cut) -> Mask:
    """Marks the people whose latest event is of the kind that `when` asks for."""
    if not (when := cut.question.when):
        return np.ones(len(cut.end), bool)
    return _matching(cut.people[when[0]], when[1], f"`when` asks for a '{when[0]}'")


def _matching(values: pd.Series, wanted: str, who_asks: str) -> Mask:
    if not (found := among(values, (spelled(wanted),))).any():
        held = map(spelled, without_lists(values).dropna().unique())
        raise ConfigError(f"{who_asks} of {wanted!r}, which no one has.", private=near_miss(wanted, held))
    return found


def _events(cut: Cut) -> tuple[Rows, Doubles, float]:
    question, name = cut.question, str(cut.question.event)
    people = np.flatnonzero(count_as_asked(cut))
    days = (cut.end if question.is_of_leaving else cut.days(cut.calendar.event))[people]
    history = cut.history.having([name, *(question.when or ())[:1]])
    if question.is_of_leaving:
        returned, left, back = cut.breaks
        if question.when:
            kinds = history.values_at(
                question.when[0], history.last_given(question.when[0], returned, back.astype(int) - 1)
            )
            counts = among(kinds, (spelled(question.when[1]),))
            returned, left = returned[counts], left[counts]
        return np.append(people, returned), np.append(days, left), 1.0
    if question.recurs:
        if question.when or not history.changes(name).any():
            raise DataError(
                f"'{name}' holds only each person's latest date, so earlier ones are lost, and today's values show "
                f"what it changed. A forecast takes the job history. {_LOAD_IT}, and ask for a change, as in "
                '--forecast "change(level) > 0".'
            )
        rows = np.flatnonzero(history.cells[name].codes >= 0)
        earlier = np.array([history.person[rows], day_numbers(history.values_at(name, rows), name)], float)
        everything = np.unique(
            np.hstack([earlier[:, earlier[1] > UNDATED], np.array([people, np.floor(days)])]), axis=1
        )
        return everything[0].astype(np.intp), everything[1], 1.0
    return people, days, 1.0


def _ties(cut: Cut) -> tuple[Rows, Doubles, Doubles | float]:
    """A tie is that of the person who starts it, or if only other nodes do, of the person whom it reaches."""
    ties, labels = [tie for tie in cut.spans if tie.type == cut.question.tie_type], cut.graph.labels
    end = 0 if cut.question.silent or any(tie.source in labels for tie in ties) else 1
    ties = [tie for tie in ties if tie[2 * end] in labels]
    people = np.concatenate([np.empty(0, np.intp), *(cut.ends_of(tie)[end] for tie in ties)])
    times = np.concatenate([[], *(cut.spans[tie].time for tie in ties)])
    measure = cut.question.measure or Measure(function="count")
    if not (measure.name and ties):
        return people, times, 1.0
    detail = cut.selection.measured[0]
    if measure.value:
        values = stored_values(cut.graph, detail, ties).iloc[:, 0]
        return (
            people,
            times,
            np.where(values.isna(), np.nan, _matching(values, measure.value, f"`any` asks for a {detail}")),
        )
    if (column := read_detail(cut.graph, cut.selection, detail, ties)).kind not in ("number", "boolean"):
        column = read_detail(cut.graph, cut.selection, detail, ties, "number", Spelling())
    if column.present.sum() <= column.strays:
        raise DataError(
            f"`{measure.function}` takes numbers, but {detail} holds other values. Try any({detail} = VALUE)."
        )
    return people, times, np.asarray(column.numbers)


def _changes(cut: Cut) -> tuple[Rows, Doubles, Doubles | float]:
    """A number changes by its difference, and any other value by 1."""
    assert cut.question.measure
    name = str(cut.question.measure.name)
    track = Track.of(cut.history, cut.selection, name, None, Spelling())
    history = track.history
    if not len(rows := np.flatnonzero(history.changes(name))):
        raise DataError(
            f"To forecast a change of '{name}' takes a history in which it has changed, and there is none. {_LOAD_IT}, "
            "or month by month with --snapshot."
        )
    people, days = history.person[rows], history.day[rows]
    if track.levels.kind not in ("number", "boolean"):
        return people, days.astype(float), 1.0
    new, old = (np.asarray(track.at(each).numbers) for each in (rows, history.last_given(name, people, days - 1)))
    return people, days.astype(float), new - old
