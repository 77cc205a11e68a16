"""A forecasting model: training it, and forecasting from any day with it."""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError
from kithgraph_core.forecast import Outlook
from kithgraph_core.graph import GraphData
from kithgraph_core.groups import group_names, pooled
from kithgraph_core.progress import Progress
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import without_codes
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.tensors import GraphTensors, Preprocessor
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.forecasts.backtest import Backtesting, Origin, Scored
from kithgraph_gcn.forecasts.dataset import ForecastDataset
from kithgraph_gcn.forecasts.dates import Calendar
from kithgraph_gcn.forecasts.forecaster import Forecaster
from kithgraph_gcn.forecasts.history import Side
from kithgraph_gcn.forecasts.ranges import Ranges, Tested
from kithgraph_gcn.forecasts.snapshots import Snapshots, in_chunks
from kithgraph_gcn.forecasts.timeline import Timeline


class Day(NamedTuple):
    """The graph on the day of a forecast."""

    snapshots: Snapshots
    tensors: GraphTensors

    @property
    def timeline(self) -> Timeline:
        return self.snapshots.timeline

    @property
    def rows(self) -> Rows:
        """Who is at risk."""
        return np.flatnonzero(self.timeline.at_risk(self.timeline.day))


@dataclass(frozen=True)
class ForecastModel:
    config: TargetConfig
    trained_on: int
    """The day of the first forecast. It has learnt from all that came before."""
    calendar: Calendar
    tenure: str | None
    sides: tuple[Side, ...]
    preprocessor: Preprocessor
    types: tuple[int, ...]
    forecaster: Forecaster
    ranges: Ranges
    familiar: Familiar

    def restore(self, graph: GraphData, selection: Selection, as_of: date) -> Day:
        """`graph` on that day, as training settled that it is read."""
        if as_of.toordinal() < self.trained_on:
            raise ConfigError(
                f"The model has learnt from all that came before {date.fromordinal(self.trained_on)}, so it cannot "
                f"forecast from {as_of}. Train one with `run --as-of {as_of}`."
            )
        timeline = replace(Timeline.of(graph, selection, self.calendar, as_of), earliest=self.trained_on)
        preprocessor = self.preprocessor
        own = {
            it.name: read_column(without_codes(timeline.people, it.name, selection), it.name, it.kind, it.spelling)
            for it in preprocessor.features
            if it.name in timeline.people and it.name != self.tenure
        }
        snapshots = Snapshots(timeline, own, self.tenure, preprocessor.sources, self.sides)
        return Day(snapshots, snapshots.tensors(preprocessor, timeline.complete_until))

    def probabilities(self, tensors: GraphTensors, rows: Rows) -> Doubles:
        return in_chunks(self.forecaster, tensors, self.types, rows)

    def written(self, day: Day, rows: Rows) -> pd.DataFrame:
        """By suffix."""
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
        groups = groups_of(timeline, day.rows)
        return Outlook(
            as_of=as_of,
            until=timeline.question.until(as_of),
            total=self.ranges.total(probabilities),
            groups={} if groups is None else self.ranges.by_group(probabilities, groups),
        )


class TrainedForecast(NamedTuple):
    backtesting: Backtesting
    model: ForecastModel
    last_origin: Origin
    tests: list[Scored]
    held: Mask
    """Which of the backtest's ranges held."""

    @property
    def dataset(self) -> ForecastDataset:
        return self.backtesting.dataset

    @property
    def day(self) -> Day:
        return Day(self.dataset.snapshots, self.backtesting.tensors)

    @classmethod
    def of(cls, dataset: ForecastDataset, tensors: GraphTensors, progress: Progress) -> Self:
        """The backtest, and then the model that learns from every closed window."""
        backtesting, timeline, snapshots = Backtesting(dataset, tensors, progress), dataset.timeline, dataset.snapshots
        origins, tests = zip(*backtesting(), strict=True)
        windows = [Tested(it.probabilities["model"], it.happened, _tested_groups(dataset, it.rows)) for it in tests]
        ranges, held = Ranges.fit(windows)

        progress("Training on every closed window")
        learnt_from = np.flatnonzero(np.any([timeline.at_risk(day) for day in dataset.schedule.days], axis=0))
        fixed = {it.name: snapshots.own[it.name] for it in tensors.preprocessor.features if it.name in snapshots.own}
        model = ForecastModel(
            dataset.inputs.config,
            timeline.day,
            dataset.calendar,
            snapshots.tenure,
            snapshots.sides,
            tensors.preprocessor,
            backtesting.types,
            backtesting.fitted(backtesting.examples),
            ranges,
            Familiar.fit(fixed, learnt_from, np.zeros((1, 2), np.float32)),
        )
        return cls(backtesting, model, origins[-1], list(tests), held)


def groups_of(timeline: Timeline, rows: Rows) -> pd.Series | None:
    by = timeline.question.by
    return pooled(group_names(timeline.people[by].iloc[rows])) if by else None


def _tested_groups(dataset: ForecastDataset, rows: Rows) -> pd.Series | None:
    """Where leaving has changed people's groups, `rows` are dealt at random into groups like today's."""
    timeline = dataset.timeline
    if dataset.groups_hold:
        return groups_of(timeline, rows)
    today = groups_of(timeline, np.flatnonzero(timeline.at_risk(timeline.day)))
    return None if today is None else pooled(today.sample(len(rows), replace=True, random_state=0))
