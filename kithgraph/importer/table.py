"""A file as named columns, without the rows and columns that hold no data."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from kithgraph.importer.grid import HEADER_WITHIN, Ending, Grid, IsHeader
from kithgraph.importer.headers import Header
from kithgraph.importer.options import Notes
from kithgraph_core.errors import DataError
from kithgraph_core.naming import folded
from kithgraph_core.vocabulary import EMPTY_CELLS, TOTAL_ROW
from kithgraph_cypher.write.load_doubts import Doubt

_ERROR = r"\s*(?:#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0_]+[!?]|#N/[ABD]|#NV|#{3,}|Err:5[0-9]{2})\s*"
"""What spreadsheets show for a formula that failed, in any language, and for a column that is too narrow."""
_CUT_SHORT = "is cut short. Get the whole file, or give that row all its cells."
_UNENDED = "ends the file with no line break, and may have been cut off. If it is whole, add one."
_FOOTER_WITHIN = 10  # rows of the end: a report's totals and notes take no more


@dataclass
class Table:
    """Each column is indexed by row number. Columns are taken out as they are put to use."""

    file: str
    rows: pd.Index
    columns: dict[Header, pd.Series]
    decimal: str | None
    doubts: dict[Header, dict[int, Doubt]] = field(default_factory=dict)
    """By column and row, the cells that may add a value, but not remove or change one."""
    lost: list[Doubt] = field(default_factory=list)
    """Signs that whole rows are missing."""

    def doubt_unreadable(self, header: Header, rows: pd.Index) -> None:
        cause = f"has a cell under '{header.name or header.role}' that cannot be read. Correct it, or empty it."
        self.doubts.setdefault(header, {}).update({row: Doubt(self.file, row, cause) for row in rows})

    def placed(self, doubts: dict[int, Doubt]) -> dict[int, Doubt]:
        """`doubts` by position among the rows that are left, in place of row number."""
        return {at: doubts[self.rows[at]] for at in self.rows.isin(list(doubts)).nonzero()[0].tolist()}

    def keep(self, rows: pd.Index) -> None:
        self.rows = rows
        self.columns = {header: cells.loc[rows] for header, cells in self.columns.items()}

    def part(self, rows: pd.Index) -> "Table":
        """A table of some `rows`, with the columns that have a value there."""
        columns = {header: cells.loc[rows] for header, cells in self.columns.items() if cells.loc[rows].notna().any()}
        return replace(self, rows=rows, columns=columns, doubts={**self.doubts})

    def add(self, header: Header, cells: pd.Series) -> None:
        self.columns[header], self.doubts[header] = cells, {}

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
            self.lost = [doubt for doubt in self.lost if doubt.row not in self.rows[end:]]
            self.keep(self.rows[:end])


def _is_footer(frame: pd.DataFrame, at: int, keys: pd.Series) -> bool:
    row = frame.iloc[at].dropna()
    first = str(row.iloc[0])
    if TOTAL_ROW.fullmatch(first) and (pd.isna(keys.iloc[at]) or keys.iloc[at] == first):
        return True
    if len(row) > 1 or row.index[0] != 0 or frame.shape[1] == 1:
        return False
    if not any(map(str.isalnum, first)):
        return True
    # Words alone in the first column are a remark, unless those of fuller rows have spaces too, as names do.
    fuller = frame.iloc[:, 0][frame.iloc[:, 1:].notna().any(axis=1)]
    return " " in first and len(fuller) > 0 and not fuller.astype("str").str.contains(" ").any()


def knowing(knows: Callable[[list[Header]], bool]) -> IsHeader:
    return lambda row: knows([Header.parse(cell) for cell in row])


def table_of(grid: Grid, notes: Notes) -> Table:
    body = pd.DataFrame({at: tidy(cells) for at, cells in grid.body.items()})
    body = body[~_repeats_header(body, grid.header)]
    if _begins_with_units(body):
        notes.lines.append(f"Skipped row {body.index[0]} of {grid.file}, which holds units or rules off the header.")
        body = body.iloc[1:]
    table = Table(grid.file, body.index, {}, grid.decimal)
    places = {}
    for at, header in enumerate(map(Header.parse, grid.header)):
        if header.role == "IGNORE":
            continue
        if header.name or header.role:
            _refuse_twin(header, table)
            table.columns[header], places[header] = body[at], at
            emptied = grid.body[at].loc[body.index[body[at].isna()]].astype("str")
            table.doubt_unreadable(header, emptied.index[emptied.str.fullmatch(_ERROR)])
        elif (row := body[at].first_valid_index()) is not None:
            if table.columns:
                raise DataError(
                    f"Column {at + 1} of {grid.file} has no header, but row {row} has a value there. "
                    "Name the column, or put quotes around a cell in that row that holds the separator."
                )
            notes.lines.append(f"Skipped column {at + 1} of {grid.file}, which has no header.")
    if unreadable := [row for doubts in table.doubts.values() for row in doubts]:
        notes.lines.append(f"Errors such as #REF! in {grid.file}: {len(unreadable):,}, first in row {min(unreadable)}.")
    if grid.ending and grid.ending.row in body.index[body.notna().any(axis=1)]:
        _doubt_ending(table, places, grid.ending, notes)
    filled = pd.DataFrame(dict(enumerate(table.columns.values())), body.index).notna().any(axis=1)
    table.lost += [doubt for doubts in table.doubts.values() for row, doubt in doubts.items() if not filled[row]]
    table.keep(body.index[filled])
    return table


def _doubt_ending(table: Table, places: dict[Header, int], ending: Ending, notes: Notes) -> None:
    """A last row with too few cells was cut short. One with all of them but no line break may have been."""
    row, last = ending.row, ending.cells - 1
    if any(at > last for at in places.values()):
        table.lost.append(Doubt(table.file, row, _CUT_SHORT))
        for header in (header for header, at in places.items() if at >= last):
            table.doubts[header][row] = table.lost[-1]
            if not ending.has_line_break:
                table.columns[header] = table.columns[header].mask(table.rows == row)
        if not ending.has_line_break:
            notes.lines.append(f"{table.file} stops in the middle of row {row}, whose last cell was not read.")
    elif not ending.has_line_break:
        for header in (header for header, at in places.items() if at == last):
            text = table.columns[header].fillna("")[row]
            table.doubts[header].setdefault(row, Doubt(table.file, row, _UNENDED, text))


def tidy(cells: pd.Series) -> pd.Series:
    """Text is trimmed, `="007"` is 007, and errors and the marks that databases write for no value are gaps."""
    if cells.dtype == object:
        is_text = cells.map(type).eq(str)
        cells = cells.mask(is_text, tidy(cells[is_text].astype("str")).astype(object))
        return cells.astype("str") if cells[~is_text].isna().all() else cells
    if cells.dtype != "str":
        return cells
    text = cells.str.replace('^="(.*)"$', r"\1", regex=True).str.strip().str.strip("\u200b\ufeff")
    if not text.str.isascii().all():
        text = text.str.normalize("NFC").str.replace("\u00a0", " ")
    return text.mask(text.isin(EMPTY_CELLS) | text.str.fullmatch(_ERROR))


def _repeats_header(body: pd.DataFrame, header: list[Any]) -> pd.Series:
    """As where exports were pasted one below another."""
    same = pd.Series(True, body.index)
    for at, name in enumerate(header):
        if str(name).strip() and same.any():
            same &= body[at].isin([str(name).strip()])
    return same


def _begins_with_units(body: pd.DataFrame) -> bool:
    """Marks such as `$` and `---`; or words such as `USD`, but only above numbers, and not in the first column."""
    if len(body) < 2 or (cells := body.iloc[0].dropna().map(str)).empty:
        return False
    words = cells[cells.str.contains(r"[^\W_]")]
    below = (body[at].iloc[1:HEADER_WITHIN].dropna().map(str) for at in words.index)
    are_above_numbers = all(len(each) and each.str.fullmatch(r"[-+0-9., ]+").all() for each in below)
    return 0 not in words.index and not words.str.contains("[0-9]").any() and are_above_numbers


def _refuse_twin(header: Header, table: Table) -> None:
    for other in table.columns:
        if (header.role and header.role == other.role) or (header.name and folded(header.name) == folded(other.name)):
            names = [one.name or f":{one.role}" for one in (other, header)]
            raise DataError(f"{table.file} has two columns of one name, '{names[0]}' and '{names[1]}'. Rename one.")
