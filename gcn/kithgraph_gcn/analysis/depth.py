"""The depth experiment: what more layers do to the score, and to how much neighbours' states differ."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import eigsh

from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import headline_of
from kithgraph_core.progress import Progress
from kithgraph_gcn.analysis.evaluation import held_out_rows
from kithgraph_gcn.analysis.metrics import score_amount, score_classes
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.target import Amount
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.operator import Operator
from kithgraph_gcn.model.problem import Problem
from kithgraph_gcn.model.scenes import scene_for_training
from kithgraph_gcn.stages import build_tensors, encode
from kithgraph_gcn.training.batches import make_batch
from kithgraph_gcn.training.loop import TrainedNetwork, train_network
from kithgraph_gcn.training.recipes import PAPER
from kithgraph_gcn.training.scene import Scene

_RECIPE = replace(PAPER, epochs=400, patience=100, averaged=True)
_MEMBERS = 3


@dataclass(frozen=True)
class Trial:
    layers: int
    residual: bool
    score: float
    energy: float
    """The Dirichlet energy of the last layer's input over its squared norm: 0 when neighbours look alike."""


@dataclass(frozen=True)
class DepthStudy:
    metric: str
    held_out: int
    trials: list[Trial]
    highest_frequency: float
    """The largest eigenvalue of I − Â. One layer multiplies a signal of frequency μ by 1 − μ."""


def study_depth(problem: Problem, deepest: int, progress: Progress) -> DepthStudy:
    """Train the paper's model at each depth, on up to three folds, or with three seeds on a split."""
    scene = scene_for_training(problem, encode(problem), build_tensors(problem))
    if not scene.ties.together.nnz:
        raise DataError("The depth study needs ties between people, and the selection has none.")
    undirected = oriented(scene.ties.together, "undirected")[0]
    laplacian = eye_array(scene.ties.size) - Operator.of(undirected, "symmetric", 1.0, undirected=True).matrix
    held, folds = held_out_rows(problem), scene.folds
    members = [attempt % folds.count for attempt in range(1 if problem.budget.large else _MEMBERS)]
    scored = [held[~folds.fitted[held] | (folds.fold[held] == member)] for member in members]
    truth = problem.truth[np.concatenate(scored)]
    trials: list[Trial] = []
    for layers in range(1, deepest + 1):
        for residual in (False, True):
            if residual and layers < 3:  # only a layer between two others can be residual
                trials.append(replace(trials[-1], residual=True))
                continue
            progress(f"Training {layers} {'residual ' * residual}layer{'s' * (layers > 1)}")
            recipe, seed = replace(_RECIPE, layers=layers, residual=residual), problem.wanted.model.seed
            trained = [train_network(scene, recipe, k, seed + n, problem.budget.batched) for n, k in enumerate(members)]
            views = zip(trained, members, scored, strict=True)
            metrics = _metrics(
                problem, truth, np.vstack([net.predict(scene, [(k, rows)])[0] for net, k, rows in views])
            )
            energy = float(np.mean([_energy(scene, network, laplacian) for network in trained]))
            trials.append(Trial(layers, residual, metrics[headline_of(metrics)], energy))
    start = np.random.default_rng(0).random(scene.ties.size)
    highest = float(eigsh(laplacian, 1, v0=start, tol=1e-3, return_eigenvectors=False)[0])
    return DepthStudy(headline_of(metrics), len(np.unique(np.concatenate(scored))), trials, highest)


def _metrics(problem: Problem, truth: np.ndarray, outputs: Floats) -> dict[str, float]:
    if isinstance(problem.target, Amount):
        return score_amount(problem.target, truth, outputs).metrics
    return score_classes(problem.target, truth.astype(np.intp), outputs.argmax(axis=1), outputs).metrics


@torch.no_grad()
def _energy(scene: Scene, trained: TrainedNetwork, laplacian: csr_array) -> float:
    network, recipe = trained.network(scene), trained.recipe
    batch = make_batch(scene, recipe, None, np.arange(scene.ties.size))
    h = (
        scene.inputs(recipe)
        if recipe.layers == 1
        else network.states(replace(batch, hops=batch.hops[:-1])).cpu().numpy()
    )
    return float((h * (laplacian @ h)).sum() / max((h * h).sum(), 1e-30))
