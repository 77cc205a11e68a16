"""Pandas frames as a graph, and back."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from kithgraph_core.choose import Surroundings
from kithgraph_core.errors import DataError, near_miss
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.matching import one_or_list, spelled
from kithgraph_core.selection import Detail, Relation, Selection

LABEL, DEFAULT_TYPE = "Person", "KNOWS"
_ENDS = ("source", "target")
_KINDS = {"source_label": None, "type": DEFAULT_TYPE, "target_label": None}
"""The columns that make a tie's relation, and what a gap in each stands for. None is the people's label."""


def keys_of(people: pd.DataFrame, key: str, what: str = "people") -> pd.Index:
    if key in people.columns:
        return pd.Index(people[key])
    if people.index.name == key:
        return people.index
    raise DataError(f"`{what}` has no key column '{key}'. {near_miss(key, map(str, people.columns))}")


class Frames(tuple[pd.DataFrame, pd.DataFrame]):
    """`people` and `ties`. Beside them, `context` has a frame for each label of context nodes."""

    context: dict[str, pd.DataFrame]


def graph_of(
    people: pd.DataFrame,
    ties: pd.DataFrame | None,
    key: str,
    weight: str | None,
    label: str = LABEL,
    context: Mapping[str, pd.DataFrame] | None = None,
) -> GraphData:
    """`ties` has `source` and `target`, which hold keys, and perhaps `type`, `source_label` and `target_label`.

    Its other columns are the ties' properties. A context node that a tie names need not have a row in `context`.
    """
    graph = GraphData(key, (label,), {label: _keyed(people, key, "people")}, {}).canonical()
    if ties is None or ties.empty:
        return graph
    for name in ("source", "target", *([weight] if weight else [])):
        if name not in ties.columns:
            raise DataError(f"`ties` has no column '{name}'. {near_miss(name, map(str, ties.columns))}")
    ties = _named(ties, "ties").reset_index(drop=True)
    kinds = pd.DataFrame({name: _texts(ties, name, usual or label) for name, usual in _KINDS.items()})
    nodes = graph.nodes | _context(ties, kinds, key, label, context or {})
    weights, details = (
        _weights(ties[weight]) if weight else None,
        ties.columns.difference([*_ENDS, *_KINDS, weight or ""]),
    )
    edges = {}
    for names, rows in sorted(kinds.groupby(list(_KINDS)).indices.items()):
        tie, some = Relation(*names), ties.iloc[rows]
        source, target = (
            nodes[of].index.get_indexer(some[end]).astype(np.int32) for of, end in zip(tie[::2], _ENDS, strict=True)
        )
        properties = some[details].dropna(axis=1, how="all").reset_index(drop=True)
        found = Edges(
            source, target, None if weights is None else weights[rows], properties if properties.size else None
        )
        edges[tie] = found.only((source >= 0) & (target >= 0))
    graph = GraphData(key, graph.labels, nodes, edges)
    if not graph.tie_count and (ties["source"].dtype.kind in "iuf") != (nodes[label].index.dtype.kind in "iuf"):
        raise DataError(
            f"No tie joins two people: '{key}' is {nodes[label].index.dtype}, but `source` is {ties['source'].dtype}."
        )
    return replace(graph.canonical(), stray_ties=len(ties) - graph.tie_count)


def labelled(
    people: pd.DataFrame, ties: pd.DataFrame | None, key: str, target: str, label: str | None = None
) -> pd.DataFrame | None:
    """`ties`, in which those of the type `target` lead to context if none of them names a person or a label.

    The context has that `label`, or else the type's own name.
    """
    if ties is None or target in people.columns or not {"type", "target"} <= {*ties.columns} or "target_label" in ties:
        return ties
    own = ties["type"] == target
    if ties["target"][own].isin(keys_of(people, key)).any():
        return ties
    return ties.assign(target_label=own.map({True: label or target}))


def surroundings(graph: GraphData) -> Surroundings:
    """A context node is named by its `name` if each has its own, and otherwise by its key."""
    context = {label: frame for label, frame in graph.nodes.items() if label not in graph.labels}
    details = {Detail("node", label, name) for label, frame in context.items() for name in frame}
    details |= {
        Detail("tie", tie.type, name)
        for tie, it in graph.edges.items()
        if it.details is not None
        for name in it.details
    }

    def naming(label: str) -> str:
        names = context[label].get("name")
        return "name" if names is not None and names.dropna().map(spelled).nunique() == len(names) else graph.key

    return Surroundings(details, naming=naming)


def with_target(graph: GraphData, selection: Selection) -> GraphData:
    """With the other ends of a target that is a relationship in the people's frame, as a read from Neo4j has them."""
    if not (link := selection.link):
        return graph
    (label,), ends = graph.labels, defaultdict(set)
    for tie, edges in graph.edges.items():
        context = tie.context(graph.labels)
        if tie.type == selection.target and label in tie[::2] and context and context in (link.context, tie.type):
            frame = graph.nodes[context]
            names = (frame[link.naming] if link.naming in frame else frame.index.to_series()).to_numpy(object)
            people, nodes = edges[:2] if tie.source == label else edges[1::-1]
            for person, name in zip(people.tolist(), names[nodes], strict=True):
                ends[person].add(name)
    cells = (one_or_list([*ends[row]]) if row in ends else None for row in range(graph.people_count))
    frame = graph.nodes[label].assign(**{selection.target: np.fromiter(cells, object, graph.people_count)})
    return replace(graph, nodes=graph.nodes | {label: frame})


def frames_of(graph: GraphData, selection: Selection) -> Frames:
    """Of a graph with one label. Context nodes have no key, so they are numbered; those of the target are named."""
    (label,), key, link, parts = graph.labels, graph.key, selection.link, []
    people = graph.nodes[label]
    context = {name: frame.reset_index(drop=True) for name, frame in graph.nodes.items() if name != label}
    keys = {name: frame.index for name, frame in (context | {label: people}).items()}
    for tie, edges in graph.edges.items():
        columns = {"source": keys[tie.source][edges.source], "target": keys[tie.target][edges.target], "type": tie.type}
        if tie.context(graph.labels):
            columns |= {f"{end}_label": of for end, of in zip(_ENDS, tie[::2], strict=True) if of != label}
        part = pd.DataFrame(columns | ({selection.weight: edges.weight} if selection.weight else {}))
        if edges.details is not None:
            taken = {name: f"{name}_" for name in (*_ENDS, *_KINDS)}
            part = part.join(edges.details.reset_index(drop=True).rename(columns=taken))
        parts.append(part)
    if link:
        ends, people = people[selection.target].explode().dropna(), people.drop(columns=selection.target)
        # Under a label of their own, since other ties to those nodes go by number.
        columns = {
            "source": ends.index,
            "target": ends.to_numpy(),
            "type": selection.target,
            "target_label": selection.target,
        }
        parts += [pd.DataFrame(columns)] if link.context else []
    ties = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["source", "target", "type"])
    frames = Frames((people.rename_axis(key).reset_index(), ties))
    frames.context = {
        name: frame.drop(columns=key, errors="ignore").rename_axis(key).reset_index() for name, frame in context.items()
    }
    return frames


def _named(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    names = frame.columns.map(str)
    if names.has_duplicates:
        raise DataError(f"`{what}` has two columns called '{names[names.duplicated()][0]}'. Rename one.")
    return frame.set_axis(names, axis=1)


def _keyed(frame: pd.DataFrame, key: str, what: str) -> pd.DataFrame:
    return _named(frame, what).set_axis(keys_of(frame, key, what)).drop(columns=key, errors="ignore")


def _texts(ties: pd.DataFrame, name: str, usual: str) -> pd.Series:
    return ties[name].astype("str").fillna(usual) if name in ties else pd.Series(usual, ties.index)


def _context(
    ties: pd.DataFrame, kinds: pd.DataFrame, key: str, people: str, given: Mapping[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    labels = {*kinds["source_label"].unique(), *kinds["target_label"].unique()} - {people}
    if unused := given.keys() - labels:
        raise DataError(
            f"No tie leads to the context '{min(unused)}'. Name it in the `source_label` or `target_label` of its ties."
        )
    frames = {}
    for label in sorted(labels):
        named = pd.concat([ties[end][kinds[f"{end}_label"] == label] for end in _ENDS]).dropna()
        frame = _keyed(given[label], key, label) if label in given else pd.DataFrame()
        GraphData(key, (label,), {label: frame[[]]}, {}).canonical()  # refuses bad keys
        frames[label] = frame.reindex(pd.Index(named.astype(object).unique(), object))
    return frames


def _weights(values: pd.Series) -> np.ndarray:
    numbers = pd.to_numeric(values, errors="coerce")
    if bad := int((numbers.isna() & values.notna()).sum()):
        raise DataError(f"A tie's weight is a number, but {bad:,} values of '{values.name}' are not. Correct them.")
    return np.asarray(numbers.to_numpy(np.float32, na_value=np.nan))
