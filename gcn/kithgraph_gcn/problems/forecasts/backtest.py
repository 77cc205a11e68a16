"""Making the examples, and scoring each of the latest windows by a model that learnt only from earlier ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import ModelConfig
from kithgraph_core.progress import Progress, counted
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.splits import Split, folds_of_all
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.features.encoders import NumberEncoder
from kithgraph_gcn.problems.forecasts.amounts import AmountForecaster
from kithgraph_gcn.problems.forecasts.forecaster import FOLDS, Forecaster, Setting
from kithgraph_gcn.problems.forecasts.learners import ForecastExamples, Guide, Layout
from kithgraph_gcn.problems.forecasts.seasons import Weeks
from kithgraph_gcn.problems.forecasts.snapshots import gathered, in_chunks, read_types
from kithgraph_gcn.training.runners import Runner

if TYPE_CHECKING:
    from kithgraph_gcn.problems.forecasts.problem import ForecastProblem

_OF_AN_OUTCOME = 7000  # examples of a yes, and of a no, over all days: more cost seconds, and gain the learners little
_OF_AMOUNTS = 20_000  # examples of the active, and of the idle. It takes more, since only the latest are learnt from
_ORIGINS, _LARGE_ORIGINS = 3, 1  # models in a backtest: each scores the windows until the next one is trained
_MOST_AMOUNTS = 12  # amounts whose pairwise ratios become features, which makes 66 columns
_RATE_WINDOWS = 3  # the base rate is the share of events in this many of the latest windows


class TestedDay(NamedTuple):
    """Everyone who had an answer on a tested day."""

    day: int
    rows: Rows
    happened: NDArray[Any]
    found: pd.DataFrame
    """What a forecaster gives, and the `constant` guess."""
    ties: Rows
    """Each person's number of neighbours."""


@dataclass(frozen=True)
class Backtesting:
    problem: "ForecastProblem"
    tensors: GraphTensors
    """The tensors of the day of the forecast."""
    progress: Progress
    run: Runner

    @property
    def config(self) -> ModelConfig:
        return self.problem.inputs.config.model

    @cached_property
    def types(self) -> tuple[int, ...]:
        return read_types(self.tensors)

    @cached_property
    def split(self) -> Split:
        """The split that decides which people are sampled, and the fold of each."""
        keys = self.problem.timeline.people.index
        return folds_of_all(keys, np.ones(len(keys), bool), self.config.seed, FOLDS)

    @cached_property
    def examples(self) -> ForecastExamples:
        """The training examples: a fresh weighted sample on each day, which keeps a rare outcome whole."""
        timeline, days, parts = self.problem.timeline, self.problem.schedule.days, []
        question = timeline.question
        most = math.ceil((_OF_AMOUNTS if question.is_amount else _OF_AN_OUTCOME) / len(days))
        self.progress(f"Reading the graph as it stood on {len(days)} earlier days")
        for day in counted(self.progress, days):
            rows, happened = np.flatnonzero(timeline.answered(day)), timeline.happened(day)
            is_active = timeline.had_one(day - question.days, day) | question.needs_a_tie
            kinds = (is_active if question.is_amount else happened)[rows].astype(int)
            turns = pd.Series(pd.util.hash_array(self.split.order[rows] + np.uint64(day))).groupby(kinds).rank()
            drawn = turns.to_numpy() <= most
            rows, weights = rows[drawn], np.maximum(1, np.bincount(kinds) / most)[kinds[drawn]]
            x = gathered(self.on(day), self.types, rows)
            fold, stops = self.split.fold[rows], self.split.group[rows] < FOLDS  # A fifth is for early stopping.
            parts.append(
                ForecastExamples(x, happened[rows], np.full(len(rows), day), fold, stops, weights, is_active[rows])
            )
        return ForecastExamples._make(map(np.concatenate, zip(*parts, strict=True)))

    def on(self, day: int) -> GraphTensors:
        return self.problem.snapshots.tensors(self.tensors.preprocessor, day)

    def known_on(self, day: int) -> tuple[Forecaster | AmountForecaster, float]:
        """Fits a forecaster and a constant guess on the windows that had closed by `day`."""
        window, is_amount = self.problem.schedule.window, self.problem.timeline.question.is_amount
        examples = self.examples.only(self.examples.day + window <= day)
        latest = examples.weight * (examples.day > examples.day.max() - _RATE_WINDOWS * window)
        if is_amount:
            constant = np.quantile(examples.happened, 0.5, weights=latest, method="inverted_cdf")
            return AmountForecaster.fit(examples, self._setting, self.run), float(constant)
        forecaster = Forecaster.fit(examples, self._setting, self._weeks.seasons(day - window), self.run)
        return forecaster, float(np.average(examples.happened, weights=latest))

    def __call__(self) -> Iterator[tuple[Forecaster | AmountForecaster, TestedDay]]:
        """Runs the backtest from the earliest tested day on, and gives each day with the forecaster that scored it."""
        tested = self.problem.schedule.tested[::-1]
        origins = min(len(tested), _LARGE_ORIGINS if self.problem.budget.large else _ORIGINS)
        self.progress(f"Training for the backtest, on {len(self.examples.x):,} examples")
        for days in counted(self.progress, np.array_split(tested, origins)):
            forecaster, constant = self.known_on(days[0])
            yield from ((forecaster, self.tested(day, forecaster, constant)) for day in days.tolist())

    def tested(self, day: int, forecaster: Forecaster | AmountForecaster, constant: float) -> TestedDay:
        timeline = self.problem.timeline
        tensors, rows = self.on(day), np.flatnonzero(timeline.answered(day))
        found = in_chunks(partial(forecaster, day=day), tensors, self.types, rows).assign(constant=constant)
        return TestedDay(
            day, rows, timeline.happened(day)[rows], found, np.diff(tensors.adjacency.together.indptr)[rows]
        )

    @cached_property
    def _weeks(self) -> Weeks:
        return Weeks.of(self.problem.timeline, self.problem.schedule.first)

    @cached_property
    def _setting(self) -> Setting:
        tensors, snapshots, question = self.tensors, self.problem.snapshots, self.problem.timeline.question
        spans, first, window = tensors.spans, len(self.types) * tensors.x.shape[1], question.days
        names = (side.sum_name(each, window) for side in snapshots.sides for each in side.amounts)
        layout = Layout(len(self.types), tuple(spans[name].start for name in names if name in spans)[:_MOST_AMOUNTS])
        own_past = [
            Guide(each.name, first + spans[each.name].start, each.encoder.centre, each.encoder.spread)
            for each in tensors.preprocessor.features
            if snapshots.is_own_past(each.name) and isinstance(each.encoder, NumberEncoder)
        ]
        if own_past and (question.is_amount or question.tie_type):
            return Setting(window, layout, self.config, own_past, of_own_past=True)
        # One promotion does not foretell the next, so for such an event the rule may go by any one column.
        guides = [Guide(name, first + at) for name, span in spans.items() for at in range(span.start, span.stop)]
        nothing = [Guide("nothing", first + tensors.x.shape[1] - 1, spread=0)]
        return Setting(window, layout, self.config, nothing if question.is_amount else guides or nothing, False)
