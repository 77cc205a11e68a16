"""A forecast's learners, which read people's rows of [ÂX | X] on earlier days: a GCN, trees, a logistic regression."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.arrays import Doubles, Floats, Mask, Rows, chunks
from kithgraph_gcn.forest import Forest, bagged, boosted, on_best_columns
from kithgraph_gcn.nn.network import Batch, Network
from kithgraph_gcn.nn.weights import Weights
from kithgraph_gcn.problems.forecasts.task import Forecast
from kithgraph_gcn.tasks.base import Task
from kithgraph_gcn.training.recipe import Recipe
from kithgraph_gcn.training.runners import Call

NAMES = ("GCN", "boosted trees", "bagged trees", "logistic regression")
_HIDDEN, _DROPOUT, _INPUT_DROPOUT, _LEARNING_RATE, _WEIGHT_DECAY = 64, 0.3, 0.05, 0.005, 0.5
_BATCH, _STEPS, _CHECK, _PATIENCE = 256, 500, 20, 100  # examples in a batch; the other three count steps
_STOP_ROWS, _BAGGED_ROWS = 3000, 6000  # more would not steady early stopping, or repay the bagged trees' time
_ROUNDS, _RATE = 60, 0.1  # of boosting: twice as many steps of half the length rank people no better
_COLUMNS = 48  # Counts of ties over several periods say much the same, so trees need only some.
_BAGGED_TREES = 40  # Each of the three folds has as many, and their mean is what is used.
_EVENTS_A_LEAF, _LEAST_LEAF = 2, 8  # a bagged tree's leaf expects this many events, and has this many examples
_PENALTIES = (0.003, 0.03, 1.0)  # scikit-learn's C: strong for a few noisy events, and weak where ratios matter
_SMOOTH = 0.1  # standard deviations, past which the error of an amount counts linearly, so that its median is learnt
_RECIPE = Recipe("forecast", layers=1, known_values=False, input_dropout=_INPUT_DROPOUT)
"""One graph layer, with weights for each type of tie and for a person's own row, and a readout."""


class ForecastExamples(NamedTuple):
    """Training examples, each of which is one person on one day."""

    x: Floats
    happened: NDArray[Any]
    """A yes or a no, or an amount."""
    day: Rows
    fold: Rows
    """Folds go by person, so that no member is checked on someone whom it learnt from on another day."""
    stops: Mask
    """Whether the person is kept out of the GCN's loss, for early stopping."""
    weight: Doubles
    """The sampling weight: how many people at risk the example stands for. The learners ignore it."""
    is_active: Mask
    """Whether the person had a tie or a change lately. Most of the others have an answer that is easy to guess."""

    def only(self, kept: Mask | Rows | slice) -> Self:
        fields: Iterable[NDArray[Any]] = self
        return type(self)(*(each[kept] for each in fields))

    def thinned(self, most: int) -> Self:
        return self.only(slice(None, None, math.ceil(len(self.x) / most) or 1))

    def parted(self, stops: Mask | None) -> tuple[Self, Self]:
        """Gives the examples to learn from and those to stop early on. With no `stops`, all serve for both."""
        rest, stop = (self, self) if stops is None else (self.only(~stops), self.only(stops))
        return rest, stop.thinned(_STOP_ROWS)

    def recency(self, window: int, half_life: float) -> Doubles:
        """Gives the sampling weights, halved for every `half_life` windows of age."""
        return np.asarray(np.exp2((self.day - self.day.max()) / window / half_life) * self.weight / self.weight.min())

    def has_both_in_each(self, part: Mask | Rows, parts: int) -> bool:
        """Says whether both outcomes occur in each part of a split."""
        return bool(np.bincount(2 * part + self.happened, minlength=2 * parts).all())


class Guide(NamedTuple):
    """A column of a row that a simple rule may go by. Its value is `centre` plus `spread` times what the row holds."""

    name: str
    column: int
    centre: float = 0
    spread: float = 1


@dataclass(frozen=True)
class Layout:
    """The layout of a row of [Â₁X | Â₂X | … | X]."""

    types: int
    amounts: tuple[int, ...]
    """The columns of X that hold the logarithms of sums, such as of hours or sales in the last window."""

    def own(self, x: Floats) -> Floats:
        return x[:, self.types * x.shape[1] // (self.types + 1) :]

    def with_ratios(self, x: Floats) -> Floats:
        """Gives a person's own columns, and the log ratios of their amounts, which trees could not work out."""
        own = self.own(x)
        return np.column_stack([own, *(own[:, one] - own[:, other] for one, other in combinations(self.amounts, 2))])


@dataclass(frozen=True)
class Member:
    """One of each learner. The GCN reads all of a row, and the others a person's own part of it."""

    weights: dict[str, Floats]
    boosted: Forest
    bagged: Forest
    slopes: Floats
    """The logistic regression's coefficients. The last is the intercept, since the last column of X is 1."""

    @staticmethod
    def jobs(learnt: ForecastExamples, layout: Layout, config: ModelConfig, seed: int) -> list[Call]:
        """Gives the jobs that fit the GCN, the trees and the regression on `learnt` alone."""
        stops = learnt.stops if learnt.has_both_in_each(learnt.stops, 2) else None
        task, own = Forecast.at_rate(learnt.happened.mean()), learnt._replace(x=layout.own(learnt.x))
        return [
            Call("torch", partial(fit_gcn, learnt, stops, task, layout.types, config, seed)),
            Call("sklearn", partial(_fit_trees, layout.with_ratios(learnt.x), learnt.happened, seed)),
            Call("sklearn", partial(_fit_logistic, own, stops)),
        ]

    def __call__(self, x: Floats, layout: Layout) -> Doubles:
        """Gives each learner's probabilities as [rows, learners], in the order of `NAMES`."""
        gcn = softmax(gcn_outputs(self.weights, x), axis=1)[:, 1]
        own, linear = layout.with_ratios(x), expit(layout.own(x) @ self.slopes)
        return np.column_stack([gcn, self.boosted(own)[:, 1], self.bagged(own), linear]).astype(float)


def _fit_trees(x: Floats, happened: Mask, seed: int) -> list[Forest]:
    leaf = max(_LEAST_LEAF, round(_EVENTS_A_LEAF / max(happened.mean(), 0.02)))
    grow = partial(boosted, y=happened.astype(np.intp), seed=seed, rounds=_ROUNDS, rate=_RATE, classes=2)
    return both_forests(x, happened[:, None].astype(np.float32), grow, seed, leaf)


def both_forests(x: Floats, values: Floats, boost: Callable[[Floats], Forest], seed: int, leaf: int) -> list[Forest]:
    """Grows boosted and bagged trees, on the columns that tell most of `values`."""
    some = slice(None, None, math.ceil(len(x) / _BAGGED_ROWS))
    return on_best_columns(
        x, values, _COLUMNS, boost, lambda best: bagged(best[some], values[some], seed, _BAGGED_TREES, leaf)
    )


def _fit_logistic(everyone: ForecastExamples, stops: Mask | None) -> Floats:
    """Fits a logistic regression on `everyone`, with the penalty that does best on `stops` when fitted on the rest."""
    from sklearn.linear_model import LogisticRegression

    rest, stop = everyone.parted(stops)
    linear = LogisticRegression(solver="newton-cholesky", tol=1e-3, warm_start=True)

    def fitted(penalty: float, examples: ForecastExamples) -> Floats:
        linear.set_params(C=penalty).fit(examples.x[:, :-1].astype(float), examples.happened)
        return np.append(linear.coef_, linear.intercept_).astype(np.float32)

    def likelihood(penalty: float) -> float:
        return float(log_expit(np.where(stop.happened, 1, -1) * (stop.x @ fitted(penalty, rest))).sum())

    return fitted(max(_PENALTIES, key=likelihood), everyone)


def gcn_outputs(weights: dict[str, Floats], x: Floats) -> Floats:
    network = _RECIPE.network(weights)
    return np.vstack([network(Batch(x[part], [None], None)) for part in chunks(len(x))])


def fit_gcn(
    everyone: ForecastExamples, stops: Mask | None, task: Task, types: int, config: ModelConfig, seed: int
) -> dict[str, Floats]:
    import torch

    from kithgraph_gcn.training.dropout import Masks
    from kithgraph_gcn.training.steps import Steps

    learnt, stop = everyone.parted(stops)
    dropout = _DROPOUT if config.dropout is None else config.dropout
    recipe = replace(_RECIPE, hidden=config.hidden or _HIDDEN, dropout=dropout)
    random, masks = np.random.default_rng(seed), Masks(seed)

    def loss(network: Network, rows: ForecastExamples) -> torch.Tensor:
        logits = network(Batch(torch.from_numpy(np.ascontiguousarray(rows.x)), [None], None))
        if task.categorical:
            return torch.nn.functional.cross_entropy(logits, torch.from_numpy(rows.happened).long())
        return torch.nn.functional.smooth_l1_loss(logits[:, 0], torch.from_numpy(rows.happened), beta=_SMOOTH)

    def batch_loss(weights: Weights, _: int) -> torch.Tensor:
        return loss(recipe.network(weights, masks.dropout), learnt.only(random.integers(len(learnt.x), size=_BATCH)))

    steps = Steps(
        most=_STEPS, check=_CHECK, patience=_PATIENCE, learning_rate=_LEARNING_RATE, weight_decay=_WEIGHT_DECAY
    ).with_config(config)
    initial = recipe.initial_weights(task, learnt.x.shape[1] // (types + 1), types, 0, seed)
    return steps.train(initial, batch_loss, lambda kept: float(loss(recipe.network(kept), stop))).weights
