"""The ensemble: learners that are cross-fitted by person, blended, and calibrated to the latest windows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.special import expit, log_expit, logit

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.problems.forecasts.learners import NAMES, ForecastExamples, Layout, Member
from kithgraph_gcn.training.stacking import least_squares_weights
from kithgraph_gcn.training.trained import member_seed

FOLDS = 3
_BLEND_PRIOR = 300  # shrinks the blend to equal weights, worth this many events: fewer cannot rank such close learners
_HALF_LIFE = 1.5  # windows, after which an example has half its weight in the calibration
_LEVEL_EVENTS = 60  # where events are rare, the half-life is lengthened until it spans this many
_RIDGE = 5  # shrinks the calibration's slope towards 1, with the weight of this many events
_LEAST_PROBABILITY = 1e-4  # keeps logits finite


@dataclass(frozen=True)
class Forecaster:
    members: tuple[Member, ...]
    layout: Layout
    blend: Doubles
    slope: float
    level: float
    """The probability is σ(slope · logit(the blend) + level)."""

    @classmethod
    def fit(cls, examples: ForecastExamples, window: int, layout: Layout, config: ModelConfig) -> Self:
        members, outputs = [], np.zeros((len(examples.x), len(NAMES)))
        fold = (
            examples.fold if examples.has_both_in_each(examples.fold, FOLDS) else _stratified_folds(examples.happened)
        )
        for k in range(FOLDS):
            members.append(Member.fit(examples.only(fold != k), layout, config, member_seed(config.seed, k)))
            outputs[fold == k] = members[-1](examples.x[fold == k], layout)
        blend = least_squares_weights((outputs - examples.happened[:, None])[:, None])
        even = _BLEND_PRIOR / (_BLEND_PRIOR + min(examples.happened.sum(), (~examples.happened).sum()))
        blend = (1 - even) * blend + even / len(NAMES) if config.blend else np.eye(len(NAMES))[0]
        slope, level = calibration(_logits(outputs @ blend), examples, window)
        return cls(tuple(members), layout, blend, slope, level)

    def parts(self, x: Floats) -> Doubles:
        return np.asarray(np.mean([member(x, self.layout) for member in self.members], axis=0))

    def calibrated(self, probabilities: Doubles) -> Doubles:
        return np.asarray(expit(self.slope * _logits(probabilities) + self.level))

    def __call__(self, x: Floats) -> Doubles:
        return self.calibrated(self.parts(x) @ self.blend)


def calibration(scores: Doubles, examples: ForecastExamples, window: int) -> tuple[float, float]:
    """Fits Platt scaling to `scores`, favouring recent days. Gives the slope, always positive, and the intercept."""
    age, sign, centre = (examples.day.max() - examples.day) / window, 2.0 * examples.happened - 1, scores.mean()
    events_a_window = examples.happened.sum() / len(np.unique(examples.day))
    weights = np.exp2(-age / max(_HALF_LIFE, _LEVEL_EVENTS / events_a_window)) * examples.weight / examples.weight.min()
    guess = logit(np.average(examples.happened, weights=weights))

    def loss(slope_and_level: Doubles) -> float:
        slope, level = slope_and_level
        return float(_RIDGE * (slope - 1) ** 2 / 2 - weights @ log_expit(sign * (slope * (scores - centre) + level)))

    slope, level = scipy.optimize.minimize(loss, [1, guess], bounds=[(0.05, 3), (None, None)]).x
    return float(slope), float(level - slope * centre)


def _logits(probabilities: Doubles) -> Doubles:
    return np.asarray(logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def _stratified_folds(happened: Mask) -> Rows:
    """Deals examples into stratified folds, for when events are so few that a fold by person would have none."""
    return np.argsort(np.argsort(happened, kind="stable")) % FOLDS
