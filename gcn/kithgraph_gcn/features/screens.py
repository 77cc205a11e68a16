"""What is left out for what it holds. Only the values that may be fitted on are looked at."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.graph import GraphData
from kithgraph_core.name_screens import words_of
from kithgraph_core.selection import GIVEAWAY, IDENTIFIER, Relation
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.kinds import SCALAR

_ENOUGH = 10
_ROLE = re.compile(r"\b(title|role|job|position)\b")


@dataclass(frozen=True)
class Evidence:
    """`truth` holds the values, or class numbers, of the labelled people in `rows`."""

    target: str
    classes: bool
    rows: Rows
    truth: NDArray[np.float64]
    unlabelled: NDArray[np.bool_]


def unusable(column: Column) -> str | None:
    """Why nothing can be learned from the column, even if the user asks for it."""
    if not column.present.any():
        return "no one has a usable value"
    values = column.texts if column.numbers is None else pd.Series(column.codes)
    constant = column.kind not in ("vector", "point") and values is not None and values.nunique() == 1
    return "the same for everyone" if constant and column.present.all() else None


def property_reason(column: Column, evidence: Evidence) -> str | None:
    """Why the column is no feature by default, if it is not."""
    return _identifies(column) or _target_reason(column, evidence)


def relation_reason(graph: GraphData, tie: Relation, evidence: Evidence) -> str | None:
    """Why the relation is not read by default. Ties to context are judged as a property that names the node."""
    label, edges = tie.context(graph.labels), graph.edges[tie]
    if label is None:
        return _only_labelled(has_tie(graph, [tie]), evidence) if len(graph.labels) == 1 else None
    person, people, nodes = (
        (tie.source, edges.source, edges.target) if tie.target == label else (tie.target, edges.target, edges.source)
    )
    if words_of(label).rstrip("s") == words_of(evidence.target).rstrip("s"):
        return f"{GIVEAWAY}: it is the target, as a node"
    node = np.full(graph.people_count, -1)
    np.maximum.at(node, people + graph.first_row(person), nodes)
    column = Column(f"{tie.type} {label}", "category", len(node), texts=pd.Series(node)[node >= 0])
    return _target_reason(column, evidence)


def has_tie(graph: GraphData, ties: list[Relation]) -> NDArray[np.bool_]:
    tied = np.zeros(graph.people_count, bool)
    for tie in ties:
        for label, ends in ((tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)):
            if label in graph.labels:
                tied[graph.first_row(label) :][ends] = True
    return tied


def one_class_lacks(present: NDArray[np.bool_], evidence: Evidence) -> bool:
    """Whether nearly all of one class lack what most other people have."""
    if not evidence.classes:
        return False
    has = pd.Series(present[evidence.rows]).groupby(evidence.truth).agg(["sum", "size"])
    others = (has["sum"].sum() - has["sum"]) / (has["size"].sum() - has["size"])
    return bool(((has["size"] >= 5) & (has["sum"] <= 0.2 * has["size"]) & (others >= 0.7)).any())


def _identifies(column: Column) -> str | None:
    count = int(column.present.sum())
    if count < _ENOUGH or column.kind not in ("category", "number"):
        return None
    different = int(column.codes.max()) + 1
    if column.texts is not None:
        sample = column.texts.iloc[:1000]
        addresses = sample.str.fullmatch(r"\S+@\S+\.\w+").mean() > 0.5
        named = re.search(r"\bname$", words_of(column.name)) and different > count / 2
        unique = different > 0.9 * count and not _ROLE.search(words_of(column.name))
        return IDENTIFIER if addresses or named or unique else None
    assert column.numbers is not None
    values = column.numbers[column.present]
    if different < count or (values % 1).any():
        return None
    serial = np.ptp(values) < 1.5 * count or re.search(r"\b(id|no|nr|num|number|code|badge)$", words_of(column.name))
    return IDENTIFIER if serial else None


def _target_reason(column: Column, evidence: Evidence) -> str | None:
    return _gives_away(column, evidence) or _only_labelled(column.present, evidence)


def _only_labelled(present: NDArray[np.bool_], evidence: Evidence) -> str | None:
    """A few blank newcomers prove nothing, so the unlabelled must be a real share of the people."""
    others = present[evidence.unlabelled]
    labelled = present[evidence.rows].mean()
    if len(others) >= max(_ENOUGH, 0.02 * len(present)) and labelled >= 0.3 and others.mean() <= 0.1 * labelled:
        return f"{labelled:.0%} of labelled people have it, but only {others.mean():.0%} of the others"
    return None


def _gives_away(column: Column, evidence: Evidence) -> str | None:
    present = column.present[evidence.rows]
    if evidence.classes and _presence_tells(present, evidence.truth):
        return f"{GIVEAWAY}: having it at all tells the class"
    rows, truth = evidence.rows[present], evidence.truth[present]
    single = column.kind in (*SCALAR, "category") or (column.texts is not None and column.texts.index.is_unique)
    if len(rows) < _ENOUGH or not single or not np.ptp(truth):
        return None
    related = {*words_of(evidence.target).split()} <= {*words_of(column.name).split()}
    numbers = None if column.numbers is None else column.numbers[rows]
    if evidence.classes:
        return _restates_class(column.name, column.codes[rows], numbers, truth, related)
    ranks = pd.Series(truth).rank()
    if numbers is None or not np.ptp(numbers):
        follows = _explained(column.codes[rows], ranks)
        return f"{GIVEAWAY}: it is the target, in bands" if related and follows >= 0.8 else None
    follows = ranks.corr(pd.Series(numbers).rank()) ** 2
    ratios = numbers[truth != 0] / truth[truth != 0]
    middle = np.median(ratios)
    proportional = (
        middle and np.mean(np.abs(ratios / middle - 1) < 0.01) >= 0.9 and truth.std() > abs(truth.mean()) / 20
    )
    if proportional or (follows >= 0.985 and len(np.unique(numbers)) > 30) or (related and follows >= 0.8):
        return f"{GIVEAWAY}: it is nearly the same amount in another form"
    return None


def _presence_tells(present: NDArray[np.bool_], truth: NDArray[np.float64]) -> bool:
    """As an exit date does: of two or three classes, one has it and another does not, with none between."""
    filled = pd.Series(present).groupby(truth).mean()
    clear = ((filled >= 0.8) | (filled <= 0.01)).all() and filled.max() >= 0.8 and filled.min() <= 0.01
    return bool(len(filled) <= 3 and clear and min(present.sum(), (~present).sum()) >= 3)


def _restates_class(
    name: str, codes: NDArray[np.intp], numbers: NDArray[np.floating] | None, truth: NDArray[np.float64], related: bool
) -> str | None:
    """A job title may settle the department and still be honest. A code for the department is not."""
    if _ROLE.search(words_of(name)) and not related:
        return None
    two = len(np.unique(truth)) == 2
    if _settles(codes, truth) and (two or related or _settles(truth, codes)):
        return f"{GIVEAWAY}: it is the class under another name"
    if numbers is not None and related and _explained(truth, pd.Series(numbers).rank()) >= 0.7:
        return f"{GIVEAWAY}: the class is cut from it"
    return None


def _settles(cause: NDArray[np.generic], effect: NDArray[np.generic]) -> bool:
    """Whether `cause` removes nearly all the errors of guessing the commonest `effect`. A value seen once cannot."""
    pairs = pd.DataFrame({"cause": cause, "effect": effect})
    best = pairs.value_counts().groupby("cause").max()
    errors = len(pairs) - best[best > 1].sum() - min(2, (best == 1).sum())
    guessing = len(pairs) - pairs["effect"].value_counts().iloc[0]
    return bool(guessing >= 5 and errors <= 0.04 * guessing)


def _explained(groups: NDArray[np.generic], values: pd.Series) -> float:
    """The adjusted share of the variance of `values` that lies between the groups."""
    within = values - values.groupby(groups).transform("mean")
    freedom = len(values) - len(np.unique(groups))
    return float(1 - (within**2).sum() / freedom / values.var()) if freedom > 0 and values.var() else 0.0
