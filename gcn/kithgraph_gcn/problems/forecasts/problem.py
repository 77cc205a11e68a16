"""A graph made ready to forecast from: its dates, the days that are examples, and the inputs that were true then."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from kithgraph_core import forecast
from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.progress import Tally
from kithgraph_core.selection import Selection
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.tensors import Encoded, GraphTensors
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.problems.base import Problem
from kithgraph_gcn.problems.forecasts.backtest import Backtesting
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.fitted import FittedForecast, counts_of
from kithgraph_gcn.problems.forecasts.history import Side, sides_of
from kithgraph_gcn.problems.forecasts.outlook import groups_of
from kithgraph_gcn.problems.forecasts.overwritten import Overwritten
from kithgraph_gcn.problems.forecasts.rows import as_it_stood
from kithgraph_gcn.problems.forecasts.schedule import Schedule
from kithgraph_gcn.problems.forecasts.screening import screened
from kithgraph_gcn.problems.forecasts.snapshots import Snapshots
from kithgraph_gcn.problems.forecasts.task import AmountOutput, Forecast
from kithgraph_gcn.problems.forecasts.timeline import Timeline
from kithgraph_gcn.problems.forecasts.trained import TrainedForecast
from kithgraph_gcn.screens.codes import codes_note, find_codes
from kithgraph_gcn.training.runners import Compute


@dataclass(frozen=True, kw_only=True)
class ForecastProblem(Problem):
    fitted_type = FittedForecast
    calendar: Calendar
    snapshots: Snapshots
    schedule: Schedule
    groups_hold: bool
    """Whether leaving does not overwrite the `by` property, so that the groups can be backtested."""

    @property
    def timeline(self) -> Timeline:
        return self.snapshots.timeline

    @classmethod
    def suits(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> bool:
        return bool(selection.forecast)

    @classmethod
    def prepare(cls, graph: GraphData, selection: Selection, config: TargetConfig) -> Self:
        """Finds the dates, cuts the graph at the forecast's day, chooses earlier days, and screens the inputs."""
        as_of = config.as_of or forecast.today()
        graph = as_it_stood(graph, selection, as_of)
        calendar, selection = _calendar(graph, selection, config, as_of)
        timeline = Timeline.of(graph, selection, calendar, as_of)
        schedule = Schedule.of(timeline)
        screen = Overwritten(timeline, schedule)
        if not len(timeline.here):
            raise DataError(
                f"No one is at risk on {as_of}, so there is nothing to forecast. Choose an earlier --as-of."
            )
        (inputs, in_rows), question = screened(screen, calendar, config), timeline.question
        by = (name for name in question.groupings if name not in question.by_ties)
        groups_hold = not any(screen.by_value(read_column(timeline.people[name], name, "tags")) for name in by)

        selection = inputs.selection
        if selection.relations == timeline.selection.relations:
            timeline = replace(timeline, selection=selection)
        else:  # Scoring will not read the ties that were left out, so they must not date anyone here.
            timeline = Timeline.of(graph, selection, calendar, as_of)
            schedule = Schedule.of(timeline)
        groups_of(timeline, timeline.here, timeline.day)  # This refuses a `by` that cannot be used, before training.
        people, start = timeline.people, calendar.start and calendar.start.name
        own = {
            name: timeline.column(name, it.kind, it.spelling)
            for name, it in inputs.columns.items()
            if name in people and name != start
        }
        sides = tuple(sides_of(timeline, calendar, inputs.sources))
        tracked = tuple(name for name in in_rows if name in own)
        notes = _about_dates(timeline, calendar, sides, tracked), *_caveats(timeline, calendar, groups_hold)
        return cls(
            inputs=replace(inputs, graph=timeline.graph),
            task=AmountOutput() if question.is_amount else Forecast.at_rate(0.5),
            task_reason=f"it asks {question}",
            budget=plan(timeline.graph, selection, inputs.columns, len(people), 2, config.model),
            counts=counts_of(timeline),
            notes=tuple(filter(None, (*notes, codes_note(timeline.graph, people, selection)))),
            calendar=calendar,
            snapshots=Snapshots(
                timeline, own, start if start in selection.features else None, inputs.sources, sides, tracked
            ),
            schedule=schedule,
            groups_hold=groups_hold,
        )

    def encode(self) -> Encoded:
        return self.snapshots.encoded(self.config, self.budget.space)

    def build_tensors(self, encoded: Encoded) -> GraphTensors:
        return self.snapshots.first_tensors(encoded, self.budget.space)

    def train(self, tensors: GraphTensors, compute: Compute) -> TrainedForecast:
        # The learners get a sample of rows and not the graph, so a worker needs no more room for a large one.
        budget = replace(self.budget, one_thread=True, workers=int(self.budget.workers > 0 or self.budget.large))
        with compute.runners(budget) as runners:
            return TrainedForecast.of(Backtesting(self, tensors, compute.progress, runners((), Tally())))


def _calendar(graph: GraphData, selection: Selection, config: TargetConfig, as_of: date) -> tuple[Calendar, Selection]:
    """Finds the dates, and gives a selection that reads them as dates. A tie's or node's date is no plain input."""
    people = people_of(graph, tuple(dict.fromkeys((selection.target, *selection.properties))))
    dates = tuple(filter(None, (selection.truth, *selection.people_dates, *selection.stays)))
    of_dates = selection.model_copy(update={"features": dates, "details": ()})
    codes = find_codes(graph, people, of_dates, config, np.zeros(len(people), bool))
    selection = selection.model_copy(update={"missing": codes})
    calendar = Calendar.find(graph, people, selection, as_of.toordinal())
    found = {
        "people_dates": (calendar.start.name,) if calendar.start else (),
        "dates": calendar.details,
        "details": tuple(each for each in selection.details if each not in calendar.details),
    }
    return calendar, selection.model_copy(update=found)


def _about_dates(timeline: Timeline, calendar: Calendar, sides: tuple[Side, ...], tracked: tuple[str, ...]) -> str:
    parts = []
    if calendar.start:
        parts.append(f"people arrive with '{calendar.start.name}'")
    elif timeline.by_first_row:
        parts.append("people arrive with their first dated row")
    elif timeline.by_first_tie:
        parts.append("people arrive with their first tie")
    if leaving := calendar.leaving(timeline.selection):
        parts.append(f"people go with '{leaving.name}'")
        parts += [f"people come back with '{each.name}'" for each in calendar.returns]
    for verb, dates in (("begin", calendar.beginnings), ("end", calendar.ends)):
        read = [it.detail for it in dates if it.detail and any(map(it.detail.is_on, timeline.graph.edges))]
        parts += [f"{it.owner} {it.of}s {verb} with '{it.name}'" for it in read]
    if undated := sorted({each.kind for each in sides if not each.dated}):
        parts.append(f"{', '.join(undated)} ties are undated, and count from when both ends had come")
    if tracked:
        parts.append(f"{', '.join(tracked)} are read as they stood on each day")
    return f"Dates: {'; '.join(parts)}."


def _caveats(timeline: Timeline, calendar: Calendar, groups_hold: bool) -> Iterator[str]:
    if not (calendar.start or timeline.by_first_tie or timeline.by_first_row):
        yield (
            "Nothing says when people arrived, so all count as at risk on every earlier day, and the forecast may "
            "be low. Name that date as `start` under [graph]."
        )
    if timeline.complete_until < timeline.day:
        yield f"The data ends on {date.fromordinal(timeline.complete_until - 1)}, so it is read as it stood then."
    if timeline.question.needs_a_tie:
        yield (
            f"It is asked of those who turn out to have a {timeline.question.tie_type} tie in the window, and was "
            "scored on those alone. It does not say who will have one."
        )
    if not groups_hold:
        yield (
            f"'{timeline.question.by}' was changed for those who have gone, so the groups' ranges could be tested "
            "only on groups of like size."
        )
