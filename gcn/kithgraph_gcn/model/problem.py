"""From a graph and a target to a learning problem: who is labelled, and what may be read."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import TargetConfig, Task
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import LeftOut, Selection
from kithgraph_gcn.features import screens
from kithgraph_gcn.features.columns import Column, VectorError, folded, is_named_as_code, read_column
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.features.target import Amount, Classes, fit_amount, fit_classes, infer_task, read_target
from kithgraph_gcn.training.budget import Budget, plan
from kithgraph_gcn.training.folds import Folds, key_hashes

MIN_LABELLED = 10
LABEL_COLUMN = ":label"
_ROLES = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val"), "validation"
)
_EVIDENCE = 20_000


@dataclass(frozen=True)
class Problem:
    graph: GraphData
    selection: Selection
    wanted: TargetConfig
    target: Classes | Amount
    task_reason: str
    truth: NDArray[np.float64]
    """Each person's value or class number, or NaN."""
    folds: Folds
    test: NDArray[np.bool_]
    columns: dict[str, Column]
    budget: Budget
    notes: tuple[str, ...]
    spelling: Spelling
    """Of the target."""
    strays: int

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def counts(self) -> dict[str, int]:
        graph, ties = self.graph, self.selection.relations
        return {
            "people": graph.people_count,
            "ties": sum(len(graph.edges[tie].source) for tie in ties if tie in graph.edges),
            "stray_ties": graph.stray_ties,
            "known": int((~np.isnan(self.truth)).sum()),
        }


def people_of(graph: GraphData, names: tuple[str, ...]) -> pd.DataFrame:
    """The people of every label, one after the other. With several labels, the label is a column too."""
    frames = [graph.nodes[label].reindex(columns=list(names)) for label in graph.labels]
    if len(frames) == 1:
        return frames[0]
    named = [
        frame.astype(object).assign(**{LABEL_COLUMN: label}) for frame, label in zip(frames, graph.labels, strict=True)
    ]
    return pd.concat(named)


def roles_of(people: pd.DataFrame, split: str | None) -> dict[str, NDArray[np.bool_]]:
    """Who is `train`, `validation` and `test`. With no split, everyone is `train`."""
    roles = pd.Series("train", range(len(people)))
    if split:
        roles = folded(people[split].reset_index(drop=True).dropna()).map(_ROLES)
        if odd := int(roles.isna().sum()):
            raise DataError(
                f"The split '{split}' holds train, validation or test, but {odd:,} people have another value."
            )
    return {role: np.bincount(roles.index[roles == role], minlength=len(people)) > 0 for role in {*_ROLES.values()}}


def pose(graph: GraphData, selection: Selection, wanted: TargetConfig) -> Problem:
    """Read the target and screen the inputs. The values of a split's `test` people decide nothing."""
    name, people = selection.target, people_of(graph, selection.properties)
    roles = roles_of(people, selection.split)
    stored = people[name].reset_index(drop=True)
    train = read_target(stored[roles["train"]], name, wanted)
    target, reason = _fit_target(train.values, stored, selection, wanted)
    known = [
        train,
        *(
            read_target(stored[roles[role]], name, wanted, target.task, train.spelling)
            for role in ("validation", "test")
        ),
    ]
    truth = np.full(len(people), np.nan)
    for each in known:
        truth[each.values.index] = target.truth(each.values)
    labelled = ~np.isnan(truth)
    fitted, validation = labelled & roles["train"], labelled & roles["validation"]
    if 0 < validation.sum() < MIN_LABELLED:
        raise DataError(f"A split needs {MIN_LABELLED} labelled validation people or none, but has {validation.sum()}.")

    folds = Folds(1, key_hashes(people.index, wanted.model.seed), fitted, validation)
    rows = folds.sample(np.flatnonzero(fitted), _EVIDENCE)
    evidence = screens.Evidence(name, isinstance(target, Classes), rows, truth[rows], ~fitted & ~validation)
    columns, left_out = _screen_columns(people, selection, evidence)
    selection = selection.without([*left_out, *_screen_relations(graph, selection, evidence)])
    budget = plan(graph, selection, columns, int(fitted.sum()), target.outputs, wanted.model)
    single = wanted.model.preset == "paper" and validation.any()
    folds = replace(folds, count=1 if single else budget.folds)
    if min(folds.seen_by(member).sum() for member in range(folds.count)) < 3:
        raise DataError(f"Too few people have '{name}' to hold some of them out. Label more, or try another seed.")
    notes = _notes(graph, selection, columns, evidence)
    return Problem(
        graph,
        selection,
        wanted,
        target,
        reason,
        truth,
        folds,
        labelled & roles["test"],
        columns,
        budget,
        notes,
        train.spelling,
        sum(each.strays for each in known),
    )


def _fit_target(
    known: pd.Series, stored: pd.Series, selection: Selection, wanted: TargetConfig
) -> tuple[Classes | Amount, str]:
    name = selection.target
    if len(known) < MIN_LABELLED:
        among = f" among those whose '{selection.split}' is train" if selection.split else ""
        raise DataError(
            f"Training needs at least {MIN_LABELLED} people with a known '{name}', but there are {len(known)}{among}. "
            "Label more people."
        )
    task, reason = (wanted.task, "the config says so") if wanted.task else infer_task(known, name)
    if known.nunique() > 1:
        if task == "regression":
            floats = pd.api.types.infer_dtype(stored[known.index]) == "floating"
            return fit_amount(known, whole=known.dtype.kind == "i" and not floats), reason
        as_stored = pd.api.types.infer_dtype(stored[known.index]) == "string" and wanted.absent is None
        classes = fit_classes(known, stored[known.index] if as_stored else known, name)
        if classes.outputs > 1:
            return classes, reason
    raise DataError(
        f"Everyone with a known '{name}' has the same value, so there is one class and nothing to learn. "
        f"If having no value means false, set `absent = false` under [targets.{name}] in kithgraph.toml."
    )


def _screen_columns(
    people: pd.DataFrame, selection: Selection, evidence: screens.Evidence
) -> tuple[dict[str, Column], list[LeftOut]]:
    columns, left_out = {}, []
    for name in (*selection.features, *({LABEL_COLUMN} & {*people.columns})):
        asked = name in selection.named or name == LABEL_COLUMN
        try:
            column = read_column(people[name], name)
            reason = screens.unusable(column) or (None if asked else screens.property_reason(column, evidence))
        except DataError as error:
            if asked or isinstance(error, VectorError):
                raise
            reason = error.message
        if reason:
            left_out.append(LeftOut(kind="property", name=name, reason=reason))
        elif column.kind == "number" and is_named_as_code(name):
            columns[name] = read_column(people[name], name, "category")
        else:
            columns[name] = column
    return columns, left_out


def _screen_relations(graph: GraphData, selection: Selection, evidence: screens.Evidence) -> list[LeftOut]:
    return [
        LeftOut(kind="relationship", name=str(tie), reason=reason)
        for tie in selection.relations
        if tie in graph.edges
        and not tie.names(graph.labels) & {*selection.named}
        and (reason := screens.relation_reason(graph, tie, evidence))
    ]


def _notes(
    graph: GraphData, selection: Selection, columns: dict[str, Column], evidence: screens.Evidence
) -> tuple[str, ...]:
    notes = []
    if gaps := {name: int((~column.present).sum()) for name, column in columns.items() if not column.present.all()}:
        listed = ", ".join(f"{name} {count:,}" for name, count in gaps.items())
        notes.append(f"People with a gap, which the model reads as information: {listed}.")
    ties = [tie for tie in selection.relations if tie in graph.edges]
    for kind in sorted({tie.type for tie in ties}):
        if screens.one_class_lacks(screens.has_tie(graph, [tie for tie in ties if tie.type == kind]), evidence):
            notes.append(
                f"One class alone has almost no {kind} ties, as people who have left do. "
                "The model can tell that class by their absence, so the score is not a forecast."
            )
    return tuple(notes)
