"""The ties of a what-if. One of a type of which people have one, as a manager or a team, replaces the person's own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, as_known, near_miss
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.find import Node, find_context, find_person
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.reach import UNREAD

_NEARLY_ALL = 0.9  # of those with such a tie, who have just one


class End(NamedTuple):
    tie: Relation
    node: Node


def find_ends(db: Database, selection: Selection, person: Node, given: list[tuple[str, str]]) -> list[End]:
    """A tie among people starts at `person`. One with context runs as it is stored."""
    labels, names = selection.labels, StoredNames(db)
    own = [
        tie
        for tie in selection.relations
        if person.label == tie.source or (person.label == tie.target and tie.context(labels))
    ]
    known, ends = {name for tie in own for name in (tie.type, tie.context(labels)) if name}, []
    for kind, typed in given:
        kind = kind if kind in known else as_known(names(kind), known)
        if not (ties := [tie for tie in own if kind in (tie.type, tie.context(labels))]):
            raise ConfigError(f"The model reads no '{kind}' ties. {near_miss(kind, {tie.type for tie in own})}")
        if (end := _end(db, selection, ties, typed)).node[:2] == person[:2]:
            raise ConfigError("A tie to oneself is not read. Name someone else.")
        ends.append(end)
    return ends


def with_ties(graph: GraphData, person: Node, ends: list[End]) -> tuple[GraphData, set[Relation]]:
    """The graph, and the relations in which the person's own tie was replaced."""
    edges, replaced = dict(graph.edges), set()
    row = graph.nodes[person.label].index.get_loc(person.key)
    for tie in dict.fromkeys(end.tie for end in ends):
        is_source, before = tie.source == person.label, edges.get(tie) or Edges(*np.zeros((2, 0), np.int32))
        mine, theirs = before[:2] if is_source else before[1::-1]
        others = [graph.nodes[node.label].index.get_loc(node.key) for each, node in ends if each == tie]
        own = np.flatnonzero(mine == row)
        if len(own) == 1 and _have_one_each(graph, person.label, mine):
            # The tie is only pointed elsewhere, so that it keeps its date and its weight.
            theirs, others = np.where(mine == row, others[0], theirs), others[1:]
            replaced.add(tie)
        others = [other for other in dict.fromkeys(others) if other not in theirs[own]]
        pair = (np.append(old, new).astype(np.int32) for old, new in ((mine, [row] * len(others)), (theirs, others)))
        edges[tie] = _longer(before, *(tuple(pair)[:: 1 if is_source else -1]))
    return replace(graph, edges=edges), replaced


def _end(db: Database, selection: Selection, ties: list[Relation], typed: str) -> End:
    """A type may lead to several labels."""
    tie, *others = ties
    try:
        if context := tie.context(selection.labels):
            return End(tie, find_context(db, context, selection.key, typed))
        return End(tie, find_person(db, selection, typed, (tie.target,)))
    except DataError:
        if not others:
            raise
    return _end(db, selection, others, typed)


def _have_one_each(graph: GraphData, label: str, people: np.ndarray) -> bool:
    """Of those at the rim of what was read, not all ties are there."""
    is_whole = ~graph.nodes[label].index.astype(str).str.startswith(UNREAD)
    counts = np.bincount(people[is_whole[people]])
    return bool((counts[counts > 0] == 1).mean() >= _NEARLY_ALL)


def _longer(edges: Edges, source: np.ndarray, target: np.ndarray) -> Edges:
    """New ties have no weight and no properties."""
    rows = range(len(source))
    weight = None if edges.weight is None else pd.Series(edges.weight).reindex(rows).to_numpy(np.float32)
    return Edges(
        source, target, weight, None if edges.details is None else edges.details.reset_index(drop=True).reindex(rows)
    )
