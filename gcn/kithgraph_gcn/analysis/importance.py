"""What matters most: how far the whole blend's held-out error grows when one input is shuffled."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from kithgraph_core.diagnostics import SMALLEST_BIN, Importance
from kithgraph_gcn.analysis.held_out import HeldOut
from kithgraph_gcn.analysis.metrics import losses
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.model.ensemble import Ensemble
from kithgraph_gcn.training.scene import Scene

_PEOPLE, _MOST_PROPERTIES = 300, 30


def importance(ensemble: Ensemble, scene: Scene, held: HeldOut) -> tuple[Importance, ...]:
    rows, gain = _measure(ensemble, scene, held)
    if len(rows) < SMALLEST_BIN:
        return ()
    shuffles = _shuffles(scene, rows, held.outputs[np.searchsorted(held.rows, rows)])
    found = [Importance(kind=kind, name=name, gain=gain(shuffled)) for kind, name, shuffled in shuffles]
    return tuple(sorted(found, key=lambda item: -item.gain))


def reliance(
    ensemble: Ensemble, scene: Scene, held: HeldOut, target: str, shuffled: tuple[Importance, ...]
) -> dict[tuple[str, str], float]:
    """Each input's gain, by kind and name. Having no ties or no known values at all is unlike any shuffle."""
    gains: dict[tuple[str, str], float] = {(each.kind, each.name): each.gain for each in shuffled}
    if kinds := scene.ties.kinds:
        _, gain = _measure(ensemble, scene, held)
        gains["known", target] = gain(replace(scene.with_ties(scene.ties), hides_values=True))
        none = csr_array((scene.ties.size,) * 2, dtype=np.float32)
        share = gain(scene.with_ties(scene.ties.changed(dict.fromkeys(range(len(kinds)), none)))) / len(kinds)
        for kind in kinds:
            gains["relationship", kind.name] = max(share, gains.get(("relationship", kind.name), 0))
    return gains


def _measure(ensemble: Ensemble, scene: Scene, held: HeldOut) -> tuple[Rows, Callable[[Scene], float]]:
    """The fewest folds that hold `_PEOPLE` people, since each costs a pass; and how their error grows in a scene."""
    fold = scene.folds.fold[held.rows]
    last = np.sort(fold)[:_PEOPLE][-1]
    rows = scene.folds.sample(held.rows[fold <= last], 5 * _PEOPLE)
    places = np.searchsorted(held.rows, rows)

    def error(outputs: Floats) -> float:
        return float(losses(ensemble.target, held.truth[places], outputs).mean()) + 1e-6

    return rows, lambda changed: error(ensemble.outputs(changed, rows)) / error(held.outputs[places]) - 1


def _shuffles(
    scene: Scene, rows: Rows, outputs: Floats
) -> Iterator[tuple[Literal["property", "relationship"], str, Scene]]:
    order = np.random.default_rng(0).permutation(scene.people)
    features, centred = scene.features, outputs - outputs.mean(axis=0)
    names = [feature.name for feature in features.features]
    if len(names) > _MOST_PROPERTIES:
        related = [np.abs(block[rows].T @ centred).max(initial=0) for block in features.blocks]
        names = [names[place] for place in np.argsort(related)[-_MOST_PROPERTIES:]]
    for name in names:
        yield "property", name, scene.with_features(features.changed(name, order))
    scene.release()
    moved = np.concatenate([order, np.arange(scene.people, scene.ties.size)]).astype(np.int32)
    for position, kind in enumerate(scene.ties.kinds):
        ties = scene.ties.stored[position].tocoo()
        matrix = csr_array((ties.data, (moved[ties.row], moved[ties.col])), shape=ties.shape)
        yield "relationship", kind.name, scene.with_ties(scene.ties.changed({position: matrix}))
