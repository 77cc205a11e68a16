"""A number: modelled on a scale on which it is about normal, and written with an interval."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import TargetConfig
from kithgraph_core.diagnostics import Bin, Diagnostics
from kithgraph_core.evaluation import Score
from kithgraph_core.health import Fit
from kithgraph_gcn.arrays import Doubles, Floats
from kithgraph_gcn.forest import Forest, bagged, boosted
from kithgraph_gcn.records import Field
from kithgraph_gcn.tasks.base import Columns, Errors, Level, Scored, Task
from kithgraph_gcn.tasks.bins import coverage, groups_by
from kithgraph_gcn.tasks.conformal import INTERVALS, Intervals
from kithgraph_gcn.tasks.scalars import Known, one_value

if TYPE_CHECKING:
    from torch import Tensor

Scale = Literal["linear", "log", "asinh"]

_HUBER = 1.5  # standard deviations, past which an error counts linearly
_WILD = 0.01  # of the values at each end, which do not decide the scale
_SKEWED, _HEAVY_TAILED = 0.5, 5  # third and fourth moments; a normal distribution has 0 and 3
_LARGEST_EXPONENT, _LARGEST_WHOLE = 700, 9e18  # that a float, and Neo4j's integer, can hold


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    """The model sees (scale(value) − centre) / spread, held between `low` and `high` so that no wild value rules."""

    name = "regression"
    headlines = ("r2_log", "r2")
    categorical = False
    stored: ClassVar[Mapping[str, Field]] = {
        **{name: name for name in ("scale", "unit", "centre", "spread", "low", "high", "whole", "signed")},
        "intervals": ("intervals", INTERVALS),
    }

    scale: Scale
    unit: float
    centre: float
    spread: float
    low: float
    high: float
    whole: bool
    signed: bool
    intervals: Intervals | None = None

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        values = known.values.to_numpy(np.float64)
        if not np.ptp(values):
            raise one_value(name)
        tame = np.clip(
            values, np.quantile(values, _WILD, method="higher"), np.quantile(values, 1 - _WILD, method="lower")
        )
        tame = tame if np.ptp(tame) else values
        scale, unit = _likeliest_scale(tame)
        scaled = _scaled(values, scale, unit)
        bottom, low, high, top = np.quantile(_scaled(tame, scale, unit), [0, 0.25, 0.75, 1])
        margin = max(high - low, (top - bottom) / 4)
        low, high = max(bottom - margin, scaled.min() - margin / 4), min(top + margin, scaled.max() + margin / 4)
        held = np.clip(scaled, low, high)
        centre, spread = float(held.mean()), float(held.std())
        return cls(
            spelling=known.spelling,
            scale=scale,
            unit=unit,
            centre=centre,
            spread=spread,
            low=float((low - centre) / spread),
            high=float((high - centre) / spread),
            whole=known.values.dtype.kind == "i" and pd.api.types.infer_dtype(stored) != "floating",
            signed=bool(values.min() < 0),
        )

    @property
    def prior(self) -> Floats:
        return np.zeros(1, np.float32)

    @property
    def suffixes(self) -> tuple[str, ...]:
        return "", "_low", "_high"

    def truth(self, known: pd.Series) -> Doubles:
        return np.asarray(known.to_numpy(np.float64))

    def encode(self, truth: Doubles) -> Floats:
        return np.clip(self._standard(truth), self.low, self.high).astype(np.float32)[:, None]

    def decode(self, standard: NDArray[np.floating]) -> Doubles:
        scaled = standard.astype(np.float64) * self.spread + self.centre
        if self.scale == "log":
            scaled = np.exp(np.minimum(scaled, _LARGEST_EXPONENT)) - self.unit
        elif self.scale == "asinh":
            scaled = np.sinh(np.clip(scaled, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)) * self.unit
        return scaled if self.signed else np.maximum(scaled, 0)

    def loss(self, logits: Tensor, values: Tensor) -> Tensor:
        from torch.nn.functional import huber_loss

        return huber_loss(logits, values, delta=_HUBER)

    def activate(self, logits: Floats) -> Floats:
        return logits

    def boosted_trees(self, x: Floats, values: Floats, seed: int, rounds: int, rate: float) -> Forest:
        return boosted(x, values[:, 0], seed, rounds, rate)

    def bagged_trees(self, x: Floats, values: Floats, seed: int) -> Forest:
        return bagged(x, values, seed, share=0.33)  # Breiman's third, for regression

    def bounded(self, outputs: Floats) -> Floats:
        return np.clip(outputs, self.low, self.high)

    def calibrated(self, scored: Scored, truth: Doubles, *, plain: bool) -> Self:
        return replace(self, intervals=Intervals.fit(scored, self._standard(truth)))

    def columns(self, scored: Scored) -> Columns:
        assert self.intervals
        centre, half = scored.outputs[:, 0], self.intervals.half_widths(scored)
        amounts = map(self.decode, (centre, centre - half, centre + half))
        return {
            suffix: np.rint(np.clip(each, -_LARGEST_WHOLE, _LARGEST_WHOLE)).astype(np.int64) if self.whole else each
            for suffix, each in zip(self.suffixes, amounts, strict=True)
        }

    def score(self, truth: Doubles, outputs: Floats, written: pd.DataFrame | None = None) -> Score:
        """`r2_log` is R² on the compressed scale of a heavy-tailed target, where no wild value rules."""
        predicted = self.decode(outputs[:, 0])
        metrics = {"r2": _r2(truth, predicted), "mae": float(np.abs(truth - predicted).mean())}
        if self.scale != "linear":
            metrics["r2_log"] = _r2(self.encode(truth)[:, 0], outputs[:, 0])
        return Score(metrics=metrics)

    def errors(self, truth: Doubles, outputs: Floats, written: pd.DataFrame) -> Errors:
        held = self.encode(truth)[:, 0]
        bias, scaled = self.decode(outputs[:, 0]) - self.decode(held), outputs[:, 0] - held
        covered = (written["_low"] <= truth) & (truth <= written["_high"])
        return Errors(np.abs(bias), bias, np.abs(scaled), scaled, covered.to_numpy())

    def amounts(self, truth: Doubles) -> Doubles:
        return truth

    def level(self, truth: Doubles) -> Level:
        """A difference is a share: of the other's amount, or where some amounts are not positive, of the mean size."""
        held = self.decode(self.encode(truth)[:, 0])
        return (
            Level(np.log(held), np.expm1)
            if held.min() > 0 and truth.min() > 0
            else Level(held / np.abs(held).mean(), float)
        )

    def translated(self, outputs: Floats, source: Self) -> Floats:
        return self.encode(source.decode(outputs[:, 0]))

    def effect(self, outputs: Floats, without: Floats) -> float:
        return float((self.decode(outputs) - self.decode(without))[0])

    def log_error(self, truth: Doubles, outputs: Floats) -> float | None:
        return (
            float(np.abs(outputs[:, 0] - self._standard(truth)).mean() * self.spread) if self.scale == "log" else None
        )

    def goodness(self, values: Floats, outputs: Floats) -> Fit:
        typical = None if self.signed else float(self.decode(values.mean(axis=0))[0])
        return super().goodness(values, outputs).model_copy(update={"typical": typical})

    def diagnose(self, truth: Doubles, outputs: Floats, written: pd.DataFrame, errors: Errors) -> Diagnostics:
        bins = []
        for rows in groups_by(outputs[:, 0], 20):
            mean, spread = self.encode(truth[rows]).mean(), self.encode(truth[rows]).std()
            x, y, low, high = self.decode(np.array([outputs[rows].mean(), mean, mean - spread, mean + spread]))
            bins.append(Bin(people=len(rows), x=x, y=y, low=low, high=high, coverage=coverage(errors.covered, rows)))
        return Diagnostics(by_prediction=tuple(bins), compressed=self.scale != "linear")

    def _standard(self, truth: Doubles) -> Doubles:
        return (_scaled(truth, self.scale, self.unit) - self.centre) / self.spread


def _likeliest_scale(values: Doubles) -> tuple[Scale, float]:
    """A compressed scale, if the values have a long tail and are likelier to be normal on it."""
    standard = (values - values.mean()) / values.std()
    sizes = np.abs(values[values != 0])
    scale: Scale
    if values.min() >= 0:
        scale, unit = "log", 0.0 if values.min() else float(np.quantile(sizes, 0.05))
        slopes, tailed = 1 / (values + unit), (standard**3).mean() > _SKEWED
    else:
        scale, unit = "asinh", float(np.median(sizes))
        slopes, tailed = 1 / np.hypot(values, unit), (standard**4).mean() > _HEAVY_TAILED
    gain = np.log(values.std() / _scaled(values, scale, unit).std()) + np.log(slopes).mean()
    return (scale, unit) if tailed and gain > 0 else ("linear", 0.0)


def _scaled(values: Doubles, scale: str, unit: float) -> Doubles:
    if scale == "log":
        return np.asarray(np.log(np.maximum(values + unit, 1e-12)))
    return np.arcsinh(values / unit) if scale == "asinh" else values


def _r2(truth: NDArray[np.floating], predicted: NDArray[np.floating]) -> float:
    return float(1 - ((truth - predicted) ** 2).mean() / truth.var()) if truth.var() else 0.0
