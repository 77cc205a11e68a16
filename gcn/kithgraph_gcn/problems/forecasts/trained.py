"""Training a forecast, and scoring it in a backtest."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Diagnostics, Importance
from kithgraph_core.evaluation import Evaluation, Score
from kithgraph_core.forecast import Backtest, Question, Window
from kithgraph_core.groups import pooled
from kithgraph_core.health import Fit
from kithgraph_core.predictions import Predictions
from kithgraph_core.progress import Progress
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.bins import binned
from kithgraph_gcn.evaluation.held_out import HeldOut, margin
from kithgraph_gcn.evaluation.importance import InputName, gains_of, ranked, shuffled_by_input
from kithgraph_gcn.evaluation.verdict import Wording
from kithgraph_gcn.problems.base import Trained
from kithgraph_gcn.problems.forecasts.backtest import Backtesting, Origin, TestedDay
from kithgraph_gcn.problems.forecasts.fitted import Day, FittedForecast, groups_of
from kithgraph_gcn.problems.forecasts.learners import NAMES
from kithgraph_gcn.problems.forecasts.ranges import Ranges, Tested
from kithgraph_gcn.problems.forecasts.task import auc_or_none, errors, metrics

if TYPE_CHECKING:
    from kithgraph_gcn.problems.forecasts.problem import ForecastProblem

_SHUFFLED = 3000  # examples on which permutation importance is measured
_LEAST_LEAD = 0.05  # a floor on the lead in Brier score, so that a model with no lead is not said to rely on noise
_FEW_EVENTS = 50  # with fewer events in the backtest, an AUC is uncertain by ±0.08 or more
_USELESS = (
    "The forecast does not clearly tell people apart (AUC {ours}, where 0.50 is chance), so do not rely on it for "
    "anyone in particular."
)
_BETTER = "clearly better than going by '{rule}' alone: AUC {ours} against {theirs}."
_WORDING = Wording(_USELESS, _USELESS, "rule", f"The forecast is {_BETTER}", f"The forecast is not {_BETTER}")


@dataclass(frozen=True)
class TrainedForecast(Trained):
    problem: "ForecastProblem"
    fitted: FittedForecast
    backtesting: Backtesting
    last_origin: Origin
    tests: list[TestedDay]
    ranges_held: Mask

    @classmethod
    def of(cls, problem: "ForecastProblem", tensors: GraphTensors, progress: Progress) -> Self:
        """Runs the backtest, and then trains the final model on every closed window."""
        backtesting, timeline, snapshots = Backtesting(problem, tensors, progress), problem.timeline, problem.snapshots
        origins, tests = zip(*backtesting(), strict=True)
        windows = [Tested(it.probabilities["model"], it.happened, _tested_groups(problem, it.rows)) for it in tests]
        ranges, held = Ranges.fit(windows)

        progress("Training on every closed window")
        learnt_from = np.flatnonzero(np.any([timeline.at_risk(day) for day in problem.schedule.days], axis=0))
        fixed = {it.name: snapshots.own[it.name] for it in tensors.preprocessor.features if it.name in snapshots.own}
        fitted = FittedForecast(
            tensors.preprocessor,
            problem.inputs.config,
            timeline.day,
            problem.calendar,
            snapshots.tenure,
            snapshots.sides,
            backtesting.types,
            backtesting.fitted(backtesting.examples),
            ranges,
            Familiar.fit(fixed, learnt_from, np.zeros((1, 2), np.float32)),
            tuple(name for name in snapshots.tracked if name in fixed),
        )
        return cls(problem, fitted, tensors, backtesting.split, backtesting, origins[-1], list(tests), held)

    @property
    def day(self) -> Day:
        return Day(self.problem.snapshots, self.tensors)

    def evaluate(self) -> Evaluation:
        """Scores the backtest's earlier models, since the final model has learnt from every closed window."""
        tests, question, rule = self.tests, self.problem.timeline.question, self.last_origin.rule.name
        rows, happened, ties = (
            np.concatenate([getattr(it, name) for it in tests]) for name in ("rows", "happened", "ties")
        )
        window = np.repeat(np.arange(len(tests)), [len(each.rows) for each in tests])
        found = {who: np.concatenate([each.probabilities[who] for each in tests]) for who in tests[0].probabilities}
        scores = {who: Score(metrics=metrics(happened, each, window)) for who, each in found.items()}
        losses = {who: _auc_losses(happened, each, window, scores[who].metrics["auc"]) for who, each in found.items()}
        held = HeldOut(rows, ties, errors(happened, found["model"]), scores, losses, "auc")
        auc, importance = held.score("model"), _importance(self)
        fit = Fit(metric="AUC", score=auc, skill=2 * auc - 1, margin=2 * margin(losses["model"]))
        # Most of a forecast's error is chance, so what it relies on is measured against its lead over the base rate.
        lead = max(scores["constant"].metrics["brier"] / scores["model"].metrics["brier"] - 1, _LEAST_LEAD)
        windows = tuple(map(self._window, tests))
        return self.summary(
            held,
            _WORDING._replace(rule=rule),
            self.day.health({name: gain / lead for name, gain in gains_of(importance).items()}, fit),
            Diagnostics(by_prediction=binned(found["model"], 1.0 * happened, None, 10), importance=importance),
            notes=(_few_events(happened, question),),
            backtest=Backtest(windows=windows, rule=rule, ranges=len(self.ranges_held), held=self.ranges_held.sum()),
            blend={name: float(it) for name, it in zip(NAMES, self.fitted.forecaster.blend, strict=True) if it},
            positive_class="true",
        )

    def predictions(self, evaluation: Evaluation, earlier: bytes | None) -> Predictions:
        return self.fitted.predictions(self.day, evaluation, evaluation.reference(self.problem.selection.target))

    def _window(self, test: TestedDay) -> Window:
        as_of, probabilities = date.fromordinal(test.day), test.probabilities["model"]
        return Window(
            as_of=as_of,
            until=self.problem.timeline.question.until(as_of),
            expected=self.fitted.ranges.total(probabilities),
            happened=test.happened.sum(),
            auc=auc_or_none(test.happened, probabilities),
        )


def _tested_groups(problem: "ForecastProblem", rows: Rows) -> pd.Series | None:
    """Gives the groups of `rows`. If leaving overwrites them, `rows` are dealt at random into groups like today's."""
    timeline = problem.timeline
    if problem.groups_hold:
        return groups_of(timeline, rows)
    today = groups_of(timeline, timeline.here)
    return None if today is None else pooled(today.sample(len(rows), replace=True, random_state=0))


def _auc_losses(happened: Mask, probabilities: Doubles, window: Rows, auc: float) -> Doubles:
    """Gives a loss for each example whose mean is 1 − AUC, and whose standard error is DeLong's.

    An example's placement is the share of its window's other outcome against which it is rightly ordered.
    """
    people = pd.DataFrame({"p": probabilities, "window": window, "happened": happened})
    alike = people.groupby(["window", "happened"])["p"]
    others = people.groupby("window")["p"].transform("size") - alike.transform("size")
    below = ((people.groupby("window")["p"].rank() - alike.rank()) / others).fillna(0.5)
    placements = below.where(happened, 1 - below)
    side = placements.groupby(happened)
    return np.asarray(1 - auc - (placements - side.transform("mean")) * len(happened) / side.transform("size"))


def _few_events(happened: Mask, question: Question) -> str | None:
    if happened.sum() >= _FEW_EVENTS:
        return None
    return (
        f"Only {happened.sum()} {question.past_tense} in the backtest, so its scores are rough. A longer history or "
        "more people would steady them."
    )


def _importance(trained: TrainedForecast) -> tuple[Importance, ...]:
    """Measures permutation importance on the last tested day. A type of tie covers its counts and neighbours' means."""
    backtesting, snapshots, tensors = trained.backtesting, trained.problem.snapshots, trained.tensors
    examples = backtesting.examples.only(backtesting.examples.day == trained.tests[-1].day).thinned(_SHUFFLED)
    own: list[InputName | None] = [None] * tensors.x.shape[1]
    for name, span in tensors.spans.items():
        if kind := snapshots.owner(name):
            own[span] = [("relationship", kind)] * len(own[span])
        elif name in snapshots.properties or snapshots.is_of_rows(name):
            own[span] = [("property", name)] * len(own[span])
    around: list[InputName] = [
        ("relationship", tensors.adjacency.types[at].name) for at in backtesting.types for _ in own
    ]

    def loss(x: Floats) -> float:
        return float(((trained.last_origin.forecaster(x) - examples.happened) ** 2).mean()) + 1e-9

    return ranked(loss(examples.x), ((name, loss(x)) for name, x in shuffled_by_input(examples.x, [*around, *own])))
