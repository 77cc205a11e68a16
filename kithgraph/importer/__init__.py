"""Files of people and ties into Neo4j."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from kithgraph.importer.columns import ColumnSummary, columns_of
from kithgraph.importer.formats import ending_of
from kithgraph.importer.graph import FileGraph, read_graph
from kithgraph.importer.options import ImportOptions
from kithgraph_core.errors import DataError
from kithgraph_core.imports import earlier_imports, remember_import
from kithgraph_core.progress import Progress, silent
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.export import export_secret, read_as_exported
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.read.select import standing_imports
from kithgraph_cypher.write.load import LoadCounts, LoadPlan
from kithgraph_cypher.write.load_changes import Change
from kithgraph_cypher.write.load_stored import stored_elements, stored_types

__all__ = ["FileGraph", "ImportOptions", "Imported", "check_files", "import_files", "read_graph"]


class Imported(NamedTuple):
    labels: list[str]
    """The people's, and then those of the context."""
    columns: list[ColumnSummary]
    counts: LoadCounts
    changes: list[Change]
    notes: list[str]
    obstacle: DataError | None = None
    """After a dry run: what would stop the import."""


class _InNeo4j:
    """Each question is put to the database once."""

    def __init__(self, db: Database) -> None:
        self._db, self.earlier, self.secret = db, standing_imports(db), export_secret(db)
        self._types = cache(lambda label: stored_types(db, label))
        self._keys = cache(lambda label, key: list(stored_elements(db, label, key).index))
        self._runs = cache(lambda target: list_runs(db, target, current=True))

    def was_imported(self, label: str) -> bool:
        return label in earlier_imports(self._db.identity())

    def types(self, label: str) -> Mapping[str, set[str]]:
        return self._types(label)

    def keys(self, label: str, key: str) -> Sequence[Any]:
        return self._keys(label, key)

    def predicted(self, target: str) -> Sequence[Selection]:
        return [run.selection for run in self._runs(target)]

    def as_exported(self, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
        return read_as_exported(self._db, label, key, names)


def check_files(options: ImportOptions) -> None:
    """Refuse a file that is missing, too large or of no known format. That needs no database."""
    for path in (options.people, options.tie_file):
        ending_of(path)


def import_files(
    db: Database,
    options: ImportOptions,
    *,
    update: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Everything is read and checked before anything is written. `confirmed` agrees to all that would be asked."""
    progress("Reading the files")
    found = read_graph(options, _InNeo4j(db))
    plan = LoadPlan(db, found.graph, found.extras, progress, update=update)
    done = Imported([*found.graph.nodes], columns_of(found), plan.counts, plan.changes, found.notes)
    try:
        plan.check(confirmed=confirmed)
    except DataError as error:
        if dry_run:
            return done._replace(obstacle=error)
        raise
    if not dry_run:
        # First, since a load that is cut short is run again.
        remember_import(db.identity(), done.labels[0], found.told)
        plan.write(progress)
    return done
