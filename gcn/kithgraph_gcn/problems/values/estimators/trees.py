"""Decision trees, with the graph or without."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import Graph
from kithgraph_gcn.forest import MAX_BOOSTED_OUTPUTS, Forest, bagged, boosted, on_best_columns
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, View
from kithgraph_gcn.tasks.base import Task

_MAX_ROWS = 20_000  # past which trees gain less than the seconds that they cost
_ROUNDS, _ROUNDS_EACH = 80, 20  # boosting rounds for one output; and for many outputs, which each need a tree a round
_TOTAL_RATE, _MAX_RATE = 8, 0.25  # the learning rate times the rounds, so fewer rounds take longer steps; its cap
_CELLS, _LEAST_COLUMNS = 100_000, 64  # rows × columns kept by feature selection, since most columns tell nothing
_TREES, _MORE_TREES = 60, 100  # in a bag. Lists and many classes need more, so that a rare one gets a steady share
_THIRD = 0.33  # of the columns for each split, as Breiman advises for regression
_LIST_LEAF = 8  # least people in a leaf: most items of a list are rare, so a smaller leaf is mostly noise
_OWN_COLUMNS = 128  # least columns for the graph-free baseline: a weak baseline would flatter the graph


@dataclass(frozen=True, kw_only=True)
class Trees(CrossFitted):
    """Style `own` reads only a person's properties. The others add degrees, neighbours' features and known values.

    With a history, `own` learns from earlier days too, and all learn how an amount has changed since it was known.
    """

    style: Literal["own", "boosted", "bagged"]
    thorough: bool = False
    """Whether to use every column, and boost for twice as many rounds."""

    @property
    def name(self) -> str:
        return "trees without the graph" if self.style == "own" else f"{self.style} trees"

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> Forest:
        task, split = labels.examples.task, labels.examples.split
        most = _MAX_ROWS // (3 if len(task.prior) > 2 and not self.thorough else 1)
        rows = split.sample(np.flatnonzero(split.visible_to(fold)), most)
        x, values = self._examples(tensors, labels, fold, rows)
        if self.style != "own" or not (past := labels.examples.past):
            return self._grown(task, x, values, seed)
        seen = (split.fold[past.people] != fold) | (split.folds == 1)
        x, values = np.vstack([x, past.x[seen]]), np.vstack([values, past.values[seen]])
        return replace(self, thorough=True)._grown(task, x, values, seed)

    def refitted(self, graphs: Iterable[Graph]) -> Self:
        """Gives a copy whose members are grown anew on the people of several `graphs`."""
        parts: list[list[tuple[Floats, Floats]]] = [[] for _ in self.members]
        for tensors, labels, everyone in graphs:
            examples = labels.examples
            for fold, its in enumerate(parts):
                if len(rows := everyone[examples.split.visible_to(fold)[everyone]]):
                    its.append(self._examples(tensors, labels, fold, rows))
        stacked = ([np.vstack(each) for each in zip(*its, strict=True)] for its in parts)
        return replace(self, members=tuple(self._grown(examples.task, x, values, self.seed) for x, values in stacked))

    def predict_member(
        self, member: int, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        forest = self.members[member]
        return [
            np.vstack([forest(self._inputs(tensors, labels, fold, rows[chunk])) for chunk in chunks(len(rows))])
            + _last_known(tensors, labels.examples, rows)
            for fold, rows in views
        ]

    def _examples(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, rows: Rows) -> tuple[Floats, Floats]:
        values = labels.examples.values[rows] - _last_known(tensors, labels.examples, rows)
        return self._inputs(tensors, labels, fold, rows), values

    def _grown(self, task: Task, x: Floats, values: Floats, seed: int) -> Forest:
        least = _OWN_COLUMNS if self.style == "own" else _LEAST_COLUMNS
        # Bagged trees for classes look at few columns for each split, so they can be given them all.
        every = self.thorough or (task.categorical and (self.style == "bagged" or task.positional))
        count = x.shape[1] if every else max(least, _CELLS // len(x))
        return on_best_columns(x, values, count, lambda best: self._forest(task, best, values, seed))[0]

    def _forest(self, task: Task, x: Floats, values: Floats, seed: int) -> Forest:
        """Boosts for an amount, or for a few classes that all occur. Any other target gets bagged trees."""
        width, boosts = values.shape[1], self.style != "bagged"
        rounds = (_ROUNDS_EACH if width > 2 else _ROUNDS) * (1 + self.thorough)
        rate = min(_MAX_RATE, _TOTAL_RATE / rounds)
        if task.categorical and not task.exclusive:
            return bagged(x, values, seed, _MORE_TREES, leaf=_LIST_LEAF)
        if boosts and not task.categorical:
            return boosted(x, values[:, 0], seed, rounds, rate)
        if boosts and len(np.unique(values.argmax(axis=1))) == width <= MAX_BOOSTED_OUTPUTS:
            return boosted(x, values.argmax(axis=1), seed, rounds, rate, width)
        count = _MORE_TREES if self.thorough or width > MAX_BOOSTED_OUTPUTS else _TREES
        return bagged(x, values, seed, count, share=0 if task.categorical else _THIRD)

    def _inputs(self, tensors: GraphTensors, labels: VisibleLabels, fold: int | None, rows: Rows) -> Floats:
        own = tensors.x[rows]
        if self.style == "own":
            return own[:, : tensors.own_width] if tensors.own_width else own[:, -1:]
        return np.hstack(
            [own, tensors.neighbour_means(rows), labels.known_value_means(fold, rows).reshape(len(rows), -1)]
        )


def _last_known(tensors: GraphTensors, examples: Examples, rows: Rows) -> Floats:
    """Gives the last known amount of each of `rows` on the model's scale, or 0 where there is none."""
    if examples.task.categorical or not (earlier := tensors.preprocessor.earlier):
        return np.zeros((len(rows), 1), np.float32)
    amounts = np.asarray(tensors.columns[earlier.last_known].numbers)[rows]
    return examples.encoded(amounts, rows, examples.offsets(tensors.columns, rows))
