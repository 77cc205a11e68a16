"""Groups people by a property or by a type of tie, and names the pooled and the unrecorded group."""

import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.errors import ConfigError, require
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import is_list, one_or_list, spelled
from kithgraph_core.selection import Relation

POOLED, NOT_RECORDED = "all others", "not recorded"
CROSSED = " / "
_IN_A_BAND = re.compile(rf"(?<=\d) to (?=\D*\d)| and above| and below| or {NOT_RECORDED}")
Naming = Callable[[str], str]
"""Gives the property that names the nodes of a context label."""
_SEVERAL = 0.5  # of the people with a tie to a person may have several: past that it leads to friends, not to a manager


def group_names(values: pd.Series) -> pd.Series:
    """Gives each person's group name. Case and spacing are ignored, and a group takes its commonest spelling."""

    def shown(value: object) -> str:
        if is_list(value):
            return ", ".join(sorted(map(shown, list(value))))  # type: ignore[call-overload]
        return value.strip() if isinstance(value, str) else spelled(value)

    texts = values.astype(object).reset_index(drop=True).dropna().map(shown).astype(object)
    counts = texts[texts != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest = {spelled(text): text for text in counts.index[::-1]}
    names = texts.map({text: commonest[spelled(text)] for text in counts.index})
    return names.astype(object).reindex(range(len(values))).fillna(NOT_RECORDED)


def pooled(names: pd.Series) -> pd.Series:
    """Pools the groups of under ten people. If the pool is under ten too, the next smallest group joins it."""
    sizes = names.value_counts().sort_index().sort_values(kind="stable")
    small = int((sizes < SMALLEST_BIN).sum())
    small += 0 < sizes.iloc[:small].sum() < SMALLEST_BIN
    return names.mask(names.isin(sizes.index[:small]), POOLED)


def banded(names: pd.Series, order: list[str]) -> pd.Series:
    """Pools the levels of under ten people with their neighbours in `order`, as in `6 and above`.

    If under ten have no level, they join the smallest band.
    """
    sizes, bands = names.value_counts(), list[list[str]]()
    for name in (each for each in order if each in sizes):
        if not bands or sizes[bands[-1]].sum() >= SMALLEST_BIN:
            bands.append([])
        bands[-1].append(name)
    if bands[1:] and sizes[bands[-1]].sum() < SMALLEST_BIN:
        bands[-2:] = [bands[-2] + bands[-1]]
    if not bands[1:]:
        return pooled(names)
    titles = [band[0] if len(band) == 1 else f"{band[0]} to {band[-1]}" for band in bands]
    titles[0] = f"{bands[0][-1]} and below" if bands[0][1:] else titles[0]
    titles[-1] = f"{bands[-1][0]} and above" if bands[-1][1:] else titles[-1]
    if 0 < sizes.get(NOT_RECORDED, 0) < SMALLEST_BIN:
        smallest = int(np.argmin([sizes[band].sum() for band in bands]))
        bands[smallest].append(NOT_RECORDED)
        titles[smallest] += f" or {NOT_RECORDED}"
    return names.map({name: title for band, title in zip(bands, titles, strict=True) for name in band}).fillna(names)


def values_in(title: str) -> list[str]:
    """Gives the values that a group's title names: its own, or those at the ends of its band."""
    return [*filter(None, _IN_A_BAND.split(title))]


def crossed(groups: list[pd.Series]) -> pd.Series:
    """Names each combination of groups, as in `Sales / Berlin`."""
    return groups[0].str.cat(groups[1:], sep=CROSSED) if groups[1:] else groups[0]


def ties_named(
    name: str, properties: Collection[str], relations: Collection[Relation], labels: tuple[str, ...]
) -> list[Relation]:
    """Gives the kinds of tie that `name` stands for, which are none if it is a property."""
    own = [tie for tie in relations if not tie.is_between_context(labels)]
    known = {*properties, *(each for tie in own for each in tie.names(labels))}
    require([name], known, f"No {' or '.join(labels)} has a property or relationship")
    return [] if name in properties else [tie for tie in own if name in tie.names(labels)]


def other_ends(graph: GraphData, ties: list[Relation], name: str, naming: Naming) -> pd.Series:
    """Gives the name or key at each person's other end. Between people, that is the end they have one of."""
    ways = []
    for backwards in (False, True):
        parts = []
        for tie in ties:
            ends = [(tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)]
            is_turned = tie.source not in graph.labels or (backwards and tie.target in graph.labels)
            (label, rows), (other, others) = ends[::-1] if is_turned else ends
            nodes = graph.nodes[other]
            names = nodes.index if other in graph.labels or naming(other) not in nodes else nodes[naming(other)]
            parts.append(pd.DataFrame({"row": rows + graph.first_row(label), "end": names.to_numpy(object)[others]}))
        ways.append(pd.concat(parts).drop_duplicates().set_index("row")["end"])
    ends_of = min(ways, key=lambda each: each.index.duplicated().sum())
    several = ends_of.index.duplicated(keep=False)
    if (
        not any(tie.context(graph.labels) for tie in ties)
        and ends_of.index[several].nunique() > _SEVERAL * ends_of.index.nunique()
    ):
        raise ConfigError(
            f"A type groups people by the one person it leads to, such as a manager, but most have several {name} "
            "ties. Choose another --by."
        )
    lists = ends_of[several].groupby(level=0).agg(lambda its: one_or_list([*its]))
    return pd.concat([ends_of[~several], lists]).reindex(np.arange(graph.people_count))
