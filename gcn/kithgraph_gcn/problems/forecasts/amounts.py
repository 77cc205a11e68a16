"""The ensemble for an amount. Its learners correct a person's own past, and aim at the median."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from kithgraph_core.config import ModelConfig, TargetConfig
from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.features.kinds import Spelling
from kithgraph_gcn.forest import Forest, boosted
from kithgraph_gcn.problems.forecasts.forecaster import FOLDS, Setting
from kithgraph_gcn.problems.forecasts.learners import (
    ForecastExamples,
    Guide,
    Layout,
    both_forests,
    fit_gcn,
    gcn_outputs,
)
from kithgraph_gcn.tasks.base import Scored
from kithgraph_gcn.tasks.conformal import DEVIATIONS
from kithgraph_gcn.tasks.regression import Regression
from kithgraph_gcn.tasks.scalars import Known
from kithgraph_gcn.training.runners import Call, Runner
from kithgraph_gcn.training.stacking import least_squares_weights
from kithgraph_gcn.training.trained import member_seed

NAMES = ("GCN", "boosted trees", "bagged trees")
_ROUNDS, _RATE, _LEAF = 80, 0.15, 8  # The steps of boosting are longer than for a yes or no, as a median moves slowly.
_HALF_LIFE = 0.5  # windows, after which an example counts half: amounts move with the times far more than ranks do
_TO_BLEND, _TO_LEARN = 500, 2000  # active examples: where they are few, a half-life is lengthened to span this many
_REWEIGHINGS = 8  # of least squares, which by then has the least absolute error nearly enough
_LEAST_ACTIVE = 50  # examples, from which the intervals are made to hold for the active people alone


@dataclass(frozen=True)
class AmountMember:
    weights: dict[str, Floats]
    boosted: Forest
    bagged: Forest

    @staticmethod
    def jobs(learnt: ForecastExamples, task: Regression, layout: Layout, config: ModelConfig, seed: int) -> list[Call]:
        """Gives the jobs that fit the GCN and the trees on `learnt` alone."""
        stops, y = learnt.stops if 0 < learnt.stops.sum() < len(learnt.stops) else None, learnt.happened
        grow = partial(boosted, y=y, seed=seed, rounds=_ROUNDS, rate=_RATE, loss="absolute_error")
        return [
            Call("torch", partial(fit_gcn, learnt, stops, task, layout.types, config, seed)),
            Call("sklearn", partial(both_forests, layout.with_ratios(learnt.x), y[:, None], grow, seed, _LEAF)),
        ]

    def __call__(self, x: Floats, layout: Layout) -> Floats:
        own = layout.with_ratios(x)
        return np.hstack([gcn_outputs(self.weights, x), self.boosted(own), self.bagged(own)])


@dataclass(frozen=True)
class AmountForecaster:
    members: tuple[AmountMember, ...]
    layout: Layout
    blend: Doubles
    """The weights of the learners, and then of the rule."""
    rule: Guide
    task: Regression

    @classmethod
    def fit(cls, examples: ForecastExamples, setting: Setting, run: Runner) -> Self:
        window, layout, config, guides, _ = setting
        x, truth = examples.x, examples.happened
        values = pd.Series(truth.astype(np.int64) if (truth % 1 == 0).all() else truth)
        task = Regression.fit(Known(values, Spelling(), 0), values, "the amount", TargetConfig())
        a_window = max(examples.is_active.sum(), _LEAST_ACTIVE) / (1 + np.ptp(examples.day) / window)
        weights = examples.recency(window, max(_HALF_LIFE, _TO_BLEND / a_window))
        chances = np.exp2((examples.day - examples.day.max()) / window / max(_HALF_LIFE, _TO_LEARN / a_window))
        is_learnt = np.random.default_rng(config.seed).random(len(x)) < chances
        rule = min(guides, key=lambda each: weights @ np.abs(_guess(each, x) - truth))
        start = task.encode(_guess(rule, x))
        changes = examples._replace(happened=(task.encode(truth) - start)[:, 0])
        fold = examples.fold if len(np.unique(examples.fold)) == FOLDS else np.arange(len(x)) % FOLDS
        jobs = (
            AmountMember.jobs(changes.only(is_learnt & (fold != k)), task, layout, config, member_seed(config.seed, k))
            for k in range(FOLDS)
        )
        members = [AmountMember(weights, *trees) for weights, trees in [*map(run, jobs)]]
        outputs = np.tile(start, len(NAMES) + 1)
        for k, member in enumerate(members):
            outputs[fold == k, :-1] += member(x[fold == k], layout)
        errors = task.decode(task.bounded(outputs)) - truth[:, None]
        blend = _least_absolute_weights(errors, weights) if config.blend else np.eye(len(NAMES) + 1)[0]
        whole = cls(tuple(members), layout, blend, rule, task)
        # The many who are idle, and will stay so, must not make up the nine in ten whom the intervals hold.
        active = examples.is_active | (examples.is_active.sum() < _LEAST_ACTIVE)
        group = np.arange(len(x)) // FOLDS * FOLDS + fold  # Each example is a group of its own, in its person's fold.
        task = task.with_intervals(
            whole._scored(x[active], outputs[active], group[active], weights[active]), truth[active]
        )
        return replace(whole, task=task.with_rectifier(whole._scored(x, outputs, group, weights), truth))

    def as_its_rule(self) -> Self:
        return replace(self, blend=np.eye(len(self.blend))[-1])

    def __call__(self, x: Floats, day: int) -> pd.DataFrame:
        """Gives the amounts by the `model`, its `gcn` and the `rule`, and the model's interval, mean and spread."""
        guess, task = _guess(self.rule, x), self.task
        changes = np.mean([member(x, self.layout) for member in self.members], axis=0)
        outputs = task.encode(guess) + np.pad(changes, ((0, 0), (0, 1)))
        found = task.columns(self._scored(x, outputs, np.zeros(len(x), np.intp), np.ones(len(x))))
        return pd.DataFrame(
            {
                "model": found[""],
                "gcn": task.decode(task.bounded(outputs[:, 0])),
                "rule": guess,
                "expected": found["_mean"],
                "low": found["_low"],
                "high": found["_high"],
                "spread": (found["_high"] - found["_low"] + task.whole) / (2 * DEVIATIONS),
            }
        )

    def _scored(self, x: Floats, outputs: Floats, groups: Rows, weights: Doubles) -> Scored:
        blended = self.task.bounded((outputs @ self.blend).astype(np.float32)[:, None])
        return Scored(blended, groups, lambda rows: np.hstack([self.layout.own(x[rows]), blended[rows]]), weights)


def _guess(rule: Guide, x: Floats) -> Doubles:
    return np.asarray(np.sinh(rule.centre + rule.spread * x[:, rule.column].astype(float)).round(4))


def _least_absolute_weights(errors: Doubles, weights: Doubles) -> Doubles:
    """Finds the blend with the least weighted absolute error, by iteratively reweighted least squares."""
    blend, floor = np.full(errors.shape[1], 1 / errors.shape[1]), 0.1 * np.abs(errors).mean() + 1e-12
    for _ in range(_REWEIGHINGS):
        factors = np.sqrt(weights / np.maximum(np.abs(errors @ blend), floor))
        blend = least_squares_weights((errors * factors[:, None])[:, None])
    return blend
