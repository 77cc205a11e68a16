"""What is left out for what it holds. Only the values that may be fitted on are looked at."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.name_screens import words_of
from kithgraph_core.selection import GIVEAWAY, IDENTIFIER, LeftOut, Relation, Selection
from kithgraph_gcn.arrays import Mask, Rows
from kithgraph_gcn.data.evidence import A_FEW, ENOUGH, Evidence
from kithgraph_gcn.data.examples import LABEL_COLUMN, without_codes
from kithgraph_gcn.data.giveaways import ROLE, gives_away
from kithgraph_gcn.data.proxies import proxy_reason
from kithgraph_gcn.data.ratios import made_from_target
from kithgraph_gcn.features.columns import Column, VectorError, is_named_as_code, read_column
from kithgraph_gcn.graph.routes import Reach, Route, routes

T = TypeVar("T")

_NEARLY_UNIQUE = 0.9  # different values to a person; job titles are excused
_SERIAL = 1.5  # the range of whole numbers over their count: serial numbers have few holes
_REAL_SHARE = 0.02  # of everyone: fewer unlabelled people may be blank newcomers
_COMMON, _FAR_RARER = 0.3, 0.1  # among the labelled; and of that, among the others
_UNSHARED = 0.1  # of the items that people hold, for nodes still to be a copy of them
_LOST_TIES, _KEPT_TIES = 0.2, 0.7  # of one class, and of the others, who have a tie


def readable(people: pd.DataFrame, selection: Selection) -> tuple[Selection, dict[str, Column]]:
    """`selection` less the properties that nothing can be learnt from, and the columns that remain."""
    columns, reasons = {}, {}
    for name in (*selection.features, *({LABEL_COLUMN} & {*people.columns})):
        try:
            column = read_column(without_codes(people, name, selection), name)
        except DataError as error:
            if name in selection.named or isinstance(error, VectorError):
                raise
            reasons[name] = error.message
            continue
        if reason := unusable(column):
            reasons[name] = reason
        else:
            columns[name] = column
    return selection.without(LeftOut(kind="property", name=name, reason=why) for name, why in reasons.items()), columns


def screen(
    graph: GraphData, people: pd.DataFrame, selection: Selection, columns: dict[str, Column], evidence: Evidence | None
) -> tuple[Selection, dict[str, Column]]:
    """`selection` less what may not be read unless it is asked for, and the columns that remain."""
    audited = audited_columns(people, selection)
    reasons = _property_reasons(columns, {*selection.named, LABEL_COLUMN}, audited, evidence)
    ties = _relation_reasons(graph, selection, audited, evidence)
    left_out = [LeftOut(kind="property", name=name, reason=reason) for name, reason in sorted(reasons.items())]
    left_out += [LeftOut(kind="relationship", name=str(tie), reason=reason) for tie, reason in sorted(ties.items())]
    kept = {name: column for name, column in columns.items() if name not in reasons}
    for name in [name for name, column in kept.items() if column.kind == "number" and is_named_as_code(name)]:
        kept[name] = read_column(without_codes(people, name, selection), name, "category")
    return selection.without(left_out), kept


def embed_model(column: Column, name: str, config: TargetConfig) -> str | None:
    """The sentence model for a column, if the config asks for one: by the column's name, or by its bare `name`."""
    if {column.name, name}.isdisjoint(config.embed):
        return None
    if column.texts is None:
        raise ConfigError(f"`embed` takes text, but '{column.name}' holds {column.kind}s. Take it off the list.")
    return config.embed_model


def audited_columns(people: pd.DataFrame, selection: Selection) -> list[Column]:
    columns = []
    for name in selection.audit:
        with suppress(DataError):  # The audit says why.
            columns.append(read_column(people[name], name))
    return columns


def _property_reasons(
    columns: dict[str, Column], asked: set[str], audited: list[Column], evidence: Evidence | None
) -> dict[str, str]:
    reasons = only_labelled({name: column.present for name, column in columns.items()}, evidence) if evidence else {}
    for name in columns.keys() - asked:
        column = columns[name]
        if reason := identifies(column) or proxy_reason(column, audited) or gives_away(column, evidence):
            reasons[name] = reason
    rest = [each for name, each in columns.items() if name not in reasons]
    for name in made_from_target(rest, evidence) if evidence else ():
        reasons[name] = f"{GIVEAWAY}: it is worked out from the target"
    return {name: reason for name, reason in reasons.items() if name not in asked}


def _relation_reasons(
    graph: GraphData, selection: Selection, audited: list[Column], evidence: Evidence | None
) -> dict[Relation, str]:
    labels = graph.labels
    ties = [tie for tie in selection.relations if tie in graph.edges]
    ties = [tie for tie in ties if not (selection.link and tie.type == selection.target and not tie.context(labels))]
    # Among several labels, a type of tie may be one label's alone.
    judged = [tie for tie in ties if (tie.context(labels) or len(labels) == 1) and not tie.is_onward(labels)]
    reasons = only_labelled({tie: _has_tie(graph, [tie]) for tie in judged}, evidence) if evidence else {}
    for route in routes(labels, ties):
        column, label = _memberships(graph, route), route[-1].ends[1]
        reason = proxy_reason(column, audited) or gives_away(column, evidence)
        if words_of(label).rstrip("s") == words_of(selection.target).rstrip("s"):
            reason = f"{GIVEAWAY}: it is the target, as a node"
        elif evidence and evidence.items is not None and _mirrors(graph, route, evidence.rows, evidence.items):
            reason = f"{GIVEAWAY}: it is the list, as nodes"
        reasons |= dict.fromkeys(route[-1].relations if reason else (), reason or "")
    return {tie: reason for tie, reason in reasons.items() if not tie.is_named(labels, selection.named)}


def notes(graph: GraphData, selection: Selection, columns: dict[str, Column], evidence: Evidence) -> Iterator[str]:
    """What the user should know of the inputs that are kept."""
    own = {name: columns[name].present for name in selection.features}
    if gaps := {name: int((~present).sum()) for name, present in own.items() if not present.all()}:
        listed = ", ".join(f"{name} {count:,}" for name, count in gaps.items())
        yield f"People with a gap, which the model reads as information: {listed}."
    ties = [tie for tie in selection.relations if tie in graph.edges]
    for kind in sorted({tie.type for tie in ties}):
        if _one_class_lacks(_has_tie(graph, [tie for tie in ties if tie.type == kind]), evidence):
            yield (
                f"One class alone has almost no {kind} ties, as people who have left do. "
                "The model can tell that class by their absence, so the score is not a forecast."
            )


def unusable(column: Column) -> str | None:
    """Why nothing can be learned from the column, even if the user asks for it."""
    if not column.present.any():
        return "no one has a usable value"
    values = column.texts if column.numbers is None else pd.Series(column.codes)
    constant = column.kind not in ("vector", "point") and values is not None and values.nunique() == 1
    return "the same for everyone" if constant and column.present.all() else None


def _memberships(graph: GraphData, route: Route) -> Column:
    """Ties to context, as a property that names the node."""
    reach = Reach.of(route, graph)
    node = pd.Series(reach.pooled(np.arange(reach.matrices[-1].shape[1], dtype=np.float64), "highest"))
    name = f"{route[-1].type} {route[-1].ends[1]}"
    return Column(name, "category", len(node), texts=node.dropna().astype(np.int64).astype("str"))


def _mirrors(graph: GraphData, route: Route, rows: Rows, items: pd.DataFrame) -> bool:
    """Whether each item has a node whose members are just those who hold it."""
    members, held = route[0].matrix(graph, to_ties=False)[rows], items.to_numpy(np.float32)
    if route[1:] or not members.nnz:
        return False
    shared = members.T @ held
    unshared = members.sum(axis=0)[:, None] + held.sum(axis=0) - 2 * shared
    return bool(unshared.min(axis=0).sum() <= _UNSHARED * held.sum())


def _has_tie(graph: GraphData, ties: list[Relation]) -> Mask:
    tied = np.zeros(graph.people_count, bool)
    for tie in ties:
        for label, ends in ((tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)):
            if label in graph.labels:
                tied[graph.first_row(label) :][ends] = True
    return tied


def _one_class_lacks(present: Mask, evidence: Evidence) -> bool:
    """Whether nearly all of one class lack what most other people have."""
    if not evidence.classes:
        return False
    has = pd.Series(present[evidence.rows]).groupby(evidence.truth).agg(["sum", "size"])
    others = (has["sum"].sum() - has["sum"]) / (has["size"].sum() - has["size"])
    return bool(((has["size"] >= A_FEW) & (has["sum"] <= _LOST_TIES * has["size"]) & (others >= _KEPT_TIES)).any())


def identifies(column: Column) -> str | None:
    count = int(column.present.sum())
    if count < ENOUGH or column.kind not in ("category", "number"):
        return None
    different = int(column.codes.max()) + 1
    if column.texts is not None:
        sample = column.texts.iloc[:1000]
        addresses = sample.str.fullmatch(r"\S+@\S+\.\w+").mean() > 0.5
        named = re.search(r"\bname$", words_of(column.name)) and different > count / 2
        unique = different > _NEARLY_UNIQUE * count and not ROLE.search(words_of(column.name))
        return IDENTIFIER if addresses or named or unique else None
    assert column.numbers is not None
    values = column.numbers[column.present]
    if different < count or (values % 1).any():
        return None
    serial = np.ptp(values) < _SERIAL * count or re.search(
        r"\b(id|no|nr|num|number|code|badge)$", words_of(column.name)
    )
    return IDENTIFIER if serial else None


def only_labelled(presences: dict[T, Mask], evidence: Evidence) -> dict[T, str]:
    """The inputs that the gaps lack. Where they lack most inputs, as bare records do, one must be lacking far more."""
    if evidence.gaps.sum() < max(ENOUGH, _REAL_SHARE * len(evidence.gaps)):
        return {}
    shares = {name: (has[evidence.rows].mean(), has[evidence.gaps].mean()) for name, has in presences.items()}
    ratios = {name: others / labelled for name, (labelled, others) in shares.items() if labelled >= _COMMON}
    usual = min(1, np.median([*ratios.values()])) if len(ratios) > 2 else 1
    return {
        name: "{:.0%} of labelled people have it, but only {:.0%} of the others".format(*shares[name])
        for name, ratio in ratios.items()
        if ratio <= _FAR_RARER * usual
    }
