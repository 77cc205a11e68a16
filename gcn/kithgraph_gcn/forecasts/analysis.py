"""A forecast's scores, what mattered to it, why one person got theirs, and how a written one turned out."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Diagnostics, Importance
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation, Score
from kithgraph_core.forecast import Backtest, Closed, Question, Window
from kithgraph_core.health import Fit, Health, Input
from kithgraph_core.predictions import OpenForecast
from kithgraph_gcn.analysis.audit import audits
from kithgraph_gcn.analysis.explain import Case
from kithgraph_gcn.analysis.health import Gains
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.forecasts.learners import NAMES
from kithgraph_gcn.forecasts.model import Day, ForecastModel, TrainedForecast
from kithgraph_gcn.forecasts.timeline import Timeline
from kithgraph_gcn.tasks import forecast as task
from kithgraph_gcn.tasks.base import Errors
from kithgraph_gcn.tasks.bins import binned

_SHUFFLED = 3000  # examples, on which each input is shuffled
_LEAST_LEAD = 0.05  # of the squared error, so that a model with none is not said to rely on noise
_FEW_EVENTS = 50  # in the backtest: with fewer, an AUC is uncertain by ±0.08 or more


def evaluate(trained: TrainedForecast) -> Evaluation:
    dataset, model, tests, question = trained.dataset, trained.model, trained.tests, trained.dataset.timeline.question
    rows, happened, ties = (
        np.concatenate([getattr(it, name) for it in tests]) for name in ("rows", "happened", "ties")
    )
    window = np.repeat(np.arange(len(tests)), [len(each.rows) for each in tests])
    found = {who: np.concatenate([each.probabilities[who] for each in tests]) for who in tests[0].probabilities}
    scores = {who: Score(metrics=task.metrics(happened, each, window)) for who, each in found.items()}
    errors, auc = task.errors(happened, found["model"]), scores["model"].metrics["auc"]
    shares = {who: _placements(happened, each, window) for who, each in found.items()}
    importance = tuple(sorted(_importance(trained), key=lambda each: -each.gain))
    fit = Fit(metric="AUC", score=auc, skill=2 * auc - 1, margin=2 * _margin(shares["model"], happened))
    # Most of a forecast's error is chance, so what it relies on is measured against its lead over the base rate.
    lead = max(scores["constant"].metrics["brier"] / scores["model"].metrics["brier"] - 1, _LEAST_LEAD)
    today = health(trained.day, {(each.kind, each.name): each.gain / lead for each in importance}, fit)
    windows = [
        Window(
            as_of=(as_of := date.fromordinal(each.day)),
            until=question.until(as_of),
            expected=model.ranges.total(each.probabilities["model"]),
            happened=each.happened.sum(),
            auc=task.auc_or_none(each.happened, each.probabilities["model"]),
        )
        for each in tests
    ]
    rule, backtesting = trained.last_origin.rule.name, trained.backtesting
    people, person = np.unique(rows, return_inverse=True)
    error, bias = (np.bincount(person, each) * len(people) / len(rows) for each in errors[:2])
    audited = Errors(error, bias, error, bias, None)  # An audit counts each person once, with all their windows.
    return Evaluation(
        task=task.Forecast.name,
        task_reason=dataset.task_reason,
        headline="auc",
        held_out=len(people),
        scores=scores,
        verdict=_verdict(scores, shares, happened, rule),
        coverage=None,
        backtest=Backtest(windows=windows, rule=rule, ranges=len(trained.held), held=trained.held.sum()),
        blend={name: float(weight) for name, weight in zip(NAMES, model.forecaster.blend, strict=True) if weight},
        positive_class="true",
        notes=tuple(filter(None, (_few_events(happened, question), today.stray_note(), *dataset.notes))),
        diagnostics=Diagnostics(
            by_prediction=binned(found["model"], 1.0 * happened, None, 10),
            by_degree=binned(ties, errors.error, None, 8),
            importance=importance,
        ),
        audits=audits(dataset.inputs, backtesting.tensors, backtesting.split, people, audited, None),
        health=today,
    )


def health(day: Day, gains: Gains, fit: Fit | None = None) -> Health:
    """Of the properties of those who are at risk, and of all ties so far."""
    tensors, rows, snapshots, inputs = day.tensors, day.rows, day.snapshots, []
    for each in (each for each in tensors.preprocessor.features if each.name in snapshots.properties):
        column, gain = tensors.columns[each.name], gains.get(("property", each.name), 0)
        count = each.usable(column.taken(rows))
        inputs.append(Input(kind="property", name=each.name, count=count, strays=column.strays, gain=gain))
    for kind in tensors.adjacency.types:
        count = sum(len(day.timeline.spans[tie].time) for tie in kind.relations if tie in day.timeline.spans)
        inputs.append(
            Input(kind="relationship", name=kind.name, count=count, gain=gains.get(("relationship", kind.name), 0))
        )
    if event := day.timeline.question.event:
        gone = int(np.isfinite(day.timeline.end).sum())
        inputs.append(Input(kind="known", name=event, count=gone, strays=day.timeline.strays, gain=1))
    return Health(people=max(1, len(rows)), inputs=tuple(inputs), fit=fit)


def case(model: ForecastModel, day: Day, label: str, key: object) -> Case:
    graph, question = day.timeline.graph, day.timeline.question
    place = graph.nodes[label].index.get_indexer([key])[0]
    if place < 0 or (person := graph.first_row(label) + int(place)) not in day.rows:
        why = "had left" if question.event else f"had started no {question.silent} tie in the last window"
        raise DataError(
            f"That {label} has no forecast: on {date.fromordinal(day.timeline.day)} they had not arrived, {why}, "
            "or were outside its `where`."
        )
    rows = np.array([person])
    (whole,) = model.probabilities(day.tensors, rows)

    def effect(changed: GraphTensors) -> float:
        return float(whole - model.probabilities(changed, rows)[0])

    people = day.timeline.people
    counted = frozenset(day.tensors.columns.keys() - {*people})
    return Case(day.tensors, person, people.index, model.written(day, rows), effect, model.familiar, counted)


def closed(timeline: Timeline, written: OpenForecast) -> Closed | None:
    """How a forecast turned out, if the data has come to its end. Those who have been deleted since are left out."""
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
        auc=task.auc_or_none(happened, probabilities.astype(float)),
        promised_auc=written.promised_auc,
        deleted=(rows < 0).sum(),
    )


def _placements(happened: Mask, probabilities: Doubles, window: Rows) -> Doubles:
    """DeLong's: for each person, the share of those with the other outcome in their window who are rightly ordered."""
    people = pd.DataFrame({"p": probabilities, "window": window, "happened": happened})
    alike = people.groupby(["window", "happened"])["p"]
    others = people.groupby("window")["p"].transform("size") - alike.transform("size")
    below = ((people.groupby("window")["p"].rank() - alike.rank()) / others).fillna(0.5)
    return np.asarray(np.where(happened, below, 1 - below))


def _margin(placements: Doubles, happened: Mask) -> float:
    """Two standard errors of an AUC, or of a difference between two."""
    return float(2 * np.sqrt(sum(placements[side].var() / side.sum() for side in (happened, ~happened))))


def _verdict(scores: dict[str, Score], placements: dict[str, Doubles], happened: Mask, rule: str) -> str:
    shown = {who: round(score.metrics["auc"], 2) for who, score in scores.items()}

    def beats(who: str) -> bool:
        lead = scores["model"].metrics["auc"] - scores[who].metrics["auc"]
        return shown["model"] > shown[who] and lead > _margin(placements["model"] - placements[who], happened)

    if not beats("constant"):
        return (
            f"The forecast does not clearly tell people apart (AUC {shown['model']:.2f}, where 0.50 is chance), so do "
            "not rely on it for anyone in particular."
        )
    clearly = "clearly" if beats("rule") else "not clearly"
    return (
        f"The forecast is {clearly} better than going by '{rule}' alone: "
        f"AUC {shown['model']:.2f} against {shown['rule']:.2f}."
    )


def _few_events(happened: Mask, question: Question) -> str | None:
    if happened.sum() >= _FEW_EVENTS:
        return None
    return (
        f"Only {happened.sum()} {question.past_tense} in the backtest, so its scores are rough. A longer history or "
        "more people would steady them."
    )


def _importance(trained: TrainedForecast) -> Iterator[Importance]:
    """On the last tested day. A type of tie stands for all that is counted from it or read along it."""
    backtesting, snapshots = trained.backtesting, trained.dataset.snapshots
    tensors, examples = backtesting.tensors, backtesting.examples
    examples = examples.only(examples.day == trained.tests[-1].day).thinned(_SHUFFLED)
    names = [each.name for each in tensors.adjacency.types]
    owners = np.full((len(backtesting.types) + 1, tensors.x.shape[1]), None, object)
    owners[:-1] = np.array([names[at] for at in backtesting.types], object)[:, None]
    for name, span in tensors.spans.items():
        if kind := snapshots.owner(name):
            owners[-1, span] = kind
        elif name in snapshots.properties:
            owners[-1, span] = name
    mixed = examples.x[np.random.default_rng(0).permutation(len(examples.x))]

    def error(x: np.ndarray) -> float:
        return float(((trained.last_origin.forecaster(x) - examples.happened) ** 2).mean()) + 1e-9

    whole = error(examples.x)
    for name in dict.fromkeys(filter(None, owners.ravel())):
        gain = error(np.where(owners.ravel() == name, mixed, examples.x)) / whole - 1
        yield Importance(kind="relationship" if name in names else "property", name=name, gain=gain)
