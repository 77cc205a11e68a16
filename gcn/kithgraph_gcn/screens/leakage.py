"""Screens for leakage: an input that gives the target away. They go by its values, and never by its name."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.examples import MIN_PEOPLE, MIN_PER_CLASS
from kithgraph_gcn.features.columns import FEW_VALUES, Column
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.ratios import MOST_RATIOS, SAME_RATIO
from kithgraph_gcn.screens.telling import explained_share

_NEARLY_THE_CLASS = 0.92  # a copy of the class still explains this share of it with one record in fifty out of date
_EXACT_CUT = 0.98  # a number that explains this much defines the class: an honest one leaves a few on the wrong side
_NEARLY_THE_AMOUNT, _MANY_VALUES = 0.985, 30  # a copy's R² of ranks; and its distinct values, as a pay scale has fewer
_STRONG = 0.9  # an honest input seldom explains more than this, so the run asks whether it is known beforehand
_STATUSES = 6  # a status has at most this many texts for two classes. More are finer groups, such as job titles
_VARIES = 1 / 20  # below this coefficient of variation, any two amounts seem to be in proportion
_STALE_BANDS = 0.01  # the share of people who may be in the wrong band because their record is out of date
_THIN = 1.6  # cut bands are under this many times sparser at their edges. Levels that hardly overlap are 2.4 times
_HAS_IT, _LACKS_IT = 0.8, 0.01  # a class has an input, or lacks it: records miss exit dates, but rarely invent one
_SAME_ITEMS = 0.9  # two lists are the same if each has this share of the other's items
_NEAR_ZERO = 0.01  # a number may be a time since something if its minimum is within this share of its maximum
_CURRENT = 0.2  # the up-to-date class holds this share of people or more: a smaller one is the newly hired
_STALE = 1 / 3  # at least this share of the other classes must have a date older than the up-to-date class's range
_USUAL_RANGE = [0.1, 0.98]  # the quantiles that bound a class's dates, leaving out the overdue and the mistyped
_CLIFF, _LONG_BEFORE = 3, 0.75
"""That range must hold `_CLIFF` times as many dates as the period before it, and the stale dates' median must precede
it by `_LONG_BEFORE` of its length. Hire dates that thin out so fast do not reach so far back."""


def tells_the_target(probe: Probe, context: ScreenContext) -> Finding | None:
    """Leaves out what is nearly the target itself, and warns of what tells it strongly.

    A finer grouping, such as a job title for a department, may settle the class and still be honest.
    """
    evidence, column = context.evidence, probe.column
    if not evidence or evidence.items is not None:
        return None
    share = explained_share(column, evidence.rows, evidence.truth, classes=evidence.classes)
    if evidence.classes and share >= _NEARLY_THE_CLASS and (reason := _restates_class(column, evidence)):
        return LEAKAGE.because(reason)
    if not evidence.classes and column.is_single and _restates_amount(column, evidence, share):
        return LEAKAGE.because("it is nearly the same amount in another form")
    advice = "tells most of the target by itself. Exclude it if it is not known before the target is."
    return Finding("strong", advice, drops=False) if share >= _STRONG else None


def _restates_class(column: Column, evidence: Evidence) -> str | None:
    present = column.present[evidence.rows]
    rows, truth = evidence.rows[present], evidence.truth[present]
    _, firsts = np.unique(column.codes[rows], return_index=True)
    if column.numbers is not None and len(firsts) > FEW_VALUES:
        # No class is cut from a date of hire, however well that tells seniority.
        if column.kind == "number" and explained_share(column, rows[firsts], truth[firsts], classes=True) >= _EXACT_CUT:
            return "the class is cut from it"
    elif len(np.unique(truth)) == 2 and (column.numbers is not None or len(firsts) <= _STATUSES):
        return "it is the class under another name"
    target = Column(evidence.target, "number", len(truth), truth)
    is_copy = explained_share(target, np.arange(len(truth)), column.codes[rows], classes=True) >= _NEARLY_THE_CLASS
    return "it is the class under another name" if is_copy else None


def _restates_amount(column: Column, evidence: Evidence, share: float) -> bool:
    present = column.present[evidence.rows] & (evidence.truth != 0)
    if column.numbers is None or present.sum() < MIN_PEOPLE:
        return False
    numbers, truth = column.numbers[evidence.rows[present]], evidence.truth[present]
    middle = np.median(ratios := numbers / truth)
    is_proportional = middle and np.mean(np.abs(ratios / middle - 1) < SAME_RATIO) >= MOST_RATIOS
    has_many = len(np.unique(numbers)) > _MANY_VALUES
    return bool(
        (is_proportional and truth.std() > _VARIES * abs(truth.mean())) or (share >= _NEARLY_THE_AMOUNT and has_many)
    )


def is_cut_from_the_target(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds bands that were cut from an amount. They never overlap, and amounts are as dense at their edges as inside.

    The pay of honest levels either overlaps, or thins out between one level and the next.
    """
    evidence, column = context.evidence, probe.column
    if not evidence or evidence.classes or not column.is_grouping or not column.present[evidence.rows].any():
        return None
    people = pd.DataFrame({"amount": evidence.truth, "band": column.codes[evidence.rows]}).query("band >= 0")
    amounts, bands = people.sort_values("amount", kind="stable").to_numpy().T
    edges, count = np.flatnonzero(np.diff(bands)), len(np.unique(bands))
    if (half_band := len(bands) // (2 * count)) < MIN_PEOPLE or not 0 < len(edges) < count + _STALE_BANDS * len(bands):
        return None

    def spacing(people: int) -> Doubles:
        low, high = np.maximum(edges + 1 - people, 0), np.minimum(edges + people, len(amounts) - 1)
        return np.asarray((amounts[high] - amounts[low]) / (high - low))

    thinness = spacing(max(3, half_band // 10)).sum() / (spacing(half_band).sum() or np.nan)
    return LEAKAGE.because("it is the target, in bands") if thinness < _THIN else None


def marks_a_class(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds an input that one class has and another lacks, as only leavers have an exit date.

    Its commonest value counts as a gap too, as `open` does in the end dates of all who stay.
    """
    if not (evidence := context.evidence) or not evidence.classes or probe.is_presence_only:
        return None
    codes = probe.column.codes[evidence.rows]
    if _separates_classes(codes >= 0, evidence.truth):
        return LEAKAGE.because("having it at all tells the class")
    codes, truth = codes[codes >= 0], evidence.truth[codes >= 0]
    counts = np.bincount(codes)
    if np.count_nonzero(counts) > MIN_PER_CLASS and _separates_classes(codes != counts.argmax(), truth):
        return LEAKAGE.because("having its usual value tells the class")
    return None


def _separates_classes(flag: Mask, truth: Doubles) -> bool:
    """Says whether, of two or three classes, each nearly always or nearly never has the `flag`, and they differ."""
    filled = pd.Series(flag).groupby(truth).mean()
    clear = ((filled >= _HAS_IT) | (filled <= _LACKS_IT)).all() and (filled >= _HAS_IT).nunique() == 2
    return bool(len(filled) <= 3 and clear and min(flag.sum(), (~flag).sum()) >= 3)


def stops_for_a_class(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds a date that keeps being updated for one class only.

    A last review is an example: it stops when someone leaves. A number that starts at about 0 may be the days since
    such a date, so it is tried too.
    """
    evidence, column = context.evidence, probe.column
    if not evidence or not evidence.classes or column.kind not in ("date", "duration", "number"):
        return None
    present = column.present[evidence.rows]
    numbers, truth = np.asarray(column.numbers)[evidence.rows[present]], evidence.truth[present]
    if len(numbers) < MIN_PEOPLE or len(np.unique(truth)) > MIN_PER_CLASS:
        return None
    is_date = column.kind == "date" or column.is_year
    is_time_since = 0 <= numbers.min() <= _NEAR_ZERO * numbers.max() and len(np.unique(numbers)) > FEW_VALUES
    if (is_date or is_time_since) and _stops(numbers if is_date else -numbers, truth):
        return LEAKAGE.because("it is up to date for one class, and has stopped for the rest")
    return None


def _stops(times: NDArray[np.floating], truth: NDArray[np.float64]) -> bool:
    """Says whether `times` are recent for all of one class, and for many of the rest stopped long before."""
    for _, current in pd.Series(times).groupby(truth):
        start, end = current.quantile(_USUAL_RANGE, interpolation="nearest")
        length = end - start + np.diff(np.unique(times)).min(initial=np.inf)
        others = np.delete(times, current.index)
        stale, before = others[others < start], (start - length <= times) & (times < start)
        may_be_time = current.nunique() >= MIN_PER_CLASS or current.max() > 0  # Not an amount that is 0 for one class.
        if (
            may_be_time
            and len(current) >= _CURRENT * len(times)
            and len(stale) >= max(MIN_PER_CLASS, _STALE * len(others))
            and (times >= start).sum() >= _CLIFF * before.sum()
            and start - np.median(stale) >= _LONG_BEFORE * length
        ):
            return True
    return False


def restates_items(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds a copy of a list, as text or as context nodes, and a flag for one of its items."""
    if not (evidence := context.evidence) or evidence.items is None:
        return None
    column, held = probe.column.taken(evidence.rows), evidence.items.to_numpy()
    if probe.kind == "relationship":
        if not probe.reach or probe.reach.matrices[1:] or not (members := probe.reach.matrices[0][evidence.rows]).nnz:
            return None
        unshared = members.sum(axis=0)[:, None] + held.sum(axis=0) - 2 * (members.T @ held.astype(np.float32))
        is_copy = unshared.min(axis=0).sum() <= (1 - _SAME_ITEMS) * held.sum()
        return LEAKAGE.because("it is the list, as nodes") if is_copy else None
    if column.texts is not None and column.present.sum() >= MIN_PEOPLE:
        named = column.texts.str.split(r"\s*[;,|]\s*", regex=True).explode()
        places = evidence.items.columns.get_indexer(named)
        right = held[named.index[places >= 0], places[places >= 0]].sum()
        if right >= _SAME_ITEMS * max((places >= 0).sum(), held[column.present].sum(), 1):
            return LEAKAGE.because("it is the list under another name")
    if len(np.unique(column.codes)) == 2 or column.codes.max() == 1:
        for flag in (column.codes == code for code in (0, 1)):
            nearest = held[:, np.argmin((held != flag[:, None]).sum(axis=0) / np.maximum(held.sum(axis=0), 1))]
            flags = Column(column.name, "boolean", len(flag), 1.0 * flag)
            if explained_share(flags, np.arange(len(flag)), nearest, classes=True) >= _NEARLY_THE_CLASS:
                return LEAKAGE.because("it tells who has one of the items")
    return None
