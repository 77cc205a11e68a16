"""What each person is expected to add to a total, and how far off that may be, as held-out people show it."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.conformal import students_factor
from kithgraph_gcn.tasks.means import strata_cuts

_TINY = 1e-12  # is added to squares, so that a model with no error divides by no zero


class Moments(NamedTuple):
    """The fields of the same names in `Estimates`."""

    expected: Doubles | Floats
    spread: Floats
    stratum: Rows
    stratum_size: Doubles

    @classmethod
    def of(cls, task: Task, outputs: Floats, written: pd.DataFrame, actual: Doubles | Floats) -> Self:
        """Sizes everyone's moments on the last of them, who are held out and whose `actual` values are known."""
        held, level = np.arange(len(outputs) - len(actual), len(outputs)), outputs.max(axis=1)
        strata, sizes = np.searchsorted(strata_cuts(level[held]), level), np.full(len(outputs), float(MIN_PEOPLE))
        nothing = np.zeros((len(outputs), 0), np.float32)
        expected, spread = task.expectation(outputs, written) or (nothing, nothing)
        if len(held) < MIN_PEOPLE or not expected.size:
            return cls(expected, spread, strata, sizes)
        if task.categorical:  # An amount has had its correction, since it is written as `_mean`.
            expected = np.minimum(expected * (actual.sum(axis=0) + 1) / (expected[held].sum(axis=0) + 1), 1)
        squared = ((actual - expected[held]) ** 2).sum(axis=1, dtype=np.float64) + _TINY
        claimed = (spread[held] ** 2).sum(axis=1, dtype=np.float64) + _TINY
        for stratum in np.unique(strata[held]):
            real, stated = (each[strata[held] == stratum] for each in (squared, claimed))
            # Where a few large errors make up most of the variance, it is itself unsure (Satterthwaite).
            freedom = 2 * real.sum() ** 2 / (real**2).sum()
            spread[strata == stratum] *= np.sqrt(real.sum() / stated.sum()) * students_factor(freedom)
            sizes[strata == stratum] = np.sqrt(stated).sum() ** 2 / stated.sum()  # Kish's effective size
        return cls(expected, spread, strata, sizes)
