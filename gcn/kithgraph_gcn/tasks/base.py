"""The interface of a task: all that depends on the kind of target, so that no other code asks which kind it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import TargetConfig
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.records import Field
from kithgraph_gcn.tasks.scalars import Known, guess_task, read_target

if TYPE_CHECKING:
    from torch import Tensor

RARE_CLASS = 5  # known people: a class with fewer can be neither learnt nor put in a set of any use

Truth = NDArray[Any]
"""The true values, one row a person, in whatever form the task keeps them."""
Columns = dict[str, Any]
"""The columns that are written, keyed by the suffix that follows `<target>_predicted`."""


class Scored(NamedTuple):
    """Some people's outputs, with the groups, features and weights that calibration needs."""

    outputs: Floats
    groups: Rows
    describe: Callable[[Rows], Floats]
    """Gives the features, outputs and neighbours' mean features of the people at some positions in `outputs`."""
    weights: Doubles
    """Each person's importance weight, which is higher if more of the real gaps are like them."""
    stretch: Doubles | float = 1.0
    """How many times larger than calibration found each person's error is likely to be, as in a new category."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """A kind of target. `encode` turns its `truth` into `values`, which like `outputs` are [people, width]."""

    name: ClassVar[str]
    categorical: ClassVar[bool]
    """Whether outputs are probabilities, and `outcome` gives codes rather than amounts."""
    exclusive: ClassVar[bool] = False
    """Whether the outputs are mutually exclusive classes."""
    positional: ClassVar[bool] = False
    """Whether X includes a positional encoding, which pays where there are many small groups to tell apart."""
    stored: ClassVar[Mapping[str, Field]] = {}
    """The task's fields in a model's file, beside `spelling`. Each stored name maps to its attribute."""
    spelling: Spelling

    @classmethod
    def read(cls, values: pd.Series, name: str, config: TargetConfig, fitted: Self | None = None) -> Known | None:
        """Reads the known ones among `values`. While the task is being chosen, None says they are of another kind."""
        return read_target(values, name, config, *((fitted.name, fitted.spelling) if fitted else ()))

    @classmethod
    def suits(cls, known: pd.Series, name: str) -> str | None:
        """Gives the reason why this task suits the `known` values, or None if it does not."""
        task, reason = guess_task(known, name)
        return reason if task == cls.name else None

    @classmethod
    @abstractmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        """Fits the task to the `known` values. `stored` has the same values as they stand in the graph."""

    @property
    @abstractmethod
    def prior(self) -> Floats:
        """The constant prediction, such as the classes' shares. Its length is the width of the outputs."""

    @property
    @abstractmethod
    def suffixes(self) -> tuple[str, ...]:
        """What follows `<target>_predicted` in the name of each written column."""

    @abstractmethod
    def truth(self, known: pd.Series) -> Truth: ...

    @abstractmethod
    def encode(self, truth: Truth) -> Floats: ...

    @abstractmethod
    def loss(self, logits: Tensor, values: Tensor) -> Tensor: ...

    @abstractmethod
    def activate(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def columns(self, scored: Scored) -> Columns: ...

    # The methods below have defaults.

    def outcome(self, truth: Truth) -> Doubles:
        """Gives one number a person, against which inputs are screened."""
        return truth if truth.ndim == 1 else np.unique(truth, axis=0, return_inverse=True)[1].astype(np.float64)

    def amounts(self, truth: Truth) -> Doubles | None:
        """Gives the truth as numbers that can be averaged, as over a team, or None if it has no such form."""
        return None

    def items_held(self, truth: Truth) -> pd.DataFrame | None:
        """Gives a table of who has each item, if the target is a list."""
        return None

    def against_known(self, written: pd.DataFrame, truth: Truth, known: Mask) -> pd.DataFrame:
        """Adds to `written` any columns that compare the predictions with the `truth` of the `known` people."""
        return written

    def value_names(self) -> tuple[Any, ...] | None:
        """Gives the class or item of each output, if the outputs are probabilities that a headcount can add up."""
        return None

    def summands(self, truth: Truth) -> Doubles | Floats:
        """Gives what each person adds to a total, as [people, width]. It is NaN for an outlier like no one else."""
        return self.encode(truth)

    def expectation(self, outputs: Floats, written: pd.DataFrame) -> tuple[Doubles | Floats, Floats] | None:
        """Gives the expected `summands` and their spread, up to a factor. It is None if they cannot be added up."""
        return (outputs, np.sqrt(np.abs(outputs * (1 - outputs)))) if self.value_names() else None

    def initial_bias(self) -> Floats | None:
        """Gives the initial value of a network's last bias, or None for 0."""
        return None

    def stopping_loss(self, logits: Tensor, values: Tensor) -> Tensor:
        """Gives the loss for early stopping, which leaves out any error that calibration will later remove."""
        return self.loss(logits, values)

    def fit_temperature(self, outputs: Floats, values: Floats) -> float:
        """Fits the inverse temperature that `tempered` takes for temperature scaling."""
        return 1.0

    def tempered(self, outputs: Floats, inverse_temperature: float) -> Floats:
        return outputs

    def with_class_weight_power(self, power: float) -> Self:
        """Gives this task with its class weights raised to `power`. With 0, rare classes are not favoured at all."""
        return self

    def pro_rated(self, truth: Truth, shares: Doubles) -> Self | None:
        """Refits this task for a truth that is in proportion to `shares` of the usual hours, if it can."""
        return None

    def offsets(self, shares: Doubles) -> Floats:
        """Gives the offsets that `shares` of the usual hours add to people's outputs."""
        raise NotImplementedError

    def bounded(self, outputs: Floats) -> Floats:
        """Clips the blend's outputs to the range that the target can have."""
        return outputs

    def calibrated(self, scored: Scored, truth: Truth, *, plain: bool) -> Self:
        """Fits the intervals, sets or cut-off to out-of-fold outputs. `plain` leaves the class weights unchanged."""
        return self

    def translated(self, outputs: Floats, source: Self) -> Floats | None:
        """Converts the `outputs` of a model with the task `source` to this task's, or gives None if it cannot."""
        return None

    def effect(self, outputs: Floats, without: Floats) -> float:
        """Gives how far one person's prediction moves from `without` to `outputs`, for `explain`."""
        return float((outputs - without)[outputs.argmax()])

    def notes(self) -> list[str]:
        return []

    def squared_errors(self, truth: Truth, outputs: Floats) -> Floats:
        """Gives each person's squared error on the model's scale. For classes, that is the Brier score."""
        return np.asarray(((outputs - self.encode(truth)) ** 2).sum(axis=1))
