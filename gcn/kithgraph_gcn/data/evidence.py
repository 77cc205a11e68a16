"""What inputs are screened against, and two measures of how far one thing tells another."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import Examples

ENOUGH, A_FEW = 10, 5  # people, below which a share, or a class's, is chance
_PEOPLE = 20_000  # labelled ones: more would change no verdict
_ERRORS_LEFT = 0.04  # of guessing's, as from a few stale records


@dataclass(frozen=True)
class Evidence:
    """`truth` holds the values, or class numbers, of the labelled people in `rows`."""

    target: str
    classes: bool
    rows: Rows
    truth: Doubles
    gaps: Mask
    amounts: Doubles | None = None
    """Everyone's value as a number that could be averaged, if it is one, with NaN where it is not known."""
    items: pd.DataFrame | None = None
    """For a list: whether each of `rows` has each item, by its folded spelling."""

    @classmethod
    def of(cls, examples: Examples, target: str) -> Self:
        task, split = examples.task, examples.split
        rows = split.sample(np.flatnonzero(split.train), _PEOPLE)
        amounts, truth = task.amounts(examples.truth), examples.truth[rows]
        amounts = None if amounts is None else np.where(split.train, amounts, np.nan)
        return cls(target, task.categorical, rows, task.outcome(truth), examples.gaps, amounts, task.items_held(truth))


def settles(cause: NDArray[np.generic], effect: NDArray[np.generic]) -> bool:
    """Whether `cause` removes nearly all the errors of guessing the commonest `effect`. A value seen once cannot."""
    pairs = pd.DataFrame({"cause": cause, "effect": effect})
    best = pairs.value_counts().groupby("cause").max()
    errors = len(pairs) - best[best > 1].sum() - min(2, (best == 1).sum())
    guessing = len(pairs) - pairs["effect"].value_counts().iloc[0]
    return bool(guessing >= A_FEW and errors <= _ERRORS_LEFT * guessing)


def explained(groups: NDArray[np.generic], values: pd.Series) -> float:
    """The adjusted share of the variance of `values` that lies between the groups."""
    within = values - values.groupby(groups).transform("mean")
    freedom = len(values) - len(np.unique(groups))
    return float(1 - (within**2).sum() / freedom / values.var()) if freedom > 0 and values.var() else 0.0
