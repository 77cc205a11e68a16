"""Why one person got their prediction: the whole blend is run again without each property and each neighbour."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kithgraph_core.graph import GraphData
from kithgraph_core.model import Model
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.features.target import Amount
from kithgraph_gcn.graph.ties import Ties
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.model.problem import people_of
from kithgraph_gcn.model.scenes import scene_for_scoring
from kithgraph_gcn.model.uncertainty import ClassSets
from kithgraph_gcn.training.loop import TrainedNetwork
from kithgraph_gcn.training.scene import Scene

_ONE_BY_ONE, _PARTS = 32, 12


@dataclass(frozen=True)
class Neighbour:
    """`key` is None for a context node. Nothing here is the neighbour's own value."""

    key: Any
    label: str
    kinds: tuple[str, ...]
    degree: int
    effect: float


@dataclass(frozen=True)
class Explanation:
    """An effect is the prediction less what it would be without: in the target's units, or in probability."""

    prediction: dict[str, Any]
    """The properties that `predict` would write."""
    properties: dict[str, float]
    """For each property that the person has, strongest first: the effect of knowing it."""
    neighbours: tuple[Neighbour, ...]
    """Strongest first. Of a hub's many, only those that a search by parts singles out."""
    degree: int
    all_ties: float


def reach(model: Model) -> int:
    """How many hops away a node's properties can matter. One hop further, only its being there does."""
    ensemble = Ensemble.of(model)
    networks = [part.members[0] for part in ensemble.parts if isinstance(part.members[0], TrainedNetwork)]
    spreads = len(networks) < len(ensemble.parts) or any(each.recipe.known_values for each in networks)
    return max([ensemble.layout.steps if spreads else 1, *(each.recipe.layers for each in networks)])


def explain(model: Model, graph: GraphData, label: str, key: Any) -> Explanation:
    """`graph` must hold everyone within `reach(model)` hops of the person, and all their ties."""
    ensemble = Ensemble.of(model)
    scene = scene_for_scoring(ensemble, model.selection, graph)
    person = graph.first_row(label) + int(graph.nodes[label].index.get_loc(key))
    rows, target = np.array([person]), ensemble.target
    outputs = ensemble.outputs(scene, rows)
    column = ensemble.uncertainty.choose(outputs)[0][0] if isinstance(ensemble.uncertainty, ClassSets) else 0

    def effect(changed: Scene) -> float:
        both = np.array([outputs[0, column], ensemble.outputs(changed, rows)[0, column]])
        return float(np.subtract(*(target.decode(both) if isinstance(target, Amount) else both)))

    def effect_of_ties(nodes: Rows) -> float:
        return effect(scene.with_ties(_without(scene.ties, person, nodes)))

    blanked = np.where(np.arange(scene.people) == person, -1, np.arange(scene.people))
    properties = {
        name: effect(scene.with_features(scene.features.changed(name, blanked)))
        for name, values in scene.features.columns.items()
        if values.present[person]
    }
    tied = scene.ties.together[rows].indices.astype(np.intp)
    keys = people_of(graph, ()).index
    neighbours = [
        Neighbour(
            keys[node : node + 1].tolist()[0] if node < scene.people else None,
            scene.ties.label_of(node),
            tuple(
                kind.name
                for kind, ties in zip(scene.ties.kinds, scene.ties.undirected, strict=True)
                if ties[person, node]
            ),
            len({other for ties in scene.ties.undirected for other in ties[[node]].indices}),
            moved,
        )
        for node, moved in _search(tied, effect_of_ties).items()
    ]
    return Explanation(
        prediction=ensemble.frame(scene, rows, outputs, model.selection.target).to_dict("records")[0],
        properties=dict(sorted(properties.items(), key=lambda item: -abs(item[1]))),
        neighbours=tuple(sorted(neighbours, key=lambda each: -abs(each.effect))),
        degree=len(tied),
        all_ties=effect_of_ties(tied) if len(tied) else 0.0,
    )


def _search(nodes: Rows, effect: Callable[[Rows], float]) -> dict[int, float]:
    """Each node's effect. Of too many, parts are removed together, and the strongest quarter is searched on."""
    while len(nodes) > _ONE_BY_ONE:
        parts = sorted(np.array_split(nodes, _PARTS), key=lambda part: -abs(effect(part)))
        nodes = np.concatenate(parts[: _PARTS // 4])
    return {int(node): effect(np.array([node])) for node in nodes}


def _without(ties: Ties, person: int, nodes: Rows) -> Ties:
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
    return ties.changed(matrices)
