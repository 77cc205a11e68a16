"""Fitting, stage by stage: pose → encode → build_tensors → train → evaluate. Then `predict`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kithgraph_core.graph import GraphData
from kithgraph_core.health import Health
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.progress import Progress, silent
from kithgraph_gcn.analysis.evaluation import baselines, evaluate_outputs, held_out_rows
from kithgraph_gcn.analysis.health import health
from kithgraph_gcn.analysis.held_out import HeldOut
from kithgraph_gcn.analysis.importance import reliance
from kithgraph_gcn.analysis.metrics import clear_gain, losses
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.encoding import Feature, Features
from kithgraph_gcn.features.target import Amount
from kithgraph_gcn.graph.ties import Ties, kinds_of
from kithgraph_gcn.model.blend import Blend
from kithgraph_gcn.model.ensemble import Ensemble, blend_folds, part_outputs
from kithgraph_gcn.model.problem import Problem, pose
from kithgraph_gcn.model.scenes import scene_for_scoring, scene_for_training
from kithgraph_gcn.model.uncertainty import ClassSets, Intervals
from kithgraph_gcn.training.race import OWN_TREES, Part, Runner, in_turn, train_parts
from kithgraph_gcn.training.scene import Scene

__all__ = [
    "Fitted",
    "Problem",
    "Trained",
    "build_tensors",
    "encode",
    "evaluate",
    "pose",
    "predict",
    "train",
    "why_worse",
]

_CALIBRATION = 10_000


@dataclass(frozen=True)
class Trained:
    problem: Problem
    scene: Scene
    parts: list[Part]


@dataclass(frozen=True)
class Fitted:
    model: Model
    predictions: Predictions
    problem: Problem
    outputs: Floats


def encode(problem: Problem) -> Features:
    """X."""
    plain = problem.wanted.model.preset == "paper"
    fitted = tuple(Feature.fit(column, plain) for column in problem.columns.values())
    return Features(fitted, problem.columns, problem.graph.people_count, problem.budget.space)


def build_tensors(problem: Problem) -> Ties:
    """A for each kind of tie, from which the degrees D and every operator follow."""
    return Ties.of(problem.graph, kinds_of(problem.graph, problem.selection), problem.selection.weight)


def train(
    problem: Problem, features: Features, tensors: Ties, progress: Progress = silent, run: Runner = in_turn
) -> Trained:
    scene = scene_for_training(problem, features, tensors)
    parts = train_parts(scene, problem.wanted.model, problem.budget, run, progress)
    scene.release()
    return Trained(problem, scene, parts)


def evaluate(trained: Trained) -> Fitted:
    """Blend, calibrate and score on people whom the members did not see, and predict for everyone."""
    problem, scene, parts = trained.problem, trained.scene, trained.parts
    everyone, averaged = np.arange(scene.people), not problem.budget.large
    judged = scene.folds.sample(scene.folds.judged, _CALIBRATION)
    scored = held_out_rows(problem)
    config = problem.wanted.model
    outputs = [scene.space.keep(part_outputs(part, scene, everyone, averaged)) for part in parts]

    def blend_of(chosen: list[int]) -> Blend:
        seen = [outputs[part][judged] for part in chosen]
        return Blend.fit(seen, scene.values[judged], scene.folds.fold[judged], scene.folds.count)

    gcns = [place for place, part in enumerate(parts) if part.is_gcn]
    candidates = list(range(len(parts))) if config.blend and config.preset == "auto" else gcns
    blend = blend_of(candidates)
    useful = np.flatnonzero(blend.weights.any(axis=0)).tolist()
    blend, kept = blend.only(useful), [candidates[place] for place in useful]
    final = blend([outputs[part] for part in kept], blend_folds(scene, everyone))
    target, truth = problem.target, problem.truth[judged]
    uncertainty: Intervals | ClassSets
    if isinstance(target, Amount):
        final = np.clip(final, target.low, target.high)
        uncertainty = Intervals.fit(scene, judged, final[judged], target.standard(truth))
    else:
        uncertainty = ClassSets.fit(final[judged], truth.astype(np.intp), scene.prior, config.preset == "paper")
    members = tuple(parts[part] for part in kept)
    ensemble = Ensemble(
        problem.wanted, target, scene.layout, scene.folds.count, averaged, members, blend, uncertainty, problem.spelling
    )
    written = ensemble.frame(scene, everyone, final, problem.selection.target)

    compared = {
        "model": final[scored],
        "gcn": blend_of(gcns)([outputs[part][scored] for part in gcns], blend_folds(scene, scored)),
        "trees": outputs[[part.name for part in parts].index(OWN_TREES)][scored],
        **baselines(scene, scored),
    }
    held = HeldOut.of(ensemble, scored, problem.truth[scored], final[scored], written.iloc[scored])
    evaluation = evaluate_outputs(problem, scene, ensemble, held, compared, parts[gcns[0]])
    name = problem.selection.target
    found = health(scene, target, name, final, reliance(ensemble, scene, held, name, evaluation.diagnostics.importance))
    notes = (*filter(None, [found.stray_note()]), *evaluation.notes)
    model = ensemble.to_model(problem.selection, evaluation.model_copy(update={"health": found, "notes": notes}))
    return Fitted(model, _by_label(written, problem.graph, name, found), problem, final)


def predict(model: Model, graph: GraphData) -> Predictions:
    """Score `graph` without training. A person with a known value is scored by the member that never saw it."""
    ensemble, name = Ensemble.of(model), model.selection.target
    scene = scene_for_scoring(ensemble, model.selection, graph)
    everyone = np.arange(scene.people)
    outputs = ensemble.outputs(scene, everyone)
    written = ensemble.frame(scene, everyone, outputs, name)
    return _by_label(written, graph, name, health(scene, ensemble.target, name, outputs))


def why_worse(fitted: Fitted, current: Model, current_graph: GraphData) -> str | None:
    """Why the new model should not replace `current`, if their paired out-of-fold errors show that it is worse."""
    problem, old = fitted.problem, Ensemble.of(current)
    scene = scene_for_scoring(old, current.selection, current_graph)
    rows = problem.folds.sample(problem.folds.judged, 5 * _CALIBRATION)
    places = _identities(current_graph).get_indexer(_identities(problem.graph)[rows])
    rows, places = rows[places >= 0], places[places >= 0]
    if old.target.task != problem.task or len(rows) < 2:
        return None
    outputs = old.outputs(scene, places)
    if isinstance(old.target, Amount):
        outputs = problem.target.encode(old.target.decode(outputs[:, 0]))
    else:
        outputs = outputs @ problem.target.encode(problem.target.truth(pd.Series(old.target.values, dtype=object)))
    new, before = (losses(problem.target, problem.truth[rows], each) for each in (fitted.outputs[rows], outputs))
    if not clear_gain(new, before, least=0.03):
        return None
    return (
        f"The new model's out-of-fold error is {new.mean():.3g} against the current model's {before.mean():.3g}, "
        f"on the same {len(rows):,} people."
    )


def _identities(graph: GraphData) -> pd.Index:
    return pd.concat({label: graph.nodes[label][[]] for label in graph.labels}).index


def _by_label(written: pd.DataFrame, graph: GraphData, target: str, found: Health) -> Predictions:
    keys = {label: graph.nodes[label].index for label in graph.labels}
    rows = {label: written.iloc[graph.first_row(label) :].iloc[: len(keys[label])] for label in keys}
    return Predictions(target, {label: rows[label].set_axis(keys[label]) for label in keys}, found)
