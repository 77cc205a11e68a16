"""A graph's ties as one adjacency matrix for each edge type. People come first, and then context nodes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.config import Direction
from kithgraph_core.errors import DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.graph.adjacency import adjacency, degrees, oriented
from kithgraph_gcn.graph.routes import routes

_REPEATED = 0.05  # of the ties must repeat a pair for repeats to add weight: fewer are mistakes in loading
MAX_TYPES = 16  # each costs a sparse product and a matrix of weights in every layer


@dataclass(frozen=True)
class EdgeType:
    """Ties that share their weights in the network: as a rule, one relationship type."""

    name: str
    relations: tuple[Relation, ...]
    context: bool
    direction: Direction = "undirected"
    typical_weight: float = 1.0
    weighed: bool = False
    """Whether n repeated ties between two nodes weigh √n times their mean, rather than as much as the heaviest."""
    approach: tuple[str, ...] = ()
    """For ties among context nodes: the names of the edge types that lead from people to those nodes."""

    @property
    def onward(self) -> bool:
        return bool(self.approach)

    def ends(self, graph: GraphData, first: dict[str, int]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Gives each tie's source and target as rows among all nodes. `first` is where each label's nodes start."""
        found, none = [(tie, graph.edges[tie]) for tie in self.relations if tie in graph.edges], np.empty(0, np.int32)
        source = np.concatenate([none, *(edges.source + first[tie.source] for tie, edges in found)])
        return source, np.concatenate([none, *(edges.target + first[tie.target] for tie, edges in found)])


def edge_types(graph: GraphData, selection: Selection, *, plain: bool = False) -> tuple[EdgeType, ...]:
    """Makes an edge type for each relationship type and context label. Past `MAX_TYPES`, the rarest are pooled.
    With `plain`, repeated ties count once."""
    labels, relations = graph.labels, sorted(set(selection.relations) & graph.edges.keys())
    groups: dict[tuple[str, bool], list[Relation]] = defaultdict(list)
    for tie in relations:
        groups[tie.spelled(labels), bool(tie.context(labels))].append(tie)
    by_size = sorted(groups, key=lambda group: -sum(len(graph.edges[tie].source) for tie in groups[group]))
    for group in by_size[MAX_TYPES:]:
        groups["other context" if group[1] else "other", group[1]] += groups.pop(group)
    names = {tie: name for (name, _), ties in groups.items() for tie in ties}
    approaches = {route[-1].relations[0]: route[:-1] for route in routes(labels, relations)[::-1]}
    types = []
    for (name, context), ties in groups.items():
        weights = np.concatenate([[], *(w for tie in ties if (w := graph.edges[tie].weight) is not None)])
        typical = float(np.median(weights[weights > 0])) if (weights > 0).any() else 1
        approach = (
            tuple(names[step.relations[0]] for step in approaches.get(ties[0], ()))
            if name == ties[0].spelled(labels)
            else ()
        )
        weighed = not plain and any(_has_repeats(graph.edges[tie]) for tie in ties)
        types.append(EdgeType(name, tuple(ties), context, "undirected", typical, weighed, approach))
    return tuple(types)


def _has_repeats(edges: Edges) -> bool:
    pairs = np.sort((edges.source.astype(np.int64) << 32) + edges.target)
    return bool((np.diff(pairs) == 0).sum() > _REPEATED * len(pairs))


@dataclass(frozen=True)
class Adjacency:
    types: tuple[EdgeType, ...]
    stored: tuple[csr_array, ...]
    """The matrix A of each edge type, in the direction in which the ties are stored."""
    size: int
    first: dict[str, int]
    """Where each label's nodes start."""

    @classmethod
    def of(
        cls, graph: GraphData, types: tuple[EdgeType, ...], weight: str | None, factors: dict[str, Floats] | None = None
    ) -> Adjacency:
        """Builds the matrices. For the edge types that it names, `factors` multiplies the weight of each tie."""
        first, size = cls.layout(graph, types)
        try:
            matrices = tuple(_matrix(graph, kind, first, size, (factors or {}).get(kind.name)) for kind in types)
            return cls(types, matrices, size, first)
        except DataError as error:
            raise DataError(f"Relationship property '{weight}': {error.message}") from None

    @staticmethod
    def layout(graph: GraphData, types: Iterable[EdgeType]) -> tuple[dict[str, int], int]:
        """Gives the row at which each label's nodes start, and the number of nodes in all."""
        context = {label for kind in types for tie in kind.relations for label in (tie.source, tie.target)}
        labels = [*graph.labels, *sorted((context - {*graph.labels}) & graph.nodes.keys())]
        starts = np.cumsum([0, *(len(graph.nodes[label]) for label in labels)]).tolist()
        return dict(zip(labels, starts, strict=False)), starts[-1]

    def directed(self, directions: list[Direction]) -> Adjacency:
        """Gives a copy with a direction for each edge type. Ties to context are always read both ways."""
        types = zip(self.types, directions, strict=True)
        ties = replace(self, types=tuple(k if k.context else replace(k, direction=way) for k, way in types))
        if "undirected" in self.__dict__:
            ties.__dict__["undirected"] = self.undirected
        return ties

    def label_of(self, node: int) -> str:
        return [label for label, start in self.first.items() if start <= node][-1]

    def changed(self, matrices: dict[int, csr_array]) -> Adjacency:
        """Gives a copy with new `stored` matrices. `matrices` is keyed by the edge type's position."""
        ties = replace(self, stored=tuple(matrices.get(place, old) for place, old in enumerate(self.stored)))
        ties.__dict__["undirected"] = [
            oriented(matrices[place], "undirected")[0] if place in matrices else old
            for place, old in enumerate(self.undirected)
        ]
        return ties

    @cached_property
    def undirected(self) -> list[csr_array]:
        return [oriented(matrix, "undirected")[0] for matrix in self.stored]

    @cached_property
    def apart(self) -> list[tuple[EdgeType, csr_array]]:
        """One matrix for each edge type and direction that has its own weights in the network."""
        return [
            (kind, view)
            for position, kind in enumerate(self.types)
            for view in (
                [self.undirected[position]]
                if kind.direction == "undirected"
                else oriented(self.stored[position], kind.direction)
            )
        ]

    @cached_property
    def together(self) -> csr_array:
        """The union of the matrices in `apart`: each node's neighbours by any edge type."""
        return self._union([view for _, view in self.apart])

    @property
    def one_way(self) -> bool:
        return any(kind.direction in ("in", "out") for kind in self.types)

    def degrees(self) -> NDArray[np.float32]:
        """Gives a column of degrees for each matrix in `apart`, and then neighbour counts for each `weighed` one."""
        columns = [degrees(view) for _, view in self.apart]
        columns += [np.diff(view.indptr) for kind, view in self.apart if kind.weighed]
        return np.array(columns, np.float32).reshape(-1, self.size).T

    def _union(self, matrices: list[csr_array]) -> csr_array:
        if not matrices:
            return csr_array((self.size, self.size), dtype=np.float32)
        return reduce(lambda one, other: one.maximum(other), matrices)


def _matrix(graph: GraphData, kind: EdgeType, first: dict[str, int], size: int, factors: Floats | None) -> csr_array:
    found, weights = [graph.edges[tie] for tie in kind.relations if tie in graph.edges], factors
    if any(edges.weight is not None for edges in found):
        given = np.concatenate([np.full(len(e.source), np.nan) if e.weight is None else e.weight for e in found])
        weights = (given / kind.typical_weight).astype(np.float32)
        weights = weights if factors is None else np.where(np.isnan(weights), 1, weights) * factors
    return adjacency(*kind.ends(graph, first), size, weights, add_repeats=kind.weighed)
