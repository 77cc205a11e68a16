"""Small generated graphs, and a short way to fit on them."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd

import kithgraph
from kithgraph.frames import graph_of
from kithgraph_core.choose import choose
from kithgraph_core.config import GraphConfig, ModelConfig, TargetConfig
from kithgraph_gcn import pipeline
from kithgraph_gcn.training import presets
from kithgraph_gcn.training.runners import Compute

QUICK = {"epochs": 25, "hidden": 16, "blend": False}


def teams(size=300, count=4, seed=0, ties_each=5):
    """People in teams that keep mostly to themselves. Salary follows skill and team; a fifth of both is missing."""
    rng = np.random.default_rng(seed)
    team, skill = rng.integers(count, size=size), rng.normal(size=size)
    people = pd.DataFrame({"id": np.arange(size), "skill": skill, "team": [f"team {t}" for t in team]})
    people["salary"] = np.rint(50_000 * np.exp(0.25 * skill + 0.25 * team + 0.08 * rng.normal(size=size)))
    source = np.repeat(np.arange(size), ties_each)
    inside = [rng.choice(np.flatnonzero(team == team[person])) for person in source]
    target = np.where(rng.random(len(source)) < 0.85, inside, rng.integers(size, size=len(source)))
    truth = people.copy()
    for name in ("team", "salary"):
        people.loc[rng.random(size) < 0.2, name] = None
    return people, pd.DataFrame({"source": source, "target": target}), truth


def short_search():
    """The search tries only its two cheapest recipes, which is enough for a test of anything else."""
    return mock.patch.object(presets, "AUTO", presets.AUTO[:2])


def quick(people, ties=None, target="salary", **settings):
    with short_search():
        return kithgraph.fit(people, ties, target=target, **QUICK | settings)


def prepared(graph, target, model=QUICK, **settings):
    """The dataset for a GraphData, or for a pair of frames."""
    graph = graph_of(*graph, "id", None) if isinstance(graph, tuple) else graph
    config = TargetConfig(**settings, model=ModelConfig(**model))
    properties = {graph.key, *(name for label in graph.labels for name in graph.nodes[label])}
    selection = choose(graph.labels, graph.key, target, properties, graph.edges, GraphConfig(), config)
    return pipeline.prepare(graph, selection, config)


def tensors_of(dataset):
    return dataset.build_tensors(dataset.encode())


def fitted(dataset):
    trained = dataset.train(tensors_of(dataset), Compute())
    return SimpleNamespace(**pipeline.package(trained, pipeline.evaluate(trained))._asdict(), dataset=dataset)


def headline(model, predictor="model"):
    return model.evaluation.scores[predictor].metrics[model.evaluation.headline]


def reasons(selection):
    return {item.name: item.reason for item in selection.left_out}
