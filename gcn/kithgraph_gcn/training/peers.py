"""The members that are not networks: trees, and label propagation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.training.forest import Forest, bagged, boosted
from kithgraph_gcn.training.scene import CHUNK, Scene

TreeStyle = Literal["own", "boosted", "bagged"]
_MAX_ROWS = 20_000


@dataclass(frozen=True)
class Trees:
    """`own` reads a person's properties alone. The others add degrees, neighbours' features and known values."""

    style: TreeStyle
    forest: Forest

    def predict(self, scene: Scene, views: list[tuple[int | None, Rows]]) -> list[Floats]:
        results = []
        for member, rows in views:
            outputs = np.empty((len(rows), len(scene.prior)), np.float32)
            for chunk in chunks(len(rows), CHUNK):
                outputs[chunk] = self.forest(tree_inputs(scene, self.style, member, rows[chunk]))
            results.append(outputs)
        return results


@dataclass(frozen=True)
class Propagation:
    """Known values diffused over all ties. There is nothing to fit."""

    steps: int

    def predict(self, scene: Scene, views: list[tuple[int | None, Rows]]) -> list[Floats]:
        return [scene.known(member, rows)[:, -1, :-1] for member, rows in views]


def train_trees(scene: Scene, style: TreeStyle, member: int, seed: int, large: bool) -> Trees:
    """On a large graph, they see a sample of people, the smaller the more classes there are to grow trees for."""
    many = len(scene.prior) > 2
    rows = scene.folds.sample(np.flatnonzero(scene.folds.seen_by(member)), _MAX_ROWS // (3 if large and many else 1))
    x, values = tree_inputs(scene, style, member, rows), scene.values[rows]
    if style == "bagged":
        return Trees(style, bagged(x, values, seed))
    rounds = (24 if large else 50) if many else 160
    rounds //= 2 if style == "own" else 1
    return Trees(style, boosted(x, values, seed, rounds, rate=min(0.25, 8 / rounds)))


def tree_inputs(scene: Scene, style: TreeStyle, member: int | None, rows: Rows) -> Floats:
    own = scene.x[rows]
    if style == "own":
        return own[:, : scene.own_width] if scene.own_width else own[:, -1:]
    return np.hstack([own, scene.around(rows), scene.known(member, rows).reshape(len(rows), -1)])
