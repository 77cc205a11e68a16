"""A graph in memory: node frames by label, and edge arrays by relation."""

from __future__ import annotations

import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.history import History
from kithgraph_core.selection import CONTEXT_HOPS, Relation, hops_to


@dataclass(frozen=True)
class Point:
    """A spatial value. With `geographic`, the coordinates are longitude, latitude and perhaps height."""

    coordinates: tuple[float, ...]
    geographic: bool = False


class Edges(NamedTuple):
    """One relation's ties, as row positions in its two labels' frames. A weight is NaN where the tie has none."""

    source: NDArray[np.int32]
    target: NDArray[np.int32]
    weight: NDArray[np.float32] | None = None
    details: pd.DataFrame | None = None
    """The ties' own properties, with one row for each tie."""

    def only(self, kept: NDArray[np.bool_]) -> Edges:
        weight, details = (None if each is None else each[kept] for each in (self.weight, self.details))
        return Edges(self.source[kept], self.target[kept], weight, details)


@dataclass(frozen=True)
class GraphData:
    """A graph. `nodes[label]` has a row for each node and a column for each property. People are indexed by key.

    Cells are plain Python values: numbers, booleans, text, `datetime` types, `Point`, or lists of these.
    Whole numbers stay whole beside gaps (`Int64` or `object`, never floats).
    """

    key: str
    labels: tuple[str, ...]
    """The labels of people. Every other frame holds context nodes."""
    nodes: dict[str, pd.DataFrame]
    edges: dict[Relation, Edges]
    element_ids: dict[str, NDArray[np.int64]] = field(default_factory=dict)
    """Each person's internal id in Neo4j when the graph was read, by label."""
    stray_ties: int = 0
    """The number of ties that were dropped because one end is not in the graph."""
    history: History | None = None
    """People's dated rows. They go by key, so `dated_rows` numbers them as this graph's people are."""

    def dated_rows(self) -> History:
        people = {label: self.nodes[label].index for label in self.labels}
        return self.history.of_people(people) if self.history else History.in_order(people, [], 0, 0, {})

    @property
    def people_count(self) -> int:
        return sum(len(self.nodes[label]) for label in self.labels)

    @property
    def tie_count(self) -> int:
        return sum(len(edges.source) for edges in self.edges.values())

    @property
    def counts(self) -> dict[str, int]:
        return {"people": self.people_count, "ties": self.tie_count, "stray_ties": self.stray_ties}

    def first_row(self, label: str) -> int:
        """Gives the row at which the people of `label` start, when the frames of all labels of people are stacked."""
        return sum(len(self.nodes[other]) for other in self.labels[: self.labels.index(label)])

    def canonical(self) -> GraphData:
        """Gives the same graph with people sorted by key, and context nodes by a hash of who is tied to them.

        The result does not depend on the order in which rows arrived. Missing and repeated keys are refused.
        """
        order = {label: _key_order(self.nodes[label].index, label, self.key) for label in self.labels}
        rank = {label: _inverse_permutation(rows) for label, rows in order.items()}
        nearest_first = [*hops_to(self.labels, self.edges), *sorted(self.nodes)]
        for label in (label for label in nearest_first if label not in order):
            order[label] = np.argsort(self._neighbour_hashes(label, rank), kind="stable")
            rank[label] = _inverse_permutation(order[label])
        return replace(
            self,
            nodes={label: self.nodes[label].iloc[rows] for label, rows in order.items()},
            edges={
                tie: edges._replace(source=rank[tie.source][edges.source], target=rank[tie.target][edges.target])
                for tie, edges in sorted(self.edges.items())
            },
            element_ids={label: ids[order[label]] for label, ids in self.element_ids.items()},
        )

    def narrowed(self, relations: Collection[Relation]) -> GraphData:
        """Keeps only `relations`, and drops the ties among context nodes that are beyond `CONTEXT_HOPS` of everyone."""
        edges = {tie: self.edges[tie] for tie in relations if tie in self.edges}
        if not any(tie.is_between_context(self.labels) for tie in edges):
            return replace(self, edges=edges)
        reached = {label: np.full(len(frame), label in self.labels) for label, frame in self.nodes.items()}
        for _ in range(CONTEXT_HOPS):
            near = {tie: reached[tie.source][it.source] | reached[tie.target][it.target] for tie, it in edges.items()}
            for tie, kept in near.items():
                reached[tie.source][edges[tie].source[kept]] = reached[tie.target][edges[tie].target[kept]] = True
        return replace(self, edges={tie: it if near[tie].all() else it.only(near[tie]) for tie, it in edges.items()})

    def _neighbour_hashes(self, context: str, rank: dict[str, NDArray[np.int32]]) -> NDArray[np.uint64]:
        """Hashes, for each node of `context`, the people and the already ranked context nodes that are tied to it."""
        signature = np.zeros(len(self.nodes[context]), np.uint64)
        for tie, edges in self.edges.items():
            if tie.target == context and tie.source in rank:
                nodes, people = edges.target, rank[tie.source][edges.source]
            elif tie.source == context and tie.target in rank:
                nodes, people = edges.source, rank[tie.target][edges.target]
            else:
                continue
            salt = np.uint64(zlib.crc32(str(tie).encode()) << 32)
            np.add.at(signature, nodes, pd.util.hash_array(people.astype(np.uint64) + salt))
        return signature


def _inverse_permutation(order: NDArray[np.intp]) -> NDArray[np.int32]:
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank


def _key_order(keys: pd.Index, label: str, key: str) -> NDArray[np.intp]:
    if missing := int(keys.isna().sum()):
        raise DataError(
            f"Every {label} needs the key '{key}', but {missing:,} of {len(keys):,} lack it. "
            "Fill it in, or name another key."
        )
    if keys.dtype == object and not all(isinstance(value, str | int | float) for value in keys):
        raise DataError(f"A key is text or a number, but '{key}' of {label} holds other values. Name another key.")
    if len(repeated := keys[keys.duplicated()].unique()):
        raise DataError(
            f"The key '{key}' must be unique, but {len(repeated):,} of its values are repeated among {label}. "
            "Merge those people, or name another key.",
            private=f"One is {repeated.tolist()[0]!r}.",
        )
    if keys.dtype != object:
        return np.asarray(keys.argsort())
    values = keys.tolist()
    rows = sorted(range(len(values)), key=lambda row: (isinstance(values[row], str), values[row]))
    return np.array(rows, np.intp)
