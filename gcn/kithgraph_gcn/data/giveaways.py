"""Whether one property gives the target away."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.name_screens import words_of
from kithgraph_core.selection import GIVEAWAY
from kithgraph_gcn.data.evidence import A_FEW, ENOUGH, Evidence, explained, settles
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.kinds import SCALAR

ROLE = re.compile(r"\b(title|role|job|position)\b")
_SAME_RANKS, _MANY_VALUES = 0.985, 30  # squared rank correlation; a level or a grade has fewer values
_NAMESAKE_RANKS, _NAMESAKE_CUT = 0.8, 0.7  # of the ranks explained, which is enough if it is named after the target
_SAME_RATIO, _MOST_RATIOS = 0.01, 0.9  # rounding moves a ratio less, and a few people are exceptions
_SAME_ITEMS = 0.9  # of the items of either list, that the other has too
_VARIES = 1 / 20  # spread over mean: any two nearly constant amounts are in proportion
_HAS_IT, _LACKS_IT = 0.8, 0.01  # of a class: records miss some exit dates, but hardly invent one
_CURRENT = 0.2  # of the people: a smaller class with recent dates is the newly hired
_STALE = 1 / 3  # of the other classes, whose date is older than the current ones'
_STRETCH = [0.1, 0.98]  # the quantiles between which a class's dates lie, but for the overdue and the mistyped
_CLIFF, _LONG_BEFORE = 3, 0.75
"""Times as many dates in that stretch as in the one before; and stretches by which the stale ones precede it. Hire
dates that thin out so fast do not reach so far back."""


def gives_away(column: Column, evidence: Evidence | None) -> str | None:
    if not evidence:
        return None
    present = column.present[evidence.rows]
    if evidence.items is not None and (reason := _restates_items(column.taken(evidence.rows), evidence.items)):
        return reason
    if evidence.classes and _presence_tells(present, evidence.truth):
        return f"{GIVEAWAY}: having it at all tells the class"
    rows, truth = evidence.rows[present], evidence.truth[present]
    single = column.kind in (*SCALAR, "category") or (column.texts is not None and column.texts.index.is_unique)
    if len(rows) < ENOUGH or not single or not np.ptp(truth):
        return None
    related = {*words_of(evidence.target).split()} <= {*words_of(column.name).split()}
    numbers = None if column.numbers is None else column.numbers[rows]
    if evidence.classes and _filler_tells(column.codes[rows], truth):
        return f"{GIVEAWAY}: having its usual value tells the class"
    if evidence.classes and (times := _times(column)) is not None and _stops(times[rows], truth):
        return f"{GIVEAWAY}: it is up to date for one class, and has stopped for the rest"
    if evidence.classes:
        return _restates_class(column.name, column.codes[rows], numbers, truth, related)
    ranks = pd.Series(truth).rank()
    if numbers is None or not np.ptp(numbers):
        follows = explained(column.codes[rows], ranks)
        return f"{GIVEAWAY}: it is the target, in bands" if related and follows >= _NAMESAKE_RANKS else None
    follows = ranks.corr(pd.Series(numbers).rank()) ** 2
    ratios = numbers[truth != 0] / truth[truth != 0]
    middle = np.median(ratios)
    proportional = (
        middle
        and np.mean(np.abs(ratios / middle - 1) < _SAME_RATIO) >= _MOST_RATIOS
        and truth.std() > _VARIES * abs(truth.mean())
    )
    same_ranks = follows >= _SAME_RANKS and len(np.unique(numbers)) > _MANY_VALUES
    if proportional or same_ranks or (related and follows >= _NAMESAKE_RANKS):
        return f"{GIVEAWAY}: it is nearly the same amount in another form"
    return None


def _restates_items(column: Column, items: pd.DataFrame) -> str | None:
    """As a copy of a list does, or a flag for one of its items."""
    held = items.to_numpy()
    if column.texts is not None and column.present.sum() >= ENOUGH:
        named = column.texts.str.split(r"\s*[;,|]\s*", regex=True).explode()
        places = items.columns.get_indexer(named)
        right = held[named.index[places >= 0], places[places >= 0]].sum()
        if right >= _SAME_ITEMS * max((places >= 0).sum(), held[column.present].sum(), 1):
            return f"{GIVEAWAY}: it is the list under another name"
    if len(np.unique(column.codes)) == 2 or column.codes.max() == 1:
        for flag in (column.codes == code for code in (0, 1)):
            nearest = held[:, np.argmin((held != flag[:, None]).sum(axis=0) / np.maximum(held.sum(axis=0), 1))]
            if settles(flag, nearest):
                return f"{GIVEAWAY}: it tells who has one of the items"
    return None


def _presence_tells(present: NDArray[np.bool_], truth: NDArray[np.float64]) -> bool:
    """As an exit date does: of two or three classes, one has it and another does not, with none between."""
    filled = pd.Series(present).groupby(truth).mean()
    clear = ((filled >= _HAS_IT) | (filled <= _LACKS_IT)).all() and (filled >= _HAS_IT).nunique() == 2
    return bool(len(filled) <= 3 and clear and min(present.sum(), (~present).sum()) >= 3)


def _restates_class(
    name: str, codes: NDArray[np.intp], numbers: NDArray[np.floating] | None, truth: NDArray[np.float64], related: bool
) -> str | None:
    """A job title may settle the department and still be honest. A code for the department is not."""
    if ROLE.search(words_of(name)) and not related:
        return None
    two = len(np.unique(truth)) == 2
    if settles(codes, truth) and (two or related or settles(truth, codes)):
        return f"{GIVEAWAY}: it is the class under another name"
    if numbers is not None and related and explained(truth, pd.Series(numbers).rank()) >= _NAMESAKE_CUT:
        return f"{GIVEAWAY}: the class is cut from it"
    return None


def _filler_tells(codes: NDArray[np.intp], truth: NDArray[np.float64]) -> bool:
    """As an end date does that is spelt `open` for all who stay: one value is a gap by another name."""
    counts = np.bincount(codes)
    return bool(np.count_nonzero(counts) > A_FEW and _presence_tells(codes != counts.argmax(), truth))


def _times(column: Column) -> NDArray[np.floating] | None:
    """A property as points in time, if it is a date, a year, or how long ago something last happened."""
    if column.kind not in ("date", "duration", "number") or column.numbers is None:
        return None
    if column.kind == "date" or column.is_year:
        return column.numbers
    return -column.numbers if re.search(r"\b(last|latest|since|ago)\b", words_of(column.name)) else None


def _stops(times: NDArray[np.floating], truth: NDArray[np.float64]) -> bool:
    """As a last review does: it is recent for all of one class, and for many of the rest it stopped long before."""
    if len(np.unique(truth)) > A_FEW:
        return False
    for _, current in pd.Series(times).groupby(truth):
        start, end = current.quantile(_STRETCH, interpolation="nearest")
        length = end - start + np.diff(np.unique(times)).min(initial=np.inf)
        others = np.delete(times, current.index)
        stale, before = others[others < start], (start - length <= times) & (times < start)
        if (
            len(current) >= _CURRENT * len(times)
            and len(stale) >= max(A_FEW, _STALE * len(others))
            and (times >= start).sum() >= _CLIFF * before.sum()
            and start - np.median(stale) >= _LONG_BEFORE * length
        ):
            return True
    return False
