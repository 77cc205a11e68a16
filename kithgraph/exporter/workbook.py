"""An export as an Excel workbook: the predictions, a sheet about them, and their totals. Text stays text."""

import io
import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache
from typing import Any

import pandas as pd
import xlsxwriter

from kithgraph.exporter.formats import as_exported
from kithgraph_core.errors import DataError

EXCEL_ROWS = 1_048_575  # Excel's limit, less the header
EXCEL_CHARACTERS = 32_767  # Excel's limit for a cell
ABOUT_SHEET, TOTALS_SHEET = "About these predictions", "Totals"
_EXCEL_DIGITS = 10**15
_SUMS = ("total", "low", "high", "mean", "unmeasured")
_FORMATS = {str: "@", int: "0", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
_WIDEST, _FILTER_WIDTH = 40, 4  # letters, of a column; and of the filter's button beside its header
_ABOUT_WIDTHS, _LINE_HEIGHT = (36, 110), 15  # letters; and points, since a row is not fitted to the text that we wrap


def as_workbook(
    table: pd.DataFrame,
    formats: Mapping[str, str],
    about: Sequence[tuple[str, str]],
    totals: pd.DataFrame | None = None,
) -> bytes:
    """`formats` has some columns' number formats. In `about`, a row with no text is a heading."""
    if len(table) > EXCEL_ROWS:
        raise DataError(f"A sheet holds {EXCEL_ROWS:,} people, but there are {len(table):,}. Export CSV or Parquet.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        _table(book, "Predictions", table, formats)
        _about(book, about)
        if totals is not None:
            _table(book, TOTALS_SHEET, totals, dict.fromkeys(_SUMS, "#,##0.00"))
    return content.getvalue()


def _table(book: Any, title: str, table: pd.DataFrame, formats: Mapping[str, str]) -> None:
    sheet, header = book.add_worksheet(title), book.add_format({"bold": True, "num_format": "@"})
    style = cache(lambda number_format: number_format and book.add_format({"num_format": number_format}))
    for column, (name, cells) in enumerate(table.items()):
        values = cells.tolist()
        if any(type(value) is int and abs(value) >= _EXCEL_DIGITS for value in values):
            values = [None if value is None else as_exported(value) for value in values]
        _write_text(sheet, 0, column, name, header, name)
        longest = max(len(as_exported(value)) for value in [name, *values[:200]])
        sheet.set_column(column, column, min(_WIDEST, _FILTER_WIDTH + longest))
        for row, value in enumerate(values, 1):
            if _is_native(value):
                own = formats.get(name) if type(value) in (int, float) else None
                sheet.write(row, column, value, style(own or _FORMATS.get(type(value))))
            elif value is not None:
                _write_text(sheet, row, column, as_exported(value), style("@"), name)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)


def _about(book: Any, about: Sequence[tuple[str, str]]) -> None:
    sheet, heading = book.add_worksheet(ABOUT_SHEET), book.add_format({"bold": True, "font_size": 13})
    wrapped = book.add_format({"text_wrap": True, "valign": "top"})
    sheet.hide_gridlines(2)
    for column, width in enumerate(_ABOUT_WIDTHS):
        sheet.set_column(column, column, width)
    for row, (title, text) in enumerate(about):
        _write_text(sheet, row, 0, title, wrapped if text else heading, title)
        if text:
            _write_text(sheet, row, 1, text, wrapped, title)
        lines = max(len(each) // width for each, width in zip((title, text), _ABOUT_WIDTHS, strict=True))
        sheet.set_row(row, _LINE_HEIGHT * (1 + lines if text else 2))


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
