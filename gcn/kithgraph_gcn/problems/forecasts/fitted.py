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
from kithgraph_core.forecast import Outlook
from kithgraph_core.health import Fit, Health, Input
from kithgraph_core.predictions import OpenForecast, Predictions
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.health import Gains
from kithgraph_gcn.problems.base import Fitted, Grouping, Scoring, by_label
from kithgraph_gcn.problems.forecasts.amounts import AmountForecaster
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.forecaster import Forecaster
from kithgraph_gcn.problems.forecasts.history import Side
from kithgraph_gcn.problems.forecasts.outlook import closed, estimates_of, groups_of, totals_of
from kithgraph_gcn.problems.forecasts.ranges import Ranges
from kithgraph_gcn.problems.forecasts.rows import as_it_stood
from kithgraph_gcn.problems.forecasts.snapshots import Snapshots, in_chunks
from kithgraph_gcn.problems.forecasts.stored import CALENDAR, FORECASTER, RANGES, SIDE
from kithgraph_gcn.problems.forecasts.timeline import Timeline
from kithgraph_gcn.problems.stored import CONFIG, FAMILIAR, PREPROCESSOR
from kithgraph_gcn.records import Codec, many, record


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
            gone = int((self.timeline.days(self.timeline.calendar.event) < self.timeline.day).sum())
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
    forecaster: Forecaster | AmountForecaster
    ranges: Ranges
    familiar: Familiar
    tracked: tuple[str, ...] = ()

    @classmethod
    def codec(cls) -> Codec:
        # A name on the left of `=` is in users' files, so it never changes.
        return record(cls, config=("config", CONFIG), trained_on="trained_on", calendar=("calendar", CALENDAR),
                      tenure="tenure", sides=("sides", many(SIDE)), preprocessor=("preprocessor", PREPROCESSOR),
                      types=("types", many()), forecaster=("forecaster", FORECASTER), familiar=("familiar", FAMILIAR),
                      ranges=("ranges", RANGES), tracked=("tracked", many()))  # fmt: skip

    def predict(self, scoring: Scoring) -> Predictions:
        """Forecasts from the day that the caller asks for, or else from the config's `as_of`, or else from today."""
        day = self.restore(scoring, scoring.as_of or self.config.as_of or forecast.today())
        return self.predictions(day, scoring.evaluation, day.health({}))

    def predictions(self, day: Day, evaluation: Evaluation, health: Health) -> Predictions:
        timeline, question = day.timeline, day.timeline.question
        found, target = self.found(day, day.tensors, timeline.here), timeline.selection.target
        people, counted = label_and_key_hashes(timeline.graph), found.loc[timeline.counted]
        as_of, groups = date.fromordinal(timeline.day), groups_of(timeline, timeline.counted, timeline.day)
        outlook = Outlook(
            as_of=as_of,
            until=question.until(as_of),
            total=self.ranges.total(counted),
            groups={} if groups is None else self.ranges.by_group(counted, groups),
            known=counted["certain"].sum(),
        )
        promised = evaluation.scores["model"].metrics["mae" if question.is_amount else "auc"]
        return Predictions(
            target,
            by_label(self.written(day, found), timeline.graph, target),
            health,
            counts_of(timeline),
            forecast=OpenForecast(
                "", question, outlook, promised, people[timeline.here], found["model"].to_numpy(np.float32)
            ),
            close=partial(closed, timeline),
            estimates=estimates_of(people[timeline.counted], counted).to_bytes(),
        )

    def totals(self, scoring: Scoring, estimates: Estimates, groupings: list[Grouping]) -> pd.DataFrame:
        return totals_of(self.ranges, scoring, estimates, groupings)

    def case(self, scoring: Scoring, label: str, key: Any) -> Case:
        day = self.restore(scoring, scoring.as_of or forecast.today())
        graph, question = day.timeline.graph, day.timeline.question
        place = graph.nodes[label].index.get_indexer([key])[0]
        if place < 0 or (person := graph.first_row(label) + int(place)) not in day.timeline.here:
            why = f"had started no {question.silent} tie in the last window" if question.silent else "had left"
            raise DataError(
                f"That {label} has no forecast: on {date.fromordinal(day.timeline.day)} they had not arrived, {why}, "
                "or were outside its `where`."
            )
        rows = np.array([person])
        whole = self.found(day, day.tensors, rows)

        def effect(changed: GraphTensors) -> float:
            return float((whole["model"] - self.found(day, changed, rows)["model"]).iloc[0])

        people = day.timeline.people
        counted = frozenset(it for it in day.tensors.columns if it not in people and not day.snapshots.is_of_rows(it))
        return Case(day.tensors, person, people.index, self.written(day, whole), effect, self.familiar, counted)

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

    def found(self, day: Day, tensors: GraphTensors, rows: Rows) -> pd.DataFrame:
        """Gives what the forecaster says of `rows`, by row, but for those whose answer is `certain` already."""
        found = in_chunks(partial(self.forecaster, day=day.timeline.day), tensors, self.types, rows).set_axis(rows)
        if day.timeline.question.is_amount:
            return found.assign(certain=False)
        certain = day.timeline.certain[rows]
        probabilities = np.where(np.isnan(certain), (found["model"] * day.timeline.unannounced).round(6), certain)
        return found.assign(model=probabilities, expected=probabilities, certain=~np.isnan(certain))

    def written(self, day: Day, found: pd.DataFrame) -> pd.DataFrame:
        """Gives the columns to write, by suffix."""
        question = day.timeline.question
        if question.is_amount:
            columns = {"": found["model"], "_low": found["low"], "_high": found["high"], "_mean": found["expected"]}
        else:
            columns = {"": found["model"] >= 0.5, "_probability": found["model"]}
        unfamiliar = self.familiar.new_values(day.snapshots.own, found.index.to_numpy())
        return pd.DataFrame(
            columns | {"_until": question.until(date.fromordinal(day.timeline.day)), "_unfamiliar": unfamiliar}
        )


def counts_of(timeline: Timeline) -> dict[str, int]:
    """Gives the run's counts, in which `known` is the people to whom it has happened, and `gaps` those at risk."""
    known = np.isfinite(timeline.gone_since) if timeline.question.silent else timeline.occurrences.sums() > 0
    return timeline.graph.counts | {"known": int(known.sum()), "gaps": len(timeline.here)}
