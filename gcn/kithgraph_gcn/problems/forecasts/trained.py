"""Training a forecast, and scoring it in a backtest."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Diagnostics, Importance
from kithgraph_core.evaluation import Evaluation, Score, metric_name
from kithgraph_core.forecast import Backtest, Question, TestedGroup, Window
from kithgraph_core.groups import pooled
from kithgraph_core.health import Fit
from kithgraph_core.predictions import Predictions
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.evaluation.bins import binned
from kithgraph_gcn.evaluation.compare import clear_gain
from kithgraph_gcn.evaluation.held_out import HeldOut, margin
from kithgraph_gcn.evaluation.importance import InputName, gains_of, ranked, shuffled_by_input
from kithgraph_gcn.evaluation.scorers.amounts import AmountScorer
from kithgraph_gcn.evaluation.verdict import Wording
from kithgraph_gcn.problems.base import Trained
from kithgraph_gcn.problems.forecasts.amounts import NAMES as AMOUNT_NAMES
from kithgraph_gcn.problems.forecasts.amounts import AmountForecaster
from kithgraph_gcn.problems.forecasts.backtest import Backtesting, TestedDay
from kithgraph_gcn.problems.forecasts.fitted import Day, FittedForecast
from kithgraph_gcn.problems.forecasts.forecaster import Forecaster
from kithgraph_gcn.problems.forecasts.learners import NAMES
from kithgraph_gcn.problems.forecasts.outlook import groups_of
from kithgraph_gcn.problems.forecasts.ranges import Ranges, Tested
from kithgraph_gcn.problems.forecasts.task import errors, metrics, scores_of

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
_REMOVES = "it removes {ours} of a constant guess's error"
_NO_GAIN = f"The forecast is not clearly better than a constant guess[ ({_REMOVES})], so do not rely on it."
_THAN_PAST = f"clearly better than each person's own past: {_REMOVES}, and that removes {{theirs}}."
_OF_AMOUNTS = Wording(_NO_GAIN, _NO_GAIN, "rule", f"The forecast is {_THAN_PAST}", f"The forecast is not {_THAN_PAST}")
_PREDICTORS = ("model", "gcn", "rule", "constant")


@dataclass(frozen=True)
class TrainedForecast(Trained):
    problem: "ForecastProblem"
    fitted: FittedForecast
    backtesting: Backtesting
    last_origin: Forecaster | AmountForecaster
    tests: list[TestedDay]
    tested_ranges: pd.DataFrame

    @classmethod
    def of(cls, backtesting: Backtesting) -> Self:
        """Runs the backtest, and then trains the final model on every closed window."""
        problem, tensors = backtesting.problem, backtesting.tensors
        timeline, snapshots = problem.timeline, problem.snapshots
        origins, tests = map(list, zip(*backtesting(), strict=True))
        backtesting.progress("Training on every closed window")
        forecaster, losses = backtesting.known_on(timeline.day)[0], _held_out(tests).losses
        if timeline.question.measure and clear_gain(losses["model"], losses["rule"], 0):
            forecaster, origins = forecaster.as_its_rule(), [each.as_its_rule() for each in origins]
            tests = [
                backtesting.tested(it.day, by, it.found["constant"][0]) for by, it in zip(origins, tests, strict=True)
            ]
        ranges, held = Ranges.fit([Tested(it.found, it.happened, _tested_groups(problem, it)) for it in tests])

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
            forecaster,
            ranges,
            Familiar.fit(fixed, learnt_from, np.zeros((1, 2), np.float32)),
            tuple(name for name in snapshots.tracked if name in fixed),
        )
        return cls(problem, fitted, tensors, backtesting.split, backtesting, origins[-1], tests, held)

    @property
    def day(self) -> Day:
        return Day(self.problem.snapshots, self.tensors)

    def evaluate(self) -> Evaluation:
        """Scores the backtest's earlier models, since the final model has learnt from every closed window."""
        question, held, importance = self.problem.timeline.question, _held_out(self.tests), _importance(self)
        happened = np.concatenate([each.happened for each in self.tests])
        said, forecaster = pd.concat([each.found for each in self.tests])["model"].to_numpy(), self.fitted.forecaster
        score, error = held.score("model"), margin(held.losses["model"])
        if isinstance(forecaster, AmountForecaster):
            names, wording, loss = [*AMOUNT_NAMES], _OF_AMOUNTS, "mae"
            fit = Fit(metric=metric_name(held.headline), score=score, skill=score, margin=error)
            diagnostics = AmountScorer(forecaster.task).diagnose(
                happened, forecaster.task.encode(said), pd.DataFrame(), held.errors
            )
        else:
            names, wording, loss = [*NAMES], _WORDING, "brier"
            fit = Fit(metric="AUC", score=score, skill=2 * score - 1, margin=2 * error)
            diagnostics = Diagnostics(by_prediction=binned(said, 1.0 * happened, None, 10))
        # Most of a forecast's error is chance, so what it relies on is measured against its lead over a constant guess.
        ours, constant = (held.scores[who].metrics[loss] + 1e-12 for who in ("model", "constant"))
        lead, rule = max(constant / ours - 1, _LEAST_LEAD), self.last_origin.rule.name if self.last_origin.rule else ""
        return self.summary(
            held,
            wording._replace(rule=rule),
            self.day.health({name: gain / lead for name, gain in gains_of(importance).items()}, fit),
            diagnostics.model_copy(update={"importance": importance}),
            notes=(None if question.is_amount else _few_events(happened, question),),
            backtest=self._backtest(rule),
            blend={name: float(it) for name, it in zip((*names, "the rule"), forecaster.blend, strict=False) if it},
            positive_class=None if question.is_amount else "true",
        )

    def predictions(self, evaluation: Evaluation, earlier: bytes | None) -> Predictions:
        return self.fitted.predictions(self.day, evaluation, evaluation.reference(self.problem.selection.target))

    def _backtest(self, rule: str) -> Backtest:
        ranges, windows = self.tested_ranges, tuple(map(self._window, self.tests))
        of_groups = ranges.iloc[len(windows) :] if self.problem.groups_hold else ranges.iloc[:0]
        sums = of_groups.assign(ranges=1).groupby(level=0).sum().sort_values("expected", ascending=False)
        groups = {str(name): TestedGroup(forecasts=it["people"], **it) for name, it in sums.to_dict("index").items()}
        return Backtest(windows=windows, rule=rule, ranges=len(ranges), held=ranges["held"].sum(), groups=groups)

    def _window(self, test: TestedDay) -> Window:
        as_of, expected = date.fromordinal(test.day), self.fitted.ranges.total(test.found)
        scores = scores_of(test.happened, test.found["model"].to_numpy())
        return Window(as_of=as_of, until=self.problem.timeline.question.until(as_of), expected=expected, **scores)


def _held_out(tests: list[TestedDay]) -> HeldOut:
    rows, happened, ties = (
        np.concatenate([getattr(it, name) for it in tests]) for name in ("rows", "happened", "ties")
    )
    table = pd.concat([each.found for each in tests])
    found = {who: table[who].to_numpy(np.float64) for who in _PREDICTORS}
    if happened.dtype == bool:
        window = np.repeat(np.arange(len(tests)), [len(each.rows) for each in tests])
        scores = {who: Score(metrics=metrics(happened, each, window)) for who, each in found.items()}
        losses = {who: _auc_losses(happened, each, window, scores[who].metrics["auc"]) for who, each in found.items()}
        return HeldOut(rows, ties, errors(happened, found["model"]), scores, losses, "auc")
    misses = {who: np.abs(each - happened) for who, each in found.items()}
    losses = {who: each / (misses["constant"].mean() + 1e-12) for who, each in misses.items()}
    scores = {who: Score(metrics={"error_removed": 1 - losses[who].mean(), "mae": misses[who].mean()}) for who in found}
    covered = (table["low"].to_numpy() <= happened) & (happened <= table["high"].to_numpy())
    return HeldOut(
        rows, ties, errors(happened, found["model"])._replace(covered=covered), scores, losses, "error_removed"
    )


def _tested_groups(problem: "ForecastProblem", test: TestedDay) -> pd.Series | None:
    """Gives the groups on a tested day. If leaving overwrites them, they are drawn at random to be like today's."""
    timeline = problem.timeline
    if problem.groups_hold:
        return groups_of(timeline, test.rows, test.day)
    today = groups_of(timeline, timeline.here, timeline.day)
    return None if today is None else pooled(today.sample(len(test.rows), replace=True, random_state=0))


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
        elif snapshots.is_own_past(name):
            own[span] = [("property", f"{snapshots.timeline.quantity}, so far")] * len(own[span])
    around: list[InputName] = [
        ("relationship", tensors.adjacency.types[at].name) for at in backtesting.types for _ in own
    ]

    def loss(x: Floats) -> float:
        misses = np.abs(trained.last_origin(x, trained.tests[-1].day)["model"] - examples.happened)
        losses = misses if snapshots.timeline.question.is_amount else misses**2
        return float(np.average(losses, weights=examples.weight)) + 1e-9

    return ranked(loss(examples.x), ((name, loss(x)) for name, x in shuffled_by_input(examples.x, [*around, *own])))
