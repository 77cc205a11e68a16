"""What a kind of target owns. Nothing else in the package asks which kind it has."""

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
"""A row a person, in whatever form their task keeps it."""
Columns = dict[str, Any]
"""What is written, by the suffix that follows `<target>_predicted`."""


class Scored(NamedTuple):
    """Some people's outputs, with what calibration may know of them."""

    outputs: Floats
    groups: Rows
    describe: Callable[[Rows], Floats]
    """For some of them, by position: their features, their outputs and their neighbours' features."""
    weights: Doubles
    """How much each counts: more, the more real gaps are like them."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    """Known values become `truth`, which `encode` makes into `values`. Those and `outputs` are [people, width]."""

    name: ClassVar[str]
    categorical: ClassVar[bool]
    """Whether outputs are probabilities, and `outcome` gives codes rather than amounts."""
    exclusive: ClassVar[bool] = False
    """Whether everyone has exactly one of the outputs."""
    positional: ClassVar[bool] = False
    """Whether X also says where in the graph someone is. That pays where there are many small groups to tell apart."""
    stored: ClassVar[Mapping[str, Field]] = {}
    """Its fields in a model's file, beside `spelling`: the stored name, and then the attribute."""
    spelling: Spelling

    @classmethod
    def read(cls, values: pd.Series, name: str, config: TargetConfig, fitted: Self | None = None) -> Known | None:
        """The known ones among `values`; or, while the task is yet to be chosen, None if they are not of its kind."""
        return read_target(values, name, config, *((fitted.name, fitted.spelling) if fitted else ()))

    @classmethod
    def suits(cls, known: pd.Series, name: str) -> str | None:
        """Why this is the task for `known`, if it is."""
        task, reason = guess_task(known, name)
        return reason if task == cls.name else None

    @classmethod
    @abstractmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        """`stored` has the known values as they stand in the graph."""

    @property
    @abstractmethod
    def prior(self) -> Floats:
        """The constant guess. Its length is the width."""

    @property
    @abstractmethod
    def suffixes(self) -> tuple[str, ...]:
        """Of the written columns."""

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

    # What follows has a default.

    def outcome(self, truth: Truth) -> Doubles:
        """One number a person, against which inputs are screened."""
        return truth if truth.ndim == 1 else np.unique(truth, axis=0, return_inverse=True)[1].astype(np.float64)

    def amounts(self, truth: Truth) -> Doubles | None:
        """The truth as a number that a team's figure could be the mean of, if it is one."""
        return None

    def items_held(self, truth: Truth) -> pd.DataFrame | None:
        """For a list, who has each item."""
        return None

    def against_known(self, written: pd.DataFrame, truth: Truth, known: Mask) -> pd.DataFrame:
        """The written columns, with any that compare them with the `truth` of those who are `known`."""
        return written

    def first_logits(self) -> Floats | None:
        """Where a network's last bias starts, if not at 0."""
        return None

    def stopping_loss(self, logits: Tensor, values: Tensor) -> Tensor:
        """The loss that is left once calibration has done what it can."""
        return self.loss(logits, values)

    def fit_temperature(self, outputs: Floats, values: Floats) -> float:
        """The inverse temperature for `tempered`."""
        return 1.0

    def tempered(self, outputs: Floats, inverse_temperature: float) -> Floats:
        return outputs

    def with_class_weight_power(self, power: float) -> Self:
        """This task, favouring rare outcomes to that power of how it does now: with 0, not at all."""
        return self

    def pro_rated(self, truth: Truth, shares: Doubles) -> Self | None:
        """This task for a truth that is in proportion to some `shares`, if it can be."""
        return None

    def offsets(self, shares: Doubles) -> Floats:
        """What such `shares` add to people's outputs."""
        raise NotImplementedError

    def bounded(self, outputs: Floats) -> Floats:
        """The blend's outputs, held within what the target can be."""
        return outputs

    def calibrated(self, scored: Scored, truth: Truth, *, plain: bool) -> Self:
        """This task, with what `columns` needs of out-of-fold errors. `plain` keeps its leaning as it is."""
        return self

    def translated(self, outputs: Floats, source: Self) -> Floats | None:
        """The `outputs` of a model with the task `source`, as this task's; None if they cannot be compared."""
        return None

    def effect(self, outputs: Floats, without: Floats) -> float:
        """How far one person's prediction moves, for `explain`."""
        return float((outputs - without)[outputs.argmax()])

    def notes(self) -> list[str]:
        return []

    def squared_errors(self, truth: Truth, outputs: Floats) -> Floats:
        """Each person's, on the model's scale: for classes, the Brier score."""
        return np.asarray(((outputs - self.encode(truth)) ** 2).sum(axis=1))
