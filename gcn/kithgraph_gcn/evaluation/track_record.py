"""The track record: how earlier estimates held, once the values came in. It is the only true test of a gap."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.disclosure.dominance import dominant
from kithgraph_core.evaluation import TrackRecord
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.evaluation.estimates import OUTCOME, Estimates
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.tasks.conformal import COVERAGE

_WIDENINGS = np.array([1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4, 5])  # Past five, the values are in another unit.
_CLEAR = 2.33  # standard errors, which chance passes once in a hundred looks at the record
_RECENT = 500  # outcomes decide the widening, so that it ends some time after its cause


def outcomes(earlier: Estimates | None, people: NDArray[np.uint64], examples: Examples) -> NDArray[Any]:
    """Adds to the `earlier` outcomes those of its gaps that now have a value.

    An outcome is fixed when the value is first seen, so that a later raise is no miss. It goes when the person or
    their value does, which also keeps anyone from counting twice.
    """
    if not earlier or earlier.task != examples.task.name:
        return np.empty(0, OUTCOME)
    known = np.flatnonzero(examples.labelled)
    found = pd.Index(people[known]).get_indexer(earlier.people[: len(earlier.written)])
    rows, written = known[found[found >= 0]], earlier.written[found >= 0]
    new = np.empty(len(rows), OUTCOME)
    if len(rows):
        error, covered = scorer_of(examples.task).outcome(examples.in_own_units(examples.truth[rows], rows), written)
        new["error"] = error / examples.in_own_units(np.ones(len(rows)), rows)  # as the promise is, on one scale
        new["person"], new["covered"] = people[rows], np.nan if covered is None else covered
        new["promised"], new["widening"] = written["promised"], written["widening"]
    return np.concatenate([earlier.outcomes[np.isin(earlier.outcomes["person"], people[known])], np.sort(new)])


def track_record(found: NDArray[Any], task: Task) -> TrackRecord | None:
    """Sums up the outcomes. As in every stored figure, the mean error leaves out anyone who would dominate it."""
    if not len(found):
        return None
    usual, scorer = found[~dominant(found["error"])], scorer_of(task)
    promised = usual["promised"][np.isfinite(usual["promised"])]
    return TrackRecord(
        people=len(found),
        metrics=scorer.as_metric(float(usual["error"].mean())),
        coverage=None if np.isnan(found["covered"]).all() else float(np.nanmean(found["covered"], dtype=np.float64)),
        promised=scorer.as_metric(float(promised.mean())) if len(promised) else {},
        widening=_widening(found[-_RECENT:]) if len(found) >= SMALLEST_BIN else 1,
    )


def _widening(recent: NDArray[Any]) -> float:
    """Gives the factor by which errors are larger than calibration found, or 1 if chance explains the record.

    It is the maximum likelihood estimate for exponential errors, and is tested by the likelihood ratio. Each outcome
    counts with the widening that its estimate had, so that widenings neither compound nor hide their own cause.
    """
    if np.isnan(recent["covered"]).any():  # A list has only its errors to go by.
        excess = recent["error"] - recent["promised"]
        is_clear = excess.mean() > _CLEAR * excess.std(ddof=1) / np.sqrt(len(excess))
        ratio = recent["error"].mean() / max(recent["promised"].mean(), 1e-9)
        return float(_WIDENINGS[np.abs(_WIDENINGS - ratio).argmin()]) if is_clear else 1
    misses = (1 - COVERAGE) ** (recent["widening"] / _WIDENINGS[:, None])
    likelihoods = np.log(np.where(recent["covered"] > 0, 1 - misses, misses)).sum(axis=1)
    return float(_WIDENINGS[likelihoods.argmax()]) if 2 * (likelihoods.max() - likelihoods[0]) > _CLEAR**2 else 1
