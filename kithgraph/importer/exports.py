"""An export that comes back. Only the cells that someone has edited say anything."""

import math
from contextlib import suppress
from datetime import datetime
from typing import Any

import pandas as pd

from kithgraph.exporter import STATUSES
from kithgraph.exporter.formats import as_exported, unprotected
from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.keys import Keyring
from kithgraph.importer.options import Notes, Stored
from kithgraph.importer.table import Table, tidy
from kithgraph.importer.values import as_text
from kithgraph_core.errors import ConfigError
from kithgraph_core.naming import output_name
from kithgraph_core.selection import Selection

_SPREADSHEET_PRECISION = 1e-14
"""Spreadsheets keep 15 digits."""


class Export:
    """Making one takes from `table` what only an export has, and leaves any other table as it is."""

    def __init__(self, table: Table, notes: Notes) -> None:
        self._table, self._notes = table, notes
        self.targets = [header for header in table.columns if self._estimates(header) or self._status(header)]
        self._was_a_gap: dict[Header, pd.Series] = {}
        if not self.targets:
            return
        for header in self.targets:
            if status := self._status(header):
                self._was_a_gap[header] = table.columns.pop(status).isin(["estimated", "missing"])
            self._drop_copied_estimates(header)
        names = {header: header._replace(name=unprotected(header.name)) for header in table.columns}
        table.columns = {names[old]: _unprotected(cells) for old, cells in table.columns.items()}
        table.doubts = {names.get(old, old): doubts for old, doubts in table.doubts.items()}

    def label(self, stored: Stored) -> str | None:
        """Whose predictions these are, if that can only be one label's."""
        labels = {label for each in self._selections(stored) for label in each.labels}
        return labels.pop() if len(labels) == 1 else None

    def key(self, stored: Stored) -> str | None:
        return next((each.key for each in self._selections(stored)), None)

    def keep_to(self, label: str, stored: Stored, *, named: bool) -> None:
        """Leave only the rows of `label`, which the user `named` or else did not."""
        table = self._table
        runs = [each.labels for each in self._selections(stored)]
        column = table.find(None, "label") if any(labels[1:] for labels in runs) else None
        labels = {*table.columns[column].dropna()} if column else {each for labels in runs for each in labels}
        if labels and label not in labels and (column or not named):
            raise ConfigError(f"{table.file} is an export of {' and '.join(sorted(labels))}. Name one with --label.")
        if column:
            ours = table.columns.pop(column).fillna(label) == label
            table.keep(table.rows[ours])
            if not ours.all():
                self._notes.lines.append(f"Skipped the rows of other labels than {label}: {(~ours).sum():,}.")

    def take_untouched(self, people: Keyring, label: str, key: str, stored: Stored) -> dict[str, set[int]]:
        """Empty the cells that are as they were exported, and give their positions by property.

        Reading them would not give back every value: a list's items, a point, or text such as `N/A`.
        """
        if not self.targets:
            return {}
        table, types = self._table, stored.types(label)
        ties = {each.target for each in self._selections(stored) if each.link}
        for header in (each for each in self.targets if each in table.columns and each.name in ties):
            del table.columns[header]
            self._notes.lines.append(f"Skipped '{header.name}', which shows ties. Import changes to them as ties.")
        names = {header: property_name(header.name, types) for header in table.columns}
        now = stored.as_exported(label, key, [*names.values()]).astype(object)
        now = now[~now.index.duplicated()].reindex(pd.Index(people.keys[: people.listed], object)).set_axis(table.rows)
        untouched = {}
        for header, name in names.items():
            cells = table.columns[header]
            same = _are_as_exported(cells, now[name])
            if header in self._was_a_gap:  # The value may have been filled in since.
                same |= self._was_a_gap[header].loc[table.rows] & cells.isna()
            table.columns[header] = cells.mask(same)
            untouched[name] = {*same.to_numpy().nonzero()[0].tolist()}
        return untouched

    def _selections(self, stored: Stored) -> list[Selection]:
        return [each for header in self.targets for each in stored.predicted(header.name)]

    def _estimates(self, header: Header, suffix: str = "") -> Header | None:
        return self._table.find(None, output_name(header.name, suffix)) if header.name else None

    def _status(self, header: Header) -> Header | None:
        """The user may have a property of that name, with other values."""
        named = self._table.find(None, f"{header.name}_status") if header.name else None
        return named if named and self._table.columns[named].isin(STATUSES).mean() > 0.5 else None

    def _drop_copied_estimates(self, header: Header) -> None:
        """An amount that equals its estimate was pasted from it. A class that does may well be a correction."""
        table, estimates = self._table, self._estimates(header)
        if estimates and self._estimates(header, "_low") and header in self._was_a_gap:
            cells = table.columns[header]
            copied = self._was_a_gap[header] & (as_text(cells) == as_text(table.columns[estimates]))
            if copied.any():
                table.columns[header] = cells.mask(copied)
                self._notes.lines.append(
                    f"Skipped values of '{header.name}' that are copies of their estimate: {copied.sum():,}. "
                    "Set their status to 'known' if they are true."
                )


def _unprotected(cells: pd.Series) -> pd.Series:
    if cells.dtype not in ("str", object):
        return cells
    plain = [unprotected(cell) if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(plain, cells.index, cells.dtype)


def _are_as_exported(cells: pd.Series, stored: pd.Series) -> pd.Series:
    spelled = _unprotected(tidy(stored.map(as_exported, na_action="ignore").astype("str")))
    texts = as_text(cells)
    same = (texts == spelled) | (texts.isna() & spelled.isna())
    rest = cells.index[~same & cells.notna() & stored.notna()]
    same[rest] = pd.Series(list(map(_is_same, cells[rest], stored[rest])), rest, bool)
    return same


def _is_same(cell: Any, stored: Any) -> bool:
    """Whether `cell` is `stored` as a typed file holds it, or as a spreadsheet saves it again."""
    if isinstance(cell, datetime) and isinstance(stored, datetime) and not (cell.tzinfo or stored.tzinfo):
        return abs((cell - stored).total_seconds()) < 1
    if isinstance(stored, float) or (isinstance(stored, str) and len(stored) < 15):  # such as 007, saved as 7
        with suppress(TypeError, ValueError):
            return math.isclose(float(cell), float(stored), rel_tol=_SPREADSHEET_PRECISION)
    return bool(cell == stored)
