"""An ensemble for one kind of gap: blended and calibrated on known people who were made to resemble it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.examples import ENOUGH, Examples
from kithgraph_gcn.data.support import BLANK, TIES, Support
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import Graph
from kithgraph_gcn.problems.values.estimators.base import CrossFitted
from kithgraph_gcn.problems.values.estimators.ensemble import Candidate, Ensemble
from kithgraph_gcn.tasks.base import RARE_CLASS, Scored

_EVEN = 5  # gaps' worth of equal weights, so that one or two gaps do not decide who counts
_LEAF, _LEAVES = 10, 120  # people in a leaf, at least, so that no one stands for many gaps alone; and leaves, at most


class Profile(NamedTuple):
    """What the size of some people's errors may depend on."""

    support: Floats
    own: Floats
    outputs: Floats

    @classmethod
    def of(cls, tensors: GraphTensors, rows: Rows, support: Floats, outputs: Floats) -> Self:
        return cls(support, tensors.x[rows], outputs)

    def scored(self, groups: Rows, weights: Doubles | None = None) -> Scored:
        weights = np.ones(len(groups)) if weights is None else weights
        return Scored(self.outputs, groups, lambda places: np.hstack([each[places] for each in self]), weights)


class Trial(NamedTuple):
    """Known people, scored as one kind of gap. Someone may be there twice, thinned in two ways."""

    examples: Examples
    rows: Rows
    profile: Profile

    @property
    def common(self) -> Mask:
        """Whose class several known people hold, of those that their member saw."""
        examples, split = self.examples, self.examples.split
        if not examples.task.categorical:
            return np.ones(len(self.rows), bool)
        holders = np.array([examples.values[split.visible_to(fold)].sum(axis=0) for fold in range(split.folds)])
        common = (holders[split.fold[self.rows]] * examples.values[self.rows]).sum(axis=1) >= RARE_CLASS
        return np.asarray(common | (common.sum() < ENOUGH))

    def weights(self, gaps: Profile) -> Doubles:
        """How many of the real `gaps` each stands for, over the mean. Trees put those together who are alike in
        error, prediction and support, and each leaf's gaps are shared among its people."""
        from sklearn.ensemble import ExtraTreesRegressor

        if not len(gaps.outputs):
            return np.ones(len(self.rows))
        outputs = self.profile.outputs
        errors = np.sqrt(self.examples.task.squared_errors(self.examples.truth[self.rows], outputs))
        alike = np.column_stack([errors, outputs.max(axis=1), self.profile.support[:, [TIES, BLANK]]])
        x, theirs = (np.column_stack([*each, each.outputs.max(axis=1)]) for each in (self.profile, gaps))
        forest = ExtraTreesRegressor(20, min_samples_leaf=max(_LEAF, len(x) // _LEAVES), random_state=0)
        forest.fit(x, alike / (alike.std(axis=0) + 1e-6))
        shares = [
            np.bincount(real, minlength=ours.max() + 1)[ours] / np.bincount(ours)[ours]
            for ours, real in zip(forest.apply(x).T, forest.apply(theirs).T, strict=True)
        ]
        return np.asarray((np.mean(shares, axis=0) * len(x) + _EVEN) / (len(theirs) + _EVEN))


def tried(
    usual: Ensemble, estimators: Sequence[CrossFitted], graphs: Iterable[Graph], support: Support
) -> tuple[Ensemble, Trial]:
    """The blend of `estimators` that does best on the people of `graphs`, and how it does."""
    parts = []
    for tensors, labels, everyone in graphs:
        examples = labels.examples
        if len(rows := np.intersect1d(everyone, examples.split.calibration_rows)):
            predicted = (each.predict(tensors, labels, rows) for each in estimators)
            offsets = examples.offsets(tensors.columns, rows)
            parts.append((rows, support(tensors, labels, rows), tensors.x[rows], offsets, *predicted))
    rows, supports, own, offsets, *outputs = map(np.concatenate, zip(*parts, strict=True))
    expert, kept = Ensemble.blended(usual.task, list(map(Candidate, estimators, outputs)), examples, rows)
    mixed = expert.mixed([outputs[at] for at in kept], examples, rows, offsets)
    return replace(expert, task=usual.task.with_class_weight_power(0)), Trial(
        examples, rows, Profile(supports, own, mixed)
    )


def tempered(usual: Ensemble, twins: Sequence[CrossFitted], graph: Graph, support: Support) -> tuple[Ensemble, Trial]:
    """`usual`, only as sure as its estimators' `twins` may be on the people of `graph`, and how they do.

    The blend stays as it is: a few teams are too few to choose weights by.
    """
    assert usual.blend
    tensors, labels, rows = graph
    examples, outputs = labels.examples, [each.predict(tensors, labels, rows) for each in twins]
    offsets = examples.offsets(tensors.columns, rows)
    profile = Profile.of(tensors, rows, support(tensors, labels, rows), usual.mixed(outputs, examples, rows, offsets))
    common = Trial(examples, rows, profile).common
    temperature = usual.task.fit_temperature(profile.outputs[common], examples.values[rows[common]])
    blend = replace(usual.blend, temperature=usual.blend.temperature * temperature)
    expert = replace(
        usual, blend=blend, task=usual.task.with_class_weight_power(temperature)
    )  # so that it chooses as `usual` does
    return expert, Trial(examples, rows, profile._replace(outputs=expert.mixed(outputs, examples, rows, offsets)))


def calibrated(expert: Ensemble, trial: Trial, weights: Doubles) -> Ensemble:
    common, examples = trial.common, trial.examples
    profile, rows = Profile(*(each[common] for each in trial.profile)), trial.rows[common]
    scored = profile.scored(examples.split.group[rows], weights[common])
    return replace(expert, task=expert.task.calibrated(scored, examples.truth[rows], plain=True))
