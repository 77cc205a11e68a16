"""Blending: weighting the estimators by their out-of-fold errors, with temperature scaling before and after."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.training.stacking import least_squares_weights

_CALIBRATION = 10_000  # people: more would not move a weight or a 90% quantile
_LEAST_WEIGHT = 0.04  # below which an estimator is not worth its time at each prediction


def calibration_sample(examples: Examples) -> Rows:
    return examples.split.sample(examples.split.calibration_rows, _CALIBRATION)


@dataclass(frozen=True)
class Blend:
    """`weights[k]` is fitted without fold k and used for fold k. Temperatures are inverse, for parts and their sum."""

    weights: Doubles
    part_temperatures: Doubles
    temperature: float

    @classmethod
    def fit(cls, outputs: list[Floats], examples: Examples, rows: Rows) -> Self:
        """Fits the blend to each part's `outputs` for `rows`. A part that earns very little weight is given none."""
        task, values, fold = examples.task, examples.values[rows], examples.split.fold[rows]
        temperatures = np.array([task.fit_temperature(each, values) for each in outputs])
        stacked = np.stack([task.tempered(each, t) for each, t in zip(outputs, temperatures, strict=True)], -1)
        errors = (stacked - values[..., None]).astype(np.float64)
        useful = least_squares_weights(errors) >= min(_LEAST_WEIGHT, 1 / len(outputs))
        weights = np.zeros((examples.split.folds, len(outputs)))
        for k in range(len(weights)):
            weights[k, useful] = least_squares_weights(
                errors[fold != k if (fold != k).any() else slice(None)][..., useful]
            )
        mixed = (stacked * weights[fold][:, None]).sum(axis=-1).astype(np.float32)
        return cls(weights, temperatures, task.fit_temperature(mixed, values))

    def only(self, parts: list[int]) -> Self:
        return type(self)(self.weights[:, parts], self.part_temperatures[parts], self.temperature)

    def __call__(self, outputs: list[Floats], examples: Examples, rows: Rows) -> Floats:
        """Blends each part's `outputs` for `rows`. People with no known value get the mean of the folds' weights."""
        task, split = examples.task, examples.split
        fold = np.where((split.train | split.validation)[rows], split.fold[rows], -1)
        weights = np.vstack([self.weights, self.weights.mean(axis=0)]).astype(np.float32)[fold]
        mixed = np.zeros_like(outputs[0])
        for part, (output, temperature) in enumerate(zip(outputs, self.part_temperatures, strict=True)):
            mixed += weights[:, part, None] * task.tempered(output, temperature)
        return task.tempered(mixed, self.temperature)
