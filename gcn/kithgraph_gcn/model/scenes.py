"""Building a scene: anew for training, or to a model's layout for scoring."""

import numpy as np

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.columns import read_column
from kithgraph_gcn.features.encoding import Features
from kithgraph_gcn.features.target import Amount, Classes, Doubles, read_target
from kithgraph_gcn.graph.known import steps_needed
from kithgraph_gcn.graph.ties import Ties
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.model.problem import Problem, people_of, roles_of
from kithgraph_gcn.training.budget import plan
from kithgraph_gcn.training.directions import choose_directions
from kithgraph_gcn.training.folds import Folds, key_hashes
from kithgraph_gcn.training.scene import Layout, Scene


def scene_for_training(problem: Problem, features: Features, ties: Ties) -> Scene:
    config, folds = problem.wanted.model, problem.folds
    values = _values(problem.target, problem.truth, folds)
    if config.direction or config.preset == "paper":
        ties = ties.directed([config.direction or "undirected"] * len(ties.kinds))
    else:
        ties = ties.directed(choose_directions(ties, features.blocks, values, folds))
    degrees = ties.log_degrees()[: len(values)]
    steps = steps_needed(ties, folds.fitted)
    layout = Layout(features.features, ties.kinds, steps, degrees.mean(axis=0), np.maximum(degrees.std(axis=0), 0.2))
    prior = np.array(problem.target.prior, np.float32)
    return Scene(layout, features, ties, folds, values, prior, problem.budget.space, config.device, problem.strays)


def scene_for_scoring(ensemble: Ensemble, selection: Selection, graph: GraphData) -> Scene:
    if not graph.people_count:
        raise DataError(f"There is no {' or '.join(selection.labels)} to predict for.")
    wanted, target, layout = ensemble.wanted, ensemble.target, ensemble.layout
    people = people_of(graph, selection.properties)
    roles = roles_of(people, selection.split)
    stored = people[selection.target].reset_index(drop=True)[roles["train"] | roles["validation"]]
    known, _, strays = read_target(stored, selection.target, wanted, target.task, ensemble.spelling)
    truth = np.full(len(people), np.nan)
    truth[known.index] = target.truth(known)
    labelled = ~np.isnan(truth)
    hashes = key_hashes(people.index, wanted.model.seed)
    folds = Folds(ensemble.folds, hashes, labelled & roles["train"], labelled & roles["validation"])
    columns = {
        each.name: read_column(people[each.name], each.name, each.kind, each.spelling) for each in layout.features
    }
    space = plan(graph, selection, columns, len(known), target.outputs, wanted.model).space
    return Scene(
        layout,
        Features(layout.features, columns, len(people), space),
        Ties.of(graph, layout.kinds, selection.weight),
        folds,
        _values(target, truth, folds),
        np.array(target.prior, np.float32),
        space,
        wanted.model.device,
        strays,
    )


def _values(target: Classes | Amount, truth: Doubles, folds: Folds) -> Floats:
    values = np.zeros((len(truth), target.outputs), np.float32)
    usable = folds.fitted | folds.validation
    values[usable] = target.encode(truth[usable])
    return values
