"""The expert for one kind of gap: an ensemble blended and calibrated on known people made to resemble that kind."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE, Examples
from kithgraph_gcn.data.support import BLANK, TIES, Support
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import Graph
from kithgraph_gcn.problems.values.estimators.base import CrossFitted
from kithgraph_gcn.problems.values.estimators.ensemble import Candidate, Ensemble
from kithgraph_gcn.tasks.base import RARE_CLASS, Scored

_EVEN = 5  # pseudo-count of gaps with equal weights, so that one or two real gaps do not decide the weights
_LEAF, _LEAVES = 10, 120  # least people a leaf, so that no one alone stands for many gaps; most leaves a tree


class Profile(NamedTuple):
    """The predictors of the size of each person's error: their support, own features and outputs."""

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
    """Known people, scored as if they were one kind of gap. A person may appear twice, thinned in two ways."""

    examples: Examples
    rows: Rows
    profile: Profile

    @property
    def common(self) -> Mask:
        """Marks the people whose class is not rare in their member's training data, or everyone if too few are."""
        examples, split = self.examples, self.examples.split
        if not examples.task.categorical:
            return np.ones(len(self.rows), bool)
        holders = np.array([examples.values[split.visible_to(fold)].sum(axis=0) for fold in range(split.folds)])
        common = (holders[split.fold[self.rows]] * examples.values[self.rows]).sum(axis=1) >= RARE_CLASS
        return np.asarray(common | (common.sum() < MIN_PEOPLE))

    def weights(self, gaps: Profile) -> Doubles:
        """Gives each person an importance weight, of mean about 1, for the number of real `gaps` that are like them.
        Extra trees group people by error, prediction and support, and each leaf's gaps are shared among its people."""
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


def blend_expert(
    usual: Ensemble, estimators: Sequence[CrossFitted], graphs: Iterable[Graph], support: Support
) -> tuple[Ensemble, Trial]:
    """Blends `estimators` for the people of the thinned `graphs`, and gives that ensemble with its trial on them."""
    parts = []
    for tensors, labels, everyone in graphs:
        examples = labels.examples
        if len(rows := np.sort(everyone[np.isin(everyone, examples.split.calibration_rows, kind="table")])):
            predicted = (each.predict(tensors, labels, rows) for each in estimators)
            offsets = examples.offsets(tensors.columns, rows)
            parts.append((rows, support(tensors, labels, rows), tensors.x[rows], offsets, *predicted))
    rows, supports, own, offsets, *outputs = map(np.concatenate, zip(*parts, strict=True))
    expert, kept = Ensemble.blended(usual.task, list(map(Candidate, estimators, outputs)), examples, rows)
    mixed = expert.mixed([outputs[at] for at in kept], examples, rows, offsets)
    trial = Trial(examples, rows, Profile(supports, own, mixed))
    return replace(expert, task=usual.task.with_class_weight_power(0)), trial


def recalibrated_on_teams(
    usual: Ensemble, twins: Sequence[CrossFitted], graph: Graph, support: Support
) -> tuple[Ensemble, Trial]:
    """Recalibrates the temperature of `usual` on its `twins`, which were trained on folds that hold out whole teams.
    The blend's weights are kept, since a few teams are too few to choose weights by."""
    assert usual.blend
    tensors, labels, rows = graph
    examples, outputs = labels.examples, [each.predict(tensors, labels, rows) for each in twins]
    offsets = examples.offsets(tensors.columns, rows)
    profile = Profile.of(tensors, rows, support(tensors, labels, rows), usual.mixed(outputs, examples, rows, offsets))
    common = Trial(examples, rows, profile).common
    temperature = usual.task.fit_temperature(profile.outputs[common], examples.values[rows[common]])
    blend = replace(usual.blend, temperature=usual.blend.temperature * temperature)
    task = usual.task.with_class_weight_power(temperature)  # so that it chooses the same classes as `usual`
    expert = replace(usual, blend=blend, task=task)
    return expert, Trial(examples, rows, profile._replace(outputs=expert.mixed(outputs, examples, rows, offsets)))


def calibrated(expert: Ensemble, trial: Trial, weights: Doubles) -> Ensemble:
    """Sizes the expert's conformal intervals or sets on the weighted trial, leaving out people of rare classes."""
    common, examples = trial.common, trial.examples
    profile, rows = Profile(*(each[common] for each in trial.profile)), trial.rows[common]
    scored = profile.scored(examples.split.group[rows], weights[common])
    return replace(expert, task=expert.task.calibrated(scored, examples.truth[rows], plain=True))
