"""The fairness audit: whether the model serves a property's groups alike, and whether their known values differ."""

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from kithgraph_core.diagnostics import MEASURES, SMALLEST_BIN, Audit, AuditGroup, Estimate
from kithgraph_core.errors import DataError
from kithgraph_core.groups import NOT_RECORDED, POOLED
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.splits import Split
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.evaluation.adjusted import Adjustment
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.evaluation.raw_gaps import raw_gaps
from kithgraph_gcn.features.columns import as_text, folded, read_column
from kithgraph_gcn.features.kinds import SCALAR
from kithgraph_gcn.forest import bagged
from kithgraph_gcn.graph.kernel import times
from kithgraph_gcn.screens.inputs import Inputs

SMALLEST_GROUP = 20  # people: a smaller group's confidence interval is too wide to show a gap
_FALSE_ALARMS = 0.04
"""The family-wise error rate: the chance that an audit with no true gap flags anything."""
_MOST_GROUPS, _ROWS = 20, 4000  # the groups that fit a page; the people that give an AUC to two decimal places
_QUARTERS = ("lowest quarter", "second quarter", "third quarter", "highest quarter")


def audits(
    inputs: Inputs, tensors: GraphTensors, split: Split, rows: Rows, held: Errors, adjustment: Adjustment | None
) -> tuple[Audit, ...]:
    """Audits each of the audited properties. `held` has the errors of the people in `rows`."""
    people, found = people_of(inputs.graph, inputs.selection.audit), []
    for name in inputs.selection.audit:
        groups = groups_of(people[name], name)
        counts = groups.iloc[rows].value_counts()
        groups = groups.where(groups.isin(counts.index[counts >= SMALLEST_GROUP][:_MOST_GROUPS]), POOLED)
        compared = compare(groups.iloc[rows].to_numpy(), held)
        gaps = adjustment.gaps(groups.to_numpy(), _alpha(len(compared))) if adjustment and compared else {}
        raw = raw_gaps(adjustment, groups.to_numpy(), gaps) if adjustment and compared else {}
        updates = ({"adjusted_gap": gaps.get(each.name), **raw.get(each.name, {})} for each in compared)
        found.append(
            Audit(
                property=name,
                groups=tuple(each.model_copy(update=update) for each, update in zip(compared, updates, strict=True)),
                recovery=_recovery(groups, tensors, split) if compared else None,
                adjusted_for=adjustment.names if adjustment and gaps else (),
                not_adjusted_for=adjustment.derived if adjustment and gaps else (),
                leavers=adjustment.leavers if adjustment else 0,
            )
        )
    return tuple(found)


def groups_of(values: pd.Series, name: str) -> pd.Series:
    """Gives each person's group: the value as text, or its quartile for an amount or a date with many values."""
    values = values.reset_index(drop=True)
    column = read_column(values, name)
    if column.kind in SCALAR and column.codes.max() >= _MOST_GROUPS:
        quarter = np.ceil(pd.Series(column.numbers).rank(pct=True) * 4).dropna()
        groups = quarter.map(dict(enumerate(_QUARTERS, 1)))
    elif column.kind in ("vector", "point"):
        raise DataError(f"An audited property names groups of people, but '{name}' holds {column.kind}s. Remove it.")
    else:
        texts = as_text(values.dropna())
        groups = texts.str.strip().groupby(folded(texts)).transform("first")
    return groups.astype(object).reindex(values.index).fillna(NOT_RECORDED)


def compare(groups: NDArray[np.object_], held: Errors) -> tuple[AuditGroup, ...]:
    """Tests each group against the rest, on the model's scale so that better-paid groups do not seem worse served."""
    names = [name for name, size in sorted(pd.Series(groups).value_counts().items()) if size >= SMALLEST_BIN]
    if len(names) < 2:
        return ()
    level = _alpha(len(names))
    covered = None if held.covered is None else held.covered.astype(np.float64)
    return tuple(
        AuditGroup(
            name=name,
            people=int(inside.sum()),
            error=_estimate(held.error[inside], _p_value(held.scaled_error, inside) < level),
            bias=_estimate(held.bias[inside], _p_value(held.scaled_bias, inside) < level),
            coverage=None if covered is None else _estimate(covered[inside], _p_value(covered, inside) < level),
        )
        for name in names
        for inside in [groups == name]
    )


def _alpha(groups: int) -> float:
    """Gives the Bonferroni-corrected p-value below which a figure is flagged. Two groups make one comparison."""
    return _FALSE_ALARMS / (len(MEASURES) * (groups if groups > 2 else 1))


def _is_yes_or_no(values: NDArray[np.floating]) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _p_value(values: NDArray[np.floating], inside: NDArray[np.bool_]) -> float:
    """Gives the p-value of the gap between the group's mean and the rest's, by Fisher's exact test for 0s and 1s.

    Otherwise both t-tests must agree: Student's suits a small group with skewed errors, and Welch's unequal spreads.
    """
    group, rest = values[inside], values[~inside]
    if _is_yes_or_no(values):
        return float(scipy.stats.fisher_exact([[side.sum(), len(side) - side.sum()] for side in (group, rest)]).pvalue)
    moments = [figure for side in (group, rest) for figure in (side.mean(), side.std(ddof=1) + 1e-12, len(side))]
    return float(max(scipy.stats.ttest_ind_from_stats(*moments, equal_var=same).pvalue for same in (True, False)))


def _estimate(values: Doubles, flagged: bool) -> Estimate:
    if _is_yes_or_no(values):
        low, high = scipy.stats.binomtest(int(values.sum()), len(values)).proportion_ci(method="wilson")
    else:
        low, high = scipy.stats.t.interval(0.95, len(values) - 1, values.mean(), scipy.stats.sem(values) + 1e-12)
    return Estimate(value=values.mean(), low=low, high=high, flagged=flagged)


def _recovery(groups: pd.Series, tensors: GraphTensors, split: Split) -> float | None:
    """Gives the AUC with which a sample's groups can be told from their inputs and unsampled neighbours' groups."""
    codes = pd.factorize(groups.mask(groups == NOT_RECORDED))[0]
    recorded = np.flatnonzero(codes >= 0)
    rows = split.sample(recorded, min(_ROWS, len(recorded) // 2))
    rows = rows[np.bincount(codes[rows])[codes[rows]] >= 4]
    if len(np.unique(codes[rows])) < 2:
        return None
    told = np.zeros((tensors.adjacency.size, codes.max() + 1), np.float32)
    told[recorded, codes[recorded]] = 1
    told[rows] = 0
    counts = times(tensors.adjacency.together[rows], told)
    shares = counts / (counts.sum(axis=1, keepdims=True) + 1)
    return _group_auc(np.hstack([tensors.x[rows], tensors.neighbour_means(rows), *[shares] * 4]), codes[rows])


def _group_auc(x: NDArray[np.float32], groups: NDArray[np.integer | np.bool_]) -> float:
    """Gives the mean AUC with which trees recognise each group, by two-fold cross-validation."""
    from sklearn.metrics import roc_auc_score

    members = (groups[:, None] == np.unique(groups)).astype(np.float32)
    guesses = np.empty_like(members)
    order = np.argsort(groups, kind="stable")
    for fit, rest in ((order[::2], order[1::2]), (order[1::2], order[::2])):
        guesses[rest] = bagged(x[fit], members[fit], 0, count=30, leaf=5)(x[rest])
    return float(roc_auc_score(members, guesses, average="weighted"))
