"""Who is learnt from, and their truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.graph import GraphData
from kithgraph_gcn.arrays import Floats, Mask
from kithgraph_gcn.data.splits import Split, random_folds, roles_of
from kithgraph_gcn.tasks.base import Task, Truth

LABEL_COLUMN = ":label"


def people_of(graph: GraphData, names: tuple[str, ...]) -> pd.DataFrame:
    """The people of every label, one after the other. With several labels, the label is a column too."""
    frames = {label: graph.nodes[label].reindex(columns=list(names)) for label in graph.labels}
    if len(frames) == 1:
        return frames[graph.labels[0]]
    return pd.concat([frame.astype(object).assign(**{LABEL_COLUMN: label}) for label, frame in frames.items()])


@dataclass(frozen=True)
class Examples:
    """A row for each person. `truth` means nothing for those who are in no part of the split."""

    task: Task
    truth: Truth
    split: Split
    strays: int
    """How many of the target's values could not be read."""

    @classmethod
    def of(cls, people: pd.DataFrame, name: str, task: Task, config: TargetConfig, folds: int) -> Self:
        """Each part of a split is read apart, so that the values of its `test` people decide nothing."""
        stored, roles, parts, strays = people[name].reset_index(drop=True), {}, [], 0
        for role, among in roles_of(people, config.split).items():
            known = task.read(stored[among], name, config, task)
            assert known
            roles[role] = np.bincount(known.values.index, minlength=len(people)) > 0
            parts.append((known.values.index, task.truth(known.values)))
            strays += known.strays
        truth = np.zeros((len(people), *parts[0][1].shape[1:]), parts[0][1].dtype)
        for rows, part in parts:
            truth[rows] = part
        return cls(task, truth, random_folds(people.index, roles, folds, config.model.seed), strays)

    @property
    def labelled(self) -> Mask:
        return self.split.train | self.split.validation | self.split.test

    @cached_property
    def values(self) -> Floats:
        """The truth as estimators learn it: [people, width], and 0 for those whom nothing may be learnt from."""
        values = np.zeros((len(self.truth), len(self.task.prior)), np.float32)
        usable = self.split.train | self.split.validation
        values[usable] = self.task.encode(self.truth[usable])
        return values
