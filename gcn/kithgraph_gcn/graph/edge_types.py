"""A graph's ties as one matrix for each kind, over people and then context nodes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.config import Direction
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_gcn.graph.adjacency import adjacency, degrees, oriented

MAX_TYPES = 16  # each costs a sparse product and a matrix of weights in every layer


@dataclass(frozen=True)
class EdgeType:
    """Ties that share their weights in the network: as a rule, one relationship type."""

    name: str
    relations: tuple[Relation, ...]
    context: bool
    direction: Direction = "undirected"
    typical_weight: float = 1.0


def edge_types(graph: GraphData, selection: Selection) -> tuple[EdgeType, ...]:
    """A kind for each type and context label. Past `MAX_TYPES`, the rarest are pooled."""
    groups: dict[tuple[str, bool], list[Relation]] = defaultdict(list)
    for tie in sorted(set(selection.relations) & graph.edges.keys()):
        groups[tie.spelled(graph.labels), bool(tie.context(graph.labels))].append(tie)
    by_size = sorted(groups, key=lambda group: -sum(len(graph.edges[tie].source) for tie in groups[group]))
    for group in by_size[MAX_TYPES:]:
        groups["other", group[1]] += groups.pop(group)
    types = []
    for (name, context_kind), ties in groups.items():
        weights = np.concatenate([[], *(w for tie in ties if (w := graph.edges[tie].weight) is not None)])
        positive = weights[weights > 0]
        types.append(
            EdgeType(name, tuple(ties), context_kind, typical_weight=float(np.median(positive)) if len(positive) else 1)
        )
    return tuple(types)


@dataclass(frozen=True)
class Adjacency:
    types: tuple[EdgeType, ...]
    stored: tuple[csr_array, ...]
    """A for each kind, as the ties point."""
    size: int
    first: dict[str, int]
    """Where each label's nodes start."""

    @classmethod
    def of(cls, graph: GraphData, types: tuple[EdgeType, ...], weight: str | None) -> Adjacency:
        context = {label for kind in types for tie in kind.relations for label in (tie.source, tie.target)}
        labels = [*graph.labels, *sorted((context - {*graph.labels}) & graph.nodes.keys())]
        starts = np.cumsum([0, *(len(graph.nodes[label]) for label in labels)]).tolist()
        first, size = dict(zip(labels, starts, strict=False)), starts[-1]
        try:
            return cls(types, tuple(_matrix(graph, kind, first, size) for kind in types), size, first)
        except DataError as error:
            raise DataError(f"Relationship property '{weight}': {error.message}") from None

    def directed(self, directions: list[Direction]) -> Adjacency:
        """These ties, each kind read in its own direction. Ties to context are always read both ways."""
        types = zip(self.types, directions, strict=True)
        ties = replace(self, types=tuple(k if k.context else replace(k, direction=way) for k, way in types))
        if "undirected" in self.__dict__:
            ties.__dict__["undirected"] = self.undirected
        return ties

    def label_of(self, node: int) -> str:
        return [label for label, start in self.first.items() if start <= node][-1]

    def changed(self, matrices: dict[int, csr_array]) -> Adjacency:
        """These ties, with other `stored` matrices at some positions."""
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
        """One matrix for each kind and direction that has weights of its own."""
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
        """Everyone whom each node reads, whatever the kind."""
        return self._union([view for _, view in self.apart])

    @property
    def one_way(self) -> bool:
        return any(kind.direction in ("in", "out") for kind in self.types)

    def degrees(self) -> NDArray[np.float32]:
        """The diagonal of D, with a column for each matrix in `apart`."""
        return np.array([degrees(view) for _, view in self.apart], np.float32).reshape(-1, self.size).T

    def _union(self, matrices: list[csr_array]) -> csr_array:
        if not matrices:
            return csr_array((self.size, self.size), dtype=np.float32)
        return reduce(lambda one, other: one.maximum(other), matrices)


def _matrix(graph: GraphData, kind: EdgeType, first: dict[str, int], size: int) -> csr_array:
    found = [(tie, graph.edges[tie]) for tie in kind.relations if tie in graph.edges]
    none = np.empty(0, np.int32)
    source = np.concatenate([none, *(edges.source + first[tie.source] for tie, edges in found)])
    target = np.concatenate([none, *(edges.target + first[tie.target] for tie, edges in found)])
    if all(edges.weight is None for _, edges in found):
        return adjacency(source, target, size)
    weights = [np.full(len(e.source), np.nan) if e.weight is None else e.weight for _, e in found]
    return adjacency(source, target, size, (np.concatenate(weights) / kind.typical_weight).astype(np.float32))
