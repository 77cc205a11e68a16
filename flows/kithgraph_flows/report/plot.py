"""The geometry of a chart. A template draws it as SVG, which needs no plotting library and fits any screen."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from kithgraph_flows.report.numbers import short

LEFT, RIGHT, TOP, BOTTOM = 58, 404, 10, 236


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    log: bool = False

    @classmethod
    def around(
        cls, title: str, values: Iterable[float], label: Callable[[float], str] | None = None, *, log: bool = False
    ) -> Self:
        """An axis with round ticks that holds `values`. It is logarithmic only if they are positive and far apart."""
        finite = [value for value in values if math.isfinite(value)] or [0.0]
        low, high = min(finite), max(finite)
        label = label or (short if max(-low, high) >= 1e4 else "{:.6g}".format)  # A year stays a year.
        if log and 0 < 3 * low < high:
            ticks = _log_ticks(low / 1.15, high * 1.15)
            return cls(title, low / 1.15, high * 1.15, [(tick, label(tick)) for tick in ticks], log=True)
        ticks = _ticks(low, high if high > low else low + (abs(low) or 1))
        return cls(title, ticks[0], ticks[-1], [(tick, label(tick)) for tick in ticks])

    @classmethod
    def of_names(cls, title: str, names: Sequence[str]) -> Self:
        """Evenly spaced names, at 0, 1, 2, …"""
        return cls(title, -0.6, len(names) - 0.4, list(enumerate(names)))

    def share(self, value: float) -> float:
        scale: Callable[[float], float] = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


class ChartMark(NamedTuple):
    x: float
    y: float
    note: str
    low: float | None = None
    high: float | None = None


class Line(NamedTuple):
    name: str
    style: str
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    x: Axis
    y: Axis
    dots: Sequence[ChartMark] = ()
    bars: Sequence[ChartMark] = ()
    lines: Sequence[Line] = ()

    def across(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.x.share(value), 1)

    def up(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.y.share(value), 1)

    def path(self, line: Line) -> str:
        return " ".join(f"{self.across(x)},{self.up(y)}" for x, y in line.points if math.isfinite(y))


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 5
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= rough * 0.999)
    return [place * step for place in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _log_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for sizes in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ticks = [size * 10.0**power for power in powers for size in sizes if low <= size * 10.0**power <= high]
        if len(ticks) <= 7:
            break
    return ticks[:: 1 + len(ticks) // 8]
