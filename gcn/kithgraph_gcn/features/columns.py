"""Reads a property into a `Column`: its kind, and its values as plain numbers or text."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.graph import Point
from kithgraph_core.spelling.columns import MOSTLY
from kithgraph_core.vocabulary import CODE, words_of
from kithgraph_gcn.features.kinds import Kind, Spelling, as_kind, by_kind

MAX_VECTOR = 8192  # longer than text models' embeddings
FEW_VALUES = 20  # different numbers: no one rates or grades on a longer scale
_DAY = 86_400
_YEARS = 1950, 2100
_PROSE_SPACES, _PROSE_IDEOGRAPHS = 3, 8  # on average, from which text is prose: a job title has fewer
_FEW_TEXTS = 20  # distinct texts, up to which they are categories however long they are


class VectorError(DataError):
    """Vectors that cannot be stacked. Unlike other unreadable properties, they stop the run."""


@dataclass(frozen=True)
class Column:
    """One property's values. `numbers` is [people] or [people, length], with NaN for gaps and times in days.

    `texts` is indexed by row, without the missing ones; for tags, a row is repeated for each tag.
    """

    name: str
    kind: Kind
    size: int
    numbers: NDArray[np.floating] | None = None
    texts: pd.Series | None = None
    spelling: Spelling = field(default_factory=Spelling)
    strays: int = 0
    """How many values could not be read, and are gaps."""

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        if self.numbers is not None:
            return np.asarray(~np.isnan(self.numbers).all(axis=tuple(range(1, self.numbers.ndim))))
        assert self.texts is not None
        return np.bincount(self.texts.index, minlength=self.size) > 0

    @cached_property
    def codes(self) -> NDArray[np.intp]:
        """Each person's integer code for their value, or -1 for a gap. Of several tags, the first counts."""
        codes = np.full(self.size, -1)
        if self.texts is not None:
            codes[self.texts.index[::-1]] = pd.factorize(self.texts)[0][::-1]
        elif self.numbers is not None and self.numbers.size:
            codes = pd.factorize(self.numbers.reshape(self.size, -1).sum(axis=1))[0]
        return codes

    def taken(self, rows: NDArray[np.intp]) -> "Column":
        """Gives the column of the people at `rows`, in that order."""
        if self.numbers is not None:
            return replace(self, size=len(rows), numbers=self.numbers[rows])
        theirs = self.strings[self.strings.index.isin(rows)].rename("text")
        joined = pd.DataFrame({"row": rows}).join(theirs, on="row", how="inner")
        return replace(self, size=len(rows), texts=joined["text"])

    def without(self, rows: NDArray[np.intp]) -> "Column":
        """Gives a copy in which the people at `rows` have no value."""
        if self.texts is not None:
            return replace(self, texts=self.texts[~self.texts.index.isin(rows)])
        numbers = np.array(self.numbers)
        numbers[rows] = np.nan
        return replace(self, numbers=numbers)

    @property
    def is_year(self) -> bool:
        numbers = np.asarray(self.numbers)
        return self.kind == "number" and bool(_YEARS[0] <= np.nanmin(numbers) <= np.nanmax(numbers) <= _YEARS[1])

    @property
    def strings(self) -> pd.Series:
        assert self.texts is not None
        return self.texts

    @property
    def is_single(self) -> bool:
        """Whether each person has at most one value, rather than a list or a vector."""
        return self.numbers.ndim == 1 if self.numbers is not None else bool(self.strings.index.is_unique)

    @property
    def is_grouping(self) -> bool:
        """Whether it sorts people into groups, as a team or a level does."""
        return self.kind == "category" or (self.kind in ("number", "boolean") and self.codes.max() < FEW_VALUES)


def folded(texts: pd.Series) -> pd.Series:
    """Normalises case, spacing and Unicode, so that `Sales` and `sales ` are one category. Blank text is dropped."""
    codes, different = pd.factorize(texts.astype("str"))
    plain = pd.Series(different).str.normalize("NFKC").str.casefold().str.replace(r"\s+", " ", regex=True).str.strip()
    result = pd.Series(plain.array.take(codes), texts.index)
    return result[result != ""]


def read_column(values: pd.Series, name: str, kind: Kind | None = None, spelling: Spelling | None = None) -> Column:
    """Reads a property, with a trained model's `kind` and `spelling` if they are given. `values` is indexed by key."""
    size, keys = len(values), values.index
    present = values.reset_index(drop=True).dropna()
    if kind in ("category", "text"):
        return Column(name, kind, size, texts=folded(as_text(present)))
    if kind == "tags":
        return Column(name, kind, size, texts=folded(as_text(present.explode().dropna())))
    if kind is None:
        parts, spelling, strays = by_kind(present, name)
        if "tags" in parts:
            vectors = len(parts["tags"]) > len(present) / 2 and are_vectors(parts["tags"])
            return read_column(values, name, "vector" if vectors else "tags")
        if "category" in parts:
            texts = folded(as_text(present))
            return Column(name, "text" if _is_prose(texts) else "category", size, texts=texts)
        if len(parts) > 1:
            raise DataError(
                f"'{name}' should hold one kind of value, but has {' and '.join(parts)}. Correct it, or exclude it."
            )
        kind = next(iter(parts), "number")
    else:
        parts, spelling, strays = as_kind(present, name, "tags" if kind == "vector" else kind, spelling or Spelling())
    found = next(iter(parts.values()), present)
    if kind in ("vector", "point"):
        found = found.map(_coordinates) if kind == "point" else found[[len(cell) > 0 for cell in found]]
        block = _stacked(found, name, keys)
    elif kind == "date":
        block = found.astype(object).map(_day_number, in_utc=spelling.first_rules).to_numpy(np.float64)
    else:
        block = _TO_NUMBER[kind](found).to_numpy(np.float64, na_value=np.nan)
    numbers = np.full((size, *block.shape[1:]), np.nan, block.dtype)
    numbers[found.index] = block
    numbers[np.isinf(numbers)] = np.nan
    return Column(name, kind, size, numbers, spelling=spelling, strays=len(strays))


def as_text(present: pd.Series) -> pd.Series:
    """Converts any values to text, with 7.0 spelled as 7."""
    if pd.api.types.infer_dtype(present) == "string":
        return present
    return present.astype(object).map(lambda v: str(int(v) if isinstance(v, float) and v.is_integer() else v))


def is_named_as_code(name: str) -> bool:
    return bool(CODE.search(words_of(name)))


def _is_prose(texts: pd.Series) -> bool:
    sample = texts.iloc[:: max(1, len(texts) // 5000)]
    long = (
        sample.str.count(" ").mean() >= _PROSE_SPACES or sample.str.count("[\u3040-\u9fff]").mean() >= _PROSE_IDEOGRAPHS
    )
    return bool(long and sample.nunique() > max(_FEW_TEXTS, len(sample) / 4))


def are_vectors(lists: pd.Series) -> bool:
    """Says whether lists are numeric vectors. Lists of whole numbers that vary in length are taken for ids."""
    sample = lists.iloc[:: max(1, len(lists) // 500)]
    sample = sample[[len(cell) > 0 for cell in sample]]
    held = pd.api.types.infer_dtype(sample.explode())
    if held == "integer":
        lengths = sample.map(len).value_counts(normalize=True)
        return bool(lengths.iloc[0] >= MOSTLY and lengths.index[0] > 1)
    return held in ("floating", "mixed-integer-float", "boolean")


def _stacked(vectors: pd.Series, name: str, keys: pd.Index) -> NDArray[np.float32]:
    if vectors.empty:
        return np.empty((0, 0), np.float32)
    lengths = vectors.map(len)
    length = int(lengths.mode().iloc[0])
    if len(odd := lengths[lengths != length]):
        raise VectorError(
            f"'{name}' holds vectors of length {length}, but {len(odd):,} differ. Correct those, or exclude it.",
            private=f"The person with key {keys[odd.index[:1]].tolist()[0]!r} has one of length {odd.iloc[0]}.",
        )
    if length > MAX_VECTOR:
        raise VectorError(f"A vector may have {MAX_VECTOR:,} numbers, but '{name}' has {length:,}. Exclude it.")
    try:
        with np.errstate(over="ignore"):
            return np.array(vectors.tolist(), np.float32)
    except (TypeError, ValueError):
        raise VectorError(f"'{name}' holds vectors, but some hold things other than numbers. Correct those.") from None


def _coordinates(point: Point) -> tuple[float, ...]:
    """Gives a point's x, y and z. A place on Earth goes on the unit sphere, so that 179° east is near 179° west."""
    x, y, z = (*point.coordinates, 0.0)[:3]
    if not point.geographic:
        return x, y, z
    east, north = np.radians([x, y])
    return np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)


def _day_number(moment: Any, in_utc: bool) -> float:
    """Gives a moment in days, by its own clock unless `in_utc`, so that midnight in Tokyo is not the day before."""
    if not isinstance(moment, dt.date):
        moment = pd.Timestamp(moment)
    if isinstance(moment, dt.datetime) and not in_utc:
        moment = moment.replace(tzinfo=None)
    return float(moment.toordinal() + (_day_part(moment) if isinstance(moment, dt.datetime) else 0))


def _day_part(clock: dt.time | dt.datetime) -> float:
    """Gives the time of day as a fraction of a day, in UTC if the clock has a zone."""
    offset = clock.utcoffset() or dt.timedelta()
    return (clock.hour * 3600 + clock.minute * 60 + clock.second - offset.total_seconds()) / _DAY


_TO_NUMBER: dict[Kind, Callable[[pd.Series], pd.Series]] = {
    "number": lambda values: values.astype(np.float64),
    "boolean": lambda values: values.astype(np.float64),
    "time": lambda values: values.map(_day_part) % 1,
    "duration": lambda values: values.astype(object).map(lambda span: span / dt.timedelta(days=1)),
}
