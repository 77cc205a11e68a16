"""Decision trees, with the graph or without."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.estimators.base import CrossFitted, View
from kithgraph_gcn.forest import Forest

_MAX_ROWS = 20_000  # past which trees gain less than the seconds that they cost
_ROUNDS, _ROUNDS_EACH, _ROUNDS_EACH_LARGE = 160, 50, 24  # of one tree; or of one for each of many outputs
_TOTAL_RATE, _MAX_RATE = 8, 0.25  # fewer rounds take longer steps


@dataclass(frozen=True, kw_only=True)
class Trees(CrossFitted):
    """`own` reads a person's properties alone. The others add degrees, neighbours' features and known values."""

    style: Literal["own", "boosted", "bagged"]
    large: bool = False

    @property
    def name(self) -> str:
        return "trees without the graph" if self.style == "own" else f"{self.style} trees"

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> Forest:
        task, split = labels.examples.task, labels.examples.split
        many = len(task.prior) > 2
        rows = split.sample(np.flatnonzero(split.visible_to(fold)), _MAX_ROWS // (3 if self.large and many else 1))
        x, values = self._inputs(tensors, labels, fold, rows), labels.examples.values[rows]
        if self.style == "bagged":
            return task.bagged_trees(x, values, seed)
        rounds = (_ROUNDS_EACH_LARGE if self.large else _ROUNDS_EACH) if many else _ROUNDS
        rounds //= 2 if self.style == "own" else 1
        return task.boosted_trees(x, values, seed, rounds, rate=min(_MAX_RATE, _TOTAL_RATE / rounds))

    def predict_member(
        self, member: Forest, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        return [
            np.vstack([member(self._inputs(tensors, labels, fold, rows[chunk])) for chunk in chunks(len(rows))])
            for fold, rows in views
        ]

    def _inputs(self, tensors: GraphTensors, labels: VisibleLabels, fold: int | None, rows: Rows) -> Floats:
        own = tensors.x[rows]
        if self.style == "own":
            return own[:, : tensors.property_width] if tensors.property_width else own[:, -1:]
        return np.hstack([own, tensors.around(rows), labels.around(fold, rows).reshape(len(rows), -1)])
