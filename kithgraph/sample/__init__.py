"""A synthetic company, generated from a seed. Its people are invented."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from kithgraph.sample.chart import draw_chart
from kithgraph.sample.history import with_history
from kithgraph.sample.jobs import job_history
from kithgraph.sample.people import draw_people
from kithgraph.sample.ties import draw_ties
from kithgraph_core.errors import ConfigError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.naming import SAMPLE_LABEL
from kithgraph_core.selection import Relation

SMALLEST = 50  # people: fewer would not staff the departments
_BLANK_SHARE = {
    "title": 0.03,
    "level": 0.04,
    "city": 0.03,
    "hire_date": 0.05,
    "skills": 0.08,
    "department": 0.25,
    "salary": 0.25,
}


def company(size: int = 2000, seed: int = 0, label: str = SAMPLE_LABEL) -> GraphData:
    """`size` people keyed by `id`, with ten ties a person, and gaps in every property but the name."""
    return company_with_truth(size, seed, label)[0]


def company_with_history(end: date, size: int = 2000, seed: int = 0, label: str = SAMPLE_LABEL) -> GraphData:
    """`company`, with its job history, and of whose people some have left in the five years before `end`."""
    (graph, truth), rng = company_with_truth(size, seed, label), np.random.default_rng(seed)
    graph = with_history(graph, truth, end, rng)
    return replace(graph, history=job_history(graph, truth, end, rng))


def company_with_truth(size: int = 2000, seed: int = 0, label: str = SAMPLE_LABEL) -> tuple[GraphData, pd.DataFrame]:
    """`company`, and its people's frame with no cell blanked."""
    if size < SMALLEST:
        raise ConfigError(f"The sample company has at least {SMALLEST} people, not {size}. Ask for more.")
    rng = np.random.default_rng(seed)
    chart = draw_chart(size, rng)
    people, ties = draw_people(chart, rng), draw_ties(chart, rng)

    row = rng.permutation(size).astype(np.int32)  # so that neither order nor id follows the chart
    truth = people.iloc[np.argsort(row)].set_axis(pd.Index(np.arange(1, size + 1), name="id"))
    known = truth.copy()
    for name, share in _BLANK_SHARE.items():
        blank = rng.random(size) < share
        blank[row[0]] = False  # the chief's salary is the tail that a model has to live with
        known.loc[blank, name] = None
    edges = {Relation(label, kind, label): Edges(row[source], row[target]) for kind, (source, target) in ties.items()}
    return GraphData(key="id", labels=(label,), nodes={label: known}, edges=edges), truth
