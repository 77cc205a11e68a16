"""A file as named columns, without the rows and columns that hold no data."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from kithgraph.importer.formats import read_grid
from kithgraph.importer.headers import Header, folded
from kithgraph.importer.options import Notes
from kithgraph_core.errors import DataError

_GAPS = ("", "NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>")
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b.*|summe|gesamt|sum", re.IGNORECASE)
_FOOTER_WITHIN = 10


@dataclass
class Table:
    """Each column is indexed by row number. Columns are taken out as they are put to use."""

    file: str
    rows: pd.Index
    columns: dict[Header, pd.Series]
    decimal: str | None

    def find(self, role: str | None, *names: str) -> Header | None:
        """The column with `role`, or else the first with one of `names`."""
        by_role = [header for header in self.columns if role and header.role == role]
        return next(iter(by_role + [header for header in self.columns if header.is_called(*names)]), None)

    def drop_footer(self, key: Header, notes: Notes) -> None:
        """Drop a total, and remarks, below the last row."""
        keys, frame = self.columns[key], pd.DataFrame(dict(enumerate(self.columns.values())))
        end = len(frame)
        while end > max(1, len(frame) - _FOOTER_WITHIN) and _is_footer(frame, end - 1, keys):
            end -= 1
        if end < len(frame):
            notes.lines.append(f"Skipped a total or remark in {self.file}, from row {frame.index[end]}.")
            self.rows = self.rows[:end]
            self.columns = {header: cells.iloc[:end] for header, cells in self.columns.items()}


def _is_footer(frame: pd.DataFrame, at: int, keys: pd.Series) -> bool:
    row = frame.iloc[at].dropna()
    first = str(row.iloc[0])
    if _TOTAL.fullmatch(first) and (pd.isna(keys.iloc[at]) or keys.iloc[at] == first):
        return True
    if len(row) > 1 or row.index[0] != 0 or frame.shape[1] == 1:
        return False
    if not any(map(str.isalnum, first)):
        return True
    # Words alone in the first column are a remark, unless those of fuller rows have spaces too, as names do.
    fuller = frame.iloc[:, 0][frame.iloc[:, 1:].notna().any(axis=1)]
    return " " in first and len(fuller) > 0 and not fuller.astype("str").str.contains(" ").any()


def read_table(
    path: Path, knows: Callable[[list[Header]], bool], sheet: str | None, encoding: str, notes: Notes
) -> Table:
    """`knows` tells the header from a title above it."""

    def is_header(row: Sequence[Any]) -> bool:
        return knows([Header.parse(cell) for cell in row])

    grid = read_grid(path, is_header, sheet, encoding)
    body = pd.DataFrame({at: _tidy(cells) for at, cells in grid.body.items()})
    body = body[body.notna().any(axis=1)]
    body = body[~_repeats_header(body, grid.header)]
    columns: dict[Header, pd.Series] = {}
    for at, header in enumerate(map(Header.parse, grid.header)):
        if header.role == "IGNORE":
            continue
        if header.name or header.role:
            _refuse_twin(header, columns, path)
            columns[header] = body[at]
        elif (row := body[at].first_valid_index()) is not None:
            if columns:
                raise DataError(
                    f"Column {at + 1} of {path.name} has no header, but row {row} has a value there. "
                    "Name the column, or put quotes around a cell in that row that holds the separator."
                )
            notes.lines.append(f"Skipped column {at + 1} of {path.name}, which has no header.")
    return Table(path.name, body.index, columns, grid.decimal)


def _tidy(cells: pd.Series) -> pd.Series:
    """Text is trimmed, `="007"` is 007, and the marks that databases write for no value are gaps."""
    if cells.dtype == object:
        is_text = cells.map(type).eq(str)
        cells = cells.mask(is_text, _tidy(cells[is_text].astype("str")).astype(object))
        return cells.astype("str") if cells[~is_text].isna().all() else cells
    if cells.dtype != "str":
        return cells
    text = cells.str.replace('^="(.*)"$', r"\1", regex=True).str.strip().str.strip("\u200b\ufeff")
    if not text.str.isascii().all():
        text = text.str.normalize("NFC").str.replace("\u00a0", " ")
    return text.mask(text.isin(_GAPS))


def _repeats_header(body: pd.DataFrame, header: list[Any]) -> pd.Series:
    """As where exports were pasted one below another."""
    same = pd.Series(True, body.index)
    for at, name in enumerate(header):
        if str(name).strip() and same.any():
            same &= body[at].isin([str(name).strip()])
    return same


def _refuse_twin(header: Header, columns: dict[Header, pd.Series], path: Path) -> None:
    for other in columns:
        if (header.role and header.role == other.role) or (header.name and folded(header.name) == folded(other.name)):
            names = [one.name or f":{one.role}" for one in (other, header)]
            raise DataError(f"{path.name} has two columns of one name, '{names[0]}' and '{names[1]}'. Rename one.")
