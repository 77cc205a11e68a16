"""Blending the parts, and calibrating the blend, by their errors on people they did not see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar, nnls
from scipy.special import log_softmax, softmax

from kithgraph_gcn.arrays import Array, Floats

_FLOOR = 1e-4
_LEAST_WEIGHT = 0.04
_EVEN = 2.0
"""Pulls the weights towards equal ones, with about the force of so many people."""


@dataclass(frozen=True)
class Blend:
    """`weights[k]` was chosen without fold k, and scores it."""

    weights: Array
    part_sharpness: Array
    sharpness: float

    @classmethod
    def fit(cls, outputs: list[Floats], values: Floats, fold: NDArray[np.intp], folds: int) -> Blend:
        sharpness = np.array([_best_sharpness(output, values) for output in outputs])
        stacked = np.stack([_sharpened(*pair) for pair in zip(outputs, sharpness, strict=True)], axis=-1)
        errors = (stacked - values[..., None]).astype(np.float64)
        useful = _weights(errors) >= min(_LEAST_WEIGHT, 1 / len(outputs))
        weights = np.zeros((folds, len(outputs)))
        for k in range(folds):
            weights[k, useful] = _weights(errors[fold != k if (fold != k).any() else slice(None)][..., useful])
        mixed = (stacked * weights[fold][:, None]).sum(axis=-1).astype(np.float32)
        return cls(weights, sharpness, _best_sharpness(mixed, values))

    def only(self, parts: list[int]) -> Blend:
        return Blend(self.weights[:, parts], self.part_sharpness[parts], self.sharpness)

    def __call__(self, outputs: list[Floats], fold: NDArray[np.intp]) -> Floats:
        """A fold of -1 gets the mean of the folds' weights."""
        weights = np.vstack([self.weights, self.weights.mean(axis=0)]).astype(np.float32)[fold]
        mixed = np.zeros_like(outputs[0])
        for part, (output, sharpness) in enumerate(zip(outputs, self.part_sharpness, strict=True)):
            mixed += weights[:, part, None] * _sharpened(output, sharpness)
        return _sharpened(mixed, self.sharpness)


def _weights(errors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Non-negative least squares, adding up to 1. `errors` is [people, outputs, parts]."""
    parts = errors.shape[-1]
    flat = errors.reshape(-1, parts)
    scale = np.sqrt((flat**2).sum(axis=0).min() / len(errors)) + 1e-9
    system = np.vstack([np.linalg.qr(flat / scale, mode="r"), np.sqrt(_EVEN) * np.eye(parts), np.ones(parts)])
    weights = nnls(system, np.eye(len(system))[-1])[0]
    return np.asarray(weights / weights.sum())


def _sharpened(output: Floats, sharpness: float) -> Floats:
    """Temperature scaling, for probabilities. Numbers pass as they are."""
    if output.shape[1] == 1:
        return output
    return np.asarray(softmax(np.float32(sharpness) * _logs(output), axis=1))


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 0) + np.float32(_FLOOR))


def _best_sharpness(output: Floats, values: Floats) -> float:
    if output.shape[1] == 1:
        return 1.0
    logs = _logs(output).astype(np.float64)

    def loss(log_sharpness: float) -> float:
        return float(log_sharpness**2 - (log_softmax(np.exp(log_sharpness) * logs, axis=1) * values).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded", options={"xatol": 1e-3}).x))
