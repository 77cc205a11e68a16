"""The examples that a model learns from: each person's true value, and their place in the split."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import among, concerned
from kithgraph_core.naming import LABEL_COLUMN
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.proportions import ProRata
from kithgraph_gcn.data.repeats import Repeats
from kithgraph_gcn.data.scales import Scales
from kithgraph_gcn.data.splits import Split, key_hashes, random_folds, roles_of
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.tasks.base import Task, Truth

MIN_PEOPLE, MIN_PER_CLASS = 10, 5  # the fewest people, overall and in one class, for a share to be more than chance


def people_of(graph: GraphData, names: tuple[str, ...]) -> pd.DataFrame:
    """Gives the people of every label in one frame. With several labels, the label is a column too."""
    frames = {label: graph.nodes[label].reindex(columns=list(names)) for label in graph.labels}
    if len(frames) == 1:
        return frames[graph.labels[0]]
    return pd.concat([frame.astype(object).assign(**{LABEL_COLUMN: label}) for label, frame in frames.items()])


def without_codes(people: pd.DataFrame, name: str, selection: Selection) -> pd.Series:
    """Gives a property's values, with a gap in place of each code that means "unknown"."""
    coded = among(people[name], selection.codes(name))
    return people[name].astype(object).mask(coded, None) if coded.any() else people[name]


@dataclass(frozen=True)
class Reading:
    """How training turned people into examples, kept so that another day's people are read in the same way."""

    config: TargetConfig
    repeats: Repeats | None = None
    scales: Scales | None = None
    pro_rata: ProRata | None = None

    def examples(self, people: pd.DataFrame, selection: Selection, task: Task, folds: int) -> "Examples":
        """Reads the target separately for each part of the split, so that `test` values influence nothing."""
        stored, roles, parts, strays = people[selection.target].reset_index(drop=True), {}, [], 0
        for role, rows in roles_of(people, selection).items():
            known = task.read(stored[rows], selection.target, self.config, task)
            assert known
            roles[role] = np.bincount(known.values.index, minlength=len(people)) > 0
            parts.append((known.values.index, task.truth(known.values)))
            strays += known.strays
        truth = np.zeros((len(people), *parts[0][1].shape[1:]), parts[0][1].dtype)
        for rows, part in parts:
            truth[rows] = part
        hashes = key_hashes(people.index, self.config.model.seed)
        split = random_folds(self.repeats.merged(hashes) if self.repeats else hashes, roles, folds)
        if self.repeats:
            split = replace(split, held=split.train | np.isin(split.order, self.repeats.known))
        examples = Examples(task, truth, split, concerned(people, selection), strays)
        if not self.scales:
            return examples
        scale = self.scales.factors_of(people, np.where(examples.gaps, np.nan, truth))
        return replace(examples, truth=truth / np.nan_to_num(scale, nan=1), scales=self.scales, scale=scale)


class Past(NamedTuple):
    """Examples from earlier days, in the columns of X that are people's own. An amount is less its last known value."""

    people: Rows
    x: Floats
    values: Floats


@dataclass(frozen=True)
class Examples:
    """Everyone's true value and role, one row a person. `truth` means nothing for people in no part of the split."""

    task: Task
    truth: Truth
    split: Split
    concerned: Mask
    """The people to whom the target applies, by its `where`."""
    strays: int
    """How many of the target's values could not be read."""
    scales: Scales | None = None
    scale: Doubles | None = None
    """The divisor of each person's amount, where the target has several scales. It is NaN if the scale is unknown."""
    pro_rata: ProRata | None = None
    shares: Doubles | None = None
    """Each person's share of the usual hours, where the target is in proportion to hours."""
    past: Past | None = None

    def pro_rated(self, pro_rata: ProRata | None, columns: dict[str, Column]) -> "Examples":
        return replace(self, pro_rata=pro_rata, shares=pro_rata.shares(columns) if pro_rata else None)

    def offsets(self, columns: dict[str, Column], rows: Rows) -> Floats:
        """Gives the pro rata offset that is added to the estimators' outputs for `rows`, from their hours."""
        if not self.pro_rata:
            return np.zeros((len(rows), 1), np.float32)
        return self.task.offsets(self.pro_rata.shares(columns, rows))

    def encoded(self, amounts: Doubles, people: Rows, offsets: Floats) -> Floats:
        """Encodes other `amounts` of `people` as their `values` are encoded, and a missing one as 0."""
        scale = 1 if self.scale is None else np.nan_to_num(self.scale[people], nan=1)
        return np.nan_to_num(self.task.encode(amounts / scale) - offsets)

    @cached_property
    def gaps(self) -> Mask:
        """The people whose value is to be filled in. That includes `test` people, whose values training never sees."""
        return self.concerned & ~self.split.train & ~self.split.validation

    @property
    def labelled(self) -> Mask:
        return self.split.train | self.split.validation | self.split.test

    def on_own_scales(self, written: pd.DataFrame, rows: Rows) -> pd.DataFrame:
        """Converts the `written` columns of `rows` back to each person's own scale, such as hourly pay."""
        return self.scales.applied(written, self.scale[rows]) if self.scales and self.scale is not None else written

    def in_own_units(self, amounts: Truth, rows: Rows) -> Truth:
        """Converts the `amounts` of `rows`, as [rows] or [rows, width], from the model's one scale to their own."""
        return amounts if self.scale is None else (amounts.T * np.nan_to_num(self.scale[rows], nan=1)).T

    @property
    def counts(self) -> dict[str, int]:
        return {"known": int(self.labelled.sum()), "gaps": int((self.concerned & ~self.labelled).sum())}

    @cached_property
    def values(self) -> Floats:
        """The encoded truth that estimators learn: [people, width], and 0 outside `train` and `validation`."""
        values = np.zeros((len(self.truth), len(self.task.prior)), np.float32)
        usable = self.split.train | self.split.validation
        values[usable] = self.task.encode(self.truth[usable])
        if self.shares is not None:
            values[usable] -= self.task.offsets(self.shares[usable])
        return values
