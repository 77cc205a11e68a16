"""Why one person got their prediction: the whole blend is run again without each property and each neighbour."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.familiar import Familiar
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.edge_types import Adjacency

_ONE_BY_ONE, _PARTS = 32, 12  # each try runs the whole blend, so a hub's neighbours are tried in parts


@dataclass(frozen=True)
class Neighbour:
    """`key` is None for a context node. Nothing here is the neighbour's own value."""

    key: Any
    label: str
    kinds: tuple[str, ...]
    degree: int
    effect: float


@dataclass(frozen=True)
class Effects:
    """An effect is the prediction less what it would be without: in the target's units, or in probability."""

    prediction: dict[str, Any]
    """What `predict` would write, by suffix."""
    properties: dict[str, float]
    """For each property that the person has, strongest first: the effect of knowing it."""
    neighbours: tuple[Neighbour, ...]
    """Strongest first. Of a hub's many, only those that a search by parts singles out."""
    through_ties: frozenset[str]
    """Those of `properties` that are not the person's own."""
    degree: int
    all_ties: float


@dataclass(frozen=True)
class Case:
    """One person's prediction, which is quick, and all that it takes to explain it, which is not."""

    tensors: GraphTensors
    person: int
    keys: pd.Index
    written: pd.DataFrame
    """Their row of what `predict` would write."""
    effect: Callable[[GraphTensors], float]
    """How far the prediction on `tensors` is from that on some others."""
    familiar: Familiar | None
    through_ties: frozenset[str] | None = None
    """By default, the properties of context and ties."""

    @property
    def prediction(self) -> dict[str, Any]:
        """By suffix."""
        return {suffix: value for suffix, value in self.written.to_dict("records")[0].items() if value is not None}

    @property
    def new_values(self) -> list[str]:
        """The properties in which the person is unlike all who were known in training."""
        columns, rows = self.tensors.columns, np.array([self.person])
        seen = self.familiar.properties if self.familiar else ()
        return [each.name for each in seen if each.is_new(columns[each.name].taken(rows))[0]]


def explain(case: Case) -> Effects:
    tensors, person, keys, effect = case.tensors, case.person, case.keys, case.effect
    rows, adjacency = np.array([person]), tensors.adjacency

    def effect_of_ties(nodes: Rows) -> float:
        return effect(tensors.with_fewer_ties(_without(adjacency, person, nodes), rows))

    properties = {
        name: effect(tensors.with_blanks({name: rows}))
        for name, column in tensors.columns.items()
        if column.present[person]
    }
    tied = adjacency.together[rows].indices.astype(np.intp)
    neighbours = [
        Neighbour(
            keys[node : node + 1].tolist()[0] if node < tensors.people else None,
            adjacency.label_of(node),
            tuple(
                each.name
                for each, ties in zip(adjacency.types, adjacency.undirected, strict=True)
                if ties[person, node]
            ),
            len({other for ties in adjacency.undirected for other in ties[[node]].indices}),
            moved,
        )
        for node, moved in _search(tied, effect_of_ties).items()
    ]
    return Effects(
        prediction=case.prediction,
        properties=dict(sorted(properties.items(), key=lambda item: -abs(item[1]))),
        neighbours=tuple(sorted(neighbours, key=lambda each: -abs(each.effect))),
        through_ties=case.through_ties or frozenset(each.name for each in tensors.preprocessor.sources),
        degree=len(tied),
        all_ties=effect_of_ties(tied) if len(tied) else 0.0,
    )


def _search(nodes: Rows, effect: Callable[[Rows], float]) -> dict[int, float]:
    """Each node's effect. Of too many, parts are removed together, and the strongest quarter is searched on."""
    while len(nodes) > _ONE_BY_ONE:
        parts = sorted(np.array_split(nodes, _PARTS), key=lambda part: -abs(effect(part)))
        nodes = np.concatenate(parts[: _PARTS // 4])
    return {int(node): effect(np.array([node])) for node in nodes}


def _without(ties: Adjacency, person: int, nodes: Rows) -> dict[int, csr_array]:
    matrices = {}
    for position, stored in enumerate(ties.stored):
        if not np.isin(ties.undirected[position][[person]].indices, nodes).any():
            continue
        cells = stored.tocoo(copy=True)
        for mine, theirs in ((cells.row, cells.col), (cells.col, cells.row)):
            own = np.flatnonzero(mine == person)
            cells.data[own[np.isin(theirs[own], nodes)]] = 0
        cells.eliminate_zeros()
        matrices[position] = cells.tocsr()
    return matrices
