"""An export that comes back is recognised, and cut down to the rows and columns that may hold an edit."""

from typing import Self

import pandas as pd

from kithgraph.exporter import STATUSES
from kithgraph.exporter.formats import unprotected
from kithgraph.exporter.marks import MARK, Mark
from kithgraph.importer.headers import Header
from kithgraph.importer.keys import Keyring, key_texts
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.table import Table
from kithgraph.importer.values import as_text
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.naming import is_output, output_name


class Export:
    """Making one takes from `table` the columns that only an export has."""

    def __init__(self, table: Table, targets: set[str], stored: Stored, notes: Notes) -> None:
        self._table, self._stored, self._notes = table, stored, notes
        self._runs = [each for target in sorted(targets) for each in stored.predicted(unprotected(target))]
        self._labels = {label for each in self._runs for label in each.labels}
        self.label = next(iter(self._labels)) if len(self._labels) == 1 else None
        self.key = next((each.key for each in self._runs), None)
        self.gaps: dict[str, pd.Series] = {}
        """By target, whether each row's status says that the value was not known."""
        self.copies: dict[str, pd.Series] = {}
        """By target, whether each row's cell was pasted from its estimate."""
        for target in sorted(targets):
            if status := _status(table, f"{target}_status"):
                self.gaps[unprotected(target)] = table.columns.pop(status).isin(STATUSES[1:])
                self._find_copies(target)
        texts = as_text(table.columns.pop(header)) if (header := table.find(None, MARK)) else {}
        self.marks = {row: Mark(stored.secret, text) for row, text in texts.items() if isinstance(text, str)}
        names = {it: it._replace(name=unprotected(it.name)) for it in table.columns if not is_output(it.name.lower())}
        table.columns = {new: without_apostrophes(table.columns[old]) for old, new in names.items()}
        table.doubts = {names.get(old, old): doubts for old, doubts in table.doubts.items()}

    @classmethod
    def of(cls, table: Table, stored: Stored, notes: Notes) -> Self | None:
        """A table is an export if it has marks, or two of an export's columns, or one for a target that is predicted.

        One such column alone may be the user's own.
        """
        names = [header.name for header in table.columns]
        signs = [name[: name.lower().rfind("_predicted")] for name in names if is_output(name.lower())]
        signs += [it[: -len("_status")] for it in names if it.lower().endswith("_status") and _status(table, it)]
        is_export = table.find(None, MARK) or len(signs) > len({*signs}) or any(map(stored.predicted, signs))
        return cls(table, {*signs}, stored, notes) if is_export else None

    def may_have_had(self, column: str) -> bool:
        """Whether `column` is not known to have been added since the export was written."""
        mark = next(iter(self.marks.values()), None)
        return not (mark and mark.lacks(column))

    def fit(self, label: str, options: ImportOptions) -> None:
        """Leave only the rows of `label`, and none of the columns that show ties."""
        table = self._table
        column = table.find(None, "label") if any(each.labels[1:] for each in self._runs) else None
        labels = {*table.columns[column].dropna()} if column else self._labels
        if labels and label not in labels and (column or options.label is None):
            raise ConfigError(f"{table.file} is an export of {' and '.join(sorted(labels))}. Name one with --label.")
        if column:
            ours = table.columns.pop(column).fillna(label) == label
            table.keep(table.rows[ours])
            if not ours.all():
                self._notes.lines.append(f"Skipped the rows of other labels than {label}: {(~ours).sum():,}.")
        if link := next((name for name, kind in options.link_columns if kind and self.may_have_had(name)), None):
            raise ConfigError(
                f"{table.file} is an export, so linking by '{link}' could set back ties that have changed since. "
                "Import a file with only the key and that column, for the people whose ties are to change."
            )
        on_records = {name for each in self._runs if each.records for name in each.records.names}
        for header in [each for each in table.columns if each.name in on_records]:
            del table.columns[header]
            self._notes.lines.append(f"Skipped '{header.name}', which lies on people's records. Change it there.")
        ties = {each.target for each in self._runs if each.link}
        for header in [each for each in table.columns if each.name in ties and self.may_have_had(each.name)]:
            del table.columns[header]
            self._notes.lines.append(f"Skipped '{header.name}', which shows ties. Import changes to them as ties.")

    def keep_stored(self, header: Header, label: str, key: str) -> None:
        """Leave only the rows of those who are stored, with each key spelled as it is stored: `7` may be `007`."""
        table = self._table
        texts = key_texts(table.columns[header], key, table.file)
        ring = Keyring(texts[:0], self._stored.keys(label, key))
        places = ring.positions(texts)
        if len(strangers := table.rows[places < 0]) == len(places):
            raise DataError(
                f"{table.file} is an export, which creates no one, and none of its people is a stored {label}. To load "
                f"them as new people, delete '{MARK}' and the columns of predictions and statuses."
            )
        if len(strangers):
            self._notes.lines.append(
                f"Skipped the rows of people who are not stored, since an export creates no one: {len(strangers):,}, "
                f"first in row {strangers[0]}. Import newcomers from a file of their own."
            )
        table.keep(table.rows[places >= 0])
        table.columns[header] = as_text(pd.Series(ring.keys[places[places >= 0]], table.rows, object))

    def _find_copies(self, target: str) -> None:
        """An amount that equals its estimate was pasted from it. A class that does may well be a correction."""
        table, name = self._table, unprotected(target)
        known, estimates, low = (
            table.find(None, it) for it in (target, output_name(target), output_name(target, "_low"))
        )
        if known and estimates and low:
            self.copies[name] = self.gaps[name] & (as_text(table.columns[known]) == as_text(table.columns[estimates]))
            if count := self.copies[name].sum():
                self._notes.lines.append(
                    f"Skipped values of '{name}' that are copies of their estimate: {count:,}. "
                    "Set their status to 'known' if they are true."
                )


def without_apostrophes(cells: pd.Series) -> pd.Series:
    if cells.dtype not in ("str", object):
        return cells
    plain = [unprotected(cell) if isinstance(cell, str) else cell for cell in cells]
    return pd.Series(plain, cells.index, cells.dtype)


def _status(table: Table, name: str) -> Header | None:
    """The column `name`, if it holds statuses. The user may have a property of that name, with other values."""
    named = table.find(None, name)
    return named if named and table.columns[named].isin(STATUSES).mean() > 0.5 else None
