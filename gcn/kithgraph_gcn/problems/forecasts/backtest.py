"""Making the examples, and scoring each of the latest windows by a model that learnt only from earlier ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from kithgraph_core.config import ModelConfig
from kithgraph_core.progress import Progress, counted
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.splits import Split, folds_of_all
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.forecasts.forecaster import FOLDS, Forecaster, calibration
from kithgraph_gcn.problems.forecasts.learners import ForecastExamples, Layout
from kithgraph_gcn.problems.forecasts.snapshots import gathered, in_chunks, read_types

if TYPE_CHECKING:
    from kithgraph_gcn.problems.forecasts.problem import ForecastProblem

_EXAMPLES = 45_000  # examples over all days: more cost seconds, and gain the learners little
_RARE = 3000  # examples of each outcome that are kept, however many there are of the other outcome
_ORIGINS, _LARGE_ORIGINS = 3, 1  # models in a backtest: each scores the windows until the next one is trained
_MOST_AMOUNTS = 12  # amounts whose pairwise ratios become features, which makes 66 columns
_RATE_WINDOWS = 3  # the base rate is the share of events in this many of the latest windows


class TestedDay(NamedTuple):
    """Everyone who was at risk on a tested day."""

    day: int
    rows: Rows
    happened: Mask
    probabilities: dict[str, Doubles]
    """The probabilities from the model and from each baseline, by name."""
    ties: Rows
    """Each person's number of neighbours."""


class Rule(NamedTuple):
    """A baseline: a logistic regression on the one column whose ranks went best with the event."""

    name: str
    column: int
    sign: float
    slope: float
    level: float

    def __call__(self, x: Floats) -> Doubles:
        return np.asarray(expit(self.slope * self.sign * x[:, self.column].astype(float) + self.level))


class Origin(NamedTuple):
    """One origin of a rolling-origin backtest: the model and baselines, fitted on what was known on that day."""

    forecaster: Forecaster
    rule: Rule
    rate: float

    def predictors(self, x: Floats) -> Doubles:
        """Gives four columns of probabilities: the model's, its GCN's, the rule's and the base rate."""
        parts = self.forecaster.parts(x)
        model, gcn = map(self.forecaster.calibrated, (parts @ self.forecaster.blend, parts[:, 0]))
        return np.column_stack([model, gcn, self.rule(x), np.full(len(x), self.rate)])


@dataclass(frozen=True)
class Backtesting:
    problem: "ForecastProblem"
    tensors: GraphTensors
    """The tensors of the day of the forecast."""
    progress: Progress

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
        """The training examples: a fresh weighted sample of those at risk on each day. A rare outcome is kept whole."""
        timeline, days, parts = self.problem.timeline, self.problem.schedule.days, []
        self.progress(f"Reading the graph as it stood on {len(days)} earlier days")
        for day in counted(self.progress, days):
            rows, happened = np.flatnonzero(timeline.at_risk(day)), timeline.happened(day)
            share = np.maximum(_EXAMPLES / len(rows), _RARE / np.bincount(happened[rows])[happened[rows].astype(int)])
            chance = np.minimum(1, share / len(days))
            drawn = pd.util.hash_array(self.split.order[rows] + np.uint64(day)) / 2**64 <= chance
            rows, weights = rows[drawn], 1 / chance[drawn]
            x = gathered(self.on(day), self.types, rows)
            fold, stops = self.split.fold[rows], self.split.group[rows] < FOLDS  # A fifth is for early stopping.
            parts.append(ForecastExamples(x, happened[rows], np.full(len(rows), day), fold, stops, weights))
        return ForecastExamples._make(map(np.concatenate, zip(*parts, strict=True)))

    def on(self, day: int) -> GraphTensors:
        return self.problem.snapshots.tensors(self.tensors.preprocessor, day)

    def fitted(self, examples: ForecastExamples) -> Forecaster:
        return Forecaster.fit(examples, self.problem.schedule.window, self._layout, self.config)

    def known_on(self, day: int, examples: ForecastExamples) -> Origin:
        window = self.problem.schedule.window
        examples = examples.only(examples.day + window <= day)
        latest = examples.weight * (examples.day > examples.day.max() - _RATE_WINDOWS * window)
        return Origin(self.fitted(examples), self._rule(examples), float(np.average(examples.happened, weights=latest)))

    def __call__(self) -> Iterator[tuple[Origin, TestedDay]]:
        """Runs the backtest from the earliest tested day on, and gives each day with the origin that scored it."""
        timeline, tested = self.problem.timeline, self.problem.schedule.tested[::-1]
        origins = min(len(tested), _LARGE_ORIGINS if self.problem.budget.large else _ORIGINS)
        examples = self.examples
        self.progress("Training for the backtest")
        for days in counted(self.progress, np.array_split(tested, origins)):
            origin = self.known_on(days[0], examples)
            for day in days.tolist():
                tensors, rows = self.on(day), np.flatnonzero(timeline.at_risk(day))
                found = in_chunks(origin.predictors, tensors, self.types, rows)
                probabilities = dict(zip(("model", "gcn", "rule", "constant"), found.T, strict=True))
                ties = np.diff(tensors.adjacency.together.indptr)[rows]
                yield origin, TestedDay(day, rows, timeline.happened(day)[rows], probabilities, ties)

    @property
    def _layout(self) -> Layout:
        spans, window = self.tensors.spans, self.problem.schedule.window
        names = (side.sum_name(each, window) for side in self.problem.snapshots.sides for each in side.amounts)
        return Layout(len(self.types), tuple(spans[name].start for name in names if name in spans)[:_MOST_AMOUNTS])

    def _rule(self, examples: ForecastExamples) -> Rule:
        """Fits the single-column baseline, choosing among a person's own numbers and one-hot categories."""
        first, tensors = len(self.types) * self.tensors.x.shape[1], self.tensors
        names = {first + at: name for name, span in tensors.spans.items() for at in range(span.start, span.stop)}
        names = names or {first + tensors.x.shape[1] - 1: "nothing"}
        ranks = pd.DataFrame(examples.x[:, list(names)]).groupby(examples.day).rank(pct=True).to_numpy()
        unexpected = examples.happened - pd.Series(examples.happened).groupby(examples.day).transform("mean").to_numpy()
        leads = unexpected @ ranks
        best = int(np.abs(leads).argmax())
        column, sign = list(names)[best], float(np.sign(leads[best]))
        curve = calibration(sign * examples.x[:, column].astype(float), examples, self.problem.schedule.window)
        return Rule(names[column], column, sign, *curve)
