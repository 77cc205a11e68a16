"""An export is imported by a three-way merge of what it held, what it holds now, and what is stored now."""

import math
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from kithgraph.exporter.formats import as_exported
from kithgraph.exporter.marks import Mark
from kithgraph.importer.exports import Export, without_apostrophes
from kithgraph.importer.headers import property_name
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.people import People
from kithgraph.importer.table import Table, tidy
from kithgraph.importer.values import as_text, read_properties
from kithgraph_core.errors import DataError
from kithgraph_cypher.write.load_changes import shown
from kithgraph_cypher.write.load_doubts import Cells, Doubt

_CONFLICTS_NAMED = 20  # cells: with more, it is quicker to export again
# A workbook keeps 15 digits of a number. Excel saves 10 of a decimal in a CSV file, and 6 where it shows an exponent.
_IN_A_WORKBOOK, _AS_TEXT, _WITH_EXPONENT = 1e-14, 1e-9, 1e-5
_LIKE_A_DATE = r"[0-9]+[-/][0-9]+(?:[-/][0-9]+)?"
_DATE = r"[0-9]+[-/.][0-9]+[-/.][0-9]+|[0-9]+[-. ]+[^\W\d]{3}|[^\W\d]{3}[- ][0-9]+"


def merged(
    table: Table, export: Export, people: People, options: ImportOptions, stored: Stored, notes: Notes
) -> tuple[pd.DataFrame, Cells]:
    """Read the cells that may have been edited, and say which they are. Refuse those that changed on both sides."""
    types, keys = stored.types(people.label), pd.Series(people.ring.keys[: people.ring.listed], table.rows, object)
    names = {header: property_name(header.name, types) for header in table.columns}
    now = stored.as_exported(people.label, people.key, [*names.values()]).astype(object)
    now = now[~now.index.duplicated()].reindex(pd.Index(keys, object)).set_axis(table.rows)
    now = now.where(now.notna(), None)
    marks = {row: it for row, key in keys.items() if (it := export.marks.get(row)) and it.is_of(people.label, key)}
    unmarked = ~table.rows.isin(marks)
    columns = {name: _Column(name, now[name], marks) for name in names.values()}

    # Reading would not give back every value, such as a list's items or a point, so cells are first compared as text.
    for header, name in names.items():
        column, cells = columns[name], table.columns[header]
        column.pass_over(cells)
        if header.name in export.gaps:  # The value may have been filled in since.
            column.untouched |= export.gaps[header.name].loc[table.rows] & cells.isna() & unmarked
        if header.name in export.copies:
            column.untouched |= export.copies[header.name].loc[table.rows]
        table.columns[header] = cells = cells.mask(column.untouched)
        cause = f"has a date under '{name}', which a spreadsheet may have made of the text. Delete that column."
        table.doubts[header] |= {row: Doubt(table.file, row, cause) for row in _turned_into_dates(cells, now[name])}
    values = read_properties(table, table.rows, types, options, notes)
    for name, column in columns.items():  # A spreadsheet may have respelled the others, as `31.01.2020` or `52,000`.
        column.pass_over(values[name])

    if conflicts := [(row, name) for name, it in columns.items() for row in it.outdated if not it.untouched[row]]:
        named = (f"'{name}' of {keys[row]} (row {row}) is now {shown(now[name][row])}" for row, name in conflicts)
        raise DataError(
            f"Nothing was written: {len(conflicts):,} of the edited cells in {table.file} have also changed in Neo4j "
            "since the export. Delete their rows, or export again and make those edits in the new file.",
            private="; ".join(islice(named, _CONFLICTS_NAMED)) + ("; …" if conflicts[_CONFLICTS_NAMED:] else "."),
        )
    return values, Cells(
        untouched={name: _positions(it.untouched) for name, it in columns.items()},
        edited={name: _positions(it.is_marked & ~it.untouched) for name, it in columns.items()},
        unmarked=_positions(unmarked),
    )


class _Column:
    """One column's stored values, beside what the marks say that they were. Each is indexed by row."""

    def __init__(self, name: str, stored: pd.Series, marks: dict[int, Mark]) -> None:
        self._name, self._stored = name, stored
        marks = {row: mark for row, mark in marks.items() if mark.covers(name)}
        self.is_marked = stored.index.isin(marks)
        self.outdated = {row: marks[row] for row, it in stored[self.is_marked].items() if not marks[row].held(name, it)}
        """The marks of the rows whose stored value has changed since the export."""
        self.untouched = pd.Series(False, stored.index)

    def pass_over(self, cells: pd.Series) -> None:
        """Count as untouched those of `cells` that hold the stored value, or the one that was exported."""
        cells = cells[~self.untouched]
        same = _are_as_exported(cells, self._stored[~self.untouched])
        rest = cells[~same].astype(object).where(cells.notna(), None)
        old = [row for row, it in rest.items() if row in self.outdated and self.outdated[row].held_like(self._name, it)]
        self.untouched |= self.untouched.index.isin([*same.index[same], *old])


def _positions(mask: Any) -> set[int]:
    return {*np.flatnonzero(mask).tolist()}


def _are_as_exported(cells: pd.Series, stored: pd.Series) -> pd.Series:
    spelled = without_apostrophes(tidy(stored.map(as_exported, na_action="ignore").astype("str")))
    texts = without_apostrophes(tidy(as_text(cells)))
    same = (texts == spelled) | (texts.isna() & spelled.isna())
    rest = cells.index[~same & cells.notna() & stored.notna()]
    same[rest] = pd.Series(list(map(_is_same, cells[rest], stored[rest])), rest, bool)
    return same


def _turned_into_dates(cells: pd.Series, stored: pd.Series) -> pd.Index:
    """The rows in which stored text, such as the band `1-2`, has become a date of another shape, such as `2-Jan`."""
    old, new = stored.where(stored.map(type).eq(str)).astype("str"), as_text(cells)
    was, is_now = (each.str.replace("[0-9]+", "0", regex=True) for each in (old, new))
    return cells.index[old.str.fullmatch(_LIKE_A_DATE) & new.str.fullmatch(_DATE) & (was != is_now)]


def _is_same(cell: Any, stored: Any) -> bool:
    """Whether `cell` is `stored` as a typed file holds it, or as a spreadsheet saves it again."""
    if isinstance(cell, datetime) and isinstance(stored, datetime) and not (cell.tzinfo or stored.tzinfo):
        return abs((cell - stored).total_seconds()) < 1
    if stored in ("true", "false", "True", "False"):
        return str(cell).lower() == str(stored).lower()
    with suppress(TypeError, ValueError):
        if isinstance(cell, float):
            return math.isclose(cell, float(stored), rel_tol=_IN_A_WORKBOOK)
        # A spreadsheet only ever shortens a number, as `007` to `7`.
        if isinstance(cell, str) and ("E+" in cell or len(cell) < len(str(stored))):
            within = _WITH_EXPONENT if "E+" in cell else _AS_TEXT
            return math.isclose(float(cell.replace(",", ".")), float(stored), rel_tol=within, abs_tol=_AS_TEXT / 2)
    return bool(cell == stored)
