"""Regression: models a number on a scale on which it is about normal, and predicts it with a conformal interval."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import TargetConfig
from kithgraph_gcn.arrays import Doubles, Floats
from kithgraph_gcn.records import Field, optional
from kithgraph_gcn.tasks.base import Columns, Scored, Task
from kithgraph_gcn.tasks.conformal import DEVIATIONS, INTERVALS, Intervals
from kithgraph_gcn.tasks.means import RECTIFIER, Rectifier
from kithgraph_gcn.tasks.scalars import Known, one_value

if TYPE_CHECKING:
    from torch import Tensor

Scale = Literal["linear", "log", "asinh"]

_HUBER = 1.5  # standard deviations, past which an error counts linearly
_WILD = 0.01  # of the values at each end are treated as outliers, and do not decide the scale
_SKEWED, _HEAVY_TAILED = 0.5, 5  # third and fourth moments; a normal distribution has 0 and 3
_MOST_PLACES = 6  # decimals: values with more were computed, not rounded
_EXACT = 1e-3  # the spread of log rates under which everyone has the same rate, and there is nothing to standardise
_PARTED = 2  # times the next amount: so wide a gap is rare even at the top of a long tail
_NODES = 5  # of the Gauss-Hermite rule, which then has the mean of a log-normal amount to a hundredth of a percent
_LARGEST_EXPONENT, _LARGEST_WHOLE = 700, 9e18  # that a float, and Neo4j's integer, can hold


@dataclass(frozen=True, kw_only=True)
class Regression(Task):
    """A numeric target. The model sees (scale(value) − centre) / spread, with outliers clipped to `low` and `high`."""

    name = "regression"
    categorical = False
    stored: ClassVar[Mapping[str, Field]] = {
        **{name: name for name in ("scale", "unit", "centre", "spread", "low", "high", "whole", "signed", "places")},
        "intervals": ("intervals", INTERVALS),
        "rectifier": ("rectifier", optional(RECTIFIER)),
    }

    scale: Scale
    unit: float
    centre: float
    spread: float
    low: float
    high: float
    whole: bool
    signed: bool
    places: int | None = None
    """The number of decimals to which an amount is written. None writes them all."""
    intervals: Intervals | None = None
    rectifier: Rectifier | None = None
    """This is None in formats 1 and 2, whose models write no `_mean`."""

    @classmethod
    def fit(cls, known: Known, stored: pd.Series, name: str, config: TargetConfig) -> Self:
        values = known.values.to_numpy(np.float64)
        if not np.ptp(values):
            raise one_value(name)
        return cls(
            spelling=known.spelling,
            **_standardisation(values, *_likeliest_scale(tamed(values))),
            whole=known.values.dtype.kind == "i" and pd.api.types.infer_dtype(stored) != "floating",
            signed=bool(values.min() < 0),
            places=decimal_places(values),
        )

    def pro_rated(self, truth: Doubles, shares: Doubles) -> Self | None:
        """Refits on a log scale, where a share is an offset. The bounds leave room for half the least share."""
        if tamed(truth).min() <= 0 or np.log(tamed(truth / shares)).std() < _EXACT:
            return None
        task = replace(self, **_standardisation(truth / shares, "log", 0.0))
        below, above = task.offsets(np.array([shares.min() / 2, shares.max()]))[:, 0].tolist()
        return replace(task, low=task.low + below, high=task.high + above)

    def offsets(self, shares: Doubles) -> Floats:
        return np.asarray(np.log(shares)[:, None] / self.spread, np.float32)

    @property
    def prior(self) -> Floats:
        return np.zeros(1, np.float32)

    @property
    def suffixes(self) -> tuple[str, ...]:
        return "", "_low", "_high", "_mean"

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

    def bounded(self, outputs: Floats) -> Floats:
        return np.clip(outputs, self.low, self.high)

    def calibrated(self, scored: Scored, truth: Doubles, *, plain: bool) -> Self:
        return self.with_intervals(scored, truth).with_rectifier(scored, truth)

    def with_intervals(self, scored: Scored, truth: Doubles) -> Self:
        return replace(self, intervals=Intervals.fit(scored, self._standard(truth)))

    def with_rectifier(self, scored: Scored, truth: Doubles) -> Self:
        assert self.intervals
        centre = scored.outputs[:, 0]
        means, widths = self._means_and_widths(centre, self.intervals.half_widths(scored))
        rectifier = Rectifier.fit(centre, self.summands(truth)[:, 0] - means, widths, scored.weights)
        return replace(self, rectifier=rectifier)

    def columns(self, scored: Scored) -> Columns:
        assert self.intervals
        centre, half = scored.outputs[:, 0], self.intervals.half_widths(scored)
        ends = {"": centre, "_low": centre - scored.stretch * half, "_high": centre + scored.stretch * half}
        columns = {suffix: as_written(self.decode(each), self.whole, self.places) for suffix, each in ends.items()}
        if self.rectifier:
            means, widths = self._means_and_widths(centre, half)
            means = np.maximum(means + self.rectifier(centre, widths), -np.inf if self.signed else 0)
            columns["_mean"] = as_written(means, False, self.places)  # The mean of whole numbers need not be whole.
        return columns

    def summands(self, truth: Doubles) -> Doubles:
        """Marks as NaN the amounts past the model's range that a wide gap parts from the rest: a slip, or the chief.

        The rest of a long tail stays, since the gaps have their share of it.
        """
        sizes = np.sort(np.abs(truth))
        bound = np.abs(self.decode(np.array([self.low, self.high]))).max()
        parted = sizes[1:][(sizes[1:] > bound) & (sizes[1:] > _PARTED * sizes[:-1])]
        return np.where(np.abs(truth) < parted.min(initial=np.inf), truth, np.nan)[:, None]

    def expectation(self, outputs: Floats, written: pd.DataFrame) -> tuple[Doubles, Floats] | None:
        if "_mean" not in written:
            return None
        widths = (written["_high"] - written["_low"] + self.whole).to_numpy(np.float32)  # 3 to 3 is one step wide.
        return written[["_mean"]].to_numpy(np.float64), widths[:, None] / np.float32(2 * DEVIATIONS)

    def amounts(self, truth: Doubles) -> Doubles:
        return truth

    def translated(self, outputs: Floats, source: Self) -> Floats:
        return self.encode(source.decode(outputs[:, 0]))

    def effect(self, outputs: Floats, without: Floats) -> float:
        return float((self.decode(outputs) - self.decode(without))[0])

    def _means_and_widths(self, centre: Floats, half: Floats) -> tuple[Doubles, Doubles]:
        """Gives each person's mean amount if errors are normal on the model's scale, and their interval's width."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(_NODES)
        amounts = self.decode(self.bounded(centre[:, None] + half[:, None] / DEVIATIONS * nodes))
        return amounts @ weights / weights.sum(), self.decode(centre + half) - self.decode(centre - half)

    def _standard(self, truth: Doubles) -> Doubles:
        return (_scaled(truth, self.scale, self.unit) - self.centre) / self.spread


def decimal_places(values: Doubles) -> int | None:
    """Gives the decimals that the known values have, or more if needed to show a hundredth of their spread."""
    fitting = (it for it in range(_MOST_PLACES + 1) if np.isclose(values.round(it), values, 1e-12).mean() >= 1 - _WILD)
    places = next(fitting, None)
    return None if places is None else max(places, math.ceil(2 - math.log10(tamed(values).std())))


def as_written(amounts: Doubles, whole: bool, places: int | None) -> NDArray[np.number]:
    if whole:
        return np.asarray(np.rint(np.clip(amounts, -_LARGEST_WHOLE, _LARGEST_WHOLE)), np.int64)
    return amounts if places is None else amounts.round(places)


def tamed(values: Doubles) -> Doubles:
    """Winsorises the values: the most extreme 1% at each end are clipped, unless that would leave all equal."""
    tame = np.clip(values, np.quantile(values, _WILD, method="higher"), np.quantile(values, 1 - _WILD, method="lower"))
    return tame if np.ptp(tame) else values


def _standardisation(values: Doubles, scale: Scale, unit: float) -> dict[str, Any]:
    """Gives the fields of a `Regression` that standardise `values`."""
    scaled = _scaled(values, scale, unit)
    bottom, low, high, top = np.quantile(_scaled(tamed(values), scale, unit), [0, 0.25, 0.75, 1])
    margin = max(high - low, (top - bottom) / 4)
    low, high = max(bottom - margin, scaled.min() - margin / 4), min(top + margin, scaled.max() + margin / 4)
    held = np.clip(scaled, low, high)
    centre, spread = float(held.mean()), float(held.std())
    bounds = {"low": float((low - centre) / spread), "high": float((high - centre) / spread)}
    return {"scale": scale, "unit": unit, "centre": centre, "spread": spread, **bounds}


def _likeliest_scale(values: Doubles) -> tuple[Scale, float]:
    """Chooses a log or asinh scale if the values have a long tail and are likelier to be normal on it."""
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
