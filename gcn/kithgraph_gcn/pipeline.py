"""The stages of fitting and of predicting. Each is a call on the `Problem` that `prepare` picks, or on its model.

screen → encode → tensors (A, D, X) → train → evaluate → package
"""

from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_core.predictions import Predictions
from kithgraph_core.selection import Selection
from kithgraph_gcn.evaluation import compare
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.explain import Case
from kithgraph_gcn.evaluation.slips import with_slips
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.problems.base import Comparison, Fitted, Grouping, Problem, Scoring, Trained
from kithgraph_gcn.problems.forecasts.problem import ForecastProblem
from kithgraph_gcn.problems.links.problem import LinkProblem
from kithgraph_gcn.problems.values.problem import ValueProblem
from kithgraph_gcn.serialize import from_model, to_model
from kithgraph_gcn.training.runners import Compute

PROBLEMS: list[type[Problem]] = [ForecastProblem, LinkProblem, ValueProblem]
"""The families of targets. The first that suits a target is used, and the last suits any target."""


class NewModel(NamedTuple):
    """What is kept of a training once its tensors have been freed."""

    model: Model
    predictions: Predictions
    """The predictions for the graph that the model was trained on."""
    comparison: Comparison | None


def fit(graph: GraphData, selection: Selection, config: TargetConfig) -> Model:
    problem = prepare(graph, selection, config)
    tensors = problem.build_tensors(problem.encode())
    trained = problem.train(tensors, Compute())
    return to_model(trained.fitted, problem.selection, evaluate(trained))


def prepare(graph: GraphData, selection: Selection, config: TargetConfig) -> Problem:
    """Picks the family of the target, which chooses the task and the examples, and screens the inputs."""
    family = next(each for each in PROBLEMS if each.suits(graph, selection, config))
    return family.prepare(graph, selection, config)


def evaluate(trained: Trained) -> Evaluation:
    """Scores the model on held-out examples, and looks for data-entry errors."""
    return with_slips(trained.evaluate(), trained.problem.inputs, trained.intervals())


def package(trained: Trained, evaluation: Evaluation, earlier: bytes | None = None) -> NewModel:
    """Gives the model as it is stored, and its predictions as they are written. `earlier` is as for `predict`."""
    model = to_model(trained.fitted, trained.problem.selection, evaluation)
    return NewModel(model, trained.predictions(evaluation, earlier), trained.comparison())


def why_worse(new: NewModel, current: Model, current_graph: GraphData) -> str | None:
    """Says why `new` should not replace `current`, if their losses on the same examples show that it is worse."""
    if not new.comparison or current.evaluation.task != new.model.evaluation.task:
        return None
    losses = new.comparison(_fitted(current), _scoring(current, current_graph))
    return compare.why_worse(*losses) if losses else None


def predict(model: Model, graph: GraphData, as_of: date | None = None, earlier: bytes | None = None) -> Predictions:
    """Scores `graph` without training. A forecast is made `as_of` that day.

    Given the `earlier` estimates, even empty ones, the predictions come with a track record and with new estimates.
    """
    return _fitted(model).predict(_scoring(model, graph, as_of)._replace(earlier=earlier))


def totals(model: Model, graph: GraphData, estimates: bytes, groupings: list[Grouping]) -> pd.DataFrame:
    """Adds up the values that `graph` has and the `estimates` that `model` made for the rest, without predicting."""
    if not (kept := Estimates.from_bytes(estimates)):
        raise DataError(f"The estimates of '{model.selection.target}' are damaged. Run `kithgraph predict` first.")
    return _fitted(model).totals(_scoring(model, graph), kept, groupings)


def case(model: Model, graph: GraphData, label: str, key: Any, as_of: date | None = None, widening: float = 1) -> Case:
    """Predicts for one person. `graph` must hold everyone within `reach(model)` hops of them, and all their ties."""
    return _fitted(model).case(_scoring(model, graph, as_of)._replace(widening=widening), label, key)


def reach(model: Model) -> int | None:
    """Gives the number of hops within which a node's properties can matter, or None if the whole graph can."""
    return _fitted(model).reach()


def features(model: Model) -> dict[str, Feature]:
    """Says how the model reads each of people's own properties."""
    return {each.name: each for each in _fitted(model).preprocessor.features if each.name in model.selection.features}


def _fitted(model: Model) -> Fitted:
    return from_model(model, (each.fitted_type for each in PROBLEMS))


def _scoring(model: Model, graph: GraphData, as_of: date | None = None) -> Scoring:
    if not graph.people_count:
        raise DataError(f"There is no {' or '.join(model.selection.labels)} to predict for.")
    return Scoring(graph.narrowed(model.selection.relations), model.selection, model.evaluation, as_of)
