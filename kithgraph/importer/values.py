"""Columns of cells to columns of properties."""

from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.options import ImportOptions, Notes
from kithgraph.importer.table import Table
from kithgraph_core import spelling
from kithgraph_core.date_names import names_only_an_event
from kithgraph_core.errors import DataError
from kithgraph_core.naming import is_output
from kithgraph_core.spelling.dates import dates_if_possible
from kithgraph_core.spelling.numbers import numbers_among, whole_if_possible
from kithgraph_core.vocabulary import DATE_HEADER

T = TypeVar("T")
_STORED_KINDS = {
    "STRING": "text",
    "BOOLEAN": "boolean",
    "INTEGER": "number",
    "FLOAT": "float",
    "DATE": "date",
    "LOCAL DATETIME": "datetime",
    "ZONED DATETIME": "datetime",
}
_SPREADSHEET_DAYS = (7_306, 73_050)
"""From 1920 to 2099."""
_UNSURE = r"\?|unknown|[-+]?inf(?:inity)?|#.*"
"""Of the marks that are no value among numbers or dates, those that do not say that there is none."""
_PLURAL = {"number": "numbers", "float": "numbers", "integer": "whole numbers", "boolean": "true or false"}


def read_properties(
    table: Table, rows: pd.Index, stored: Mapping[str, set[str]], options: ImportOptions, notes: Notes
) -> pd.DataFrame:
    """The columns left in `table`. Each is of the kind that its header declares, is stored as, or looks like."""
    reader, properties = _Reader(table, options, notes), {}
    for header, cells in table.columns.items():
        name = property_name(header.name, stored)
        if not name:
            raise DataError(f"{table.file} has a ':{header.role}' column, which belongs in the other file. Swap them.")
        if is_output(name):
            notes.lines.append(f"Skipped '{name}': that name is kept for predictions.")
        else:
            types = stored.get(name, set())
            kind = header.kind or _stored_kind(types)
            values = reader.column(cells.dropna(), header, kind, may_be_text=types <= {"STRING"}).reindex(rows)
            unread = as_text(cells[values.isna() & cells.notna()])
            table.doubt_unreadable(header, unread.index[unread.str.fullmatch(_UNSURE, case=False)])
            properties[name] = values
    return pd.DataFrame(properties, rows)


def as_text(cells: pd.Series) -> pd.Series:
    """Cells as a CSV file would spell them."""
    if cells.dtype == "str" or cells.dtype == "Int64":
        return cells.astype("str")
    return cells.astype(object).map(_spelled, na_action="ignore").astype("str")


def _spelled(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return ";".join(map(_spelled, cell)) if isinstance(cell, list) else str(cell)


def _stored_kind(types: set[str]) -> str | None:
    types = types - {"LIST<NOTHING>"}
    if types == {"INTEGER", "FLOAT"}:
        return "number"
    if len(types) != 1:
        return None
    (stored,) = types
    kind = _STORED_KINDS.get(stored.removeprefix("LIST<").removesuffix(">"))
    return kind and kind + "[]" * stored.startswith("LIST<")


class _Reader:
    """Reads one file's columns. What one column shows of its marks and its order of dates holds for the others."""

    def __init__(self, table: Table, options: ImportOptions, notes: Notes) -> None:
        self._table, self._options, self._notes = table, options, notes

    def column(self, cells: pd.Series, header: Header, kind: str | None, *, may_be_text: bool = True) -> pd.Series:
        """`cells` has no gaps. Without `may_be_text`, a stray word does not turn the numbers beside it into text."""
        if cells.empty:
            return cells.astype(object)
        if isinstance(cells.iloc[0], list):
            return cells
        if kind and kind.endswith("[]"):
            return self._lists(as_text(cells), header, kind.removesuffix("[]"))
        if kind == "text":
            return as_text(cells)
        try:
            values = self._values(cells, header.name, kind)
        except spelling.MixedError as error:
            if kind or not may_be_text:
                raise DataError(f"{self._table.file}: {error.message}", error.private) from None
            self._notes.lines.append(f"Kept as text: {error}")
            return as_text(cells)
        if values.dtype == "Int64" and (kind in ("date", "datetime") or (not kind and self._holds_days(header))):
            values = self._numbered_days(values, header.name)
        if kind:
            return self._as_kind(values, header, kind)
        if values.dtype == "str" and values.eq("NA").any():
            self._notes.lines.append(f"Kept NA as text in '{header.name}'. Empty those cells if it means no value.")
        return values

    def _lists(self, texts: pd.Series, header: Header, kind: str) -> pd.Series:
        items = texts.str.split(";").explode().astype("str").str.strip()
        items = items[items != ""]
        values = self.column(items.reset_index(drop=True), header, kind).tolist()
        if pd.isna(values).any():
            raise DataError(f"A list can have no gaps, but one in '{header.name}' has. Fill it, or empty the cell.")
        ends = np.searchsorted(items.index, texts.index, side="right").tolist()
        return pd.Series([values[a:b] for a, b in zip([0, *ends], ends, strict=False)], texts.index, object)

    def _values(self, cells: pd.Series, name: str, kind: str | None) -> pd.Series:
        if cells.dtype == "str" or kind == "boolean":
            return self._from_text(as_text(cells), name, kind)
        if cells.dtype == "Int64":
            return cells
        is_number = cells.map(type).isin([float, int])
        if is_number.all():
            return whole_if_possible(cells.astype("float64"))
        if is_number.any():  # a workbook's own numbers need no reading, whatever marks the text beside them uses
            rest = self._numbers(as_text(cells[~is_number]), name)
            if rest is None:
                return _first(spelling.read_numbers(as_text(cells), name, "."), as_text(cells))
            return whole_if_possible(pd.concat([cells[is_number].astype("float64"), rest.astype("float64")]))
        if all(isinstance(cell, datetime) for cell in cells):
            return pd.Series(dates_if_possible(cells.tolist(), name), cells.index, object)
        return self._from_text(as_text(cells), name, kind) if cells.map(_is_spelled).any() else cells

    def _from_text(self, texts: pd.Series, name: str, kind: str | None) -> pd.Series:
        if kind == "boolean":
            return _first(spelling.read_booleans(texts, expected=True), texts)
        if kind in ("integer", "float"):
            texts = texts.str.replace("^0+([0-9]+)$", r"\1", regex=True)
        return _first(self._numbers(texts, name), spelling.read_booleans(texts), self._dates(texts, name), texts)

    def _numbers(self, texts: pd.Series, name: str) -> pd.Series | None:
        try:
            return spelling.read_numbers(texts, name, self._options.decimal)
        except spelling.AmbiguousError as error:
            # 52.000 and 61.500 look too much like thousands to go by the format alone.
            is_round = texts.str.contains(r"\.[0-9]{2}0").any() and not texts.str.contains(r"\.[0-9]{2}[1-9]").any()
            marks = [*self._marks_shown] or ([self._table.decimal] if self._table.decimal and not is_round else [])
            if len(marks) != 1:
                raise self._ask(error, "--decimal point or --decimal comma") from None
            return spelling.read_numbers(texts, name, marks[0])

    def _dates(self, texts: pd.Series, name: str) -> pd.Series | None:
        try:
            return spelling.read_dates(texts, name, self._options.day_first)
        except spelling.AmbiguousError as error:
            if len(shown := self._shown(spelling.shows_day_first)) != 1:
                raise self._ask(error, "--dates day-first or --dates month-first") from None
            return spelling.read_dates(texts, name, shown.pop())

    def _holds_days(self, header: Header) -> bool:
        """A name such as `last_promoted` is enough only where another column of dates has lost its format too."""
        if DATE_HEADER.search(header.name):
            return True
        return names_only_an_event(header.name) and any(
            {*numbers_among(as_text(cells).dropna(), self._options.decimal or ".").between(*_SPREADSHEET_DAYS)}
            == {True}
            for other, cells in self._table.columns.items()
            if other != header and (DATE_HEADER.search(other.name) or names_only_an_event(other.name))
        )

    def _numbered_days(self, numbers: pd.Series, name: str) -> pd.Series:
        """Dates that lost their format: a spreadsheet's count of days, or 20240131."""
        known = numbers.dropna().astype("int64")
        if known.between(*_SPREADSHEET_DAYS).all():
            days = pd.to_datetime(known, unit="D", origin="1899-12-30")
        else:
            days = pd.to_datetime(known.where(known >= 10**7, 0).astype("str"), format="%Y%m%d", errors="coerce")
        if days.isna().any():
            return numbers
        self._notes.lines.append(f"Read the numbers in '{name}' as dates. Head it '{name}:int' if they are not.")
        return days.dt.date

    @cached_property
    def _marks_shown(self) -> set[str]:
        return self._shown(spelling.shows_decimal_mark)

    def _shown(self, shows: Callable[[pd.Series], T | None]) -> set[T]:
        texts = (cells.dropna() for cells in self._table.columns.values() if cells.dtype == "str")
        return {found for found in map(shows, texts) if found is not None}

    def _ask(self, error: DataError, options: str) -> DataError:
        return DataError(f"{self._table.file}: {error.message.rpartition('. ')[0]}. Add {options}.", error.private)

    def _as_kind(self, values: pd.Series, header: Header, kind: str) -> pd.Series:
        known = values.dropna()
        if kind in ("date", "datetime") and isinstance(known.iloc[0], date):
            if kind == "date" or isinstance(known.iloc[0], datetime):
                return values
            return pd.Series([datetime.combine(day, time()) for day in known], known.index, object)
        fitting = {"boolean": ["boolean"], "integer": ["Int64"], "number": ["Int64", "float64"]}
        if str(values.dtype) in fitting.get("number" if kind == "float" else kind, ()):
            return values.astype("float64") if kind == "float" else values
        if values.dtype == "str" and spelling.are_placeholders(values):
            return values.iloc[:0].astype(object)
        raise DataError(
            f"'{header.name}' is {'declared' if header.kind else 'stored'} as {_PLURAL.get(kind, 'dates')}, but "
            f"{self._table.file} has other values there. Correct them, or head the column '{header.name}:string'."
        )


def _is_spelled(cell: Any) -> bool:
    """Whether the readers of text know this kind of cell. Times of day and durations stay as they are."""
    return isinstance(cell, str | bool | date)


def _first(*readings: pd.Series | None) -> pd.Series:
    return next(reading for reading in readings if reading is not None)
