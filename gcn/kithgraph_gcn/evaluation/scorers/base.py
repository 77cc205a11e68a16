"""How the predictions for one kind of value are judged."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import pandas as pd

from kithgraph_core.diagnostics import Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats, Mask
from kithgraph_gcn.evaluation.held_out import Errors, margin
from kithgraph_gcn.tasks.base import Task, Truth

T = TypeVar("T", bound=Task)


class Level(NamedTuple):
    """The number that an audit compares for each person (NaN to skip them), and whether it is a logarithm."""

    values: Doubles
    is_log: bool = False


@dataclass(frozen=True)
class Scorer(ABC, Generic[T]):
    headlines: ClassVar[tuple[str, ...]]
    """The metrics for comparing predictors, in order of preference. The first that a score has is used."""
    tracked: ClassVar[str] = "accuracy"
    """The metric of a track record: the mean of people's errors, or for a share, 1 less that mean."""
    task: T

    @abstractmethod
    def score(self, truth: Truth, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        """Computes the metrics of `outputs`. `written` is None for a baseline."""

    @abstractmethod
    def errors(self, truth: Truth, outputs: Floats, written: pd.DataFrame) -> Errors: ...

    def outcome(self, truth: Truth, written: pd.DataFrame) -> tuple[Doubles, Mask | None]:
        """Gives the error of predictions that an earlier model wrote, and whether their interval or set held."""
        errors = self.errors(truth, self.task.encode(self.task.truth(written[""])), written)
        return errors.error, errors.covered

    def as_metric(self, error: float) -> dict[str, float]:
        return {self.tracked: 1 - error}

    def as_error(self, metrics: dict[str, float]) -> float:
        """Converts back from `as_metric`, giving NaN if `metrics` lacks the one that is tracked."""
        return self.as_metric(metrics.get(self.tracked, float("nan")))[self.tracked]

    def level(self, truth: Truth) -> Level | None:
        """Gives the numbers that an audit compares between groups, or None if the target's values have no order."""
        return None

    def log_error(self, truth: Truth, outputs: Floats) -> float | None:
        """Gives the mean absolute error of the logarithm, if the target is modelled on a log scale."""
        return None

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        """Measures the fit for the health check. The default is R²: the share of the variance that is explained."""
        # The floor is for values that are all outside the model's range: clipped to one end, they have no variance.
        errors = ((outputs - values) ** 2).sum(axis=1) / max(values.var(axis=0).sum(), 0.01)
        score = 1 - float(errors.mean())
        return Fit(metric="R²", score=score, skill=score, margin=margin(errors))

    def diagnose(self, truth: Truth, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        return Diagnostics()

    def positive_class(self, truth: Truth) -> str | None:
        """Names the class whose probability is written as `_probability`, if there is one."""
        return None

    def headline(self, score: Score) -> str:
        return next(name for name in self.headlines if name in score.metrics)
