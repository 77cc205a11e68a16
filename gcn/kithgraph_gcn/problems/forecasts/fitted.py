"""A fitted forecast, which forecasts from any later day, and scores earlier forecasts once their windows close."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core import forecast
from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.forecast import Closed, Outlook
from kithgraph_core.groups import group_names, pooled
from kithgraph_core.health import Fit, Health, Input
from kithgraph_core.predictions import OpenForecast, Predictions
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.dated import Dated
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.health import Gains
from kithgraph_gcn.features.kinds import SPELLING
from kithgraph_gcn.forest import FOREST
from kithgraph_gcn.problems.base import Fitted, Scoring, by_label
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.forecaster import Forecaster
from kithgraph_gcn.problems.forecasts.history import Side
from kithgraph_gcn.problems.forecasts.learners import Layout, Member
from kithgraph_gcn.problems.forecasts.ranges import Ranges
from kithgraph_gcn.problems.forecasts.rows import as_it_stood
from kithgraph_gcn.problems.forecasts.snapshots import Snapshots, in_chunks
from kithgraph_gcn.problems.forecasts.task import auc_or_none
from kithgraph_gcn.problems.forecasts.timeline import Timeline
from kithgraph_gcn.problems.stored import CONFIG, DETAIL, FAMILIAR, PREPROCESSOR, RELATIONS
from kithgraph_gcn.records import Codec, many, optional, record


class Day(NamedTuple):
    """The graph on the day of a forecast."""

    snapshots: Snapshots
    tensors: GraphTensors

    @property
    def timeline(self) -> Timeline:
        return self.snapshots.timeline

    def health(self, gains: Gains, fit: Fit | None = None) -> Health:
        """Counts the model's inputs: the properties of the people at risk, and all ties so far."""
        tensors, rows, snapshots, inputs = self.tensors, self.timeline.here, self.snapshots, []
        for each in (each for each in tensors.preprocessor.features if each.name in snapshots.properties):
            column, gain = tensors.columns[each.name], gains.get(("property", each.name), 0)
            count = each.usable(column.taken(rows))
            inputs.append(Input(kind="property", name=each.name, count=count, strays=column.strays, gain=gain))
        for kind in tensors.adjacency.types:
            count = sum(len(self.timeline.spans[tie].time) for tie in kind.relations if tie in self.timeline.spans)
            inputs.append(
                Input(kind="relationship", name=kind.name, count=count, gain=gains.get(("relationship", kind.name), 0))
            )
        if event := self.timeline.question.event:
            gone = int(np.isfinite(self.timeline.end).sum())
            inputs.append(Input(kind="known", name=event, count=gone, strays=self.timeline.strays, gain=1))
        return Health(people=max(1, len(rows)), inputs=tuple(inputs), fit=fit)


@dataclass(frozen=True)
class FittedForecast(Fitted):
    kind = "forecast"
    config: TargetConfig
    trained_on: int
    """The day of the first forecast. The model has learnt from all that came before it."""
    calendar: Calendar
    tenure: str | None
    sides: tuple[Side, ...]
    types: tuple[int, ...]
    forecaster: Forecaster
    ranges: Ranges
    familiar: Familiar
    tracked: tuple[str, ...] = ()

    @classmethod
    def codec(cls) -> Codec:
        return _CODEC

    def predict(self, scoring: Scoring) -> Predictions:
        """Forecasts from the day that the caller asks for, or else from the config's `as_of`, or else from today."""
        day = self.restore(scoring, scoring.as_of or self.config.as_of or forecast.today())
        return self.predictions(day, scoring.evaluation, day.health({}))

    def predictions(self, day: Day, evaluation: Evaluation, health: Health) -> Predictions:
        written, timeline = self.written(day, day.timeline.here), day.timeline
        probabilities, target = written["_probability"].to_numpy(), timeline.selection.target
        kept = OpenForecast(
            "",
            timeline.question,
            self.outlook(day, probabilities),
            evaluation.scores["model"].metrics["auc"],
            label_and_key_hashes(timeline.graph)[timeline.here],
            probabilities.astype(np.float32),
        )
        frames, counts = by_label(written, timeline.graph, target), counts_of(timeline)
        return Predictions(target, frames, health, counts, forecast=kept, close=partial(_closed, timeline))

    def case(self, scoring: Scoring, label: str, key: Any) -> Case:
        day = self.restore(scoring, scoring.as_of or forecast.today())
        graph, question = day.timeline.graph, day.timeline.question
        place = graph.nodes[label].index.get_indexer([key])[0]
        if place < 0 or (person := graph.first_row(label) + int(place)) not in day.timeline.here:
            why = "had left" if question.event else f"had started no {question.silent} tie in the last window"
            raise DataError(
                f"That {label} has no forecast: on {date.fromordinal(day.timeline.day)} they had not arrived, {why}, "
                "or were outside its `where`."
            )
        rows = np.array([person])
        (whole,) = self.probabilities(day.tensors, rows)

        def effect(changed: GraphTensors) -> float:
            return float(whole - self.probabilities(changed, rows)[0])

        people = day.timeline.people
        counted = frozenset(it for it in day.tensors.columns if it not in people and not day.snapshots.is_of_rows(it))
        return Case(day.tensors, person, people.index, self.written(day, rows), effect, self.familiar, counted)

    def restore(self, scoring: Scoring, as_of: date) -> Day:
        """Reads the graph as it stood on `as_of`, with the dates and the preprocessor from training."""
        graph, selection = as_it_stood(scoring.graph, scoring.selection, as_of), scoring.selection
        if as_of.toordinal() < self.trained_on:
            raise ConfigError(
                f"The model has learnt from all that came before {date.fromordinal(self.trained_on)}, so it cannot "
                f"forecast from {as_of}. Train one with `run --as-of {as_of}`."
            )
        timeline = replace(Timeline.of(graph, selection, self.calendar, as_of), earliest=self.trained_on)
        preprocessor = self.preprocessor
        own = {
            it.name: timeline.column(it.name, it.kind, it.spelling)
            for it in preprocessor.features
            if it.name in timeline.people and it.name != self.tenure
        }
        snapshots = Snapshots(timeline, own, self.tenure, preprocessor.sources, self.sides, self.tracked)
        return Day(snapshots, snapshots.tensors(preprocessor, timeline.complete_until))

    def probabilities(self, tensors: GraphTensors, rows: Rows) -> Doubles:
        return in_chunks(self.forecaster, tensors, self.types, rows)

    def written(self, day: Day, rows: Rows) -> pd.DataFrame:
        """Gives the columns to write for `rows`, by suffix."""
        probabilities, timeline = self.probabilities(day.tensors, rows).round(6), day.timeline
        columns = {
            "": probabilities >= 0.5,
            "_probability": probabilities,
            "_until": timeline.question.until(date.fromordinal(timeline.day)),
            "_unfamiliar": self.familiar.new_values(day.snapshots.own, rows),
        }
        return pd.DataFrame(columns, index=rows)

    def outlook(self, day: Day, probabilities: Doubles) -> Outlook:
        timeline, as_of = day.timeline, date.fromordinal(day.timeline.day)
        groups = groups_of(timeline, timeline.here)
        return Outlook(
            as_of=as_of,
            until=timeline.question.until(as_of),
            total=self.ranges.total(probabilities),
            groups={} if groups is None else self.ranges.by_group(probabilities, groups),
        )


# A name on the left of `=` is in users' files, so it never changes.
# fmt: off
_DATED = record(Dated, name="name", unit="unit", spelling=("spelling", SPELLING), detail=("detail", optional(DETAIL)))
_CALENDAR = record(Calendar, event=("event", optional(_DATED)), start=("start", optional(_DATED)),
                beginnings=("beginnings", many(_DATED)), ends=("ends", many(_DATED)))
_SIDE = record(Side, kind="kind", name="name", relations=("relations", RELATIONS), end="end", dated="dated",
               ending="ending", amounts=("amounts", many(DETAIL)))
_MEMBER = record(Member, weights="weights", boosted=("boosted", FOREST), bagged=("bagged", FOREST), slopes="slopes")
_FORECASTER = record(Forecaster, members=("members", many(_MEMBER)), blend="blend", slope="slope", level="level",
                  layout=("layout", record(Layout, types="types", amounts=("amounts", many()))))
_CODEC = record(FittedForecast, config=("config", CONFIG), trained_on="trained_on", calendar=("calendar", _CALENDAR),
                tenure="tenure", sides=("sides", many(_SIDE)), preprocessor=("preprocessor", PREPROCESSOR),
                types=("types", many()), forecaster=("forecaster", _FORECASTER), familiar=("familiar", FAMILIAR),
                ranges=("ranges", record(Ranges, of_all="of_all", of_groups="of_groups")), tracked=("tracked", many()))
# fmt: on


def counts_of(timeline: Timeline) -> dict[str, int]:
    """Gives the run's counts, in which `known` is the people who have gone, and `gaps` the people at risk."""
    known, gaps = int(np.isfinite(timeline.gone_since).sum()), len(timeline.here)
    return timeline.graph.counts | {"known": known, "gaps": gaps}


def _closed(timeline: Timeline, written: OpenForecast) -> Closed | None:
    """Scores an earlier forecast, or gives None if its window is still open. People deleted since are left out."""
    as_of = written.outlook.as_of
    if written.outlook.until.toordinal() > timeline.complete_until:
        return None
    rows = pd.Index(label_and_key_hashes(timeline.graph)).get_indexer(written.people)
    happened, probabilities = timeline.happened(as_of.toordinal())[rows[rows >= 0]], written.probabilities[rows >= 0]
    return Closed(
        run=written.run,
        as_of=as_of,
        until=written.outlook.until,
        expected=written.outlook.total,
        happened=happened.sum(),
        auc=auc_or_none(happened, probabilities.astype(float)),
        promised_auc=written.promised_auc,
        deleted=(rows < 0).sum(),
    )


def groups_of(timeline: Timeline, rows: Rows) -> pd.Series | None:
    by = timeline.question.by
    return pooled(group_names(timeline.people[by].iloc[rows])) if by else None
