"""A fitted model in memory: its parts, their blend and its calibration."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter, ValidationError

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.model import Model
from kithgraph_core.naming import output_name
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.features.target import Amount, Classes
from kithgraph_gcn.model.blend import Blend
from kithgraph_gcn.model.uncertainty import ClassSets, Intervals
from kithgraph_gcn.training.race import Part
from kithgraph_gcn.training.scene import Layout, Scene


@dataclass(frozen=True)
class Ensemble:
    wanted: TargetConfig
    target: Annotated[Classes | Amount, Field(discriminator="task")]
    layout: Layout
    folds: int
    averaged: bool
    """Whether people outside the folds get the mean of all members, rather than the member of their hash."""
    parts: tuple[Part, ...]
    blend: Blend
    uncertainty: Annotated[Intervals | ClassSets, Field(discriminator="type")]
    spelling: Spelling = field(default_factory=Spelling)
    """Of the target."""

    def to_model(self, selection: Selection, evaluation: Evaluation) -> Model:
        arrays: dict[str, NDArray[Any]] = {}
        return Model(
            selection, evaluation, TypeAdapter(Ensemble).dump_python(self, mode="json", context=arrays), arrays
        )

    @staticmethod
    def of(model: Model) -> Ensemble:
        try:
            return TypeAdapter(Ensemble).validate_python(model.state, context=model.arrays)
        except (ValidationError, KeyError):
            raise DataError("The model's file is damaged. Train the model again.") from None

    def outputs(self, scene: Scene, rows: Rows) -> Floats:
        """The blend's probabilities, or standard scores."""
        return self.mix(scene, rows, [part_outputs(part, scene, rows, self.averaged) for part in self.parts])

    def mix(self, scene: Scene, rows: Rows, outputs: list[Floats]) -> Floats:
        mixed = self.blend(outputs, blend_folds(scene, rows))
        return np.clip(mixed, self.target.low, self.target.high) if isinstance(self.target, Amount) else mixed

    def frame(self, scene: Scene, rows: Rows, outputs: Floats, name: str) -> pd.DataFrame:
        """The properties to write for `rows`."""
        if isinstance(self.target, Amount):
            assert isinstance(self.uncertainty, Intervals)
            columns = _amounts(self.target, outputs[:, 0], self.uncertainty.half_widths(scene, rows, outputs))
        else:
            assert isinstance(self.uncertainty, ClassSets)
            columns = _classes(self.target, outputs, *self.uncertainty.choose(outputs))
        return pd.DataFrame({output_name(name, suffix): column for suffix, column in columns.items()})


def blend_folds(scene: Scene, rows: Rows) -> NDArray[np.intp]:
    folds = scene.folds
    return np.where((folds.fitted | folds.validation)[rows], folds.fold[rows], -1)


def part_outputs(part: Part, scene: Scene, rows: Rows, averaged: bool) -> Floats:
    """People who were fitted on are scored by the member that never saw them; the others see every known value."""
    folds = scene.folds
    fold, inside = folds.fold[rows], folds.fitted[rows]
    outputs = np.zeros((len(rows), len(scene.prior)), np.float32)
    for k, member in enumerate(part.members):
        held, others = np.flatnonzero(inside & (fold == k)), np.flatnonzero(~inside & (averaged | (fold == k)))
        views = [(sight, places) for sight, places in ((k, held), (None, others)) if len(places)]
        if views:
            results = member.predict(scene, [(sight, rows[places]) for sight, places in views])
            for (sight, places), result in zip(views, results, strict=True):
                outputs[places] += result / (folds.count if sight is None and averaged else 1)
    return outputs


def _amounts(target: Amount, centre: Floats, half: Floats) -> dict[str, NDArray[Any]]:
    columns = {}
    for suffix, standard in (("", centre), ("_low", centre - half), ("_high", centre + half)):
        values = target.decode(standard)
        columns[suffix] = np.rint(np.clip(values, -9e18, 9e18)).astype(np.int64) if target.whole else values
    return columns


def _classes(
    target: Classes, probabilities: Floats, chosen: NDArray[np.intp], sets: NDArray[np.bool_]
) -> dict[str, NDArray[Any] | pd.Series]:
    values = pd.Series(target.values).to_numpy()
    row, code = np.nonzero(sets)
    members = values[code[np.lexsort((-probabilities[row, code], code != chosen[row], row))]].tolist()
    ends = np.cumsum(sets.sum(axis=1)).tolist()
    columns = {
        "": values[chosen],
        "_confidence": probabilities[np.arange(len(chosen)), chosen].astype(np.float64).round(6),
        "_set": pd.Series([members[start:end] for start, end in zip([0, *ends], ends, strict=False)], dtype=object),
    }
    if target.positive is not None:
        columns["_probability"] = probabilities[:, target.positive].astype(np.float64).round(6)
    return columns
