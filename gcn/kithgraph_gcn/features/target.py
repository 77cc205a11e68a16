"""The target: which task it is, and the scale on which it is modelled."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.config import TargetConfig, Task
from kithgraph_core.errors import DataError
from kithgraph_core.name_screens import words_of
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.columns import as_text, folded, is_named_as_code
from kithgraph_gcn.features.kinds import Kind, Sorted, Spelling, as_kind, by_kind

MAX_CLASSES = 1000
Value = bool | int | float | str
Doubles = NDArray[np.float64]
_FEW = 20
_SHARED = 5
"""Among numbered classes, a word that so many people have is a class, such as `Exec`, and no slip."""
_AMOUNT = re.compile(
    r"\b(salary|pay|wages?|income|bonus|compensation|amount|price|cost|revenue|age|tenure|years?|months|days|hours"
    r"|count|total|views|size)$|^(num|n|number of|years|days) "
)
_CLASS = re.compile(r"\b(department|dept|team|unit|division|class|category|type|group|community|region|office|site)$")


@dataclass(frozen=True)
class Classes:
    """In the order in which they first occur, so that renaming or recoding them changes nothing."""

    values: tuple[Value, ...]
    """As they are written back."""
    keys: tuple[str, ...]
    """As they were read: `Yes` is `true`."""
    prior: tuple[float, ...]
    task: Literal["classification"] = "classification"

    @property
    def outputs(self) -> int:
        return len(self.values)

    @property
    def positive(self) -> int | None:
        """Of two classes, `true` or else the rarer."""
        if self.outputs != 2:
            return None
        return self.keys.index("true") if "true" in self.keys else int(self.prior[1] <= self.prior[0])

    def truth(self, values: pd.Series) -> Doubles:
        """Each value's class, or -1 for one that the model has not seen."""
        spellings = [*_class_keys(pd.Series(self.values, dtype=object)), *self.keys]
        codes = {spelling: place % self.outputs for place, spelling in enumerate(spellings)}
        return np.asarray(_class_keys(values).map(codes).fillna(-1), np.float64)

    def encode(self, truth: Doubles) -> Floats:
        return np.asarray(truth[:, None] == np.arange(self.outputs), np.float32)


@dataclass(frozen=True)
class Amount:
    """The model sees (scale(value) − centre) / spread, held between `low` and `high` so that no wild value rules."""

    scale: Literal["linear", "log", "asinh"]
    unit: float
    centre: float
    spread: float
    low: float
    high: float
    whole: bool
    signed: bool
    task: Literal["regression"] = "regression"
    outputs: int = 1
    prior: tuple[float, ...] = (0.0,)

    def truth(self, values: pd.Series) -> Doubles:
        return np.asarray(values.to_numpy(np.float64))

    def encode(self, truth: Doubles) -> Floats:
        return np.clip(self.standard(truth), self.low, self.high).astype(np.float32)[:, None]

    def standard(self, truth: Doubles) -> Doubles:
        return (_scaled(truth, self.scale, self.unit) - self.centre) / self.spread

    def decode(self, standard: NDArray[np.floating]) -> Doubles:
        scaled = standard.astype(np.float64) * self.spread + self.centre
        if self.scale == "log":
            scaled = np.exp(np.minimum(scaled, 700)) - self.unit
        elif self.scale == "asinh":
            scaled = np.sinh(np.clip(scaled, -700, 700)) * self.unit
        return scaled if self.signed else np.maximum(scaled, 0)


class Known(NamedTuple):
    values: pd.Series
    """All numbers, all booleans, or else as they are stored."""
    spelling: Spelling
    strays: int


def read_target(
    values: pd.Series, name: str, wanted: TargetConfig, task: Task | None = None, spelling: Spelling | None = None
) -> Known:
    """The known ones among `values`. `task` and `spelling` are those that training has settled."""
    absent = wanted.absent
    present = (values if absent is None else values.astype(object).where(values.notna(), absent)).dropna()
    try:
        if task == "regression" and spelling:
            found = as_kind(present, name, "number", spelling)
        else:
            found = by_kind(present, name, spelling)
    except DataError:
        if (task or wanted.task) != "classification":
            raise
        found = Sorted({"category": present}, Spelling(), present.iloc[:0])
    parts, strays = found.parts, found.strays
    if wanted.task == "classification" and len(strays):
        words = as_text(strays)
        if (shared := words.map(words.value_counts()) >= _SHARED).any():
            (read,), strays = parts.values(), strays[~shared]
            present = present.loc[read.index.union(words.index[shared])]
            parts = {"category": present}
    return Known(_plain_values(parts, present, name, wanted.task), found.spelling, len(strays))


def _plain_values(parts: dict[Kind, pd.Series], present: pd.Series, name: str, task: Task | None) -> pd.Series:
    if odd := parts.keys() - {"number", "boolean", "category"}:
        raise DataError(f"A target holds numbers, booleans or text, but '{name}' holds another kind ({min(odd)}).")
    if task == "regression" and parts.keys() - {"number"}:
        raise DataError(f"Regression needs numbers, but '{name}' holds other values. Correct them, or change `task`.")
    if parts.keys() == {"number"}:
        numbers = parts["number"][np.isfinite(parts["number"].astype(np.float64))]
        whole = ((numbers % 1 == 0) & (numbers.abs() < 2**63)).all()
        return numbers.astype(np.int64 if whole else np.float64)
    if parts.keys() == {"boolean"}:
        return parts["boolean"].astype(bool)
    return present[folded(as_text(present)).index].astype(object)


def infer_task(known: pd.Series, name: str) -> tuple[Task, str]:
    """The task, and why."""
    if known.dtype.kind not in "if":
        return "classification", "the values are not numbers"
    if known.dtype.kind == "f":
        return "regression", "the values are fractional numbers"
    levels, counts = np.unique(known, return_counts=True)
    if len(levels) > 2 and _AMOUNT.search(words_of(name)):
        return "regression", "the values are numbers, named as an amount"
    if _CLASS.search(words_of(name)) or is_named_as_code(name):
        return "classification", "the values are whole numbers, named as codes"
    if len(levels) <= min(_FEW, len(known) / 2):
        return "classification", f"there are only {len(levels)} different whole numbers"
    uneven = np.median(np.diff(counts) ** 2 / (counts[1:] + counts[:-1])) > 2
    scattered = np.median(np.diff(levels)) > 2 * np.gcd.reduce(np.diff(levels))
    if np.median(counts) >= 8 and len(levels) <= 200 and (uneven or scattered):
        return "classification", "the whole numbers repeat as codes do"
    return "regression", "the values are many different numbers"


def fit_classes(known: pd.Series, stored: pd.Series, name: str) -> Classes:
    """Each class is written back as it is most often `stored`."""
    codes, different = pd.factorize(_class_keys(known))
    if len(different) > MAX_CLASSES or (len(different) > _FEW and len(different) > 0.8 * len(known)):
        raise DataError(
            f"A target may have {MAX_CLASSES:,} classes, most of them shared by several people, but '{name}' has "
            f'{len(different):,} among {len(known):,} people. Group them, or set task = "regression" for an amount.'
        )
    spellings = pd.DataFrame({"code": codes, "value": stored.astype(object).to_numpy()})
    commonest = spellings.groupby(["code", "value"], sort=False).size().groupby("code").idxmax()
    values = [_plain(value) for _, value in commonest]
    if len({type(value) for value in values}) > 1:
        values = as_text(pd.Series(values, dtype=object)).tolist()
    return Classes(tuple(values), tuple(different), tuple((np.bincount(codes) / len(codes)).tolist()))


def fit_amount(known: pd.Series, whole: bool) -> Amount:
    values = known.to_numpy(np.float64)
    tame = np.clip(values, np.quantile(values, 0.01, method="higher"), np.quantile(values, 0.99, method="lower"))
    tame = tame if np.ptp(tame) else values
    scale, unit = _likeliest_scale(tame)
    scaled = _scaled(values, scale, unit)
    bottom, low, high, top = np.quantile(_scaled(tame, scale, unit), [0, 0.25, 0.75, 1])
    margin = max(high - low, (top - bottom) / 4)
    low, high = max(bottom - margin, scaled.min() - margin / 4), min(top + margin, scaled.max() + margin / 4)
    held = np.clip(scaled, low, high)
    centre, spread = float(held.mean()), float(held.std())
    low, high = float((low - centre) / spread), float((high - centre) / spread)
    return Amount(scale, unit, centre, spread, low, high, whole, bool(values.min() < 0))


def _likeliest_scale(values: Doubles) -> tuple[Literal["linear", "log", "asinh"], float]:
    """A compressed scale, if the values have a long tail and are likelier to be normal on it."""
    standard = (values - values.mean()) / values.std()
    sizes = np.abs(values[values != 0])
    scale: Literal["log", "asinh"]
    if values.min() >= 0:
        scale, unit = "log", 0.0 if values.min() else float(np.quantile(sizes, 0.05))
        slopes, tailed = 1 / (values + unit), (standard**3).mean() > 0.5
    else:
        scale, unit = "asinh", float(np.median(sizes))
        slopes, tailed = 1 / np.hypot(values, unit), (standard**4).mean() > 5
    gain = np.log(values.std() / _scaled(values, scale, unit).std()) + np.log(slopes).mean()
    return (scale, unit) if tailed and gain > 0 else ("linear", 0.0)


def _scaled(values: Doubles, scale: str, unit: float) -> Doubles:
    if scale == "log":
        return np.asarray(np.log(np.maximum(values + unit, 1e-12)))
    return np.arcsinh(values / unit) if scale == "asinh" else values


def _class_keys(values: pd.Series) -> pd.Series:
    codes, different = pd.factorize(values)
    return pd.Series(folded(as_text(pd.Series(different, dtype=object))).array.take(codes))


def _plain(value: Any) -> Value:
    plain: Value = value.item() if isinstance(value, np.generic) else value
    return plain.strip() if isinstance(plain, str) else plain
