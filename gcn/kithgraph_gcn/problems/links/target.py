"""The ties that are to be predicted."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_gcn.arrays import Mask
from kithgraph_gcn.data.examples import people_of, without_codes
from kithgraph_gcn.features.columns import as_text
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType

_ENDS = ":ends"  # the label of the added nodes, one for each context node that the target's values name
Way = Literal["out", "in", "undirected"]


@dataclass(frozen=True)
class TargetTies:
    """The ties to be predicted, as the first edge type of a graph."""

    graph: GraphData
    """The graph. If the ties lead to context, it has an added label for their far ends."""
    kind: EdgeType
    way: Way

    @classmethod
    def of(cls, graph: GraphData, selection: Selection) -> Self:
        assert selection.link
        name, labels = selection.target, graph.labels
        if not selection.link.context:
            ties = tuple(tie for tie in selection.relations if tie.type == name and not tie.context(labels))
            unweighted = {tie: Edges(*edges[:2]) for tie, edges in graph.edges.items() if tie in ties}
            way = selection.link.single or "undirected"
            return cls(replace(graph, edges=graph.edges | unweighted), EdgeType(name, ties, context=False), way)
        ends = without_codes(people_of(graph, (name,)), name, selection).reset_index(drop=True).explode().dropna()
        names, edges = pd.Index(sorted(ends.unique(), key=str), object), {}
        for label in labels:
            first = graph.first_row(label)
            own = ends[(ends.index >= first) & (ends.index < first + len(graph.nodes[label]))]
            rows = (own.index - first).to_numpy(np.int32), names.get_indexer(own).astype(np.int32)
            edges[Relation(label, name, _ENDS)] = Edges(*rows)
        whole = replace(graph, nodes=graph.nodes | {_ENDS: pd.DataFrame(index=names)}, edges=graph.edges | edges)
        return cls(whole, EdgeType(name, tuple(edges), context=True), "out")

    def wanted(self, stored: csr_array) -> csr_array:
        """Orients the `stored` ties so that they lead from each person to their other ends."""
        return oriented(stored, self.way)[0]

    def alone(self) -> Adjacency:
        return Adjacency.of(self.graph, (self.kind,), None)

    def ends(self, adjacency: Adjacency) -> slice:
        """Gives the range of the nodes that a tie of the target may lead to."""
        first = adjacency.first[_ENDS] if self.kind.context else 0
        return slice(first, first + (len(self.graph.nodes[_ENDS]) if self.kind.context else self.graph.people_count))

    def names(self, adjacency: Adjacency) -> NDArray[Any]:
        """Gives each node's written name: its key, with its label if keys collide. Neo4j's lists need one type."""
        frames = {label: self.graph.nodes[label] for label in ([_ENDS] if self.kind.context else self.graph.labels)}
        keys = [(label, key) for label, frame in frames.items() for key in frame.index.tolist()]
        bare = pd.Series([key for _, key in keys], dtype=object)
        names = np.full(adjacency.size, None, object)
        if bare.duplicated().any():
            bare = pd.Series([f"{label} {key}" for label, key in keys])
        names[self.ends(adjacency)] = bare if bare.map(type).nunique() == 1 else as_text(bare)
        return names


def known_and_gaps(ties: NDArray[np.integer], about: Mask) -> dict[str, int]:
    return {"known": int((about & (ties > 0)).sum()), "gaps": int((about & (ties == 0)).sum())}
