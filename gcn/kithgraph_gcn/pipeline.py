"""Fitting, stage by stage, and scoring: prepare → encode → build_tensors → train → evaluate, and then `predict`."""

from collections.abc import Callable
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
from kithgraph_core.selection import Selection
from kithgraph_gcn.analysis import compare
from kithgraph_gcn.analysis import explain as explaining
from kithgraph_gcn.analysis.evaluate import Trained, evaluate
from kithgraph_gcn.analysis.health import health
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.budget import plan
from kithgraph_gcn.data.dataset import Dataset, prepare
from kithgraph_gcn.data.directions import choose_directions
from kithgraph_gcn.data.examples import Examples, people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.estimators.base import Runner, in_turn
from kithgraph_gcn.estimators.ensemble import Ensemble
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.graph.diffusion import steps_needed
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.serialize import Fitted, from_model, to_model
from kithgraph_gcn.tasks.base import Columns, Task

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
    dataset: Dataset, tensors: GraphTensors, runner: Callable[[GraphTensors, VisibleLabels], Runner] = in_turn
) -> Trained:
    """Search among the recipes, cross-fit the best beside their peers, and blend and calibrate them."""
    labels = VisibleLabels.of(dataset.examples, tensors)
    run = runner(tensors, labels)
    ensemble = Ensemble.of_preset(dataset.config.model, dataset.budget, dataset.examples, run)
    ensemble, outputs, candidates = ensemble.fit_predict(tensors, labels, run)
    written = ensemble.columns(tensors, labels, np.arange(tensors.people), outputs)
    return Trained(dataset, tensors, labels, ensemble, outputs, written, candidates)


def package(trained: Trained, evaluation: Evaluation) -> NewModel:
    """The model as it is stored, and its predictions as they are written."""
    dataset, ensemble, target = trained.dataset, trained.ensemble, trained.dataset.selection.target
    model = to_model(Fitted(dataset.config, trained.tensors.preprocessor, ensemble), dataset.selection, evaluation)
    predictions = _by_label(trained.written, dataset.graph, target, evaluation.reference(target))
    return NewModel(model, predictions, dataset, ensemble.task, trained.outputs)


def predict(model: Model, graph: GraphData) -> Predictions:
    """Score `graph` without training. A person with a known value is scored by the member that never saw it."""
    (ensemble, tensors, labels), target = _restore(model, graph), model.selection.target
    everyone = np.arange(tensors.people)
    outputs = ensemble.predict(tensors, labels, everyone)
    found = health(tensors, labels.examples, target, outputs, {})
    return _by_label(ensemble.columns(tensors, labels, everyone, outputs), graph, target, found)


def why_worse(new: NewModel, current: Model, current_graph: GraphData) -> str | None:
    """Why `new` should not replace `current`, if their paired out-of-fold errors show that it is worse."""
    if current.evaluation.task != new.task.name:
        return None
    ensemble, tensors, labels = _restore(current, current_graph)
    rows, places = compare.shared_rows(new.dataset, current_graph)
    theirs = new.task.translated(ensemble.predict(tensors, labels, places), ensemble.task)
    if theirs is None:
        return None
    truth = new.dataset.examples.truth[rows]
    return compare.why_worse(*(new.task.squared_errors(truth, each) for each in (new.outputs[rows], theirs)))


def reach(model: Model) -> int:
    """How many hops away a node's properties can matter. One hop further, only its being there does."""
    fitted = from_model(model)
    return max(each.reach(fitted.preprocessor.steps) for each in fitted.ensemble.estimators)


def explain(model: Model, graph: GraphData, label: str, key: Any) -> explaining.Explanation:
    """`graph` must hold everyone within `reach(model)` hops of the person, and all their ties."""
    person = graph.first_row(label) + int(graph.nodes[label].index.get_loc(key))
    return explaining.explain(*_restore(model, graph), person, people_of(graph, ()).index)


def _restore(model: Model, graph: GraphData) -> tuple[Ensemble, GraphTensors, VisibleLabels]:
    """The model's ensemble, and `graph` as training settled that it is read."""
    fitted, selection = from_model(model), model.selection
    if not graph.people_count:
        raise DataError(f"There is no {' or '.join(selection.labels)} to predict for.")
    preprocessor, ensemble, people = fitted.preprocessor, fitted.ensemble, people_of(graph, selection.properties)
    examples = Examples.of(people, selection.target, ensemble.task, fitted.config, len(ensemble.estimators[0].members))
    columns = {f.name: read_column(people[f.name], f.name, f.kind, f.spelling) for f in preprocessor.features}
    space = plan(graph, selection, columns, len(people), len(ensemble.task.prior), fitted.config.model).space
    adjacency = Adjacency.of(graph, preprocessor.edge_types, selection.weight)
    tensors = preprocessor.transform(Encoded.of(preprocessor.features, columns, space), adjacency, len(people), space)
    return ensemble, tensors, VisibleLabels.of(examples, tensors)


def _by_label(columns: Columns, graph: GraphData, target: str, found: Health) -> Predictions:
    written = pd.DataFrame({output_name(target, suffix): column for suffix, column in columns.items()})
    keys = {label: graph.nodes[label].index for label in graph.labels}
    rows = {label: written.iloc[graph.first_row(label) :].iloc[: len(keys[label])] for label in keys}
    return Predictions(target, {label: rows[label].set_axis(keys[label]) for label in keys}, found)
