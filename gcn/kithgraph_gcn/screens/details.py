"""Making columns of people from the properties of context nodes and ties, and the probes by which they are screened."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError
from kithgraph_core.findings import UNUSABLE, Finding
from kithgraph_gcn.data.sources import Reached, Source
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.routes import Pooling
from kithgraph_gcn.screens.base import Probe

_BOTH_WAYS = 0.3  # a type of tie is one-sided if under this share of its people have it both outgoing and incoming


class Derived(NamedTuple):
    source: Source
    column: Column


def derived_columns(reached: list[Reached], config: TargetConfig, taken: Collection[str]) -> Iterator[Derived]:
    """Makes the columns of one detail. Each is named after it, and after its route if that name would be `taken`."""
    used = [each for each in reached if each.values.present.any() and not _adds_nothing(each, reached)]
    for each in used:
        name, model = str(each.detail), embed_model(each.values, each.detail.name, config)
        if len(used) > 1 or name in taken:
            name += f" ({_route_name(each)})"
        for source in each.sources(name, model):
            if not unusable(column := source.column(each)):
                yield Derived(source, column)


def probes_of(reached: list[Reached], derived: list[Derived]) -> Iterator[Probe]:
    """Gives a probe for each way of pooling a detail, since any may leak, as the latest of several contracts does."""
    for each in reached:
        poolings: list[Pooling] = ["highest"] if each.is_single else ["highest", "lowest"]
        poolings += ["mean", "total"] if each.values.kind == "number" and not each.is_single else []
        columns = [each.pooled(it) for it in poolings] if each.is_plain else [it.column for it in derived]
        on_nodes = each.detail.of == "node"
        for column in (it for it in columns if it.present.any()):
            yield Probe("property", str(each.detail), column, *((each.values, each.reach) if on_nodes else ()))


def embed_model(column: Column, name: str, config: TargetConfig) -> str | None:
    """Gives the sentence model for a column if the config's `embed` lists it, by its full name or its bare `name`."""
    if {column.name, name}.isdisjoint(config.embed):
        return None
    if column.texts is None:
        raise ConfigError(f"`embed` takes text, but '{column.name}' holds {column.kind}s. Take it off the list.")
    return config.embed_model


def unusable(column: Column) -> Finding | None:
    """Finds a column that is empty or constant. Nothing can be learnt from it, even if the user asks for it."""
    if not column.present.any():
        return Finding(UNUSABLE, "no one has a usable value")
    values = column.texts if column.numbers is None else pd.Series(column.codes)
    constant = column.kind not in ("vector", "point") and values is not None and values.nunique() == 1
    return Finding(UNUSABLE, "the same for everyone") if constant and column.present.all() else None


def _adds_nothing(one: Reached, reached: list[Reached]) -> bool:
    """Says whether a route is redundant. One-sided ties are pooled in each direction apart, and others both ways."""
    sides = {each.route[0].way: each for each in reached if each.route[0].relations == one.route[0].relations}
    if "both" not in sides:
        return False
    leaving, entering = (np.diff(sides[way].reach.matrices[0].indptr) > 0 for way in ("out", "in"))
    one_sided = sides["out"].is_single or (leaving & entering).sum() < _BOTH_WAYS * (leaving | entering).sum()
    return bool(one_sided) == (one is sides["both"])


def _route_name(reached: Reached) -> str:
    """Names a route, as in `WORKS_AT Company, ← OWNS Company`; or `in` or `out` for a person's own ties to people."""
    first, *onward = reached.route
    if reached.detail.of == "tie" and not onward and first.ends[0] == first.ends[1]:
        return first.way
    return ", ".join(f"{'← ' * (step.way == 'in')}{step.type} {step.ends[1]}" for step in reached.route)
