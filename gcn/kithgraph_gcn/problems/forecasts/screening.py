"""Choosing a forecast's inputs: they must pass the usual screens, and have had the same values on earlier days."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kithgraph_core.config import TargetConfig
from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.data.sources import reached_by_routes
from kithgraph_gcn.data.tracks import Track
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.drift import Drift
from kithgraph_gcn.problems.forecasts.history import SideHistory, sides_of
from kithgraph_gcn.problems.forecasts.overwritten import Overwritten
from kithgraph_gcn.problems.forecasts.rows import is_tracked
from kithgraph_gcn.problems.forecasts.snapshots import known_on
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.inputs import Inputs
from kithgraph_gcn.screens.summaries import is_summary


def screened(screen: Overwritten, calendar: Calendar, config: TargetConfig) -> tuple[Inputs, list[str]]:
    """Gives the inputs, and those of people's properties that their dated rows show as they stood on each day."""
    timeline = screen.timeline
    selection, people, labels = timeline.selection, timeline.people, timeline.graph.labels
    sides = [SideHistory.of(side, timeline) for side in sides_of(timeline, calendar)]
    left_out = {
        tie: reason.about("relationship", tie)
        for each in sides
        if not each.side.relations[0].is_named(labels, selection.named) and (reason := screen.of_ties(each))
        for tie in selection.relations
        if tie.spelled(labels) == each.side.kind
    }
    inputs = Inputs.readable(timeline.graph, people, selection.without(left_out.values()), config)
    known = {name: known_on(timeline.day, it) for name, it in inputs.columns.items() if name not in selection.named}
    inputs = replace(inputs, columns=inputs.columns | known).screened(people, None)

    start = calendar.start and calendar.start.name
    tracked = dict(_before_the_event(screen, inputs))
    own = {name: it for name, it in inputs.columns.items() if name in selection.features and name != start}
    reasons = {
        name: screen.by_value(tracked[name]) if name in tracked else screen.by_time(it, sides) or screen.by_value(it)
        for name, it in own.items()
        if name not in selection.named
    }
    kept = {name: own[name] for name, reason in reasons.items() if not reason}
    drift = Drift(timeline, screen.schedule, kept)
    reasons |= {name: drift(column) for name, column in kept.items() if name not in tracked}
    reasons |= dict(_details_left_out(screen, inputs))
    inputs = inputs.with_findings(reasons)
    missing = tuple(dict.fromkeys(selection.missing + inputs.selection.missing))
    return replace(inputs, selection=inputs.selection.model_copy(update={"missing": missing})), [*tracked]


def _before_the_event(screen: Overwritten, inputs: Inputs) -> Iterator[tuple[str, Column]]:
    """Gives each tracked property as it stood just before people went, to find one that was changed afterwards."""
    timeline, history = screen.timeline, screen.timeline.history
    at_risk = {day: timeline.at_risk(day) for day in screen.schedule.days} if history.cells else {}
    days = np.minimum(timeline.gone_since, timeline.day).astype(np.int64) - 1
    for name, it in inputs.columns.items():
        if name in inputs.selection.features and is_tracked(history, name, it.present, at_risk):
            yield name, Track.of(history, inputs.selection, name, it.kind, it.spelling).on(history.everyone, days)


def _details_left_out(screen: Overwritten, inputs: Inputs) -> Iterator[tuple[str, Finding]]:
    timeline, selection = screen.timeline, inputs.selection
    for source in (each for each in inputs.sources if str(each.detail) not in selection.named):
        if source.kind == "date":
            yield str(source.detail), LEAKAGE.because("it is a date that may have been set later")
        elif source.pooling != "total" and (reason := screen.by_value(inputs.columns[source.name])):
            yield str(source.detail), reason
    # A team's rate of leaving may count all who ever left, or only the last window's or year's.
    gone, rows = timeline.gone_since, np.arange(len(timeline.end))
    periods = (np.inf, timeline.question.days, 365)
    rates = [np.where(gone < timeline.day - it, np.nan, np.isfinite(gone)) for it in periods if len(screen.gone)]
    for detail in (each for each in selection.details if each.of == "node" and str(each) not in selection.named):
        for reached in reached_by_routes(inputs.graph, selection, detail):
            evidence = (Evidence(selection.target, True, rows, each, rows < 0, each) for each in rates)
            if any(is_summary(reached.values, reached.reach, each) for each in evidence):
                yield str(detail), LEAKAGE.because("it sums up who has gone")
