"""From the driver's values to columns of plain Python values."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from types import NoneType
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from neo4j import graph, spatial, time, vector
from neo4j.types import UnsupportedType
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.graph import Point

DAYS_A_MONTH = 365.2425 / 12
_CALENDAR_CYCLE = timedelta(days=146_097)  # 400 years, after which every date falls on the same weekday again

_PLAIN = {NoneType, bool, int, float, str}
_CONVERT: dict[type, Callable[[Any], Any]] = {
    time.Date: time.Date.to_native,
    time.Time: time.Time.to_native,
    time.DateTime: time.DateTime.to_native,
    time.Duration: lambda span: timedelta(
        days=span.months * DAYS_A_MONTH + span.days, seconds=span.seconds, microseconds=span.nanoseconds // 1000
    ),
    spatial.CartesianPoint: lambda point: Point(tuple(point)),
    spatial.WGS84Point: lambda point: Point(tuple(point), geographic=True),
    vector.Vector: vector.Vector.to_native,
    UUID: str,
    bytes: bytes.hex,
    bytearray: bytearray.hex,
}


def plain_values(name: str, column: list[Any] | dict[str, list[str | None]]) -> list[Any]:
    """One page of one property, as `extract/people` or the user's own query returns it."""
    if isinstance(column, dict):
        ((kind, texts),) = column.items()
        if any(text and (text[0] in "+-" or text < "0001") for text in texts):
            raise _out_of_range(name)
        if kind == "zoned":
            return [text and datetime.fromisoformat(text.partition("[")[0]) for text in texts]
        dates: list[Any] = np.array(texts, "datetime64[D]" if kind == "dates" else "datetime64[us]").tolist()
        return dates
    if set(map(type, column)) <= _PLAIN:
        return column
    return [_plain(name, value) for value in column]


def _plain(name: str, value: Any) -> Any:
    value = getattr(value, "raw_data", value)  # The driver wraps what it could not decode.
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list:
        return value if _PLAIN.issuperset(map(type, value)) else [_plain(name, item) for item in value]
    if kind is UnsupportedType:
        raise DataError(f"'{name}' holds a {value.name}, which this neo4j package cannot read. Upgrade the package.")
    if isinstance(value, dict | graph.Entity | graph.Path):
        raise DataError(f"The column '{name}' must hold property values, not a {kind.__name__}. Return its properties.")
    try:
        return _CONVERT[kind](value) if kind in _CONVERT else _zoned(value)
    except (AttributeError, LookupError, OverflowError, ValueError):
        raise _out_of_range(name) from None


def _zoned(structure: Any) -> datetime:
    """Decodes Bolt's zoned date-time. The driver fails on 9999-12-31T23:59:59-05:00, whose year in UTC is 10000."""
    seconds, nanoseconds, zone = structure.fields
    shift = _CALENDAR_CYCLE if seconds > 0 else -_CALENDAR_CYCLE
    nearer = datetime.fromtimestamp(0, UTC) + (timedelta(0, seconds, nanoseconds // 1000) - shift)
    return nearer.astimezone(ZoneInfo(zone) if isinstance(zone, str) else timezone(timedelta(0, zone))) + shift


def _out_of_range(name: str) -> DataError:
    return DataError(
        f"'{name}' holds a time that Python cannot, such as one outside the years 1 to 9999 or in an unknown zone. "
        "Mend or exclude it."
    )


def as_array(values: list[Any], *, exact: bool = False) -> Any:
    """The narrowest pandas array that holds `values`. With `exact`, whole numbers beside floats stay as they are."""
    kinds = set(map(type, values))
    gaps = NoneType in kinds
    kinds.discard(NoneType)
    if kinds == {int}:
        return pd.Int64Dtype().__from_arrow__(pa.array(values, pa.int64())) if gaps else np.array(values, np.int64)
    if kinds == {float} or (kinds == {int, float} and not exact):
        return np.array(values, np.float64)
    if kinds == {str}:
        return pd.array(pa.array(values, pa.large_string()), dtype="str")
    if kinds == {bool}:
        return pd.BooleanDtype().__from_arrow__(pa.array(values, pa.bool_())) if gaps else np.array(values, bool)
    return np.fromiter(values, object, len(values))


def as_frame(key: str, columns: dict[str, list[Any]]) -> pd.DataFrame:
    """People indexed by the column `key`."""
    keys = as_array(columns.pop(key), exact=True)
    index = pd.Index(keys, dtype=keys.dtype, name=key)
    return as_columns(columns, len(index)).set_axis(index)


def as_columns(columns: dict[str, list[Any]], length: int) -> pd.DataFrame:
    """The lists are given up one by one, to spare memory."""
    arrays = ((name, as_array(columns.pop(name))) for name in list(columns))
    series = {name: pd.Series(array, dtype=array.dtype, copy=False) for name, array in arrays}
    return pd.DataFrame(series, index=pd.RangeIndex(length), copy=False)


def as_weights(name: str, values: list[Any]) -> NDArray[np.float32]:
    if odd := set(map(type, values)) - {int, float, NoneType}:
        found = next(value for value in values if type(value) in odd)
        raise DataError(
            f"A tie's weight must be a number, but '{name}' holds other values. Mend them, or drop `weight`.",
            private=f"One is {found!r}.",
        )
    with np.errstate(over="ignore"):
        return np.array(values, np.float32)
