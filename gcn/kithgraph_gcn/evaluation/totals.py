"""Totals by group: known values as they are, plus the gaps' expected values, with a 90% range for the sum."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.evaluation.estimates import Estimates
from kithgraph_gcn.evaluation.group_effects import Variances, sums_by
from kithgraph_gcn.tasks.conformal import DEVIATIONS

_MOST_ROWS = 2_000_000  # groups times values: no one reads more, and each takes a kilobyte on its way to JSON
_CLEAR = 0.01  # the p-value below which groups that the model could not see are taken to err differently


class Drift(NamedTuple):
    """How each gap's group errs, where the model was not told the groups, as it is never told an audited one."""

    groups: Rows
    shift: Doubles
    spread: Doubles


@dataclass(frozen=True)
class Sums:
    """What the gaps add to each group's total. The arrays are [groups, width]."""

    gaps: Doubles
    expected: Doubles
    variance: Doubles
    """The variance of the sum of those whom the promise covers."""
    apart: Doubles
    """The part of `expected` that is of the other people."""
    below: Doubles
    above: Doubles
    """How far their sum may lie to each side. They may all err alike, so their intervals are added end to end."""

    def bounds(self, *, counts: bool, signed: bool) -> tuple[Doubles, Doubles]:
        """Gives the 90% range. A sum of positive amounts is taken to be log-normal, and any other to be normal."""
        below = above = DEVIATIONS * np.sqrt(self.variance)
        if not (counts or signed):
            usual = np.where(is_positive := self.expected - self.apart > 0, self.expected - self.apart, 1)
            log_variance = np.log1p(self.variance / usual**2)
            down, up = (np.expm1(side * np.sqrt(log_variance) - log_variance / 2) for side in (-DEVIATIONS, DEVIATIONS))
            below, above = np.where(is_positive, -usual * down, 0), np.where(is_positive, usual * up, above)
        low, high = self.expected - np.hypot(below, self.below), self.expected + np.hypot(above, self.above)
        return (np.maximum(low, 0), np.minimum(high, self.gaps)) if counts else (low, high)


def drift(estimates: Estimates, gaps: Rows, known: Rows, actual: Doubles, groups: Rows) -> Drift | None:
    """Corrects `gaps` by the errors of the `known` people in their group, if those clearly differ between groups.

    Both are rows of `estimates`, and `groups` has the gaps' and then the known people's. The overall sum is kept.
    """
    if not (len(gaps) and len(known)):
        return None
    # Without the floor, one person who was sure to be right and was not would speak for their whole group.
    floor = estimates.spread[known].mean(axis=0) / 2 + 1e-12
    errors = (actual - estimates.expected[known]) / np.maximum(estimates.spread[known], floor)
    of_gaps, of_known, count = groups[: len(gaps)], groups[len(gaps) :], groups.max() + 1
    if (variances := Variances.of(errors, of_known)).p_value >= _CLEAR:
        return None
    sizes, spread = np.bincount(of_known, minlength=count)[:, None], np.maximum(estimates.spread[gaps], floor)
    shown = variances.shown(sizes)
    shift = (shown * sums_by(of_known, errors, count) / np.maximum(sizes, 1))[of_gaps] * spread
    shift -= spread * shift.sum(axis=0) / spread.sum(axis=0)
    return Drift(of_gaps, shift, spread * np.sqrt(variances.between / errors.shape[1] * (1 - shown))[of_gaps])


def sums(estimates: Estimates, gaps: Rows, expected: Doubles, groups: Rows, count: int, drifted: Drift | None) -> Sums:
    """Adds up the `expected` values of `gaps`, which are rows of `estimates`, for each of `count` groups.

    A group's variance is the largest that any of the ways of sharing errors gives it.
    """
    if count * expected.shape[1] > _MOST_ROWS:
        raise DataError(
            f"Totals have up to {_MOST_ROWS:,} rows, but {count:,} groups with {expected.shape[1]:,} values would have "
            "more. Choose a --by with fewer groups."
        )
    apart, spread = estimates.apart[gaps], estimates.spread[gaps].astype(np.float64)
    below = above = DEVIATIONS * spread[apart]
    if "_low" in estimates.written:
        low, high = (estimates.written[[end]].to_numpy()[gaps[apart]] for end in ("_low", "_high"))
        below, above = np.maximum(expected[apart] - low, 0), np.maximum(high - expected[apart], 0)
    spread[apart] = 0

    def shared(teams: Rows, parts: Doubles) -> Doubles:
        """Gives the variance of each group's sum, if everyone in a team is off by their own part of one error."""
        cells, first = pd.factorize(teams.astype(np.int64) * count + groups)
        return sums_by(first % count, sums_by(cells, parts, len(first)) ** 2, count)

    variances = [
        sums_by(groups, (spread * own[gaps, None]) ** 2, count)
        + shared(teams[gaps], spread * of_team[gaps, None])
        + shared(estimates.stratum[gaps], spread * (of_all / np.sqrt(estimates.stratum_size))[gaps, None])
        for teams, own, of_team, of_all in estimates.sharings
    ]
    return Sums(
        gaps=np.bincount(groups, minlength=count)[:, None].astype(np.float64),
        expected=sums_by(groups, expected, count),
        variance=np.max(variances, axis=0) + (shared(drifted.groups, drifted.spread) if drifted else 0),
        apart=sums_by(groups[apart], expected[apart], count),
        below=sums_by(groups[apart], below, count),
        above=sums_by(groups[apart], above, count),
    )
