"""The known values of the target, against which inputs are screened."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import Examples

SAMPLED = 20_000  # the people whom a screen looks at: more would change no verdict


@dataclass(frozen=True)
class Evidence:
    """A sample of the target's known values. `truth` holds the amounts, or class numbers, of the people in `rows`."""

    target: str
    classes: bool
    rows: Rows
    truth: Doubles
    gaps: Mask
    amounts: Doubles | None = None
    """Everyone's value as a number, with NaN where it is not known. It is None if the target cannot be averaged."""
    items: pd.DataFrame | None = None
    """For a list target: whether each of `rows` has each item. The columns are the items' normalised spellings."""

    @classmethod
    def of(cls, examples: Examples, target: str) -> Self:
        task, split = examples.task, examples.split
        known = np.flatnonzero(split.train)
        # Two records of one person agree in everything, so any column would seem to tell the target.
        rows = split.sample(known[~pd.Index(split.order[known]).duplicated()], SAMPLED)
        amounts, truth = task.amounts(examples.truth), examples.truth[rows]
        amounts = None if amounts is None else np.where(split.train, amounts, np.nan)
        return cls(target, task.categorical, rows, task.outcome(truth), examples.gaps, amounts, task.items_held(truth))
