"""Scoring a model of missing ties beside two simple rules, and explaining one suggestion."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN, Curve, Diagnostics, Importance
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation, ForGaps, Score, metric_name, predictor_names
from kithgraph_core.health import Fit, Health
from kithgraph_gcn.analysis.audit import audits
from kithgraph_gcn.analysis.compare import clear_gain
from kithgraph_gcn.analysis.explain import Case
from kithgraph_gcn.analysis.health import Gains, counted_inputs
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.links.candidates import Candidates, Finder
from kithgraph_gcn.links.dataset import LinkDataset
from kithgraph_gcn.links.holdout import Holdout
from kithgraph_gcn.links.model import LinkModel, Test, joined, pooled
from kithgraph_gcn.links.ranker import NAME
from kithgraph_gcn.tasks.base import margin
from kithgraph_gcn.tasks.bins import binned, coverage
from kithgraph_gcn.tasks.link import SUGGESTIONS

_PEOPLE = 1000  # on whom each input is shuffled


class TrainedLinks(NamedTuple):
    dataset: LinkDataset
    holdout: Holdout
    model: LinkModel
    curve: Curve
    tests: list[Test]


def evaluate(trained: TrainedLinks) -> Evaluation:
    """On ties that were neither learnt from nor in the graph that scored them."""
    dataset, holdout, model, curve, tests = trained
    task, tensors, (ranked, outcome) = model.task, holdout.tensors, pooled(tests)
    outcomes = {
        "model": outcome,
        "neighbours": joined(it.outcome(it.finder.by_rule(it.hidden.rows, SUGGESTIONS)) for it in tests),
        "constant": joined(it.outcome(it.finder.by_degree(it.hidden.rows, SUGGESTIONS)) for it in tests),
    }
    scores = {who: Score(metrics=task.metrics(each)) for who, each in outcomes.items()}
    rows, errors = (
        np.concatenate([each.hidden.rows for each in tests])[outcome.hidden > 0],
        task.errors(ranked, outcome),
    )
    importance = tuple(sorted(_importance(model, tests[0]), key=lambda each: -each.gain))
    found = health(model, holdout, tests, {(each.kind, each.name): each.gain for each in importance})
    diagnostics = Diagnostics(
        by_prediction=binned(ranked.probabilities[:, 0], 1.0 * outcome.right[:, 0], errors.covered, 10),
        by_degree=binned(np.diff(tensors.adjacency.together.indptr)[rows], errors.error, errors.covered, 8),
        importance=importance,
        curve=curve,
    )
    for_gaps = None
    if holdout.single:  # The held-out people were made to resemble them.
        gaps = holdout.gaps
        for_gaps = ForGaps(
            people=len(gaps),
            metrics=scores["model"].metrics,
            log_error=None,
            coverage=coverage(errors.covered),
            kinds={},
            unfamiliar=int(model.unfamiliar(holdout, gaps).sum()),
            rare_classes=0,
        )
    return Evaluation(
        task=task.name,
        task_reason=dataset.task_reason,
        headline=task.headline,
        held_out=len(np.unique(rows)),
        scores=scores,
        verdict=_verdict({who: task.found(each) for who, each in outcomes.items()}, task.name, task.headline),
        coverage=coverage(errors.covered),
        for_gaps=for_gaps,
        blend={NAME: 1.0},
        notes=tuple(filter(None, (found.stray_note(), *dataset.notes))),
        diagnostics=diagnostics,
        audits=audits(dataset.inputs, tensors, holdout.split, rows, errors, None),
        health=found,
    )


def health(model: LinkModel, holdout: Holdout, tests: list[Test], gains: Gains) -> Health:
    """A model of missing ties always relies on the ties that are there."""
    target, fit = holdout.target.kind.name, None
    found = model.task.found(pooled(tests)[1]) if tests else np.empty(0)
    if len(found) >= SMALLEST_BIN:
        fit = Fit(metric=metric_name(model.task.headline), score=found.mean(), skill=found.mean(), margin=margin(found))
    inputs = counted_inputs(holdout.tensors, {**gains, ("relationship", target): 1.0})
    return Health(people=holdout.tensors.people, inputs=tuple(inputs), fit=fit)


def misses(model: LinkModel, tests: list[Test]) -> pd.Series:
    """By fold and person, how much of their hidden ties was not found."""
    parts = ((each.hidden.rows, each.outcome()) for each in tests)
    series = {at: pd.Series(1 - model.task.found(it), rows[it.hidden > 0]) for at, (rows, it) in enumerate(parts)}
    return pd.concat(series) if series else pd.Series([], dtype=float)


def case(model: LinkModel, holdout: Holdout, person: int, keys: pd.Index) -> Case:
    """An effect is on the probability of the person's first suggestion."""
    rows, finder = np.array([person]), Finder.of(model.search, holdout.target, holdout.tensors)
    if holdout.single and holdout.counts[person]:
        raise DataError(f"That person has their '{holdout.target.kind.name}' tie, so none is predicted for them.")
    ranked = model.ranker.rank(model.task, finder, rows)

    def effect(tensors: GraphTensors) -> float:
        changed = finder.changed(tensors)
        (without,) = model.ranker.probabilities(model.task, changed.gathered, iter([changed(rows, ranked.ends)]))
        return float(ranked.probabilities[0, 0] - without.probabilities[0, 0])

    return Case(holdout.tensors, person, keys, model.written(holdout, rows), effect, model.familiar)


def _verdict(found: dict[str, Doubles], task: str, headline: str) -> str:
    shown, names = {who: round(float(each.mean()), 2) for who, each in found.items()}, predictor_names(task)

    def against(who: str) -> str:
        return f"{names[who]}: {metric_name(headline)} {shown['model']:.2f} against {shown[who]:.2f}"

    def beats(who: str) -> bool:
        return shown["model"] > shown[who] and clear_gain(1 - found[who], 1 - found["model"], 0)

    if not beats("constant"):
        return f"Do not rely on the model. It is not clearly better than always suggesting {against('constant')}."
    clearly = "clearly" if beats("neighbours") else "not clearly"
    return f"The model is {clearly} better than going by {against('neighbours')}."


def _importance(model: LinkModel, test: Test) -> Iterator[Importance]:
    """What is made from one input is shuffled among all pairs."""
    finder, outcome = test.finder, test.outcome()
    pairs = finder(test.hidden.rows[:_PEOPLE], test.ranked.ends[:_PEOPLE])
    inputs, types = finder.inputs_of_features, finder.tensors.adjacency.types
    order = np.random.default_rng(0).permutation(pairs.ends.size)
    mixed = pairs.features.reshape(len(order), -1)[order].reshape(pairs.features.shape)
    names = [name for name in dict.fromkeys(inputs) if name is not None]

    def shuffled(name: str | int) -> Candidates:
        return pairs._replace(features=np.where([each == name for each in inputs], mixed, pairs.features))

    parts = model.ranker.probabilities(model.task, finder.gathered, chain([pairs], map(shuffled, names)))
    whole, *errors = (float(((each.probabilities - outcome.right[:_PEOPLE]) ** 2).mean()) + 1e-9 for each in parts)
    for name, error in zip(names, errors, strict=True):
        if isinstance(name, str):
            yield Importance(kind="property", name=name, gain=error / whole - 1)
        else:
            yield Importance(kind="relationship", name=types[name].name, gain=error / whole - 1)
