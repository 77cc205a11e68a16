"""Fitting, stage by stage, and scoring: prepare → encode → build_tensors → train → evaluate, and then `predict`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.health import Health
from kithgraph_core.model import Model
from kithgraph_core.naming import output_name
from kithgraph_core.predictions import Predictions
from kithgraph_core.progress import Progress, silent
from kithgraph_core.selection import Selection
from kithgraph_gcn.analysis import compare
from kithgraph_gcn.analysis import explain as explaining
from kithgraph_gcn.analysis.evaluate import Trained, evaluate
from kithgraph_gcn.analysis.health import health
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.dataset import Dataset, prepare
from kithgraph_gcn.data.directions import choose_directions
from kithgraph_gcn.data.examples import Examples, people_of, without_codes
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.estimators.base import Runner, in_turn
from kithgraph_gcn.estimators.ensemble import Ensemble
from kithgraph_gcn.estimators.gap_training import GapTraining
from kithgraph_gcn.estimators.mixture import Mixture
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.graph.diffusion import steps_needed
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.serialize import Fitted, from_model, to_model
from kithgraph_gcn.tasks.base import Task

__all__ = ["Dataset", "Encoded", "GraphTensors", "Trained", "evaluate", "prepare"]


class NewModel(NamedTuple):
    """What is kept of a training, once the tensors have been let go."""

    model: Model
    predictions: Predictions
    """For the graph that it learnt from."""
    dataset: Dataset
    task: Task
    outputs: Floats


def fit(graph: GraphData, selection: Selection, config: TargetConfig) -> Model:
    dataset = prepare(graph, selection, config)
    tensors = build_tensors(dataset, encode(dataset))
    trained = train(dataset, tensors)
    return package(trained, evaluate(trained)).model


def encode(dataset: Dataset) -> Encoded:
    """Each property as columns of numbers."""
    plain = dataset.config.model.preset == "paper"
    features = tuple(Feature.fit(column, plain) for column in dataset.columns.values())
    return Encoded.of(features, dataset.columns, dataset.budget.space)


def build_tensors(dataset: Dataset, encoded: Encoded) -> GraphTensors:
    """The adjacency A for each type of tie, the degrees D, and X."""
    graph, config, examples = dataset.graph, dataset.config.model, dataset.examples
    adjacency = Adjacency.of(graph, edge_types(graph, dataset.selection), dataset.selection.weight)
    if config.direction or config.preset == "paper":
        adjacency = adjacency.directed([config.direction or "undirected"] * len(adjacency.types))
    else:
        adjacency = adjacency.directed(choose_directions(adjacency, encoded.blocks, examples))
    steps = steps_needed(adjacency, examples.split.train)
    preprocessor = Preprocessor.fit(encoded, adjacency, graph.people_count, steps)
    return preprocessor.transform(encoded, adjacency, graph.people_count, dataset.budget.space)


def train(
    dataset: Dataset,
    tensors: GraphTensors,
    runner: Callable[[GraphTensors, VisibleLabels], Runner] = in_turn,
    progress: Progress = silent,
) -> Trained:
    """Search among the recipes, cross-fit the best beside their peers, and blend and calibrate them for each gap."""
    labels = VisibleLabels.of(dataset.examples, tensors)
    run = runner(tensors, labels)
    preset = Ensemble.of_preset(dataset.config.model, dataset.budget, dataset.examples, run)
    usual, outputs, candidates = preset.fit_predict(tensors, labels, run)
    estimators = tuple(each.estimator for each in candidates[: len(preset.estimators)])
    mixture, trials = GapTraining(usual, estimators, tensors, labels, dataset.budget.large, runner, progress)(outputs)
    written = mixture.columns(tensors, labels, np.arange(tensors.people), outputs)
    return Trained(dataset, tensors, labels, mixture, outputs, written, candidates, trials)


def package(trained: Trained, evaluation: Evaluation) -> NewModel:
    """The model as it is stored, and its predictions as they are written."""
    dataset, mixture, target = trained.dataset, trained.mixture, trained.dataset.selection.target
    model = to_model(Fitted(dataset.reading, trained.tensors.preprocessor, mixture), dataset.selection, evaluation)
    predictions = _by_label(trained.written, dataset.graph, dataset.examples, target, evaluation.reference(target))
    return NewModel(model, predictions, dataset, mixture.task, trained.outputs)


def predict(model: Model, graph: GraphData) -> Predictions:
    """Score `graph` without training. A person with a known value is scored by the member that never saw it."""
    (mixture, tensors, labels), target = _restore(model, graph), model.selection.target
    everyone, examples = np.arange(tensors.people), labels.examples
    outputs = mixture.predict(tensors, labels, everyone)
    found = health(tensors, examples, target, outputs, {})
    return _by_label(mixture.columns(tensors, labels, everyone, outputs), graph, examples, target, found)


def why_worse(new: NewModel, current: Model, current_graph: GraphData) -> str | None:
    """Why `new` should not replace `current`, if their paired out-of-fold errors show that it is worse."""
    if current.evaluation.task != new.task.name:
        return None
    mixture, tensors, labels = _restore(current, current_graph)
    rows, places = compare.shared_rows(new.dataset, current_graph)
    theirs = new.task.translated(mixture.predict(tensors, labels, places), mixture.task)
    if theirs is None:
        return None
    truth = new.dataset.examples.truth[rows]
    return compare.why_worse(*(new.task.squared_errors(truth, each) for each in (new.outputs[rows], theirs)))


def reach(model: Model) -> int:
    """How many hops away a node's properties can matter. One hop further, only its being there does."""
    fitted = from_model(model)
    steps = fitted.preprocessor.steps  # as far as a person's support is measured, too
    return max(steps, *(each.reach(steps) for ensemble in fitted.mixture.ensembles for each in ensemble.estimators))


def explain(model: Model, graph: GraphData, label: str, key: Any) -> explaining.Explanation:
    """`graph` must hold everyone within `reach(model)` hops of the person, and all their ties."""
    person = graph.first_row(label) + int(graph.nodes[label].index.get_loc(key))
    mixture, tensors, labels = _restore(model, graph)
    if not labels.examples.concerned[person]:
        raise DataError(f"'{model.selection.target}' is not about that {label}, by its `where`, so has no prediction.")
    return explaining.explain(mixture, tensors, labels, person, people_of(graph, ()).index)


def _restore(model: Model, graph: GraphData) -> tuple[Mixture, GraphTensors, VisibleLabels]:
    """The model's estimators, and `graph` as training settled that it is read."""
    fitted, selection = from_model(model), model.selection
    if not graph.people_count:
        raise DataError(f"There is no {' or '.join(selection.labels)} to predict for.")
    preprocessor, mixture, people = fitted.preprocessor, fitted.mixture, people_of(graph, selection.properties)
    examples = fitted.reading.examples(people, selection, mixture.task, len(mixture.usual.estimators[0].members))
    columns = {
        each.name: read_column(without_codes(people, each.name, selection), each.name, each.kind, each.spelling)
        for each in preprocessor.features
    }
    space = plan(graph, selection, columns, len(people), len(mixture.task.prior), fitted.reading.config.model).space
    adjacency = Adjacency.of(graph, preprocessor.edge_types, selection.weight)
    tensors = preprocessor.transform(Encoded.of(preprocessor.features, columns, space), adjacency, len(people), space)
    return mixture, tensors, VisibleLabels.of(examples, tensors)


def _by_label(columns: pd.DataFrame, graph: GraphData, examples: Examples, target: str, found: Health) -> Predictions:
    written = examples.on_own_scales(columns, np.arange(len(columns))).rename(columns=partial(output_name, target))
    frames = {}
    for label in graph.labels:
        keys = graph.nodes[label].index
        rows = slice(graph.first_row(label), graph.first_row(label) + len(keys))
        frames[label] = written.iloc[rows].set_axis(keys)[examples.concerned[rows]]
    return Predictions(target, frames, found, examples.counts)
