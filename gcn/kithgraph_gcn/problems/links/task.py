"""The tasks for missing ties, whose outputs are the probabilities of candidates who differ from person to person."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.ops import side_by_side
from kithgraph_gcn.tasks.base import Columns
from kithgraph_gcn.tasks.conformal import conformal_bound
from kithgraph_gcn.tasks.multilabel import as_lists

if TYPE_CHECKING:
    from torch import Tensor

SUGGESTIONS = 10
_LARGEST_SET = 20  # candidates in a conformal set: more are no help in finding one manager


class Ranked(NamedTuple):
    """Some people's candidates, the likeliest first. Where there are too few, `ends` is filled with -1."""

    ends: Rows
    probabilities: Floats


class Outcome(NamedTuple):
    """For held-out people: which of their ranked candidates are right, and how many hidden ties they have in all."""

    right: Mask
    hidden: Rows


@dataclass(frozen=True)
class LinkTask(ABC):
    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]
    headline: ClassVar[str]

    @abstractmethod
    def loss(self, logits: Tensor, right: Tensor) -> Tensor:
        """Gives the loss. Both arguments are [people, candidates], and padding has a very low logit."""

    @abstractmethod
    def activate(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def columns(self, ranked: Ranked, names: NDArray[Any]) -> Columns:
        """Gives the columns to write, by suffix. `names` holds the written name of each node."""

    @abstractmethod
    def found(self, outcome: Outcome) -> Doubles:
        """Gives the headline metric for each person who has a hidden tie."""

    @abstractmethod
    def metrics(self, outcome: Outcome) -> dict[str, float]: ...

    def covered(self, ranked: Ranked, outcome: Outcome) -> Mask | None:
        return None

    def calibrated(self, ranked: Ranked, outcome: Outcome) -> Self:
        return self

    def errors(self, ranked: Ranked, outcome: Outcome) -> Errors:
        """Gives the errors of people with a hidden tie. The bias is that of their first candidate's probability."""
        some = outcome.hidden > 0
        error, bias = 1 - self.found(outcome), (ranked.probabilities[:, 0] - outcome.right[:, 0])[some].astype(float)
        return Errors(error, bias, error, bias, self.covered(ranked, outcome))


@dataclass(frozen=True)
class MissingTies(LinkTask):
    """People have any number of such ties, and each gets their ten likeliest missing ones."""

    name = "link"
    suffixes = ("", "_probabilities")
    headline = "recall_at_10"

    def loss(self, logits: Tensor, right: Tensor) -> Tensor:
        from torch.nn.functional import binary_cross_entropy_with_logits

        return binary_cross_entropy_with_logits(logits, right, reduction="sum") / len(right)

    def activate(self, logits: Floats) -> Floats:
        return np.asarray(expit(logits))

    def columns(self, ranked: Ranked, names: NDArray[Any]) -> Columns:
        ends, probabilities = ranked.ends[:, :SUGGESTIONS], ranked.probabilities[:, :SUGGESTIONS]
        real, counts = ends >= 0, (ends >= 0).sum(axis=1)
        return {
            "": as_lists(names[ends[real]].tolist(), counts),
            "_probabilities": as_lists(probabilities[real].astype(np.float64).round(6).tolist(), counts),
        }

    def found(self, outcome: Outcome) -> Doubles:
        some = outcome.hidden > 0
        return np.asarray(outcome.right[some, :SUGGESTIONS].sum(axis=1) / np.minimum(outcome.hidden[some], SUGGESTIONS))

    def metrics(self, outcome: Outcome) -> dict[str, float]:
        first = outcome.right[outcome.hidden > 0, 0]
        return {self.headline: float(self.found(outcome).mean()), "first_right": float(first.mean())}


@dataclass(frozen=True)
class SingleTie(LinkTask):
    """Each person has one such tie, as to a manager, and those who lack it get one, with a conformal set."""

    name = "single link"
    suffixes = ("", "_confidence", "_set")
    headline = "accuracy"

    least: float = 1.0
    """The probability from which another candidate joins the set."""

    def loss(self, logits: Tensor, right: Tensor) -> Tensor:
        """Gives the cross-entropy over the candidates and one more class, which stands for none of them."""
        wanted = side_by_side([right, 1 - right.amax(1, keepdim=True)])
        with_none = side_by_side([logits, logits.new_zeros(len(logits), 1)])
        loss: Tensor = -(with_none.log_softmax(1) * wanted / wanted.sum(1, keepdim=True)).sum() / len(right)
        return loss

    def activate(self, logits: Floats) -> Floats:
        return np.asarray(softmax(np.pad(logits, ((0, 0), (0, 1))), axis=1)[:, :-1])

    def columns(self, ranked: Ranked, names: NDArray[Any]) -> Columns:
        sets, first = self._sets(ranked), ranked.ends[:, 0]
        return {
            "": np.append(names, [None])[first],
            "_confidence": ranked.probabilities[:, 0].astype(np.float64).round(6),
            "_set": as_lists(names[ranked.ends[sets]].tolist(), sets.sum(axis=1)),
        }

    def found(self, outcome: Outcome) -> Doubles:
        return outcome.right[:, 0].astype(np.float64)

    def metrics(self, outcome: Outcome) -> dict[str, float]:
        among_ten = outcome.right[:, :SUGGESTIONS].any(axis=1)
        return {self.headline: float(self.found(outcome).mean()), "recall_at_10": float(among_ten.mean())}

    def covered(self, ranked: Ranked, outcome: Outcome) -> Mask:
        return np.asarray((self._sets(ranked) & outcome.right).any(axis=1))

    def calibrated(self, ranked: Ranked, outcome: Outcome) -> Self:
        of_truth = (ranked.probabilities * outcome.right)[:, :_LARGEST_SET].max(axis=1).astype(np.float64)
        scores = np.where(outcome.right[:, 0], 0, 2 - of_truth)
        return replace(self, least=2 - conformal_bound(scores, np.ones(len(scores)), np.arange(len(scores))))

    def _sets(self, ranked: Ranked) -> Mask:
        places = np.arange(ranked.ends.shape[1])
        likely = (ranked.probabilities >= self.least - 1e-7) & (places < _LARGEST_SET)
        return np.asarray((likely | (places == 0)) & (ranked.ends >= 0))
