"""A table of Python values, with None for gaps, as the bytes of a file. Text stays text in each."""

import csv
import io
import re
from datetime import date, datetime, time
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from kithgraph_core.graph import Point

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


def as_csv(table: pd.DataFrame) -> bytes:
    def cell(value: Any) -> Any:
        return value if value is None or type(value) in (int, float) else _FORMULA.sub(r"\1'", as_exported(value))

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in [table.columns, *table.to_numpy().tolist()])
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Excel knows UTF-8 only by its mark


def as_parquet(table: pd.DataFrame) -> bytes:
    def column(values: list[Any]) -> pa.Array:
        kinds = {type(value) for value in values if value is not None}
        # A Parquet column has one time zone, and in another zone a moment may fall on another day.
        zones = {value.utcoffset() for value in values if isinstance(value, datetime)}
        if (len(kinds) <= 1 or kinds == {int, float}) and len(zones) <= 1:
            try:
                return pa.array(values)
            except pa.ArrowException:
                pass  # Points, and lists of several types, are written as text
        return pa.array([None if value is None else as_exported(value) for value in values], pa.string())

    content = io.BytesIO()
    pq.write_table(pa.table({name: column(cells.tolist()) for name, cells in table.items()}), content)
    return content.getvalue()
