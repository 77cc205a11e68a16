"""The held-out examples of any model, from which its verdict, its tables and its audit are all made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kithgraph_core.evaluation import Score
from kithgraph_gcn.arrays import Doubles, Mask, Rows

DEGREE_BINS = 8  # as many bars as a small chart can show


class Errors(NamedTuple):
    """How far off each held-out example is. The scaled figures are on the model's own scale, such as a log scale."""

    error: Doubles
    bias: Doubles
    scaled_error: NDArray[np.floating]
    scaled_bias: NDArray[np.floating]
    covered: Mask | None
    """None for a task that writes no interval or set."""


@dataclass(frozen=True)
class HeldOut:
    """An example is a person's value, a person's hidden ties in one fold, or a person in one window of a backtest."""

    people: Rows
    """The person of each example."""
    degree: Rows
    """How many neighbours that person had."""
    errors: Errors
    """The model's errors against the truth. Every table groups these, so each averages to the headline."""
    scores: dict[str, Score]
    """The score of each predictor: the `model` and its baselines."""
    losses: Mapping[str, NDArray[np.floating]]
    """By predictor, each example's loss. A paired test on these says whether one is clearly better than another."""
    headline: str
    """The metric by which predictors are compared."""

    def score(self, predictor: str) -> float:
        return self.scores[predictor].metrics[self.headline]

    def by_person(self) -> tuple[Rows, Errors]:
        """Gives each person once, with their examples' errors added up and scaled to keep the overall mean."""
        people, person = np.unique(self.people, return_inverse=True)
        if len(people) == len(self.people):
            return self.people, self.errors
        error, bias = (np.bincount(person, each) * len(people) / len(person) for each in self.errors[:2])
        return people, Errors(error, bias, error, bias, None)


def margin(terms: NDArray[np.floating]) -> float:
    """Gives two standard errors of the mean of `terms`."""
    return float(2 * terms.std() / np.sqrt(len(terms)))
