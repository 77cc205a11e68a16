"""Reading ties: by relation, or by the user's own query. Ends are joined to people by node id, in arrays."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from kithgraph_core.graph import Edges
from kithgraph_core.selection import Relation, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids, in_pages, joined, node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read import own_cypher
from kithgraph_cypher.read.schema import rivals
from kithgraph_cypher.read.values import as_weights


@dataclass
class Ties:
    edges: dict[Relation, Edges] = field(default_factory=dict)
    context: dict[str, int] = field(default_factory=dict)
    """How many nodes of each context label are tied to people."""
    stray: int = 0


def stored_ties(db: Database, selection: Selection, ids: dict[str, Ids]) -> Ties:
    """The selected relationships of the people whose node ids are `ids`."""
    rows = {label: pd.Index(found) for label, found in ids.items()}
    for index in rows.values():
        index.get_indexer([0])  # Builds the hash table, before threads share it.
    ties = Ties()
    among = [tie for tie in selection.relations if tie.source in ids and tie.target in ids]
    for label in ids:
        _read_among(db, selection, [tie for tie in among if tie.source == label], rows, ties)
    for context in sorted({end for tie in selection.relations for end in (tie.source, tie.target)} - {*ids}):
        _read_context(db, selection, context, rows, ties)
    # What left for a context node was counted as stray above; what came from outside has not been seen at all.
    searched = {(tie.source, tie.type) for tie in among}
    sizes = {tie: len(edges.source) for tie, edges in ties.edges.items()}
    ties.stray -= sum(size for tie, size in sizes.items() if tie not in among and tie[:2] in searched)
    for kind, label in {tie[1:] for tie in among}:
        if node_count(db, label) == len(ids[label]):
            arriving = db.read(query("extract/arriving", type=kind, label=label))[0]["ties"]
            ties.stray += arriving - sum(size for tie, size in sizes.items() if tie[1:] == (kind, label))
    ties.stray = max(ties.stray, 0)
    return ties


def _read_among(
    db: Database, selection: Selection, relations: list[Relation], rows: dict[str, pd.Index], ties: Ties
) -> None:
    """All `relations` that leave one label, in one pass over its people."""
    if not relations:
        return
    people, weight = rows[relations[0].source], selection.weight
    types = tuple(sorted({tie.type for tie in relations}))
    text = query("extract/weighted_ties", types=types, weight=weight) if weight else query("extract/ties", types=types)

    def page(part: slice) -> tuple[dict[Relation, Edges], int]:
        found, stray = {}, 0
        for record in db.read(text, page=people[part].tolist()):
            sources = people.get_indexer(np.array(record["sources"], np.int64)).astype(np.int32)
            ends = np.array(record["targets"], np.int64)
            weights = as_weights(weight, record["weights"]) if weight else None
            stray += len(ends)
            for tie in relations:
                if tie.type == record["type"]:
                    targets = rows[tie.target].get_indexer(ends).astype(np.int32)
                    kept = targets >= 0
                    found[tie] = Edges(sources[kept], targets[kept], None if weights is None else weights[kept])
                    stray -= int(kept.sum())
        return found, stray

    pages = in_pages(page, len(people))
    ties.stray += sum(stray for _, stray in pages)
    for tie in relations:
        ties.edges[tie] = _stacked([found.pop(tie) for found, _ in pages if tie in found], bool(weight))


def _read_context(db: Database, selection: Selection, context: str, rows: dict[str, pd.Index], ties: Ties) -> None:
    """Every relation with `context`, from the people's side, so that nodes tied to no one are never touched."""
    unless, weight = rivals(db, context, selection.labels), selection.weight

    def read(tie: Relation) -> tuple[Ids, Ids, Any]:
        outgoing = tie.target == context
        people = rows[tie.source if outgoing else tie.target]
        text = query("extract/context_ties", type=tie.type, context=context)

        def page(part: slice) -> tuple[Ids, Ids, Any]:
            (found,) = db.read(text, page=people[part].tolist(), outgoing=outgoing, unless=unless, weight=weight)
            members = people.get_indexer(np.array(found["people"], np.int64))
            return members, np.array(found["context"], np.int64), as_weights(weight or "", found["weights"])

        pages = in_pages(page, len(people))
        weights = np.concatenate([np.empty(0, np.float32), *(page[2] for page in pages)]) if weight else None
        return joined([page[0] for page in pages]), joined([page[1] for page in pages]), weights

    found = {tie: read(tie) for tie in selection.relations if context in (tie.source, tie.target)}
    nodes = pd.Index(pd.unique(joined([ends for _, ends, _ in found.values()])))
    ties.context[context] = len(nodes)
    for tie, (members, ends, weights) in found.items():
        near, far = members.astype(np.int32), nodes.get_indexer(ends).astype(np.int32)
        ties.edges[tie] = Edges(near, far, weights) if tie.target == context else Edges(far, near, weights)


def queried_ties(db: Database, selection: Selection, text: str, people: dict[str, pd.DataFrame]) -> Ties:
    """The rows of `relationships_query`, whose `source` and `target` are people's keys."""
    weight = selection.weight
    found, relations = own_cypher.tie_rows(db, text, selection.labels, [weight] if weight else [])
    rows = {label: _rows_by_key(frame.index) for label, frame in people.items()}
    weights = as_weights(weight, found[weight]) if weight else None
    lines = defaultdict(list)
    for line, tie in enumerate(relations):
        lines[tie].append(line)
    ties = Ties()
    for tie in selection.relations:
        sources, targets = (
            np.array([rows[label].get(_hashable(found[end][line]), -1) for line in lines[tie]], np.int32)
            for end, label in (("source", tie.source), ("target", tie.target))
        )
        kept = (sources >= 0) & (targets >= 0)
        ties.edges[tie] = Edges(sources[kept], targets[kept], None if weights is None else weights[lines[tie]][kept])
        ties.stray += int((~kept).sum())
    return ties


def _rows_by_key(keys: pd.Index) -> dict[Any, int]:
    return {_hashable(key): row for row, key in enumerate(keys.tolist())}


def _hashable(key: Any) -> Any:
    return key if isinstance(key, str | int | float) else None


def _stacked(parts: list[Edges], weighted: bool) -> Edges:
    none = np.empty(0, np.int32)
    weights = [np.empty(0, np.float32), *(part.weight for part in parts if part.weight is not None)]
    return Edges(
        np.concatenate([none, *(part.source for part in parts)]),
        np.concatenate([none, *(part.target for part in parts)]),
        np.concatenate(weights) if weighted else None,
    )
