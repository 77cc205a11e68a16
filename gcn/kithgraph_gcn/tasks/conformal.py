"""Conformal intervals, from out-of-fold errors."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from kithgraph_gcn.arrays import Doubles, Floats, Rows, chunks
from kithgraph_gcn.forest import FOREST, Forest, bagged, on_best_columns
from kithgraph_gcn.records import many, record
from kithgraph_gcn.tasks.base import Scored

COVERAGE = 0.9
DEVIATIONS = 1.645  # standard deviations to each side, within which 90% of a normal distribution lies
_ROWS, _COLUMNS = 5000, 64  # for each forest: errors are so noisy that more do not predict them better
_ERROR_CAP = 0.98  # the quantile at which errors are capped, so that a typing error widens no one's interval
_FLOOR = 0.05  # of the mean error: no one's interval shrinks to nothing
_POWERS = (0.3, 0.6, 0.8, 1.0, 1.2, 1.4, 1.7, 2.0)  # from nearly one width for all, to twice the trees' contrast


def students_factor(freedom: float) -> float:
    """Gives how much wider a 90% range must be, if its spread was estimated with so few degrees of `freedom`."""
    return float(stdtrit(freedom, (1 + COVERAGE) / 2) / DEVIATIONS)


def conformal_bound(scores: NDArray[np.floating], weights: Doubles, groups: Rows, coverage: float = COVERAGE) -> float:
    """Gives the weighted conformal quantile, within which a new person's score stays with probability `coverage`.

    The bound rises as the effective sample size falls. That size is smaller where the weights are uneven, and where
    the highest scores cluster in some `groups`, such as teams.
    """
    order, shares = np.argsort(-scores, kind="stable"), weights / weights.sum()
    above = np.cumsum(shares[order])
    highest = scores > scores[order[np.searchsorted(above, 1 - coverage)]]
    by_group = np.bincount(groups, shares * (highest - shares @ highest))
    effective_size = 1 / max(shares @ shares, by_group @ by_group / (coverage * (1 - coverage)))
    allowed = 1 - coverage * (1 + 1 / effective_size)  # the share that may lie above it
    return float(scores[order[np.searchsorted(above, allowed + 1e-9)]])


@dataclass(frozen=True)
class Intervals:
    """Normalised conformal intervals: a half-width is `factor` times a forest's expected error to a fitted `power`.

    Each third of the people has a forest that never saw their errors.
    """

    forests: tuple[Forest, ...]
    floor: float
    power: float
    factor: float

    @classmethod
    def fit(cls, scored: Scored, truth: Doubles) -> Self:
        errors = np.abs(truth - scored.outputs[:, 0])
        capped_errors = np.minimum(errors, np.quantile(errors, _ERROR_CAP, method="lower")).astype(np.float32) + 1e-6
        x, third = scored.describe(np.arange(len(truth))), scored.groups % 3
        leaf, forests = max(12, len(truth) // 150), []
        for k in range(3):
            use = np.flatnonzero(third != k if (third != k).any() else third == k)[:_ROWS]
            grow = partial(bagged, values=capped_errors[use, None], seed=0, count=30, leaf=leaf, share=0.7)
            forests += on_best_columns(x[use], capped_errors[use, None], _COLUMNS, grow)
        unit = cls(tuple(forests), _FLOOR * float(capped_errors.mean()), 1.0, 1.0)
        expected = unit.half_widths(scored)
        # The likelihood of errors that are exponential, with a mean in proportion to expected ** power.
        power = min(_POWERS, key=lambda p: np.log((capped_errors / expected**p).mean()) + p * np.log(expected).mean())
        return replace(
            unit, power=power, factor=conformal_bound(errors / expected**power, scored.weights, scored.groups)
        )

    def half_widths(self, scored: Scored) -> Floats:
        expected = np.empty(len(scored.outputs), np.float32)
        for k, forest in enumerate(self.forests):
            places = np.flatnonzero(scored.groups % 3 == k)
            for chunk in chunks(len(places)):
                expected[places[chunk]] = forest(scored.describe(places[chunk]))[:, 0]
        return np.asarray(self.factor * (expected + self.floor) ** self.power)


INTERVALS = record(Intervals, forests=("forests", many(FOREST)), floor="floor", power="power", factor="factor")
