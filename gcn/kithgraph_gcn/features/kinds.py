"""Sorts a property's values by kind. Text that spells a number, boolean or date is parsed, and a stray is a gap."""

import datetime as dt
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.graph import Point
from kithgraph_core.spelling import read_booleans, read_dates, read_numbers
from kithgraph_core.spelling.booleans import booleans_among
from kithgraph_core.spelling.columns import MOSTLY, without_placeholders
from kithgraph_core.spelling.dates import dates_among, last_year, usual_day_order
from kithgraph_core.spelling.numbers import SCALED, numbers_among, usual_decimal_mark
from kithgraph_gcn.records import record

Kind = Literal["number", "boolean", "date", "time", "duration", "point", "vector", "category", "tags", "text"]
SCALAR: tuple[Kind, ...] = ("number", "boolean", "date", "time", "duration")
_KINDS: tuple[tuple[type | tuple[type, ...], Kind], ...] = (
    (str, "category"),
    ((bool, np.bool_), "boolean"),
    ((dt.timedelta, np.timedelta64), "duration"),
    ((Real, Decimal), "number"),
    ((dt.date, np.datetime64), "date"),
    (dt.time, "time"),
    (Point, "point"),
    ((list, tuple, set, frozenset, np.ndarray), "tags"),
)
_NEARLY_ALL = 0.98
"""The share of yes and no that makes text boolean. A word that over 2% have, such as `partly`, is a third answer."""
_FIRST_LOOK = 200  # values: enough to rule a kind out without reading them all


@dataclass(frozen=True)
class Spelling:
    """How a property's text was parsed in training, and is parsed ever after. A field is None if no value showed it."""

    decimal: str | None = None
    day_first: bool | None = None
    last_year: int = field(default_factory=last_year)
    """The latest year that a two-digit year can stand for."""
    first_rules: bool = False
    """True for a model stored without this field. Such a model reads `85k` as no number, and date-times in UTC."""

    def numerals(self, texts: pd.Series) -> pd.Series:
        return texts.str.replace(SCALED, "0?", regex=True) if self.first_rules else texts

    def completed(self, texts: pd.Series) -> "Spelling":
        day_first = usual_day_order(texts) if self.day_first is None else self.day_first
        return replace(self, decimal=self.decimal or usual_decimal_mark(self.numerals(texts)), day_first=day_first)


SPELLING = record(
    partial(Spelling, first_rules=True),
    decimal="decimal",
    day_first="day_first",
    last_year="last_year",
    first_rules="first_rules",
)


class Sorted(NamedTuple):
    parts: dict[Kind, pd.Series]
    """The values of each kind. At this stage all lists are `tags`, and text of any length is a `category`."""
    spelling: Spelling
    strays: pd.Series
    """The few values that are not of the kind of the rest, as they are stored."""


def by_kind(present: pd.Series, name: str, spelling: Spelling | None = None) -> Sorted:
    """Sorts values by kind for training, where the values themselves decide which kinds there are."""
    parts = _by_type(present, name)
    texts = parts.get("category", present.iloc[:0]).astype("str")
    spelling = (spelling or Spelling()).completed(texts)
    likely: list[Kind] = [kind for kind in parts if kind not in ("category", "tags")]
    try:
        if len(texts) and (read := _read_whole(texts, name, spelling, "boolean" in parts)):
            del parts["category"]
            parts[read[0]] = _joined(parts.get(read[0]), read[1])
            likely.append(read[0])
        unclear = None
    except DataError as error:
        unclear, likely = error, [*likely, "number", "date"]
    if len(parts) == 1 and "category" not in parts:
        return Sorted(parts, spelling, present.iloc[:0])
    shares = dict.fromkeys(likely, MOSTLY)
    if not likely and len(booleans_among(texts.iloc[:_FIRST_LOOK], digits=False).unique()) == 2:
        shares["boolean"] = _NEARLY_ALL
    for kind, share in shares.items():
        found = as_kind(present, name, kind, spelling)
        if (kept := len(found.parts[kind])) and kept >= share * (kept + len(found.strays)):
            return found
    if unclear:
        raise unclear
    return Sorted(parts, spelling, present.iloc[:0])


def as_kind(present: pd.Series, name: str, kind: Kind, spelling: Spelling) -> Sorted:
    """Reads the values that are of `kind`. All others are strays, except placeholders such as `N/A`."""
    parts = _by_type(present, name)
    texts = without_placeholders(parts.pop("category", present.iloc[:0]))
    values = parts.pop(kind, present.iloc[:0].astype(object))
    if len(texts) and kind in ("boolean", "number", "date"):
        spelling = spelling.completed(texts)
        if kind == "boolean":
            read = booleans_among(texts, digits=True)
        elif kind == "number":
            read = numbers_among(spelling.numerals(texts), spelling.decimal)
        else:
            read = dates_among(texts, spelling.day_first, spelling.last_year)
        values, texts = _joined(values, read), texts.drop(read.index)
    strays = [row for part in (texts, *parts.values()) for row in part.index]
    return Sorted({kind: values}, spelling, present.loc[strays])


def _by_type(present: pd.Series, name: str) -> dict[Kind, pd.Series]:
    if isinstance(present.dtype, pd.CategoricalDtype):
        present = present.astype(object)
    types = present.map(type) if present.dtype == object else None
    kinds = {cls: _kind_of(cls, name) for cls in (map(type, present.iloc[:1]) if types is None else types.unique())}
    return {kind: present if types is None else present[types.map(kinds) == kind] for kind in sorted({*kinds.values()})}


def _kind_of(cls: type, name: str) -> Kind:
    for classes, kind in _KINDS:
        if issubclass(cls, classes):
            return kind
    raise DataError(f"'{name}' holds values of type {cls.__name__}, which cannot be read. Exclude it.")


def _read_whole(texts: pd.Series, name: str, spelling: Spelling, boolean: bool) -> tuple[Kind, pd.Series] | None:
    if (values := read_booleans(texts, expected=boolean)) is not None:
        return "boolean", values
    if (values := read_numbers(spelling.numerals(texts), name, spelling.decimal)) is not None:
        return "number", values
    if (values := read_dates(texts, name, spelling.day_first)) is not None:
        return "date", values
    return None


def _joined(stored: pd.Series | None, read: pd.Series) -> pd.Series:
    both = read if stored is None or stored.empty else pd.concat([stored.astype(object), read.astype(object)])
    return both.dropna().sort_index()
