"""Finding the target's own ties under other names, which would give each hidden tie away."""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_core.selection import Selection
from kithgraph_gcn.features.columns import as_text
from kithgraph_gcn.graph.adjacency import oriented
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType
from kithgraph_gcn.problems.links.sparse import ones
from kithgraph_gcn.problems.links.target import TargetTies

# A copy holds at least the first share of the target's ties, and the target holds the second share of the copy's.
_COPY_RECALL, _COPY_PRECISION = 0.9, 0.7
_IMPLIES = 0.97  # a type with this share of its ties in the target is a subtype of it, such as FAMILY within KNOWS
_SAME_TIES = LEAKAGE.because("it is the same ties under another name")


def copies(target: TargetTies, people: pd.DataFrame, selection: Selection) -> Iterator[tuple[str, Finding]]:
    """Finds copies of the target: other types, as MANAGES is of REPORTS_TO, and properties such as `manager_id`."""
    graph, alone, labels = target.graph, target.alone(), target.graph.labels
    own, context = alone.undirected[0], selection.link and selection.link.context
    others = {
        str(tie): Adjacency.of(graph, (EdgeType(tie.type, (tie,), bool(context)),), selection.weight).undirected[0]
        for tie in selection.relations
        if tie in graph.edges and tie not in target.kind.relations and tie.context(labels) == context
        if not (tie.is_between_context(labels) or tie.is_named(labels, selection.named))
    }
    if context:  # Context nodes are not named in other ties, so they are compared by who shares one.
        everyone = slice(len(people))
        yield from ((name, _SAME_TIES) for name, it in others.items() if _same_groups(own[everyone], it[everyone]))
        others = {}
    names = pd.Series(target.names(alone)).dropna()
    nodes = pd.Series(names.index, as_text(names)).groupby(level=0).first()
    for name in (name for name in selection.features if name not in selection.named):
        named = as_text(people[name].reset_index(drop=True).explode().dropna()).map(nodes).dropna()
        if 2 * len(named) >= _COPY_RECALL * own.nnz:
            pairs = csr_array((np.ones(len(named)), (named.index, named.to_numpy(np.intp))), shape=own.shape)
            others[name] = oriented(pairs, "undirected")[0]
    shared = {name: own.multiply(other) for name, other in others.items()}
    within = [name for name, other in others.items() if other.nnz and shared[name].nnz >= _COPY_PRECISION * other.nnz]
    repeat_it = bool(within) and reduce(add, (shared[name] for name in within)).nnz >= _COPY_RECALL * own.nnz
    for name in within:
        if repeat_it or shared[name].nnz >= _IMPLIES * others[name].nnz:
            yield name, _SAME_TIES


def _same_groups(own: csr_array, other: csr_array) -> bool:
    """Says whether two membership matrices, each [people, nodes], put people in nearly the same groups."""
    overlaps = own.T @ ones(other)
    shared = min(overlaps.max(axis=0).sum(), overlaps.max(axis=1).sum())
    return bool(shared >= _COPY_RECALL * own.nnz and shared >= _COPY_PRECISION * other.nnz)
