"""Scoring a model beside its baselines, all on the same held-out people."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Curve
from kithgraph_core.disclosure.dominance import dominant
from kithgraph_core.evaluation import Evaluation, format_metric
from kithgraph_gcn.analysis import rules
from kithgraph_gcn.analysis.adjusted import Adjustment
from kithgraph_gcn.analysis.audit import audits, groups_of
from kithgraph_gcn.analysis.by_input import by_input, with_few_values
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
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.tasks.bins import binned, coverage, groups_by

_CURVE_POINTS = 60  # as many as a small chart can show
_DEGREE_BINS = 8  # as many bars as a small chart can show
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
    """Score the model on people whose values it did not see; and again without any who would dominate a figure."""
    dataset, tensors, ensemble = trained.dataset, trained.tensors, trained.mixture.usual
    task, examples, name = ensemble.task, dataset.examples, dataset.selection.target
    everyone, people = examples.split.held_out_rows, people_of(dataset.graph, dataset.selection.features)
    ranked, gains = importance(trained.mixture, tensors, trained.labels, trained.outputs, name)
    columns = sorted(tensors.columns.values(), key=lambda each: -gains.get(("property", each.name), 0))
    rivals, rule = _rivals(trained, everyone, columns[:_RULES])
    found, tabled = health(tensors, examples, name, trained.outputs, gains), with_few_values(columns, people)
    adjustment = Adjustment.of(dataset, tensors) if dataset.selection.audit else None
    notes = tuple(filter(None, (found.stray_note(), *dataset.notes, *_notes(trained))))
    degree, unfamiliar = np.diff(tensors.adjacency.together.indptr), int(trained.written["_unfamiliar"].sum())

    def measured(without: Rows) -> Evaluation:
        kept = ~np.isin(everyone, without)
        rows = everyone[kept]
        truth, ours, written = examples.truth[rows], trained.outputs[rows], trained.written.iloc[rows]
        outputs = {"model": ours} | {who: each[kept] for who, each in rivals.items()}
        scores = {who: task.score(truth, each, written if who == "model" else None) for who, each in outputs.items()}
        squared = {who: task.squared_errors(truth, each) for who, each in outputs.items()}
        errors, headline = task.errors(truth, ours, written), task.headline(scores["model"])
        more = {
            "by_degree": binned(degree[rows], errors.error, errors.covered, _DEGREE_BINS),
            "by_input": by_input(tabled, people, rows, errors),
            "importance": ranked,
            "curve": _curve(ensemble),
        }
        said = verdict(scores, squared, headline, tensors.adjacency.together.nnz > 0)
        return Evaluation(
            task=task.name,
            task_reason=dataset.task_reason,
            headline=headline,
            held_out=len(rows),
            scores=scores,
            rule=rule,
            verdict=str(said),
            finding=said.finding,
            coverage=coverage(errors.covered),
            for_gaps=for_gaps(trained.mixture, trained.trials, tensors, unfamiliar, without),
            blend=_weights(ensemble),
            positive_class=task.positive_class(truth),
            notes=notes,
            diagnostics=task.diagnose(truth, ours, written, errors).model_copy(update=more),
            audits=audits(dataset.inputs, tensors, examples.split, rows, errors, adjustment),
            health=found,
            dominant=len(without),
        )

    exact = measured(everyone[:0])
    if task.categorical or not len(outsized := _dominant(trained, tabled, degree)):
        return exact
    # One wild value can make any R² nought, so the verdict is that of the others.
    others = measured(outsized)
    error = exact.scores["model"].metrics.get("mae", 0)
    note = f"With those who are left out as far from the rest, the mean error is {format_metric('mae', error)}."
    judged = {"verdict": others.verdict, "finding": others.finding, "notes": (*notes, *[note] * bool(error))}
    return exact.model_copy(update=judged | {"undominated": others, "dominant": None})


def _dominant(trained: Trained, tabled: list[Column], degree: Rows) -> Rows:
    """Those whose error dominates a group's in some table or the gaps', or whose amount dominates the variance."""
    examples, selection = trained.dataset.examples, trained.dataset.selection
    rows, (trial, weights, _) = examples.split.held_out_rows, trained.trials[0]
    errors, of_trial = (
        trained.mixture.task.errors(examples.truth[each], trained.outputs[each], trained.written.iloc[each]).error
        for each in (rows, trial.rows)
    )
    audited, by_degree = people_of(trained.dataset.graph, selection.audit), np.zeros(len(rows), np.intp)
    for number, places in enumerate(groups_by(degree[rows], _DEGREE_BINS)):
        by_degree[places] = number
    groupings = [by_degree, *(each.codes[rows] + 1 for each in tabled)]
    groupings += [pd.factorize(groups_of(audited[name], name))[0][rows] for name in selection.audit]
    amounts = examples.task.outcome(examples.truth[rows])
    found = dominant(errors, groupings) | dominant((amounts - np.median(amounts)) ** 2)
    return np.union1d(rows[found], trial.rows[dominant(of_trial * weights)])


def _rivals(trained: Trained, rows: Rows, columns: list[Column]) -> tuple[dict[str, Floats], str | None]:
    """The GCNs alone and the baselines, each without the values of a person's fold; and the best of the `columns`."""
    examples, offsets = trained.dataset.examples, trained.dataset.examples.offsets(trained.tensors.columns, rows)
    labels = replace(trained.labels, examples=examples.pro_rated(None, {}))  # A simple rule knows nothing of hours.
    gcns = [outputs for each, outputs in trained.candidates if isinstance(each, GCNEstimator)]
    (trees,) = (outputs for each, outputs in trained.candidates if isinstance(each, Trees) and each.style == "own")
    sample, rule = calibration_sample(examples), rules.of_best_input(columns, labels, rows)
    blend = Blend.fit([each[sample] for each in gcns], examples, sample)
    outputs = {
        "gcn": blend([each[rows] for each in gcns], examples, rows) + offsets,
        "trees": trees[rows] + offsets,
        "neighbours": rules.of_neighbours(trained.tensors, labels, rows),
        "constant": np.tile(examples.task.prior, (len(rows), 1)),
    }
    return (outputs | {"rule": rule[1]}, rule[0]) if rule else (outputs, None)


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
