"""A table of Python values, with None for gaps, as the bytes of a file. Text stays text in each."""

import csv
import io
import math
import re
from collections.abc import Callable
from datetime import date, datetime, time
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from kithgraph_core.errors import DataError
from kithgraph_core.graph import Point

EXCEL_ROWS = 1_048_575  # Excel's limit, less the header
EXCEL_CHARACTERS = 32_767  # Excel's limit for a cell
_EXCEL_DIGITS = 10**15
_FORMULA_START = r"""(?=[\t\r]|[\s"]*(?:[=@＝＋－＠]|[-+](?![0-9.]+(?:;|\Z))))"""
"""What a spreadsheet would take for one. A signed number is no formula."""
# Some spreadsheets split a CSV file at semicolons.
_FORMULA, _PROTECTED = re.compile(f"(^|;){_FORMULA_START}"), re.compile(f"(^|;)'{_FORMULA_START}")


def unprotected(text: str) -> str:
    """`text` without the apostrophes that a CSV export puts before formulas."""
    return _PROTECTED.sub(r"\1", text)


def as_exported(value: Any) -> str:
    if isinstance(value, list | Point):
        return ";".join(map(as_exported, value.coordinates if isinstance(value, Point) else value))
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _csv(table: pd.DataFrame) -> bytes:
    def cell(value: Any) -> Any:
        return value if value is None or type(value) in (int, float) else _FORMULA.sub(r"\1'", as_exported(value))

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in [table.columns, *table.to_numpy().tolist()])
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Excel knows UTF-8 only by its mark


def _parquet(table: pd.DataFrame) -> bytes:
    def column(values: list[Any]) -> pa.Array:
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) <= 1 or kinds == {int, float}:
            try:
                return pa.array(values)
            except pa.ArrowException:
                pass  # points, and lists of several types, are written as text
        return pa.array([None if value is None else as_exported(value) for value in values], pa.string())

    content = io.BytesIO()
    pq.write_table(pa.table({name: column(cells.tolist()) for name, cells in table.items()}), content)
    return content.getvalue()


def _excel(table: pd.DataFrame) -> bytes:
    if len(table) > EXCEL_ROWS:
        raise DataError(f"A sheet holds {EXCEL_ROWS:,} people, but there are {len(table):,}. Export CSV or Parquet.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Predictions")
        styles = {
            "header": book.add_format({"bold": True, "num_format": "@"}),
            str: book.add_format({"num_format": "@"}),
            int: book.add_format({"num_format": "0"}),
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for column, (name, cells) in enumerate(table.items()):
            values = cells.tolist()
            if any(type(value) is int and abs(value) >= _EXCEL_DIGITS for value in values):
                values = [None if value is None else as_exported(value) for value in values]
            _write_text(sheet, 0, column, name, styles["header"], name)
            sheet.set_column(
                column, column, min(40, 2 + max(len(as_exported(value)) for value in [name, *values[:200]]))
            )
            for row, value in enumerate(values, 1):
                if _is_native(value):
                    sheet.write(row, column, value, styles.get(type(value)))
                elif value is not None:
                    _write_text(sheet, row, column, as_exported(value), styles[str], name)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    return content.getvalue()


def _is_native(value: Any) -> bool:
    """Whether Excel has a cell for it. It has no time zones, and no days before March 1900 that can be trusted."""
    if isinstance(value, date):
        return value.year > 1900 and getattr(value, "tzinfo", None) is None
    return isinstance(value, int | float) and math.isfinite(value)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any, name: str) -> None:
    if len(text) > EXCEL_CHARACTERS:
        raise DataError(f"A cell holds {EXCEL_CHARACTERS:,} characters, but '{name}' has more. Export CSV or Parquet.")
    if text.startswith("<r>"):  # XlsxWriter would copy it into the workbook as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {".csv": _csv, ".xlsx": _excel, ".parquet": _parquet}
