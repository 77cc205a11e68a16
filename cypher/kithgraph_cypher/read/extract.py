"""From a `Selection` to a `GraphData`. Only what is selected is read."""

from dataclasses import replace
from typing import Any

import numpy as np

from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.history import read_history
from kithgraph_cypher.read.people import read_context, read_people
from kithgraph_cypher.read.ties import queried_ties, stored_ties

ATTEMPTS = 3  # a fault that outlasts so many is in the data, not in a load under way


def extract(db: Database, selection: Selection) -> GraphData:
    """The canonical graph. Its `element_ids` are Neo4j's integer ids.

    A read is not a snapshot: someone who is reloaded during it can show up twice. So a fault in the data counts
    only if nothing was written meanwhile, or if it keeps coming back.
    """
    for _ in range(ATTEMPTS - 1):
        before = db.version()
        try:
            return _extract(db, selection)
        except DataError:
            if db.version() == before:
                raise
    return _extract(db, selection)


def narrowed(graph: GraphData, selection: Selection) -> GraphData:
    """The part of `graph` that `selection` reads, which must all be there."""
    ends = {end for tie in selection.relations for end in (tie.source, tie.target)}
    people = {label: graph.nodes[label][list(selection.properties)] for label in graph.labels}
    context = {label: frame for label, frame in graph.nodes.items() if label in ends - {*people}}
    return replace(graph, nodes=people | context).narrowed(selection.relations)


def _extract(db: Database, selection: Selection) -> GraphData:
    found = read_people(db, selection)
    people = {label: frame for label, (frame, _) in found.items()}
    ids: dict[str, Any] = {label: ids for label, (_, ids) in found.items()}
    if not any(map(len, ids.values())):
        who = (
            "people_query returns no rows" if selection.people_query else f"no {' or '.join(selection.labels)} is left"
        )
        raise DataError(f"There is no one to predict for: {who}. Load the people first.")
    if selection.relationships_query:
        ties = queried_ties(db, selection, selection.relationships_query, people)
    else:
        # Keys are checked first where rows were matched to nodes by key.
        if selection.people_query:
            GraphData(selection.key, selection.labels, people, {}).canonical()
        ties = stored_ties(db, selection, ids)
    weights = [edges.weight for edges in ties.edges.values() if edges.weight is not None and len(edges.weight)]
    if weights and all(np.isnan(some).all() for some in weights):
        raise ConfigError(f"No relationship has the weight '{selection.weight}'. Check its spelling, or drop `weight`.")
    context = {
        label: read_context(db, label, nodes, selection.details_of("node", label))
        for label, nodes in ties.context.items()
    }
    graph = GraphData(selection.key, selection.labels, people | context, ties.edges, ids, ties.stray).canonical()
    keyed = {label: (graph.nodes[label].index, graph.element_ids[label]) for label in graph.labels}
    return replace(graph, history=read_history(db, selection, keyed))
