"""Decision trees, with the graph or without."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import Graph
from kithgraph_gcn.estimators.base import CrossFitted, View
from kithgraph_gcn.forest import Forest
from kithgraph_gcn.tasks.base import Task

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
        most = _MAX_ROWS // (3 if self.large and len(task.prior) > 2 else 1)
        rows = split.sample(np.flatnonzero(split.visible_to(fold)), most)
        return self._grown(task, self._inputs(tensors, labels, fold, rows), labels.examples.values[rows], seed)

    def refitted(self, graphs: Iterable[Graph]) -> Self:
        """These trees, grown anew on the people of several `graphs`."""
        parts: list[list[tuple[Floats, Floats]]] = [[] for _ in self.members]
        for tensors, labels, everyone in graphs:
            examples = labels.examples
            for fold, its in enumerate(parts):
                if len(rows := everyone[examples.split.visible_to(fold)[everyone]]):
                    its.append((self._inputs(tensors, labels, fold, rows), examples.values[rows]))
        stacked = ([np.vstack(each) for each in zip(*its, strict=True)] for its in parts)
        return replace(self, members=tuple(self._grown(examples.task, x, values, self.seed) for x, values in stacked))

    def predict_member(
        self, member: Forest, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        return [
            np.vstack([member(self._inputs(tensors, labels, fold, rows[chunk])) for chunk in chunks(len(rows))])
            for fold, rows in views
        ]

    def _grown(self, task: Task, x: Floats, values: Floats, seed: int) -> Forest:
        if self.style == "bagged":
            return task.bagged_trees(x, values, seed)
        rounds = (_ROUNDS_EACH_LARGE if self.large else _ROUNDS_EACH) if len(task.prior) > 2 else _ROUNDS
        rounds //= 2 if self.style == "own" else 1
        return task.boosted_trees(x, values, seed, rounds, rate=min(_MAX_RATE, _TOTAL_RATE / rounds))

    def _inputs(self, tensors: GraphTensors, labels: VisibleLabels, fold: int | None, rows: Rows) -> Floats:
        own = tensors.x[rows]
        if self.style == "own":
            return own[:, : tensors.own_width] if tensors.own_width else own[:, -1:]
        return np.hstack([own, tensors.around(rows), labels.around(fold, rows).reshape(len(rows), -1)])
