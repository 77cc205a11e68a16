"""What is left out for what it holds. Only the values that may be fitted on are looked at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.name_screens import words_of
from kithgraph_core.selection import GIVEAWAY, IDENTIFIER, LeftOut, Relation, Selection
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.examples import LABEL_COLUMN, Examples
from kithgraph_gcn.features.columns import Column, VectorError, is_named_as_code, read_column
from kithgraph_gcn.features.kinds import SCALAR

_EVIDENCE = 20_000  # labelled people: more would change no verdict
_ENOUGH, _A_FEW = 10, 5  # people, below which a share, or a class's, is chance
_NEARLY_UNIQUE = 0.9  # different values to a person; job titles are excused
_SERIAL = 1.5  # the range of whole numbers over their count: serial numbers have few holes
_REAL_SHARE = 0.02  # of everyone: fewer unlabelled people may be blank newcomers
_COMMON, _FAR_RARER = 0.3, 0.1  # among the labelled; and of that, among the others
_SAME_RANKS, _MANY_VALUES = 0.985, 30  # squared rank correlation; a level or a grade has fewer values
_NAMESAKE_RANKS, _NAMESAKE_CUT = 0.8, 0.7  # of the ranks explained, which is enough if it is named after the target
_SAME_RATIO, _MOST_RATIOS = 0.01, 0.9  # rounding moves a ratio less, and a few people are exceptions
_VARIES = 1 / 20  # spread over mean: any two nearly constant amounts are in proportion
_HAS_IT, _LACKS_IT = 0.8, 0.01  # of a class: records miss some exit dates, but hardly invent one
_LOST_TIES, _KEPT_TIES = 0.2, 0.7  # of one class, and of the others, who have a tie
_ERRORS_LEFT = 0.04  # of guessing's, as from a few stale records
_ROLE = re.compile(r"\b(title|role|job|position)\b")


@dataclass(frozen=True)
class Evidence:
    """`truth` holds the values, or class numbers, of the labelled people in `rows`."""

    target: str
    classes: bool
    rows: Rows
    truth: NDArray[np.float64]
    unlabelled: NDArray[np.bool_]

    @classmethod
    def of(cls, examples: Examples, target: str) -> "Evidence":
        task, split = examples.task, examples.split
        rows = split.sample(np.flatnonzero(split.train), _EVIDENCE)
        return cls(target, task.categorical, rows, task.outcome(examples.truth[rows]), ~split.train & ~split.validation)


def screen(
    graph: GraphData, people: pd.DataFrame, selection: Selection, evidence: Evidence
) -> tuple[Selection, dict[str, Column]]:
    """`selection` less what may not be read, and the columns that remain."""
    columns, left_out = {}, []
    for name in (*selection.features, *({LABEL_COLUMN} & {*people.columns})):
        asked = name in selection.named or name == LABEL_COLUMN
        try:
            column = read_column(people[name], name)
            reason = _unusable(column) or (None if asked else _identifies(column) or _target_reason(column, evidence))
        except DataError as error:
            if asked or isinstance(error, VectorError):
                raise
            reason = error.message
        if reason:
            left_out.append(LeftOut(kind="property", name=name, reason=reason))
        else:
            is_code = column.kind == "number" and is_named_as_code(name)
            columns[name] = read_column(people[name], name, "category") if is_code else column
    for tie in selection.relations:
        asked = bool(tie.names(graph.labels) & {*selection.named})
        if tie in graph.edges and not asked and (reason := _relation_reason(graph, tie, evidence)):
            left_out.append(LeftOut(kind="relationship", name=str(tie), reason=reason))
    return selection.without(left_out), columns


def notes(graph: GraphData, selection: Selection, columns: dict[str, Column], evidence: Evidence) -> Iterator[str]:
    """What the user should know of the inputs that are kept."""
    if gaps := {name: int((~column.present).sum()) for name, column in columns.items() if not column.present.all()}:
        listed = ", ".join(f"{name} {count:,}" for name, count in gaps.items())
        yield f"People with a gap, which the model reads as information: {listed}."
    ties = [tie for tie in selection.relations if tie in graph.edges]
    for kind in sorted({tie.type for tie in ties}):
        if _one_class_lacks(_has_tie(graph, [tie for tie in ties if tie.type == kind]), evidence):
            yield (
                f"One class alone has almost no {kind} ties, as people who have left do. "
                "The model can tell that class by their absence, so the score is not a forecast."
            )


def _unusable(column: Column) -> str | None:
    """Why nothing can be learned from the column, even if the user asks for it."""
    if not column.present.any():
        return "no one has a usable value"
    values = column.texts if column.numbers is None else pd.Series(column.codes)
    constant = column.kind not in ("vector", "point") and values is not None and values.nunique() == 1
    return "the same for everyone" if constant and column.present.all() else None


def _relation_reason(graph: GraphData, tie: Relation, evidence: Evidence) -> str | None:
    """Why the relation is not read by default. Ties to context are judged as a property that names the node."""
    label, edges = tie.context(graph.labels), graph.edges[tie]
    if label is None:
        return _only_labelled(_has_tie(graph, [tie]), evidence) if len(graph.labels) == 1 else None
    person, people, nodes = (
        (tie.source, edges.source, edges.target) if tie.target == label else (tie.target, edges.target, edges.source)
    )
    if words_of(label).rstrip("s") == words_of(evidence.target).rstrip("s"):
        return f"{GIVEAWAY}: it is the target, as a node"
    node = np.full(graph.people_count, -1)
    np.maximum.at(node, people + graph.first_row(person), nodes)
    column = Column(f"{tie.type} {label}", "category", len(node), texts=pd.Series(node)[node >= 0])
    return _target_reason(column, evidence)


def _has_tie(graph: GraphData, ties: list[Relation]) -> NDArray[np.bool_]:
    tied = np.zeros(graph.people_count, bool)
    for tie in ties:
        for label, ends in ((tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)):
            if label in graph.labels:
                tied[graph.first_row(label) :][ends] = True
    return tied


def _one_class_lacks(present: NDArray[np.bool_], evidence: Evidence) -> bool:
    """Whether nearly all of one class lack what most other people have."""
    if not evidence.classes:
        return False
    has = pd.Series(present[evidence.rows]).groupby(evidence.truth).agg(["sum", "size"])
    others = (has["sum"].sum() - has["sum"]) / (has["size"].sum() - has["size"])
    return bool(((has["size"] >= _A_FEW) & (has["sum"] <= _LOST_TIES * has["size"]) & (others >= _KEPT_TIES)).any())


def _identifies(column: Column) -> str | None:
    count = int(column.present.sum())
    if count < _ENOUGH or column.kind not in ("category", "number"):
        return None
    different = int(column.codes.max()) + 1
    if column.texts is not None:
        sample = column.texts.iloc[:1000]
        addresses = sample.str.fullmatch(r"\S+@\S+\.\w+").mean() > 0.5
        named = re.search(r"\bname$", words_of(column.name)) and different > count / 2
        unique = different > _NEARLY_UNIQUE * count and not _ROLE.search(words_of(column.name))
        return IDENTIFIER if addresses or named or unique else None
    assert column.numbers is not None
    values = column.numbers[column.present]
    if different < count or (values % 1).any():
        return None
    serial = np.ptp(values) < _SERIAL * count or re.search(
        r"\b(id|no|nr|num|number|code|badge)$", words_of(column.name)
    )
    return IDENTIFIER if serial else None


def _target_reason(column: Column, evidence: Evidence) -> str | None:
    return _gives_away(column, evidence) or _only_labelled(column.present, evidence)


def _only_labelled(present: NDArray[np.bool_], evidence: Evidence) -> str | None:
    others = present[evidence.unlabelled]
    labelled = present[evidence.rows].mean()
    if (
        len(others) >= max(_ENOUGH, _REAL_SHARE * len(present))
        and labelled >= _COMMON
        and others.mean() <= _FAR_RARER * labelled
    ):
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


def _presence_tells(present: NDArray[np.bool_], truth: NDArray[np.float64]) -> bool:
    """As an exit date does: of two or three classes, one has it and another does not, with none between."""
    filled = pd.Series(present).groupby(truth).mean()
    clear = ((filled >= _HAS_IT) | (filled <= _LACKS_IT)).all() and (filled >= _HAS_IT).nunique() == 2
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
    if numbers is not None and related and _explained(truth, pd.Series(numbers).rank()) >= _NAMESAKE_CUT:
        return f"{GIVEAWAY}: the class is cut from it"
    return None


def _settles(cause: NDArray[np.generic], effect: NDArray[np.generic]) -> bool:
    """Whether `cause` removes nearly all the errors of guessing the commonest `effect`. A value seen once cannot."""
    pairs = pd.DataFrame({"cause": cause, "effect": effect})
    best = pairs.value_counts().groupby("cause").max()
    errors = len(pairs) - best[best > 1].sum() - min(2, (best == 1).sum())
    guessing = len(pairs) - pairs["effect"].value_counts().iloc[0]
    return bool(guessing >= _A_FEW and errors <= _ERRORS_LEFT * guessing)


def _explained(groups: NDArray[np.generic], values: pd.Series) -> float:
    """The adjusted share of the variance of `values` that lies between the groups."""
    within = values - values.groupby(groups).transform("mean")
    freedom = len(values) - len(np.unique(groups))
    return float(1 - (within**2).sum() / freedom / values.var()) if freedom > 0 and values.var() else 0.0
