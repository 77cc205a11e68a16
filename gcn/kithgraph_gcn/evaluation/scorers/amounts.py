"""The scores of an amount: its mean error and R²."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.diagnostics import Bin, Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats, Mask
from kithgraph_gcn.evaluation.bins import coverage, groups_by
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.evaluation.scorers.base import Level, Scorer
from kithgraph_gcn.tasks.regression import Regression, tamed

_SLIP = 30  # an amount this many times beyond nearly all others is mistyped, and is left out of an adjusted gap


class AmountScorer(Scorer[Regression]):
    headlines = ("r2_log", "r2")
    tracked = "mae"

    def score(self, truth: Doubles, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        """Gives R² and MAE. A heavy-tailed target also gets `r2_log`, on its compressed scale, which tames outliers."""
        predicted = self.task.decode(outputs[:, 0])
        metrics = {"r2": _r2(truth, predicted), "mae": float(np.abs(truth - predicted).mean())}
        if self.task.scale != "linear":
            metrics["r2_log"] = _r2(self.task.encode(truth)[:, 0], outputs[:, 0])
        return Score(metrics=metrics)

    def errors(self, truth: Doubles, outputs: Floats, written: pd.DataFrame) -> Errors:
        bias, scaled = self.task.decode(outputs[:, 0]) - truth, outputs[:, 0] - self.task.encode(truth)[:, 0]
        covered = (written["_low"] <= truth) & (truth <= written["_high"])
        return Errors(np.abs(bias), bias, np.abs(scaled), scaled, covered.to_numpy())

    def outcome(self, truth: Doubles, written: pd.DataFrame) -> tuple[Doubles, Mask]:
        value, low, high = written[["", "_low", "_high"]].to_numpy(np.float64).T
        return np.abs(truth - value), (low <= truth) & (truth <= high)

    def as_metric(self, error: float) -> dict[str, float]:
        return {self.tracked: error}

    def level(self, truth: Doubles) -> Level:
        """Gives log amounts, so gaps are relative. If some are not positive, gives amounts over their mean size."""
        held = self.task.decode(self.task.encode(truth)[:, 0])
        if (tame := tamed(truth)).min() > 0:
            is_slip = (truth < tame.min() / _SLIP) | (truth > tame.max() * _SLIP)
            return Level(np.log(np.where(is_slip, np.nan, np.maximum(held, tame.min() / _SLIP))), is_log=True)
        return Level(held / np.abs(held).mean())

    def log_error(self, truth: Doubles, outputs: Floats) -> float | None:
        """Clips true values to the range that the model can predict, since a negative value has no logarithm."""
        return (
            float(np.abs(outputs - self.task.encode(truth)).mean() * self.task.spread)
            if self.task.scale == "log"
            else None
        )

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        typical = None if self.task.signed else float(self.task.decode(values.mean(axis=0))[0])
        return super().goodness(values, outputs).model_copy(update={"typical": typical})

    def diagnose(self, truth: Doubles, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        bins = []
        for rows in groups_by(outputs[:, 0], 12):
            mean, spread = self.task.encode(truth[rows]).mean(), self.task.encode(truth[rows]).std()
            x, y, low, high = self.task.decode(np.array([outputs[rows].mean(), mean, mean - spread, mean + spread]))
            bins.append(Bin(people=len(rows), x=x, y=y, low=low, high=high, coverage=coverage(errors.covered, rows)))
        return Diagnostics(by_prediction=tuple(bins), compressed=self.task.scale != "linear")


def _r2(truth: NDArray[np.floating], predicted: NDArray[np.floating]) -> float:
    return float(1 - ((truth - predicted) ** 2).mean() / truth.var()) if truth.var() else 0.0
