"""Reading ties: by relation, or by the user's own query. Ends are joined to people by node id, in arrays."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import Any, NamedTuple, Self
from uuid import UUID

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.graph import Edges
from kithgraph_core.naming import FORMERLY
from kithgraph_core.selection import CONTEXT_HOPS, Relation, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids, in_pages, joined, node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read import own_cypher
from kithgraph_cypher.read.schema import rivals
from kithgraph_cypher.read.values import as_columns, as_weights, plain_values


@dataclass
class Ties:
    edges: dict[Relation, Edges] = field(default_factory=dict)
    context: dict[str, Ids] = field(default_factory=dict)
    """For each context label, the ids of the nodes that people's ties lead to."""
    stray: int = 0


class _Part(NamedTuple):
    """Some ties of one relation: their ends, and a list for each property that was asked for."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    columns: list[list[Any]]

    def only(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        return type(self)(self.sources[kept], self.targets[kept], [list(compress(it, kept)) for it in self.columns])


def stored_ties(db: Database, selection: Selection, ids: dict[str, Ids]) -> Ties:
    """The selected relationships of the people whose node ids are `ids`, and those that lead on through context."""
    rows = {label: pd.Index(found) for label, found in ids.items()}
    for index in rows.values():
        index.get_indexer([0])  # Builds the hash table, before threads share it.
    ties = Ties()
    among = [tie for tie in selection.relations if tie.source in ids and tie.target in ids]
    together = defaultdict(list)
    for tie in among:
        together[tie.source, *_names(selection, tie)].append(tie)
    for relations in together.values():
        _read_among(db, selection, relations, rows, ties)
    _read_context(db, selection, rows, ties)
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


def _names(selection: Selection, tie: Relation) -> list[str]:
    """The properties that are read of each such tie."""
    return [*([selection.weight] if selection.weight else []), *selection.details_of("tie", tie.type)]


def _types(selection: Selection, tie: Relation) -> tuple[str, ...]:
    """A forecast sees earlier days too, so it reads the ties that have ended together with the present ones."""
    return (tie.type, FORMERLY + tie.type) if selection.forecast and selection.history else (tie.type,)


def _read_among(
    db: Database, selection: Selection, relations: list[Relation], rows: dict[str, pd.Index], ties: Ties
) -> None:
    """`relations` that leave one label and have the same properties read, in one pass over its people."""
    people, names = rows[relations[0].source], _names(selection, relations[0])
    types = tuple(sorted({kind for tie in relations for kind in _types(selection, tie)}))
    text = query("extract/detailed_ties" if names else "extract/ties", types=types)

    def page(part: slice) -> tuple[dict[Relation, list[_Part]], int]:
        found, stray = defaultdict(list), 0
        for record in db.read(text, page=people[part].tolist(), names=names):
            sources = people.get_indexer(np.array(record["sources"], np.int64)).astype(np.int32)
            ends = np.array(record["targets"], np.int64)
            columns = list(map(plain_values, names, record.get("columns", ())))
            stray += len(ends)
            for tie in (tie for tie in relations if record["type"] in _types(selection, tie)):
                targets = rows[tie.target].get_indexer(ends).astype(np.int32)
                found[tie].append(_Part(sources, targets, columns).only(targets >= 0))
                stray -= len(found[tie][-1].sources)
        return found, stray

    pages = in_pages(page, len(people))
    ties.stray += sum(stray for _, stray in pages)
    for tie in relations:
        ties.edges[tie] = _stacked([part for found, _ in pages for part in found.pop(tie, ())], selection, tie)


def _read_context(db: Database, selection: Selection, rows: dict[str, pd.Index], ties: Ties) -> None:
    """Outwards from the people, a hop at a time, so that nodes which no one's ties lead to are never touched."""
    relations = [tie for tie in selection.relations if tie.context(selection.labels)]
    if not relations:
        return
    context = sorted({end for tie in relations for end in tie[::2]} - {*rows})
    unless = {label: rivals(db, label, selection.labels) for label in context}
    rim = {label: index.to_numpy() for label, index in rows.items()} | {label: joined([]) for label in context}
    inner, parts = {label: joined([]) for label in rim}, defaultdict(list)

    def read(tie: Relation, *, outgoing: bool) -> list[_Part]:
        near, far = (tie.source, tie.target) if outgoing else (tie.target, tie.source)
        if far in rows:
            return []
        text, names = query("extract/context_ties", type=_types(selection, tie), context=far), _names(selection, tie)
        # A tie is kept the first time that it is met, and within the rim only where it leaves.
        met = inner[far] if outgoing else joined([inner[far], rim[far]])

        def page(part: slice) -> _Part:
            (found,) = db.read(text, page=rim[near][part].tolist(), outgoing=outgoing, unless=unless[far], names=names)
            ends = [np.array(found[end], np.int64) for end in ("near", "far")]
            sources, targets = ends if outgoing else ends[::-1]
            return _Part(sources, targets, list(map(plain_values, names, found["columns"]))).only(
                ~np.isin(ends[1], met)
            )

        return in_pages(page, len(rim[near]))

    for _ in range(CONTEXT_HOPS):
        reached = defaultdict(list)
        for tie in relations:
            for part in (*read(tie, outgoing=True), *read(tie, outgoing=False)):
                parts[tie].append(part)
                reached[tie.source].append(part.sources)
                reached[tie.target].append(part.targets)
        inner = {label: joined([ids, rim[label]]) for label, ids in inner.items()}
        rim = {label: np.setdiff1d(joined(reached[label]), ids) for label, ids in inner.items()}
    ties.context = {label: joined([inner[label], rim[label]]) for label in context}
    rows = rows | {label: pd.Index(ids) for label, ids in ties.context.items()}
    for tie in relations:
        source, target = rows[tie.source], rows[tie.target]
        placed = [_Part(source.get_indexer(a), target.get_indexer(b), columns) for a, b, columns in parts.pop(tie, ())]
        ties.edges[tie] = _stacked(placed, selection, tie)


def queried_ties(db: Database, selection: Selection, text: str, people: dict[str, pd.DataFrame]) -> Ties:
    """The rows of `relationships_query`, whose `source` and `target` are people's keys."""
    wanted = list(dict.fromkeys(name for tie in selection.relations for name in _names(selection, tie)))
    found, relations = own_cypher.tie_rows(db, text, selection.labels, wanted)
    rows = {label: _rows_by_key(frame.index) for label, frame in people.items()}
    lines = defaultdict(list)
    for line, tie in enumerate(relations):
        lines[tie].append(line)
    ties = Ties()
    for tie in selection.relations:
        sources, targets = (
            np.array([rows[label].get(_hashable(found[end][line]), -1) for line in lines[tie]], np.int32)
            for end, label in (("source", tie.source), ("target", tie.target))
        )
        columns = [plain_values(name, [found[name][line] for line in lines[tie]]) for name in _names(selection, tie)]
        kept = (sources >= 0) & (targets >= 0)
        ties.edges[tie] = _stacked([_Part(sources, targets, columns).only(kept)], selection, tie)
        ties.stray += int((~kept).sum())
    return ties


def _rows_by_key(keys: pd.Index) -> dict[Any, int]:
    return {_hashable(key): row for row, key in enumerate(keys.tolist())}


def _hashable(key: Any) -> Any:
    return key if isinstance(key, str | int | float) else str(key) if isinstance(key, UUID) else None


def _stacked(parts: Sequence[_Part], selection: Selection, tie: Relation) -> Edges:
    none, names = np.empty(0, np.int32), _names(selection, tie)
    sources = np.concatenate([none, *(part.sources for part in parts)], dtype=np.int32)
    targets = np.concatenate([none, *(part.targets for part in parts)], dtype=np.int32)
    columns = {name: list(chain.from_iterable(part.columns[at] for part in parts)) for at, name in enumerate(names)}
    weights = as_weights(selection.weight, columns.pop(selection.weight)) if selection.weight else None
    return Edges(sources, targets, weights, as_columns(columns, len(sources)) if columns else None)
