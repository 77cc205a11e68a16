"""The ensemble: estimators that are blended and calibrated together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, predict_all
from kithgraph_gcn.problems.values.estimators.blend import Blend, calibration_sample
from kithgraph_gcn.tasks.base import Scored, Task


class Candidate(NamedTuple):
    """A fitted estimator, whether or not the blend kept it, and its outputs."""

    estimator: CrossFitted
    outputs: Floats


def as_candidates(fitted: Sequence[CrossFitted], tensors: GraphTensors, labels: VisibleLabels) -> list[Candidate]:
    """Pairs each fitted estimator with its outputs for everyone."""
    return list(map(Candidate, fitted, predict_all(fitted, tensors, labels, np.arange(tensors.people))))


@dataclass(frozen=True)
class Ensemble:
    task: Task
    estimators: tuple[CrossFitted, ...]
    blend: Blend | None = None

    @classmethod
    def of(
        cls, candidates: list[Candidate], tensors: GraphTensors, examples: Examples, *, plain: bool = False
    ) -> tuple[Self, Floats]:
        """Gives the calibrated ensemble and everyone's outputs. If `plain`, it always chooses the likeliest class."""
        rows = calibration_sample(examples)
        sampled = [Candidate(each, outputs[rows]) for each, outputs in candidates]
        blended, kept = cls.blended(examples.task, sampled, examples, rows)
        everyone = np.arange(tensors.people)
        offsets = examples.offsets(tensors.columns, everyone)
        outputs = blended.mixed([candidates[at].outputs for at in kept], examples, everyone, offsets)
        held_out = scored(tensors, examples, rows, outputs[rows])
        return replace(blended, task=examples.task.calibrated(held_out, examples.truth[rows], plain=plain)), outputs

    @classmethod
    def blended(cls, task: Task, candidates: list[Candidate], examples: Examples, rows: Rows) -> tuple[Self, list[int]]:
        """Blends the `candidates` that earn a weight on `rows`. Gives the ensemble and those candidates' positions."""
        blend = Blend.fit([each.outputs for each in candidates], examples, rows)
        kept = np.flatnonzero(blend.weights.any(axis=0)).tolist()
        return cls(task, tuple(candidates[at].estimator for at in kept), blend.only(kept)), kept

    def mixed(self, outputs: list[Floats], examples: Examples, rows: Rows, offsets: Floats) -> Floats:
        assert self.blend
        return self.task.bounded(self.blend(outputs, examples, rows) + offsets)

    def predict(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
        outputs, examples = predict_all(self.estimators, tensors, labels, rows), labels.examples
        return self.mixed(outputs, examples, rows, examples.offsets(tensors.columns, rows))


def scored(tensors: GraphTensors, examples: Examples, rows: Rows, outputs: Floats) -> Scored:
    def describe(places: Rows) -> Floats:
        return np.hstack([tensors.x[rows[places]], outputs[places], tensors.neighbour_means(rows[places])])

    return Scored(outputs, examples.split.group[rows], describe, np.ones(len(rows)))
