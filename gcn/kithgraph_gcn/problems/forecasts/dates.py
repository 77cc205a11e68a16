"""Which properties say when people arrived and left, and when ties and context nodes began and ended."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_core.date_names import is_latest, names_a_beginning, names_an_end
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Detail, Selection
from kithgraph_core.staff import Stays
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.data.dated import Dated
from kithgraph_gcn.data.examples import without_codes
from kithgraph_gcn.data.sources import stored_values
from kithgraph_gcn.features.columns import read_column

_NEARLY_ALL = 0.8  # a date of arrival is held by this share of people, and precedes this share of departures
_CHILDHOOD = 14 * 365  # days: if no one's date is this recent, the property is a date of birth and not of arrival


@dataclass(frozen=True)
class Calendar:
    """The properties that date people, ties and context nodes, as they were chosen in training."""

    event: Dated | None
    start: Dated | None
    beginnings: tuple[Dated, ...]
    """The start date of each type of tie and each label of context that has one."""
    ends: tuple[Dated, ...]
    exit: Dated | None = None
    """The date on which people leave, if that is not the event."""
    returns: tuple[Dated, ...] = ()
    """The other dates of hire, by which someone who has left may have come back."""

    @classmethod
    def find(cls, graph: GraphData, people: pd.DataFrame, selection: Selection, day: float) -> Self:
        question, event = selection.forecast, None
        assert question
        if question.event:
            event = _required(without_codes(people, question.event, selection), question.event, "`event`")
        beginnings, ends = [], []
        details = sorted({*selection.details, *selection.dates})
        for owner in sorted({each[:2] for each in details}):
            found = list(_dated_details(graph, selection, [each for each in details if each[:2] == owner]))
            its_ends = _best([it for it in found if owner[0] == "tie"], selection.ended_by, names_an_end)
            others = [it for it in found if it not in its_ends]
            its_beginnings = _best(others, selection.dated_by, names_a_beginning)
            if not its_beginnings and owner[0] == "tie":
                its_beginnings = [it for it in others if not (is_latest(it.name) or names_an_end(it.name))]
            beginnings += _only(its_beginnings, f"when a {owner[1]} {owner[0]} began", "time")
            ends += _only(its_ends, f"when a {owner[1]} tie ended", "until")
        names = [*filter(None, [question.exit]), *Stays.among(selection.stays, selection.end).hires]
        stays = {name: _guessed(without_codes(people, name, selection), name, False) for name in names}
        left = stays.pop(question.exit or "", None)
        start = _start(people, selection, left or event, day)
        returns = tuple(it for it in stays.values() if it and it.name not in (question.event, start and start.name))
        calendar = cls(event, start, tuple(beginnings), tuple(ends), left, returns)
        if question.tie_type and not calendar.beginning_of("tie", question.tie_type):
            raise DataError(
                f"To forecast them, each {question.tie_type} tie needs the date on which it was made, and none of its "
                "properties is one. Add it, or name it as `time` under [graph]."
            )
        return calendar

    def leaving(self, selection: Selection) -> Dated | None:
        return self.event if selection.forecast and selection.forecast.is_of_leaving else self.exit

    @property
    def details(self) -> tuple[Detail, ...]:
        return tuple(each.detail for each in (*self.beginnings, *self.ends) if each.detail)

    def beginning_of(self, of: str, owner: str) -> Dated | None:
        return next((it for it in self.beginnings if it.detail and it.detail[:2] == (of, owner)), None)

    def end_of(self, kind: str) -> Dated | None:
        return next((it for it in self.ends if it.detail and it.detail.owner == kind), None)


def _required(values: pd.Series, name: str, setting: str, detail: Detail | None = None) -> Dated:
    if dated := Dated.of(values, name, numbers=True, detail=detail):
        return dated
    # An end that is spelt `open` for most people is a date all the same.
    if (column := read_column(values, name, "date")).present.any():
        return Dated(name, "date", column.spelling, detail)
    raise DataError(f"{setting} names a property that holds dates, but '{name}' holds none. Name the date instead.")


def _dated_details(graph: GraphData, selection: Selection, details: Sequence[Detail]) -> Iterator[Dated]:
    for each in details:
        values = stored_values(graph, each, selection.relations)[str(each)]
        if not {str(each), each.name}.isdisjoint((*selection.dated_by, *selection.ended_by)):
            yield _required(values, each.name, "`time` or `until`", each)
        elif values.notna().any() and (dated := _guessed(values, each.name, each in selection.dates, each)):
            yield dated


def _guessed(values: pd.Series, name: str, is_named_as_one: bool, detail: Detail | None = None) -> Dated | None:
    """Tries to read `values` as dates. If one named as a date is unreadable, raises: skipping it leaks the future."""
    try:
        return Dated.of(values, name, numbers=is_named_as_one, detail=detail)
    except DataError:
        if is_named_as_one:
            raise
        return None


def _best(found: list[Dated], named: tuple[str, ...], by_name: Callable[[str], bool]) -> list[Dated]:
    configured = [it for it in found if it.name in named or str(it.detail) in named]
    return configured or [it for it in found if by_name(it.name)]


def _only(found: list[Dated], what: str, setting: str) -> list[Dated]:
    if found[1:]:
        names = " and ".join(f"'{each.name}'" for each in found)
        raise ConfigError(f"It is not clear which date says {what}: {names}. Name it as `{setting}` under [graph].")
    return found


def _start(people: pd.DataFrame, selection: Selection, event: Dated | None, day: float) -> Dated | None:
    """Finds the date of arrival: by the config, by its name, or else as the one date that behaves like an arrival."""
    values = {name: without_codes(people, name, selection) for name in {*selection.people_dates, *selection.features}}
    if configured := [name for name in selection.people_dates if name in selection.dated_by]:
        return _required(values[configured[0]], configured[0], "`start`")
    found = [it for name in selection.people_dates if (it := _guessed(values[name], name, True))]
    found = [it for it in found if values[it.name].notna().any()]
    if not found and event:
        ends = event.days(without_codes(people, event.name, selection))
        dates = (_guessed(values[name], name, False) for name in selection.features if not is_latest(name))
        found = [it for it in dates if it and _is_arrival(it.days(values[it.name]), ends, day)]
    return next(iter(_only(found, "when a person arrived", "start")), None)


def _is_arrival(days: Doubles, ends: Doubles, day: float) -> bool:
    """Says whether a date acts as an arrival: it precedes leaving, some are recent, and many predate most exits."""
    left = ends < day
    staying = days[~left & (days < day)]
    return bool(
        left.any()
        and len(staying)
        and np.mean(days[left] <= ends[left]) >= _NEARLY_ALL
        and np.mean(~np.isnan(days)) >= _NEARLY_ALL
        and staying.max() > day - _CHILDHOOD
        and np.quantile(staying, 0.25) < np.median(ends[left])
    )
