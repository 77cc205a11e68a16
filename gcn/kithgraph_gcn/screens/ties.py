"""Types of tie as probes, so that they pass the same screens as properties do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_gcn.arrays import Mask
from kithgraph_gcn.data.examples import MIN_PER_CLASS
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.routes import Reach, routes
from kithgraph_gcn.screens.base import Probe
from kithgraph_gcn.screens.evidence import Evidence

_LOST_TIES, _KEPT_TIES = 0.2, 0.7  # a class has lost its ties if at most 20% have one, against 70% of the others


def tie_probes(graph: GraphData, selection: Selection) -> Iterator[Probe]:
    """Gives a probe for each type of tie: the context node as a category, or for ties among people, who has one."""
    labels = graph.labels
    ties = [tie for tie in selection.relations if tie in graph.edges]
    ties = [tie for tie in ties if not (selection.link and tie.type == selection.target and not tie.context(labels))]
    for route in routes(labels, ties):
        reach = Reach.of(route, graph)
        node = pd.Series(reach.pooled(np.arange(reach.matrices[-1].shape[1], dtype=np.float64), "highest"))
        column = Column(route[-1].type, "category", len(node), texts=node.dropna().astype(np.int64).astype("str"))
        yield from (Probe("relationship", str(tie), column, reach=reach) for tie in route[-1].relations)
    # Among several labels, a type of tie may be one label's alone, so it says nothing that the others lack it.
    for tie in (tie for tie in ties if len(labels) == 1 and not tie.context(labels)):
        has = np.where(_has_tie(graph, [tie]), 1.0, np.nan)
        yield Probe("relationship", str(tie), Column(tie.type, "boolean", len(has), has))


def lost_ties_notes(graph: GraphData, selection: Selection, evidence: Evidence) -> Iterator[str]:
    """Warns of the types of tie that one class has lost. They are kept, since they tell today's class honestly."""
    ties = [tie for tie in selection.relations if tie in graph.edges]
    for kind in sorted({tie.type for tie in ties}):
        if _one_class_lacks(_has_tie(graph, [tie for tie in ties if tie.type == kind]), evidence):
            yield (
                f"One class alone has almost no {kind} ties, as people who have left do. "
                "The model can tell that class by their absence, so the score is not a forecast."
            )


def _has_tie(graph: GraphData, ties: list[Relation]) -> Mask:
    tied = np.zeros(graph.people_count, bool)
    for tie in ties:
        for label, ends in ((tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)):
            if label in graph.labels:
                tied[graph.first_row(label) :][ends] = True
    return tied


def _one_class_lacks(present: Mask, evidence: Evidence) -> bool:
    """Says whether nearly all of one class lack what most other people have."""
    if not evidence.classes:
        return False
    has = pd.Series(present[evidence.rows]).groupby(evidence.truth).agg(["sum", "size"])
    others = (has["sum"].sum() - has["sum"]) / (has["size"].sum() - has["size"])
    return bool(
        ((has["size"] >= MIN_PER_CLASS) & (has["sum"] <= _LOST_TIES * has["size"]) & (others >= _KEPT_TIES)).any()
    )
