"""Cross-fitting: an estimator has one model, or member, for each fold, which never sees that fold's values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.training.runners import Runner
from kithgraph_gcn.training.trained import member_seed

View = tuple[int | None, Rows]
"""The fold whose values are hidden (None for no fold), and the people who are scored that way."""


class Predictor(Protocol):
    def predict(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
        """Gives outputs of shape [rows, width]. No row depends on that person's own value."""


@dataclass(frozen=True, kw_only=True)
class CrossFitted(ABC):
    members: tuple[Any, ...] = ()
    """One fitted model for each fold. During a search, only the first folds have theirs."""
    averaged: bool = True
    """Whether people outside the folds get the mean of all members, or only the member that their key hashes to."""
    seed: int = 0

    library: ClassVar[str] = "sklearn"
    """The library that a process must import to fit this estimator."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> Any: ...

    @abstractmethod
    def predict_member(
        self, member: int, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]: ...

    def reach(self, steps: int) -> int:
        """Gives the number of hops within which a node can matter, if known values are diffused for `steps` hops."""
        return steps

    def predict(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
        """Predicts out-of-fold for the people who were trained on, and from every known value for the others."""
        split = labels.examples.split
        fold, inside = split.fold[rows], split.held[rows]
        outputs = np.zeros((len(rows), len(labels.examples.task.prior)), np.float32)
        for k in range(len(self.members)):
            held, others = np.flatnonzero(inside & (fold == k)), np.flatnonzero(~inside & (self.averaged | (fold == k)))
            if views := [(hidden, places) for hidden, places in ((k, held), (None, others)) if len(places)]:
                results = self.predict_member(k, tensors, labels, [(hidden, rows[at]) for hidden, at in views])
                for (hidden, places), result in zip(views, results, strict=True):
                    outputs[places] += result / (split.folds if hidden is None and self.averaged else 1)
        return outputs


def predict_all(
    estimators: Sequence[CrossFitted], tensors: GraphTensors, labels: VisibleLabels, rows: Rows
) -> list[Floats]:
    """Gives each estimator's outputs. If none is averaged, it goes by fold, to sum each fold's known values once."""
    if any(each.averaged for each in estimators):
        return [each.predict(tensors, labels, rows) for each in estimators]
    outputs = [tensors.space.zeros((len(rows), len(labels.examples.task.prior))) for _ in estimators]
    fold = labels.examples.split.fold[rows]
    for places in (np.flatnonzero(fold == k) for k in np.unique(fold)):
        for each, its in zip(estimators, outputs, strict=True):
            its[places] = each.predict(tensors, labels, rows[places])
    return outputs


class MemberJob(NamedTuple):
    """One member to fit. It depends on nothing but the tensors and the labels, so it may run anywhere."""

    estimator: CrossFitted
    fold: int

    @property
    def library(self) -> str:
        return self.estimator.library

    def __call__(self, tensors: GraphTensors, labels: VisibleLabels) -> Any:
        seed = member_seed(self.estimator.seed, self.fold)
        return self.estimator.fit_member(tensors, labels, self.fold, seed)

    def __str__(self) -> str:
        return f"Training {self.estimator.name}, fold {self.fold + 1}"


E = TypeVar("E", bound=CrossFitted)


def start_all(estimators: Sequence[E], folds: int, run: Runner) -> Callable[[], list[E]]:
    """Submits the members that the estimators lack for the first `folds`, and gives a function that waits for them.

    The jobs are ordered by fold, since the members of one fold share its known values.
    """
    places = [(at, k) for k in range(folds) for at, each in enumerate(estimators) if k >= len(each.members)]
    members = run([MemberJob(replace(estimators[at], members=()), k) for at, k in places])

    def finish() -> list[E]:
        fitted = list(estimators)
        for (at, _), member in zip(places, members, strict=True):
            fitted[at] = replace(fitted[at], members=(*fitted[at].members, member))
        return fitted

    return finish


def fit_all(estimators: Sequence[E], folds: int, run: Runner) -> list[E]:
    return start_all(estimators, folds, run)()
