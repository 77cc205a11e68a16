"""Two pandas frames as a graph, and back."""

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError, near_miss
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation

LABEL, DEFAULT_TYPE = "Person", "KNOWS"


def keys_of(people: pd.DataFrame, key: str) -> pd.Index:
    if key in people.columns:
        return pd.Index(people[key])
    if people.index.name == key:
        return people.index
    raise DataError(f"`people` has no key column '{key}'. {near_miss(key, map(str, people.columns))}")


def graph_of(
    people: pd.DataFrame, ties: pd.DataFrame | None, key: str, weight: str | None, label: str = LABEL
) -> GraphData:
    """`ties` has `source` and `target`, which hold keys, and perhaps `type` and the column named by `weight`."""
    names = people.columns.map(str)
    if names.has_duplicates:
        raise DataError(f"`people` has two columns called '{names[names.duplicated()][0]}'. Rename one.")
    nodes = people.set_axis(names, axis=1).set_axis(keys_of(people, key)).drop(columns=key, errors="ignore")
    graph = GraphData(key, (label,), {label: nodes}, {}).canonical()
    if ties is None or ties.empty:
        return graph
    for name in ("source", "target", *([weight] if weight else [])):
        if name not in ties.columns:
            raise DataError(f"`ties` has no column '{name}'. {near_miss(name, map(str, ties.columns))}")
    source, target = (graph.nodes[label].index.get_indexer(ties[end]).astype(np.int32) for end in ("source", "target"))
    inside = (source >= 0) & (target >= 0)
    if not inside.any() and (ties["source"].dtype.kind in "iuf") != (nodes.index.dtype.kind in "iuf"):
        raise DataError(
            f"No tie joins two people: '{key}' is {nodes.index.dtype}, but `source` is {ties['source'].dtype}."
        )
    weights = _weights(ties[weight]) if weight else None
    types = ties["type"].astype("str").fillna(DEFAULT_TYPE) if "type" in ties.columns else [DEFAULT_TYPE] * len(ties)
    codes, kinds = pd.factorize(pd.Series(types), sort=True)
    edges = {}
    for code, kind in enumerate(kinds):
        rows = inside & (codes == code)
        edges[Relation(label, kind, label)] = Edges(
            source[rows], target[rows], None if weights is None else weights[rows]
        )
    return GraphData(key, graph.labels, graph.nodes, edges, stray_ties=int((~inside).sum()))


def frames_of(graph: GraphData, weight: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The people of a graph with one label, and the ties among them."""
    (label,) = graph.labels
    keys, parts = graph.nodes[label].index, []
    for tie, edges in graph.edges.items():
        if not tie.context(graph.labels):
            ends = {"source": keys[edges.source], "target": keys[edges.target], "type": tie.type}
            parts.append(pd.DataFrame(ends | ({weight: edges.weight} if weight else {})))
    ties = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["source", "target", "type"])
    return graph.nodes[label].rename_axis(graph.key).reset_index(), ties


def _weights(values: pd.Series) -> np.ndarray:
    numbers = pd.to_numeric(values, errors="coerce")
    if bad := int((numbers.isna() & values.notna()).sum()):
        raise DataError(f"A tie's weight is a number, but {bad:,} values of '{values.name}' are not. Correct them.")
    return np.asarray(numbers.to_numpy(np.float32, na_value=np.nan))
