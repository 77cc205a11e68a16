"""The depth experiment: how more layers change the score, and how much they over-smooth the hidden states."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import eigsh

from kithgraph_core.errors import DataError
from kithgraph_core.progress import Progress
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.operator import Operator
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.problem import ValueProblem
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.presets import PAPER
from kithgraph_gcn.training.trained import TrainedNetwork

_RECIPE = replace(PAPER, epochs=400, patience=100, averaged=True, by_direction=True)  # deep ones are slow to start
_MEMBERS = 3  # networks averaged in each trial: enough to steady it, while twenty trials still take minutes


@dataclass(frozen=True)
class DepthTrial:
    layers: int
    residual: bool
    score: float
    energy: float
    """The Dirichlet energy of the last layer's input over its squared norm: 0 when neighbours look alike."""


@dataclass(frozen=True)
class DepthStudy:
    metric: str
    held_out: int
    trials: list[DepthTrial]
    highest_frequency: float
    """The largest eigenvalue of I − Â. One layer multiplies a signal of frequency μ by 1 − μ."""


def study_depth(problem: ValueProblem, tensors: GraphTensors, deepest: int, progress: Progress) -> DepthStudy:
    """Trains the paper's model at each depth, on up to three folds, or with three seeds on a split."""
    if not tensors.adjacency.together.nnz:
        raise DataError("The depth study needs ties between people, and the selection has none.")
    undirected = oriented(tensors.adjacency.together, "undirected")[0]
    laplacian = eye_array(len(tensors.x)) - Operator.of(undirected, "symmetric", 1.0, undirected=True).matrix
    examples, config, labels = problem.examples, problem.config.model, VisibleLabels.of(problem.examples, tensors)
    split, held = examples.split, examples.split.held_out_rows
    folds = [attempt % split.folds for attempt in range(1 if problem.budget.large else _MEMBERS)]
    views = [(fold, held[~split.train[held] | (split.fold[held] == fold)]) for fold in folds]
    rows = np.concatenate([rows for _, rows in views])
    batched = problem.budget.batched and (problem.budget.large or problem.budget.space.mapped)
    trials: list[DepthTrial] = []
    for layers in range(1, deepest + 1):
        for residual in (False, True):
            if residual and layers < 3:  # only a layer between two others can be residual
                trials.append(replace(trials[-1], residual=True))
                continue
            progress(f"Training {layers} {'residual ' * residual}layer{'s' * (layers > 1)}")
            recipe = replace(_RECIPE, layers=layers, residual=residual)
            gcn = GCNEstimator(recipe=recipe, device=config.device, batched=batched)
            members = [gcn.fit_member(tensors, labels, fold, config.seed + n) for n, fold in enumerate(folds)]
            fitted = replace(gcn, members=tuple(members))
            offsets = examples.offsets(tensors.columns, rows)
            outputs = [fitted.predict_member(n, tensors, labels, [view])[0] for n, view in enumerate(views)]
            score = scorer_of(examples.task).score(examples.truth[rows], np.vstack(outputs) + offsets)
            energy = float(np.mean([_energy(Loader(tensors, labels, recipe), each, laplacian) for each in members]))
            trials.append(
                DepthTrial(layers, residual, score.metrics[metric := scorer_of(examples.task).headline(score)], energy)
            )
    start = np.random.default_rng(0).random(len(tensors.x))
    highest = float(eigsh(laplacian, 1, v0=start, tol=1e-3, return_eigenvectors=False)[0])
    return DepthStudy(metric, len(np.unique(rows)), trials, highest)


def _energy(loader: Loader, member: TrainedNetwork, laplacian: csr_array) -> float:
    gcn, batch = loader.recipe.network(member.weights).gcn, loader.batch(None, np.arange(laplacian.shape[0]))
    state = batch.x
    for depth, a_hat in enumerate(batch.a_hat[:-1]):
        state = gcn.layer(depth, state, a_hat)
    h = state if isinstance(state, np.ndarray) else state.matrix
    return float((h * (laplacian @ h)).sum() / max((h * h).sum(), 1e-30))
