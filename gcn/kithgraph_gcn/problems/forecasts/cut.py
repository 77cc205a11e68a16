"""A graph that is cut off at the day of the forecast, and that can be seen as it stood on any earlier day.

All that a forecast learns, screens and scores comes from a `Cut`, so what came later cannot change it. Days are
ordinals, and "on a day" means at the midnight that begins it.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_core import forecast
from kithgraph_core.errors import DataError
from kithgraph_core.forecast import Question
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.history import History
from kithgraph_core.selection import Relation, Selection
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.dated import Dated
from kithgraph_gcn.data.examples import people_of, without_codes
from kithgraph_gcn.data.sources import stored_values
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.features.kinds import Kind, Spelling
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.rows import COVERED, first_days

ALWAYS, NEVER = -np.inf, np.inf
_ARRIVAL, _END, _TIME, _SINCE, _UNTIL = ":arrival", ":end", ":time", ":since", ":until"
"""Temporary columns that keep the dates with their people and ties while those are filtered and sorted."""
_MOST_LEAVERS = 0.8  # a first dated tie stands for an arrival only if more than this share of leavers had one


class Spans(NamedTuple):
    """The dates of each tie of one relation."""

    time: Doubles
    """The tie's own date, or `ALWAYS` if it has none."""
    since: Doubles
    """The day from which the tie counts: the latest of its own date and the arrivals of its two ends."""
    until: Doubles


@dataclass(frozen=True)
class Cut:
    graph: GraphData
    selection: Selection
    calendar: Calendar
    day: int
    arrival: Doubles
    end: Doubles
    spans: dict[Relation, Spans]
    by_first_tie: bool
    """Whether people, having no date of arrival, count from their first dated tie."""
    by_first_row: bool
    strays: int
    """How many of the event's values could not be read."""
    earliest: int = 0
    """The first day from which the model at hand can forecast."""

    @classmethod
    def of(cls, graph: GraphData, selection: Selection, calendar: Calendar, as_of: date) -> Self:
        day, graph = as_of.toordinal(), graph.narrowed(selection.relations)
        people = people_of(graph, selection.properties)
        arrival, (end, back) = _days(calendar.start, people, selection), _last_stay(people, selection, calendar, day)
        # An end before the arrival is an earlier stay's.
        end = np.where((end < day) & ~(end < arrival) & (back == NEVER), end, NEVER)
        times = {tie: _tie_days(graph, tie, calendar.beginning_of("tie", tie.type), ALWAYS) for tie in graph.edges}
        first = _first_ties(graph, times)
        had_ties = first[end < day] < day
        by_first_tie = not calendar.start and (
            had_ties.sum() > _MOST_LEAVERS * len(had_ties) or not (calendar.event or len(had_ties))
        )
        arrival = np.minimum(first, end) if by_first_tie else np.nan_to_num(arrival, nan=ALWAYS)
        by_first_row = False
        if selection.history:
            arrival, by_first_row = _arrival_by_rows(graph.dated_rows(), calendar, arrival, end, as_of)
            graph = replace(
                graph, history=graph.history and graph.history.taken(graph.history.day < _known_until(as_of))
            )
        if not (arrival < day).any():
            raise DataError(f"No one had arrived by {as_of}. Choose a later --as-of.")

        nodes, began = {}, {}
        for label, frame in graph.nodes.items():
            if label in graph.labels:
                rows = slice(first_row := graph.first_row(label), first_row + len(frame))
                nodes[label], began[label] = frame.assign(**{_ARRIVAL: arrival[rows], _END: end[rows]}), arrival[rows]
            else:
                dated = calendar.beginning_of("node", label)
                found = dated.days(frame[dated.name]) if dated and dated.name in frame else np.full(len(frame), np.nan)
                nodes[label], began[label] = frame, np.nan_to_num(found, nan=ALWAYS)
        edges = {}
        for tie, it in graph.edges.items():
            since = np.maximum.reduce([times[tie], began[tie.source][it.source], began[tie.target][it.target]])
            until = _tie_days(graph, tie, calendar.end_of(tie.type), NEVER)
            if selection.history:  # A present tie with no start, as from a roster, follows the ones that have ended.
                ended = pd.Series(np.where(until < NEVER, until, ALWAYS)).groupby(it.source).transform("max")
                since = np.where((times[tie] == ALWAYS) & (until == NEVER), np.maximum(since, ended), since)
            days = {_TIME: times[tie], _SINCE: since, _UNTIL: np.where(until < day, until, NEVER)}
            details = pd.DataFrame(days) if it.details is None else it.details.reset_index(drop=True).assign(**days)
            if (since < day).any():
                edges[tie] = it._replace(details=details).only(since < day)
        graph = _tidied(replace(graph, nodes=nodes, edges=edges), day)
        event = calendar.event
        strays = event.column(without_codes(people, event.name, selection)).strays if event else 0
        arrival, end = people_of(graph, (_ARRIVAL, _END))[[_ARRIVAL, _END]].to_numpy(np.float64).T
        spans = {
            tie: Spans(*it.details[[_TIME, _SINCE, _UNTIL]].to_numpy().T)
            for tie, it in graph.edges.items()
            if it.details is not None
        }
        return cls(graph, selection, calendar, day, arrival, end, spans, bool(by_first_tie), by_first_row, strays)

    @property
    def question(self) -> Question:
        assert self.selection.forecast
        return self.selection.forecast

    @cached_property
    def people(self) -> pd.DataFrame:
        return people_of(self.graph, tuple(dict.fromkeys((self.selection.target, *self.selection.properties))))

    @cached_property
    def history(self) -> History:
        """People's dated rows before the day of the forecast."""
        return self.graph.dated_rows()

    def as_it_stood(self, day: float) -> tuple[GraphData, dict[Relation, Spans]]:
        """Gives the graph with only the ties of `day`. Everyone keeps their row: those yet to arrive have no tie."""
        kept = {tie: (it.since < day) & (it.until >= day) for tie, it in self.spans.items()}
        edges = {tie: it.only(kept[tie]) for tie, it in self.graph.edges.items()}
        spans = {tie: Spans(*(each[kept[tie]] for each in it)) for tie, it in self.spans.items()}
        return replace(self.graph, edges=edges), spans

    def column(self, name: str, kind: Kind, spelling: Spelling) -> Column:
        """Reads a property of people in the way that training settled on, with its codes for "unknown" as gaps."""
        return read_column(without_codes(self.people, name, self.selection), name, kind, spelling)

    def days(self, dated: Dated | None) -> Doubles:
        return _days(dated, self.people, self.selection)

    def ends_of(self, tie: Relation) -> tuple[Rows, Rows]:
        """Gives each tie's source and target rows, counted among all people or among the nodes of a context label."""
        return _ends(self.graph, tie)

    def is_here(self, day: float) -> Mask:
        """Says who had arrived by `day`, and had not left."""
        here, (people, left, back) = (self.arrival < day) & (self.end >= day), self.breaks
        here[people[(left < day) & (day <= back)]] = False
        return here

    @cached_property
    def breaks(self) -> tuple[Rows, Doubles, Doubles]:
        """Who has left and come back, with the days of both. Their rows show it, or a date of rehire."""
        name = self.question.leaving or ""
        people, left, back = self.history.having([name]).breaks(name)
        last_left, last_back = _last_stay(self.people, self.selection, self.calendar, self.day)
        more = np.flatnonzero((last_back < NEVER) & ~np.isin(np.arange(len(last_back)), people))
        return np.append(people, more), np.append(left, last_left[more]), np.append(back, last_back[more])


def _last_stay(people: pd.DataFrame, selection: Selection, calendar: Calendar, day: int) -> tuple[Doubles, Doubles]:
    """Gives each person's exit date, and the day after it on which they were hired again, or `NEVER`."""
    left, back = _days(calendar.leaving(selection), people, selection), np.full(len(people), NEVER)
    for hired in (_days(each, people, selection) for each in calendar.returns):
        back = np.where((left < hired) & (hired < day), np.minimum(back, hired), back)
    return left, back


def _days(dated: Dated | None, people: pd.DataFrame, selection: Selection) -> Doubles:
    return dated.days(without_codes(people, dated.name, selection)) if dated else np.full(len(people), np.nan)


def _known_until(as_of: date) -> int:
    """A forecast from today reads today's rows too, since the nodes already hold their values."""
    return as_of.toordinal() + (as_of >= forecast.today())


def _arrival_by_rows(
    history: History, calendar: Calendar, arrival: Doubles, end: Doubles, as_of: date
) -> tuple[Doubles, bool]:
    """Corrects arrivals by people's dated rows, and says whether people now count from the first of those."""
    first, day = first_days(history), _known_until(as_of)
    is_listed, is_later = first < day, first >= day
    has_left = (end < day) & ~is_later
    if not calendar.start:
        # Leavers with no row would be the only people at risk on earlier days.
        are_all = all(is_listed[who].sum() >= COVERED * max(1, who.sum()) for who in (~is_later, has_left))
        return (np.where(np.isnan(first), arrival, first), True) if are_all else (arrival, False)
    here = (arrival < day) & ~has_left
    if 2 * is_listed[here].sum() <= here.sum():  # The rows begin later than the roster does.
        return arrival, False
    # A second stay's hire date must not hide the first, and no one is known before they have a row.
    return np.where(is_later, NEVER, np.fmin(arrival, first)), False


def _tie_days(graph: GraphData, tie: Relation, dated: Dated | None, otherwise: float) -> Doubles:
    if not (dated and dated.detail):
        return np.full(len(graph.edges[tie].source), otherwise)
    return np.nan_to_num(dated.days(stored_values(graph, dated.detail, [tie]).iloc[:, 0]), nan=otherwise)


def _ends(graph: GraphData, tie: Relation) -> tuple[Rows, Rows]:
    source, target = (
        rows.astype(np.intp) + (graph.first_row(label) if label in graph.labels else 0)
        for rows, label in ((graph.edges[tie].source, tie.source), (graph.edges[tie].target, tie.target))
    )
    return source, target


def _first_ties(graph: GraphData, times: dict[Relation, Doubles]) -> Doubles:
    first = np.full(graph.people_count, NEVER)
    for tie, days in times.items():
        for label, people in zip(tie[::2], _ends(graph, tie), strict=True):
            if label in graph.labels:
                np.minimum.at(first, people[days > ALWAYS], days[days > ALWAYS])
    return first


def _tidied(graph: GraphData, day: int) -> GraphData:
    """Drops people yet to arrive and context with no ties, and sorts the rest so that the dropped leave no trace."""
    graph = graph.narrowed(list(graph.edges))
    kept = {label: np.zeros(len(frame), bool) for label, frame in graph.nodes.items()}
    kept |= {label: graph.nodes[label][_ARRIVAL].to_numpy() < day for label in graph.labels}
    for tie, it in graph.edges.items():
        kept[tie.source][it.source] = kept[tie.target][it.target] = True
    place = {label: (np.cumsum(mask) - 1).astype(np.int32) for label, mask in kept.items()}
    edges = {
        tie: it._replace(source=place[tie.source][it.source], target=place[tie.target][it.target])
        for tie, it in graph.edges.items()
    }
    nodes = {label: frame[kept[label]] for label, frame in graph.nodes.items()}
    graph = GraphData(
        graph.key, graph.labels, nodes, edges, stray_ties=graph.stray_ties, history=graph.history
    ).canonical()
    return replace(graph, edges={tie: _in_order(it) for tie, it in graph.edges.items() if len(it.source)})


def _in_order(edges: Edges) -> Edges:
    assert edges.details is not None
    order = np.lexsort((edges.details[_TIME], edges.target, edges.source))
    weight = None if edges.weight is None else edges.weight[order]
    return Edges(edges.source[order], edges.target[order], weight, edges.details.iloc[order].reset_index(drop=True))
