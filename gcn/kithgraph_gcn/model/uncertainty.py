"""Conformal intervals and class sets, from out-of-fold errors."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from crepes import ConformalRegressor
from numpy.typing import NDArray

from kithgraph_gcn.analysis.metrics import macro_f1
from kithgraph_gcn.arrays import Array, Floats, Rows, chunks
from kithgraph_gcn.training.forest import Forest, bagged
from kithgraph_gcn.training.scene import CHUNK, Scene

COVERAGE = 0.9
_ROWS = 5000
_POWERS = (0.3, 0.6, 0.8, 1.0, 1.2, 1.4, 1.7, 2.0)
_TILTS = (0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Intervals:
    """A half-width is `factor` times the error that trees expect, to the `power` that fits the errors best.

    Each third of the people has a forest that never saw their errors.
    """

    forests: tuple[Forest, ...]
    floor: float
    power: float
    factor: float
    type: Literal["intervals"] = "intervals"

    @classmethod
    def fit(cls, scene: Scene, rows: Rows, predicted: Floats, truth: NDArray[np.float64]) -> Intervals:
        errors = np.abs(truth - predicted[:, 0])
        tame = np.minimum(errors, np.quantile(errors, 0.98, method="lower")).astype(np.float32) + 1e-6
        x, third = _difficulty_inputs(scene, rows, predicted), scene.folds.group[rows] % 3
        leaf, forests = max(12, len(rows) // 150), []
        for k in range(3):
            use = np.flatnonzero(third != k if (third != k).any() else third == k)[:_ROWS]
            forests.append(bagged(x[use], tame[use, None], 0, count=30, leaf=leaf, share=0.7))
        unit = cls(tuple(forests), 0.05 * float(tame.mean()), 1.0, 1.0)
        expected = unit.half_widths(scene, rows, predicted)
        # The likelihood of errors that are exponential, with a mean in proportion to expected ** power.
        power = min(_POWERS, key=lambda p: np.log((tame / expected**p).mean()) + p * np.log(expected).mean())
        return replace(unit, power=power, factor=_threshold(errors / expected**power))

    def half_widths(self, scene: Scene, rows: Rows, predicted: Floats) -> Floats:
        expected = np.empty(len(rows), np.float32)
        for k, forest in enumerate(self.forests):
            places = np.flatnonzero(scene.folds.group[rows] % 3 == k)
            for chunk in chunks(len(places), CHUNK):
                some = places[chunk]
                expected[some] = forest(_difficulty_inputs(scene, rows[some], predicted[some]))[:, 0]
        return np.asarray(self.factor * (expected + self.floor) ** self.power)


def _difficulty_inputs(scene: Scene, rows: Rows, predicted: Floats) -> Floats:
    """A person's features and degrees, the prediction, and the neighbours' features."""
    return np.hstack([scene.x[rows], predicted, scene.around(rows)])


@dataclass(frozen=True)
class ClassSets:
    """The chosen class has the highest probability times `favour`. The set adds all of at least `least`."""

    favour: Array
    least: float
    type: Literal["sets"] = "sets"

    @classmethod
    def fit(cls, probabilities: Floats, truth: NDArray[np.intp], prior: Floats, plain: bool) -> ClassSets:
        favour = np.ones_like(prior) if plain else _favour(probabilities, truth, prior)
        chosen = (probabilities * favour).argmax(axis=1)
        of_truth = np.where(truth >= 0, probabilities[np.arange(len(truth)), truth], 0).astype(np.float64)
        return cls(favour, 2 - _threshold(np.where(chosen == truth, 0, 2 - of_truth)))

    def choose(self, probabilities: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        chosen = (probabilities * self.favour).argmax(axis=1)
        sets = probabilities >= self.least - 1e-7
        sets[np.arange(len(chosen)), chosen] = True
        return chosen, sets


def _favour(probabilities: Floats, truth: NDArray[np.intp], prior: Floats) -> Floats:
    """Lean towards rare classes where that gains clearly more in macro-F1 than it loses in accuracy."""

    def merit(favour: Floats) -> float:
        chosen = (probabilities * favour).argmax(axis=1)
        return macro_f1(truth, chosen) + 2 * float((chosen == truth).mean()) - 0.02 * bool(np.ptp(favour))

    return max([np.ones_like(prior), *(prior**-tilt for tilt in _TILTS)], key=merit)


def _threshold(scores: NDArray[np.floating]) -> float:
    """The conformal bound on non-negative scores: a new person's stays within it with probability `COVERAGE`."""
    return float(ConformalRegressor().fit(scores).predict_int(np.zeros(1), confidence=COVERAGE)[0, 1])
