"""How the predictions for one kind of value are judged."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import pandas as pd

from kithgraph_core.diagnostics import Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats
from kithgraph_gcn.evaluation.held_out import Errors, margin
from kithgraph_gcn.tasks.base import Task, Truth

T = TypeVar("T", bound=Task)


class Level(NamedTuple):
    """One number a person, or NaN for one who is not to be compared; and how a difference in it is told."""

    values: Doubles
    told: Callable[[float], float]


@dataclass(frozen=True)
class Scorer(ABC, Generic[T]):
    headlines: ClassVar[tuple[str, ...]]
    """The metrics by which predictors are compared: the first that a score has."""
    task: T

    @abstractmethod
    def score(self, truth: Truth, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        """Baselines have no `written` columns."""

    @abstractmethod
    def errors(self, truth: Truth, outputs: Floats, written: pd.DataFrame) -> Errors: ...

    def level(self, truth: Truth) -> Level | None:
        """What an audit compares between groups, if the target has a more and a less."""
        return None

    def log_error(self, truth: Truth, outputs: Floats) -> float | None:
        """The mean absolute error of the logarithm, for a target whose few large values rule any other mean."""
        return None

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        """By default, the share of the constant guess's squared error that is explained."""
        # Values that have all left the model's range are held at one end of it, and so have no variance.
        errors = ((outputs - values) ** 2).sum(axis=1) / max(values.var(axis=0).sum(), 0.01)
        score = 1 - float(errors.mean())
        return Fit(metric="R²", score=score, skill=score, margin=margin(errors))

    def diagnose(self, truth: Truth, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        return Diagnostics()

    def positive_class(self, truth: Truth) -> str | None:
        """What `_probability` is the probability of."""
        return None

    def headline(self, score: Score) -> str:
        return next(name for name in self.headlines if name in score.metrics)
