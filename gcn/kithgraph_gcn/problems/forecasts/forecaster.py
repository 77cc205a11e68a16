"""The ensemble: learners that are cross-fitted by person, blended, and calibrated to the latest windows."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, log_expit, logit

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows
from kithgraph_gcn.problems.forecasts.learners import NAMES, ForecastExamples, Guide, Layout, Member
from kithgraph_gcn.problems.forecasts.seasons import Seasons
from kithgraph_gcn.training.runners import Runner
from kithgraph_gcn.training.stacking import least_squares_weights
from kithgraph_gcn.training.trained import member_seed

FOLDS = 3
RULE_WEIGHT = 0.5  # Folds by person cannot show how the learners age, whereas someone's own past never does.
_BLEND_PRIOR = 300  # shrinks the blend to equal weights, worth this many events: fewer cannot rank such close learners
_HALF_LIFE = 1.5  # windows, after which an example has half its weight in the calibration
_LEVEL_EVENTS = 60  # where events are rare, the half-life is lengthened until it spans this many
_RIDGE = 5  # shrinks the calibration's slope towards 1, with the weight of this many events
_LEAST_PROBABILITY = 1e-4  # keeps logits finite


class Setting(NamedTuple):
    """What stays the same for every origin of a backtest, and for the final model."""

    window: int
    layout: Layout
    config: ModelConfig
    guides: list[Guide]
    of_own_past: bool
    """Whether the `guides` are people's own past of the quantity, so that the rule is blended in."""


class Rule(NamedTuple):
    """A baseline: a logistic regression on the one column whose ranks went best with the event."""

    name: str
    column: int
    sign: float
    slope: float
    level: float

    @classmethod
    def fit(cls, examples: ForecastExamples, window: int, guides: list[Guide], seasons: Seasons) -> "Rule":
        ranks = pd.DataFrame(examples.x[:, [each.column for each in guides]]).groupby(examples.day).rank(pct=True)
        unexpected = examples.happened - pd.Series(examples.happened).groupby(examples.day).transform("mean").to_numpy()
        leads = unexpected @ ranks.to_numpy()
        best = int(np.abs(leads).argmax())
        (name, column, *_), sign = guides[best], float(np.sign(leads[best]))
        scores = sign * examples.x[:, column].astype(float)
        spread = min(1.0, float(scores.std())) or 1.0
        slope, level = calibration(scores / spread, examples, window, seasons)
        return cls(name, column, sign, slope / spread, level)

    def __call__(self, x: Floats) -> Doubles:
        return np.asarray(expit(self.slope * self.sign * x[:, self.column].astype(float) + self.level))


@dataclass(frozen=True)
class Forecaster:
    """It gives the probability of a yes: σ(slope · logit(the blend) + level + the season's offset)."""

    members: tuple[Member, ...]
    layout: Layout
    blend: Doubles
    """The weights of the learners, and then of the rule if that is blended in."""
    slope: float
    level: float
    rule: Rule | None = None
    seasons: Seasons = field(default_factory=Seasons)

    @classmethod
    def fit(cls, examples: ForecastExamples, setting: Setting, seasons: Seasons, run: Runner) -> Self:
        window, layout, config, guides, of_own_past = setting
        outputs = np.zeros((len(examples.x), len(NAMES)))
        fold = (
            examples.fold if examples.has_both_in_each(examples.fold, FOLDS) else _stratified_folds(examples.happened)
        )
        jobs = (
            Member.jobs(examples.only(fold != k), layout, config, member_seed(config.seed, k)) for k in range(FOLDS)
        )
        members = [Member(weights, boosted, bagged, slopes) for weights, (boosted, bagged), slopes in [*map(run, jobs)]]
        for k, member in enumerate(members):
            outputs[fold == k] = member(examples.x[fold == k], layout)
        blend = least_squares_weights((outputs - examples.happened[:, None])[:, None])
        even = _BLEND_PRIOR / (_BLEND_PRIOR + min(examples.happened.sum(), (~examples.happened).sum()))
        blend = (1 - even) * blend + even / len(NAMES) if config.blend else np.eye(len(NAMES))[0]
        rule = Rule.fit(examples, window, guides, seasons)
        if of_own_past and config.blend:
            outputs = np.column_stack([outputs, rule(examples.x)])
            blend = np.append((1 - RULE_WEIGHT) * blend, RULE_WEIGHT)
        slope, level = calibration(_logits(outputs @ blend), examples, window, seasons)
        return cls(tuple(members), layout, blend, slope, level, rule, seasons)

    def as_its_rule(self) -> Self:
        return replace(self, blend=np.eye(len(NAMES) + 1)[-1], slope=1.0, level=0.0)

    def __call__(self, x: Floats, day: int) -> pd.DataFrame:
        """Gives the probabilities of the `model`, its `gcn` and the `rule`. The first is what is `expected` too."""
        parts, season = np.mean([member(x, self.layout) for member in self.members], axis=0), self.seasons(day)
        parts = np.column_stack([parts, self.rule(x) if self.rule else parts[:, 0]])
        model, gcn = (
            expit(self.slope * _logits(each) + self.level + season)
            for each in (parts[:, : len(self.blend)] @ self.blend, parts[:, 0])
        )
        return pd.DataFrame(
            {"model": model, "gcn": gcn, "rule": expit(_logits(parts[:, -1]) + season), "expected": model}
        )


def calibration(scores: Doubles, examples: ForecastExamples, window: int, seasons: Seasons) -> tuple[float, float]:
    """Fits Platt scaling to `scores`, favouring recent days. Gives the slope, always positive, and the intercept."""
    sign, centre, season = 2.0 * examples.happened - 1, scores.mean(), seasons(examples.day)
    events_a_window = examples.happened.sum() / len(np.unique(examples.day))
    weights = examples.recency(window, max(_HALF_LIFE, _LEVEL_EVENTS / events_a_window))
    guess = logit(np.average(examples.happened, weights=weights))

    def loss(slope_and_level: Doubles) -> float:
        slope, level = slope_and_level
        odds = slope * (scores - centre) + level + season
        return float(_RIDGE * (slope - 1) ** 2 / 2 - weights @ log_expit(sign * odds))

    slope, level = scipy.optimize.minimize(loss, [1, guess], bounds=[(0.05, 3), (None, None)]).x
    return float(slope), float(level - slope * centre)


def _logits(probabilities: Doubles) -> Doubles:
    return np.asarray(logit(probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def _stratified_folds(happened: Mask) -> Rows:
    """Deals examples into stratified folds, for when events are so few that a fold by person would have none."""
    return np.argsort(np.argsort(happened, kind="stable")) % FOLDS
