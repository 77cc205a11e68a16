"""Scoring a model beside its baselines, all on the same held-out people."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Curve
from kithgraph_core.evaluation import Evaluation
from kithgraph_gcn.analysis import rules
from kithgraph_gcn.analysis.adjusted import Adjustment
from kithgraph_gcn.analysis.audit import audits
from kithgraph_gcn.analysis.by_input import by_input
from kithgraph_gcn.analysis.for_gaps import for_gaps
from kithgraph_gcn.analysis.health import health
from kithgraph_gcn.analysis.importance import importance
from kithgraph_gcn.analysis.verdict import verdict
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.dataset import Dataset
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.estimators.blend import Blend, calibration_sample
from kithgraph_gcn.estimators.ensemble import Candidate, Ensemble
from kithgraph_gcn.estimators.gap_training import Weighted
from kithgraph_gcn.estimators.gcn import GCNEstimator
from kithgraph_gcn.estimators.mixture import Mixture
from kithgraph_gcn.estimators.trees import Trees
from kithgraph_gcn.tasks.bins import binned, coverage

_CURVE_POINTS = 60  # as many as a small chart can show
_RULES = 6  # inputs that are tried as a simple rule: those that matter most


@dataclass(frozen=True)
class Trained:
    """A fitted model, with what it was fitted on, and its `outputs` and `written` columns for everyone."""

    dataset: Dataset
    tensors: GraphTensors
    labels: VisibleLabels
    mixture: Mixture
    outputs: Floats
    written: pd.DataFrame
    candidates: list[Candidate]
    trials: list[Weighted]


def evaluate(trained: Trained) -> Evaluation:
    """Score the model on people whose values it did not see."""
    dataset, tensors, ensemble = trained.dataset, trained.tensors, trained.mixture.usual
    task, examples, name = ensemble.task, dataset.examples, dataset.selection.target
    rows = examples.split.held_out_rows
    truth, ours, written = examples.truth[rows], trained.outputs[rows], trained.written.iloc[rows]
    ranked, gains = importance(trained.mixture, tensors, trained.labels, trained.outputs, name)
    columns = sorted(tensors.columns.values(), key=lambda each: -gains.get(("property", each.name), 0))
    rule = rules.of_best_input(columns[:_RULES], trained.labels, rows)
    outputs = {"model": ours, **_rivals(trained, rows)} | ({"rule": rule[1]} if rule else {})
    scores = {who: task.score(truth, each, written if who == "model" else None) for who, each in outputs.items()}
    squared = {who: task.squared_errors(truth, each) for who, each in outputs.items()}
    errors = task.errors(truth, ours, written)
    found, headline = health(tensors, examples, name, trained.outputs, gains), task.headline(scores["model"])
    degree = np.diff(tensors.adjacency.together.indptr)[rows]
    more = {
        "by_degree": binned(degree, errors.error, errors.covered, 8),
        "by_input": by_input(columns, people_of(dataset.graph, dataset.selection.features), rows, errors),
        "importance": ranked,
        "curve": _curve(ensemble),
    }
    adjustment = Adjustment.of(dataset, tensors) if dataset.selection.audit else None
    said = verdict(scores, squared, headline, tensors.adjacency.together.nnz > 0)
    return Evaluation(
        task=task.name,
        task_reason=dataset.task_reason,
        headline=headline,
        held_out=len(rows),
        scores=scores,
        rule=rule[0] if rule else None,
        verdict=str(said),
        finding=said.finding,
        coverage=coverage(errors.covered),
        for_gaps=for_gaps(trained.mixture, trained.trials, tensors, int(trained.written["_unfamiliar"].sum())),
        blend=_weights(ensemble),
        positive_class=task.positive_class(truth),
        notes=tuple(filter(None, (found.stray_note(), *dataset.notes, *_notes(trained)))),
        diagnostics=task.diagnose(truth, ours, written, errors).model_copy(update=more),
        audits=audits(dataset.inputs, tensors, examples.split, rows, errors, adjustment),
        health=found,
    )


def _rivals(trained: Trained, rows: Rows) -> dict[str, Floats]:
    """The GCNs alone, and the baselines, each without the values of a person's fold."""
    examples, labels = trained.dataset.examples, trained.labels
    prior = examples.task.prior
    gcns = [outputs for each, outputs in trained.candidates if isinstance(each, GCNEstimator)]
    (trees,) = (outputs for each, outputs in trained.candidates if isinstance(each, Trees) and each.style == "own")
    sample = calibration_sample(examples)
    return {
        "gcn": Blend.fit([each[sample] for each in gcns], examples, sample)(
            [each[rows] for each in gcns], examples, rows
        ),
        "trees": trees[rows],
        "neighbours": rules.of_neighbours(trained.tensors, labels, rows),
        "constant": np.tile(prior, (len(rows), 1)),
    }


def _notes(trained: Trained) -> Iterator[str]:
    examples = trained.dataset.examples
    if examples.split.validation.any() and not examples.split.test.any():
        yield "No test person has a known value, so the scores are the validation people's, and a little high."
    yield from trained.mixture.task.notes()
    if both := [each.name for each in trained.tensors.adjacency.types if each.direction == "both"]:
        yield f"Each direction has its own weights for: {', '.join(both)}."
    if trained.tensors.space.mapped:
        yield "The graph exceeds the memory budget, so it was trained in mini-batches from files."


def _curve(ensemble: Ensemble) -> Curve | None:
    """Of the network that counts most in the blend, if it has kept one."""
    networks = [each for each in ensemble.estimators if isinstance(each, GCNEstimator)]
    if not networks:
        return None
    best = max(networks, key=lambda each: _weights(ensemble)[each.name])
    points = best.members[0].curve
    epochs, training, stopping = zip(*points[:: 1 + len(points) // _CURVE_POINTS], strict=True)
    return Curve(name=best.name, epochs=epochs, training=training, stopping=tuple(filter(None, stopping)))


def _weights(ensemble: Ensemble) -> dict[str, float]:
    assert ensemble.blend
    weights = zip(ensemble.estimators, ensemble.blend.weights.mean(axis=0), strict=True)
    return {each.name: float(weight) for each, weight in weights}
