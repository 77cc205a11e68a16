"""The estimators of a preset, blended and calibrated."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_core.progress import Tally
from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.estimators.base import CrossFitted, Runner, fit_all, in_turn, predict_all, start_all
from kithgraph_gcn.estimators.blend import Blend, calibration_sample
from kithgraph_gcn.estimators.gcn import GCNEstimator
from kithgraph_gcn.estimators.propagation import Propagation
from kithgraph_gcn.estimators.ridge import Ridge
from kithgraph_gcn.estimators.search import Search
from kithgraph_gcn.estimators.trees import Trees
from kithgraph_gcn.forest import MAX_BOOSTED_OUTPUTS
from kithgraph_gcn.tasks.base import Scored, Task


class Candidate(NamedTuple):
    """A fitted estimator, whether or not the blend kept it, and its outputs."""

    estimator: CrossFitted
    outputs: Floats


@dataclass(frozen=True)
class Ensemble:
    task: Task
    estimators: tuple[CrossFitted, ...]
    blend: Blend | None = None
    baselines: tuple[CrossFitted, ...] = ()
    """Fitted alongside, to compare with."""
    plain: bool = False
    """Whether the likeliest class is always the chosen one, as in the paper."""

    @classmethod
    def of_preset(
        cls, config: ModelConfig, budget: Budget, tensors: GraphTensors, examples: Examples, run: Runner, tally: Tally
    ) -> Self:
        """With the networks that do best in a search, and all members fitted. The trees grow meanwhile."""
        shared: dict[str, Any] = {"seed": config.seed, "averaged": not budget.large}
        gcn = partial(GCNEstimator, device=config.device, batched=budget.batched, **shared)
        search, folds = Search(config, budget, examples, gcn), examples.split.folds
        own = Trees(style="own", thorough=config.preset == "thorough", **shared)
        alone = not config.blend or config.preset == "paper"
        peers: list[CrossFitted] = [own] if alone else [own, replace(own, style="boosted")]
        if not alone and budget.bagged and len(examples.task.prior) <= MAX_BOOSTED_OUTPUTS:
            peers.append(replace(own, style="bagged"))
        if not (alone or budget.large or examples.task.categorical) and tensors.reduced_bags:
            peers.append(Ridge(**shared))
        tally.expected = search.jobs + folds * len(peers)
        grown = start_all(peers, folds, run)
        gcns = tuple(fit_all(search(run), folds, run))
        if alone:
            return cls(examples.task, gcns, baselines=tuple(grown()), plain=config.preset == "paper")
        return cls(examples.task, (*gcns, *grown(), Propagation(members=(None,) * folds, **shared)))

    def fit(self, tensors: GraphTensors, labels: VisibleLabels) -> Self:
        return self.fit_predict(tensors, labels, in_turn(tensors, labels))[0]

    def fit_predict(
        self, tensors: GraphTensors, labels: VisibleLabels, run: Runner
    ) -> tuple[Self, Floats, list[Candidate]]:
        """The fitted ensemble, its outputs for everyone, and those of each candidate."""
        examples, everyone = labels.examples, np.arange(tensors.people)
        fitted = fit_all([*self.estimators, *self.baselines], examples.split.folds, run)
        labels.release()
        candidates = list(map(Candidate, fitted, predict_all(fitted, tensors, labels, everyone)))
        rows, parts = calibration_sample(examples), candidates[: len(self.estimators)]
        blended, kept = self.blended([Candidate(each, outputs[rows]) for each, outputs in parts], examples, rows)
        outputs = blended.mixed([parts[at].outputs for at in kept], examples, everyone)
        held_out = scored(tensors, examples, rows, outputs[rows])
        task = self.task.calibrated(held_out, examples.truth[rows], plain=self.plain)
        return replace(blended, task=task), outputs, candidates

    def blended(self, candidates: list[Candidate], examples: Examples, rows: Rows) -> tuple[Self, list[int]]:
        """The blend of the `candidates` that earn a weight on `rows`, and which those are."""
        blend = Blend.fit([each.outputs for each in candidates], examples, rows)
        kept = np.flatnonzero(blend.weights.any(axis=0)).tolist()
        return type(self)(self.task, tuple(candidates[at].estimator for at in kept), blend.only(kept)), kept

    def mixed(self, outputs: list[Floats], examples: Examples, rows: Rows) -> Floats:
        assert self.blend
        return self.task.bounded(self.blend(outputs, examples, rows))

    def predict(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
        return self.mixed(predict_all(self.estimators, tensors, labels, rows), labels.examples, rows)


def scored(tensors: GraphTensors, examples: Examples, rows: Rows, outputs: Floats) -> Scored:
    def describe(places: Rows) -> Floats:
        return np.hstack([tensors.x[rows[places]], outputs[places], tensors.around(rows[places])])

    return Scored(outputs, examples.split.group[rows], describe, np.ones(len(rows)))
