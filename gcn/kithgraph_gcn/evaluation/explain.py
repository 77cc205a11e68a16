"""Explaining one person's prediction by occlusion: the model is rerun without each property and each neighbour."""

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

_ONE_BY_ONE, _PARTS = 32, 12  # each try reruns the model, so more than 32 neighbours are tried in 12 groups


@dataclass(frozen=True)
class Neighbour:
    """One neighbour's effect. `key` is None for a context node. The neighbour's own value is never included."""

    key: Any
    label: str
    kinds: tuple[str, ...]
    degree: int
    effect: float


@dataclass(frozen=True)
class Effects:
    """Each effect is the prediction less the prediction without that input, in the target's units or probability."""

    prediction: dict[str, Any]
    """What `predict` would write, by suffix."""
    properties: dict[str, float]
    """For each property that the person has, strongest first: the effect of knowing it."""
    neighbours: tuple[Neighbour, ...]
    """The neighbours, strongest first. For a hub, only the strongest that a search by groups finds."""
    through_ties: frozenset[str]
    """The names in `properties` that come from context nodes or ties, and are not the person's own."""
    degree: int
    all_ties: float


@dataclass(frozen=True)
class Case:
    """One person's prediction, which is quick to make, and the inputs for explaining it, which is slow."""

    tensors: GraphTensors
    person: int
    keys: pd.Index
    written: pd.DataFrame
    """The person's row of what `predict` would write."""
    effect: Callable[[GraphTensors], float]
    """Gives the prediction on `tensors` less the prediction on the changed tensors that it is passed."""
    familiar: Familiar | None
    through_ties: frozenset[str] | None = None
    """The properties that are not the person's own. None stands for those of context nodes and ties."""

    @property
    def prediction(self) -> dict[str, Any]:
        """Gives the person's written values, by suffix."""
        return {suffix: value for suffix, value in self.written.to_dict("records")[0].items() if value is not None}

    def value_of(self, name: str) -> Any:
        """Gives one of the person's inputs as the model reads it, such as one that is made from their history."""
        its = self.tensors.columns[name].taken(np.array([self.person]))
        if its.numbers is None:
            return ", ".join(its.strings)
        number = round(float(its.numbers[0]), 3)
        return int(number) if number.is_integer() else number

    @property
    def new_values(self) -> list[str]:
        """Lists the properties in which the person is unlike everyone who was known in training."""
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
    """Gives each node's effect. Too many are first narrowed down, by removing groups and keeping the top quarter."""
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
