"""Fitting, stage by stage, and scoring: prepare → encode → build_tensors → train → evaluate, and then `predict`.

Missing ties and forecasts pass through the same stages, and `links` and `forecasts` do the work of each.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core import forecast
from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.progress import Progress, Tally, silent
from kithgraph_core.selection import Selection
from kithgraph_gcn import helper, written
from kithgraph_gcn.analysis import compare
from kithgraph_gcn.analysis import evaluate as evaluating
from kithgraph_gcn.analysis import explain as explaining
from kithgraph_gcn.analysis.evaluate import Trained
from kithgraph_gcn.analysis.explain import Case
from kithgraph_gcn.analysis.health import health
from kithgraph_gcn.analysis.slips import with_slips
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data import dataset as value_data
from kithgraph_gcn.data.budget import Budget, plan
from kithgraph_gcn.data.dataset import Dataset
from kithgraph_gcn.data.directions import choose_directions
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.position import Position
from kithgraph_gcn.data.strengths import fit_strengths, tie_weights
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.estimators.base import Runners
from kithgraph_gcn.estimators.ensemble import Ensemble
from kithgraph_gcn.estimators.gap_training import GapTraining
from kithgraph_gcn.estimators.preset import train_preset
from kithgraph_gcn.estimators.runners import on_this_machine
from kithgraph_gcn.features import embedding
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.forecasts import analysis as forecast_analysis
from kithgraph_gcn.forecasts import dataset as forecast_data
from kithgraph_gcn.forecasts.dataset import ForecastDataset
from kithgraph_gcn.forecasts.model import ForecastModel, TrainedForecast
from kithgraph_gcn.graph.diffusion import steps_needed
from kithgraph_gcn.graph.edge_types import Adjacency, edge_types
from kithgraph_gcn.links import analysis as link_analysis
from kithgraph_gcn.links import dataset as link_data
from kithgraph_gcn.links import model as link_model
from kithgraph_gcn.links.analysis import TrainedLinks
from kithgraph_gcn.links.dataset import LinkDataset, Target
from kithgraph_gcn.links.model import LinkModel
from kithgraph_gcn.serialize import Fitted, from_model, to_model
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.link import LinkTask

__all__ = ["Encoded", "GraphTensors"]

AnyDataset = Dataset | LinkDataset | ForecastDataset
AnyTrained = Trained | TrainedLinks | TrainedForecast


class NewModel(NamedTuple):
    """What is kept of a training, once the tensors have been let go."""

    model: Model
    predictions: Predictions
    """For the graph that it learnt from."""
    dataset: AnyDataset
    task: Task | LinkTask
    outputs: Floats | pd.Series | None
    """Everyone's; or for missing ties, what it missed of those that were held out. A forecast has none."""


def fit(graph: GraphData, selection: Selection, config: TargetConfig) -> Model:
    dataset = prepare(graph, selection, config)
    tensors = build_tensors(dataset, encode(dataset))
    trained = train(dataset, tensors)
    return _model(trained, evaluate(trained))


def prepare(graph: GraphData, selection: Selection, config: TargetConfig) -> AnyDataset:
    """Choose the task, split the examples and screen the inputs."""
    if selection.forecast:
        return forecast_data.prepare(graph, selection, config)
    ranked = link_data.is_ranked(graph, selection, config)
    return (link_data.prepare if ranked else value_data.prepare)(graph, selection, config)


def check(dataset: AnyDataset) -> None:
    """Refuse what `encode` and `build_tensors` would, without their work."""
    graph, selection = dataset.inputs.graph, dataset.inputs.selection
    if selection.weight:
        Adjacency.of(graph, edge_types(graph, selection), selection.weight)
    if any(dataset.inputs.embed_models().values()):
        embedding.require_library()


def encode(dataset: AnyDataset) -> Encoded:
    """Each property as columns of numbers."""
    if isinstance(dataset, ForecastDataset):
        return dataset.snapshots.encoded(dataset.inputs.config, dataset.budget.space)
    return dataset.inputs.encoded(dataset.budget.space)


def build_tensors(dataset: AnyDataset, encoded: Encoded) -> GraphTensors:
    """The adjacency A for each type of tie, the degrees D, and X."""
    if isinstance(dataset, LinkDataset):
        return link_model.build_tensors(dataset, encoded)
    if isinstance(dataset, ForecastDataset):
        return dataset.snapshots.first_tensors(encoded, dataset.budget.space)
    graph, selection, config, examples = dataset.graph, dataset.selection, dataset.config.model, dataset.examples
    plain = config.preset == "paper"
    adjacency = Adjacency.of(graph, edge_types(graph, selection, plain=plain), selection.weight)
    if strengths := () if plain else tuple(fit_strengths(graph, selection, adjacency, examples)):
        factors = tie_weights(strengths, graph, selection, adjacency.types)
        adjacency = Adjacency.of(graph, adjacency.types, selection.weight, factors)
    if config.direction or plain:
        adjacency = adjacency.directed([config.direction or "undirected"] * len(adjacency.types))
    else:
        adjacency = adjacency.directed(choose_directions(adjacency, encoded.blocks, examples))
    positional = examples.task.positional and not plain
    preprocessor = Preprocessor.fit(
        encoded,
        adjacency,
        graph.people_count,
        steps_needed(adjacency, examples.split.train),
        sources=dataset.inputs.sources,
        strengths=strengths,
        position=Position.fit(graph, adjacency, large=dataset.budget.large) if positional else None,
    )
    return preprocessor.transform(graph, encoded, adjacency, dataset.budget.space)


def train(
    dataset: AnyDataset,
    tensors: GraphTensors,
    where: Callable[[Budget], AbstractContextManager[Runners]] = on_this_machine,
    progress: Progress = silent,
) -> AnyTrained:
    """Search among the recipes, cross-fit the best beside their peers, and blend and calibrate them for each gap."""
    if not isinstance(dataset, Dataset):
        helper.dismiss()
    if isinstance(dataset, LinkDataset):
        target = Target.of(dataset.graph, dataset.selection)
        holdout = link_model.holdout_of(target, tensors, dataset.selection, dataset.task, dataset.inputs.config)
        return TrainedLinks(dataset, holdout, *LinkModel.fit(dataset, holdout, progress))
    if isinstance(dataset, ForecastDataset):
        return TrainedForecast.of(dataset, tensors, progress)
    labels, budget, tally = VisibleLabels.of(dataset.examples, tensors), dataset.budget, Tally(progress)
    with where(budget) as runner:
        run = runner(tensors, labels, tally)
        candidates, baselines = train_preset(dataset.config.model, budget, tensors, labels, run, tally)
        usual, outputs = Ensemble.of(
            candidates, tensors, dataset.examples, plain=dataset.config.model.preset == "paper"
        )
        estimators = tuple(each.estimator for each in candidates)
        mixture, trials = GapTraining(usual, estimators, tensors, labels, budget.large, runner, progress)(outputs)
    columns = mixture.columns(tensors, labels, np.arange(tensors.people), outputs)
    return Trained(dataset, tensors, labels, mixture, outputs, columns, candidates + baselines, trials)


def evaluate(trained: AnyTrained) -> Evaluation:
    if isinstance(trained, Trained):
        written = trained.dataset.examples.on_own_scales(trained.written, np.arange(len(trained.written)))
        return with_slips(evaluating.evaluate(trained), trained.dataset.inputs, written)
    found = (
        link_analysis.evaluate(trained) if isinstance(trained, TrainedLinks) else forecast_analysis.evaluate(trained)
    )
    return with_slips(found, trained.dataset.inputs, None)


def package(trained: AnyTrained, evaluation: Evaluation) -> NewModel:
    """The model as it is stored, and its predictions as they are written."""
    model, target = _model(trained, evaluation), trained.dataset.selection.target
    found = evaluation.reference(target)
    if isinstance(trained, TrainedLinks):
        predictions = written.of_ties(trained.model, trained.holdout, found)
        misses = link_analysis.misses(trained.model, trained.tests)
        return NewModel(model, predictions, trained.dataset, trained.model.task, misses)
    if isinstance(trained, TrainedForecast):
        return NewModel(
            model,
            written.of_forecast(trained.model, trained.day, evaluation, found),
            trained.dataset,
            trained.dataset.task,
            None,
        )
    dataset = trained.dataset
    predictions = written.of_values(trained.written, dataset.graph, dataset.examples, target, found)
    return NewModel(model, predictions, dataset, trained.mixture.task, trained.outputs)


def predict(model: Model, graph: GraphData, as_of: date | None = None) -> Predictions:
    """Score `graph` without training. A person with a known value is scored by the member that never saw it.

    A forecast is made `as_of` that day, or else the one that it was asked to train for, or today.
    """
    fitted, target, graph = from_model(model), model.selection.target, _as_read(model, graph)
    if isinstance(fitted, LinkModel):
        holdout = fitted.restore(graph, model.selection)
        return written.of_ties(fitted, holdout, link_analysis.health(fitted, holdout, fitted.tests(holdout), {}))
    if isinstance(fitted, ForecastModel):
        day = fitted.restore(graph, model.selection, as_of or fitted.config.as_of or forecast.today())
        return written.of_forecast(fitted, day, model.evaluation, forecast_analysis.health(day, {}))
    mixture, (tensors, labels) = fitted.mixture, _restore(fitted, graph, model.selection)
    everyone, examples = np.arange(tensors.people), labels.examples
    outputs = mixture.predict(tensors, labels, everyone)
    found = health(tensors, examples, target, outputs, {})
    return written.of_values(mixture.columns(tensors, labels, everyone, outputs), graph, examples, target, found)


def why_worse(new: NewModel, current: Model, current_graph: GraphData) -> str | None:
    """Why `new` should not replace `current`, if their paired out-of-fold errors show that it is worse."""
    # A forecast has learnt from every closed window, so there is none on which to compare it with the next.
    if current.evaluation.task != new.task.name or new.outputs is None:
        return None
    fitted, graph = from_model(current), _as_read(current, current_graph)
    if isinstance(fitted, LinkModel):
        misses = link_analysis.misses(fitted, fitted.tests(fitted.restore(graph, current.selection)))
        return compare.why_worse(*pd.concat([new.outputs, misses], axis=1).dropna().to_numpy().T)
    assert isinstance(fitted, Fitted)
    assert isinstance(new.task, Task)
    assert isinstance(new.dataset, Dataset)
    (tensors, labels), (rows, places) = (
        _restore(fitted, graph, current.selection),
        compare.shared_rows(new.dataset, graph),
    )
    theirs = new.task.translated(fitted.mixture.predict(tensors, labels, places), fitted.mixture.task)
    if theirs is None:
        return None
    truth = new.dataset.examples.truth[rows]
    return compare.why_worse(*(new.task.squared_errors(truth, each) for each in (new.outputs[rows], theirs)))


def reach(model: Model) -> int | None:
    """How many hops away a node's properties can matter. One hop further, only its being there does. None for any."""
    fitted = from_model(model)
    if not isinstance(fitted, Fitted):
        return None
    steps = fitted.preprocessor.steps  # as far as a person's support is measured, too
    hops = max(steps, *(each.reach(steps) for ensemble in fitted.mixture.ensembles for each in ensemble.estimators))
    return hops + 2 * bool(fitted.preprocessor.position)  # which needs neighbours' keys, and a context node's members'


def case(model: Model, graph: GraphData, label: str, key: Any, as_of: date | None = None) -> Case:
    """One person's prediction. `graph` must hold everyone within `reach(model)` hops of them, and all their ties."""
    fitted, selection, graph = from_model(model), model.selection, _as_read(model, graph)
    if isinstance(fitted, ForecastModel):
        return forecast_analysis.case(fitted, fitted.restore(graph, selection, as_of or forecast.today()), label, key)
    person = graph.first_row(label) + int(graph.nodes[label].index.get_loc(key))
    people = people_of(graph, selection.properties)
    if not concerned(people, selection)[person]:
        raise DataError(f"'{selection.target}' is not about that {label}, by its `where`, so has no prediction.")
    if isinstance(fitted, LinkModel):
        return link_analysis.case(fitted, fitted.restore(graph, selection), person, people.index)
    return explaining.case(fitted.mixture, *_restore(fitted, graph, selection), person, people.index)


def features(model: Model) -> dict[str, Feature]:
    """How the model reads each of people's own properties."""
    return {
        each.name: each for each in from_model(model).preprocessor.features if each.name in model.selection.features
    }


def _model(trained: AnyTrained, evaluation: Evaluation) -> Model:
    if not isinstance(trained, Trained):
        return to_model(trained.model, trained.dataset.selection, evaluation)
    fitted = Fitted(trained.dataset.reading, trained.tensors.preprocessor, trained.mixture)
    return to_model(fitted, trained.dataset.selection, evaluation)


def _as_read(model: Model, graph: GraphData) -> GraphData:
    if not graph.people_count:
        raise DataError(f"There is no {' or '.join(model.selection.labels)} to predict for.")
    return graph.narrowed(model.selection.relations)


def _restore(fitted: Fitted, graph: GraphData, selection: Selection) -> tuple[GraphTensors, VisibleLabels]:
    """`graph`, as training settled that it is read."""
    preprocessor, mixture, people = fitted.preprocessor, fitted.mixture, people_of(graph, selection.properties)
    examples = fitted.reading.examples(people, selection, mixture.task, len(mixture.usual.estimators[0].members))
    columns = preprocessor.columns(graph, selection)
    space = plan(graph, selection, columns, len(people), len(mixture.task.prior), fitted.reading.config.model).space
    encoded = Encoded.of(preprocessor.features, columns, space)
    tensors = preprocessor.transform(graph, encoded, preprocessor.adjacency(graph, selection), space)
    return tensors, VisibleLabels.of(examples.pro_rated(fitted.reading.pro_rata, columns), tensors)
