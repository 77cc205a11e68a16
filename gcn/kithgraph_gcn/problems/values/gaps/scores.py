"""The scores to expect among the people whose value is missing."""

import numpy as np
import pandas as pd

from kithgraph_core.evaluation import APART, ForGaps
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.bins import coverage
from kithgraph_gcn.evaluation.scorers import scorer_of
from kithgraph_gcn.problems.values.estimators.ensemble import scored
from kithgraph_gcn.problems.values.gaps.mixture import Mixture, Routes
from kithgraph_gcn.problems.values.gaps.training import Weighted

_DRAWS = 20_000  # so that rounding each person's weight to whole draws moves no score


def for_gaps(mixture: Mixture, trials: list[Weighted], tensors: GraphTensors, routes: Routes, without: Rows) -> ForGaps:
    """Estimates the scores on the real gaps from each kind's weighted trial, leaving out the people in `without`."""
    assert mixture.router
    task, people, parts, columns = mixture.task, sum(each.gaps for each in trials), [], []
    for kind, (ensemble, (trial, weights, gaps)) in enumerate(zip(mixture.ensembles, trials, strict=True)):
        if gaps or not (kind or people):
            examples, rows, profile = trial
            weights = weights * ~np.isin(rows, without)
            theirs = (
                profile.scored(examples.split.group[rows]) if kind else scored(tensors, examples, rows, profile.outputs)
            )
            columns.append(pd.DataFrame(ensemble.task.columns(theirs)))
            parts.append((examples.truth[rows], profile.outputs, trial.common, weights / weights.sum() * max(gaps, 1)))
    truth, outputs, common, weights = map(np.concatenate, zip(*parts, strict=True))
    drawn = _resampled(weights * common)
    truth, outputs, written = truth[drawn], outputs[drawn], pd.concat(columns).iloc[drawn]
    scorer, apart = scorer_of(task), int(routes.allowance.apart.sum())
    kinds = {name: each.gaps for name, each in zip(mixture.router.kinds, trials, strict=True)} | {APART: apart}
    return ForGaps(
        people=people + apart,
        metrics=scorer.score(truth, outputs, written).metrics,
        log_error=scorer.log_error(truth, outputs),
        coverage=coverage(scorer.errors(truth, outputs, written).covered),
        width=_width(written),
        kinds={name: count for name, count in kinds.items() if count},
        unfamiliar=int(routes.unfamiliar.sum()),
        rare_classes=float(np.average(~common, weights=weights)),
    )


def _width(written: pd.DataFrame) -> float | None:
    if "_low" in written:
        return float((written["_high"] - written["_low"]).median())
    return float(written["_set"].map(len).mean()) if "_set" in written else None


def _resampled(weights: Doubles) -> Rows:
    """Resamples systematically: repeats each position in proportion to its weight."""
    ends = np.rint(np.cumsum(weights) / weights.sum() * _DRAWS).astype(np.intp)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))
