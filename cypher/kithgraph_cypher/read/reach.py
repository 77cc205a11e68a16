"""As much of the graph around a person as can move their prediction."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids, in_pages, joined
from kithgraph_cypher.query import query
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.find import Node
from kithgraph_cypher.read.history import read_history
from kithgraph_cypher.read.people import read_columns
from kithgraph_cypher.read.schema import rivals
from kithgraph_cypher.read.values import as_frame, as_weights

UNREAD = "\uffffunread "
"""How the stand-in key of a person just beyond the reach begins."""


class _Ties(NamedTuple):
    """Relationships of one type, between node ids. `weights` is empty unless the selection has a weight."""

    type: str
    sources: Ids
    targets: Ids
    weights: Any


def read_reach(db: Database, selection: Selection, nodes: Sequence[Node], hops: int | None) -> GraphData:
    """Everyone within `hops` ties of `nodes`, and all their ties. Nothing is read of the nodes at the far ends.

    With no `hops`, the whole graph is read, as it is for the user's own Cypher and for all that a walk does not read.
    """
    beyond = (
        selection.link
        or selection.details
        or selection.records
        or any(tie.is_between_context(selection.labels) for tie in selection.relations)
    )
    if hops is None or beyond or selection.people_query or selection.relationships_query:
        graph = extract(db, selection)
    else:
        walk = _Walk(db, selection, nodes)
        for _ in range(hops + 1):
            walk.step()
        graph = walk.graph()
    for node in nodes:
        if node.key not in graph.nodes[node.label].index:
            why = "Check people_query" if node.label in selection.labels else "No one is tied to it"
            who = "people" if node.label in selection.labels else "nodes"
            raise DataError(f"That {node.label} is not among the {who} whom the model reads. {why}.")
    return graph


class _Walk:
    """A breadth-first walk, a few paged queries a step. `inner` holds the nodes whose ties have been read."""

    def __init__(self, db: Database, selection: Selection, nodes: Sequence[Node]) -> None:
        self.db, self.selection = db, selection
        ends = {end for tie in selection.relations for end in (tie.source, tie.target)}
        self.unless = {label: rivals(db, label, selection.labels) for label in sorted({*selection.labels, *ends})}
        self.inner = {label: joined([]) for label in self.unless}
        self.rim = {
            label: np.array(sorted({it.node for it in nodes if it.label == label}), np.int64) for label in self.inner
        }
        self.ties: dict[Relation, list[_Ties]] = defaultdict(list)

    def step(self) -> None:
        """Read the ties of the rim, whose far ends become the next rim."""
        earlier = joined([*self.inner.values()])
        self.inner = {label: joined([ids, self.rim[label]]) for label, ids in self.inner.items()}
        inner = joined([*self.inner.values()])
        # A tie is kept the first time that it is met, and within the rim only where it leaves.
        found = [_where(ties, ~np.isin(ties.targets, earlier)) for ties in self._read(leaving=True)]
        found += [_where(ties, ~np.isin(ties.sources, inner)) for ties in self._read(leaving=False)]
        ends = pd.unique(joined([ids for ties in found for ids in (ties.sources, ties.targets)]))
        new = np.sort(ends[~np.isin(ends, inner)])
        nodes = {label: joined([ids, self._labelled(label, new)]) for label, ids in self.rim.items()}
        reached = defaultdict(list)
        for tie in self.selection.relations:
            for ties in (ties for ties in found if ties.type == tie.type):
                kept = _where(ties, np.isin(ties.sources, nodes[tie.source]) & np.isin(ties.targets, nodes[tie.target]))
                self.ties[tie].append(kept)
                reached[tie.source].append(kept.sources)
                reached[tie.target].append(kept.targets)
        self.rim = {label: new[np.isin(new, joined(reached[label]))] for label in nodes}

    def graph(self) -> GraphData:
        selection, nodes, rows = self.selection, {}, {}
        for label, rim in self.rim.items():
            if label in selection.labels:
                nodes[label], rows[label] = self._people(label)
            else:
                rows[label] = pd.Index(joined([self.inner[label], rim]))
                nodes[label] = pd.DataFrame(index=rows[label])
        edges = {}
        for tie in selection.relations:
            parts = self.ties[tie]
            sources = rows[tie.source].get_indexer(joined([part.sources for part in parts])).astype(np.int32)
            targets = rows[tie.target].get_indexer(joined([part.targets for part in parts])).astype(np.int32)
            weights = np.concatenate([np.empty(0, np.float32), *(part.weights for part in parts)])
            kept = (sources >= 0) & (targets >= 0)  # Not so for someone who was deleted meanwhile.
            edges[tie] = Edges(sources[kept], targets[kept], weights[kept] if selection.weight else None)
        keyed = {label: (nodes[label].index, rows[label].to_numpy()) for label in selection.labels}
        history = read_history(self.db, selection, keyed)
        return GraphData(selection.key, selection.labels, nodes, edges, history=history).canonical()

    def _read(self, *, leaving: bool) -> list[_Ties]:
        found, weight = [], self.selection.weight
        for label, ids in self.rim.items():
            types = tuple(sorted({tie.type for tie in self.selection.relations if tie[0 if leaving else 2] == label}))
            if types:
                file = "reach/arriving" if not leaving else "extract/weighted_ties" if weight else "extract/ties"
                found += self._paged(query(file, types=types, weight=weight or ""), ids)
        return found

    def _paged(self, text: str, ids: Ids) -> list[_Ties]:
        weight = self.selection.weight

        def page(rows: slice) -> list[_Ties]:
            return [
                _Ties(
                    record["type"],
                    np.array(record["sources"], np.int64),
                    np.array(record["targets"], np.int64),
                    as_weights(weight or "", record.get("weights", [])),
                )
                for record in self.db.read(text, page=ids[rows].tolist(), weight=weight)
            ]

        return list(chain.from_iterable(in_pages(page, len(ids))))

    def _labelled(self, label: str, ids: Ids) -> Ids:
        text, unless = query("reach/labelled", label=label), self.unless[label]

        def page(rows: slice) -> Ids:
            return np.array(self.db.read(text, page=ids[rows].tolist(), unless=unless)[0]["ids"], np.int64)

        return joined(in_pages(page, len(ids)))

    def _people(self, label: str) -> tuple[pd.DataFrame, pd.Index]:
        """The frame of the inner people and then the rim's blank rows, and their node ids. Audits are not read."""
        selection, rim = self.selection, self.rim[label]
        names = list(selection.model_copy(update={"audit": ()}).properties)
        columns, ids = read_columns(self.db, label, self.inner[label], names, selection.key)
        for name, column in columns.items():
            column += [f"{UNREAD}{row}" for row in range(len(rim))] if name == selection.key else [None] * len(rim)
        return as_frame(selection.key, columns), pd.Index(joined([ids, rim]))


def _where(ties: _Ties, kept: Any) -> _Ties:
    return _Ties(ties.type, ties.sources[kept], ties.targets[kept], ties.weights[kept[: len(ties.weights)]])
