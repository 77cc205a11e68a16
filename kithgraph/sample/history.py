"""Who has left the company, and when each tie began."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph.sample.people import TODAY
from kithgraph_core.graph import GraphData

_MONTHS, _MONTH = 60, 30  # for which leavers are on record; and its days
_MONTHLY_RISK = 0.005
_NEW, _LATELY = 18 * _MONTH, 6 * _MONTH  # days for which a hire is restless, and a colleague's leaving is felt


def with_history(graph: GraphData, truth: pd.DataFrame, end: date, rng: np.random.Generator) -> GraphData:
    """`exit_date` and today's `status` on the people, and `since` on the ties. All dates lead up to `end`."""
    (label,), hired = graph.labels, truth["hire_date"].to_numpy("datetime64[D]")
    shift = np.datetime64(end) - TODAY - 1
    left, hired = _exit_dates(graph, truth, hired, rng) + shift, hired + shift
    people = graph.nodes[label].assign(
        hire_date=np.where(graph.nodes[label]["hire_date"].isna(), None, hired.astype(object)),
        exit_date=left.astype(object),
        status=np.where(np.isnat(left), "Active", "Left"),
    )
    edges = {
        tie: it._replace(details=pd.DataFrame({"since": np.maximum(hired[it.source], hired[it.target]).astype(object)}))
        for tie, it in graph.edges.items()
    }
    return replace(graph, nodes={label: people}, edges=edges)


def _exit_dates(
    graph: GraphData, truth: pd.DataFrame, hired: NDArray[np.datetime64], rng: np.random.Generator
) -> NDArray[np.datetime64]:
    """The new, the junior and the underpaid leave sooner, and so do those whose close colleagues just have."""
    size, pay = len(truth), np.log(truth["salary"].astype(float))
    underpaid = (pay.groupby([truth["level"], truth["city"]]).transform("mean") - pay).to_numpy()
    department = rng.normal(0, 0.5, size)[pd.factorize(truth["department"])[0]]
    restless = 2 * underpaid - 0.35 * (truth["level"].to_numpy(float) - 3) + department
    close = np.hstack([edges[:2] for tie, edges in graph.edges.items() if tie.type != "KNOWS"])
    one, other = np.hstack([close, close[::-1]])
    left = np.full(size, np.datetime64("NaT"), "datetime64[D]")
    for day in TODAY - _MONTH * np.arange(_MONTHS, 0, -1):
        unsettled = np.bincount(one, (left[other] >= day - _LATELY) & (left[other] >= hired[one]), size)
        risk = _MONTHLY_RISK * np.exp(restless + 0.8 * (hired > day - _NEW) + 0.45 * np.minimum(unsettled, 2))
        leaves = (hired < day) & np.isnat(left) & (rng.random(size) < risk)
        left[leaves] = day + rng.integers(_MONTH, size=leaves.sum())
    return left
