"""The routes by which a person reaches context nodes and ties, and the pooling of the values at their ends."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.graph import GraphData
from kithgraph_core.selection import CONTEXT_HOPS, Relation
from kithgraph_gcn.arrays import Doubles

Pooling = Literal["mean", "total", "lowest", "highest"]
_MOST_ROUTES = 24  # shortest first: where every label is tied to every other, there would be thousands


@dataclass(frozen=True)
class Step:
    """One hop along relations of one type. Each of its ends is either people or one context label."""

    relations: tuple[Relation, ...]
    way: Literal["out", "in", "both"]

    @property
    def type(self) -> str:
        return self.relations[0].type

    @property
    def ends(self) -> tuple[str, str]:
        """The label that it starts from, and the one that it reaches."""
        source, _, target = self.relations[0]
        return (target, source) if self.way == "in" else (source, target)

    def matrix(self, graph: GraphData, *, to_ties: bool) -> csr_array:
        """Gives a 0/1 matrix, [near nodes, far nodes]. With `to_ties`, its columns are the relations' ties in order."""
        found, none = [(tie, graph.edges[tie]) for tie in self.relations if tie in graph.edges], np.empty(0, np.int32)
        sources = np.concatenate([none, *(edges.source + _first(graph, tie.source) for tie, edges in found)])
        targets = np.concatenate([none, *(edges.target + _first(graph, tie.target) for tie, edges in found)])
        ways = {"out": [(sources, targets)], "in": [(targets, sources)]}
        near, far = map(np.concatenate, zip(*ways.get(self.way, ways["out"] + ways["in"]), strict=True))
        rows, columns = (_count(graph, label) for label in self.ends)
        if to_ties:
            far, columns = np.resize(np.arange(len(sources), dtype=np.int32), len(near)), len(sources)
        matrix = csr_array((np.ones(len(near), np.float32), (near, far)), shape=(rows, columns))
        matrix.data[:] = 1
        return matrix


Route = tuple[Step, ...]


def routes(labels: tuple[str, ...], relations: Collection[Relation]) -> list[Route]:
    """Lists routes from people to context, shortest first. None turns back, or returns to a label that it has left."""
    first = defaultdict(list)
    for tie in sorted(tie for tie in relations if tie.context(labels) and not tie.is_between_context(labels)):
        first[tie.spelled(labels), tie.source in labels].append(tie)
    found: list[Route] = [(Step(tuple(ties), "out" if out else "in"),) for (_, out), ties in first.items()]
    steps = [Step((tie,), way) for tie in sorted(relations) if tie.is_between_context(labels) for way in ("out", "in")]
    for route in found:  # It grows as it is walked.
        if len(route) < CONTEXT_HOPS and len(found) < _MOST_ROUTES:
            found += [(*route, step) for step in steps if _leads_on(route, step)]
    return found


def routes_among(labels: tuple[str, ...], relations: Collection[Relation], kind: str) -> list[Route]:
    """Lists three routes to a person's ties of one type with other people: all, outgoing and incoming."""
    ties = tuple(sorted(tie for tie in relations if tie.type == kind and not tie.context(labels)))
    return [(Step(ties, way),) for way in ("both", "out", "in")] if ties else []


def _leads_on(route: Route, step: Step) -> bool:
    (near, far), last = step.ends, route[-1]
    turns_back = step.relations == last.relations and step.way != last.way
    return near == last.ends[1] and not turns_back and (far == near or far not in [each.ends[1] for each in route])


@dataclass(frozen=True)
class Reach:
    """A route's matrices in one graph. Their product is never formed: 50,000 staff may each reach 1,000 products."""

    matrices: tuple[csr_array, ...]

    @classmethod
    def of(cls, route: Route, graph: GraphData, *, to_ties: bool = False) -> Self:
        return cls(tuple(step.matrix(graph, to_ties=to_ties and at == len(route)) for at, step in enumerate(route, 1)))

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        for matrix in self.matrices[::-1]:
            values = matrix @ values
        return values

    def pooled(self, values: Doubles, pooling: Pooling) -> Doubles:
        """Gives the mean, total, lowest or highest of the `values` that each person reaches, or NaN for none."""
        if pooling in ("mean", "total"):
            total, count = self.sums(np.nan_to_num(values)), self.sums(1.0 * ~np.isnan(values))
            return np.where(count > 0, total / (np.maximum(count, 1) if pooling == "mean" else 1), np.nan)
        extreme = np.fmin if pooling == "lowest" else np.fmax
        for matrix in self.matrices[::-1]:
            some, reached = np.diff(matrix.indptr) > 0, values[matrix.indices]
            values = np.full(len(some), np.nan)
            values[some] = extreme.reduceat(reached, matrix.indptr[:-1][some])
        return values


def _first(graph: GraphData, label: str) -> int:
    return graph.first_row(label) if label in graph.labels else 0


def _count(graph: GraphData, label: str) -> int:
    return graph.people_count if label in graph.labels else len(graph.nodes.get(label, ()))
