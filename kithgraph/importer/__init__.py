"""CSV, TSV, Excel and Parquet files into Neo4j."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from kithgraph.importer.graph import FileGraph, Files
from kithgraph.importer.options import ImportOptions, NothingStored
from kithgraph_core.errors import DataError
from kithgraph_core.progress import Progress, silent
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.export import read_as_exported
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.write.load import LoadCounts, LoadPlan
from kithgraph_cypher.write.load_stored import stored_elements, stored_types

__all__ = ["FileGraph", "Files", "ImportOptions", "Imported", "import_files", "read_graph"]


class Imported(NamedTuple):
    counts: LoadCounts
    notes: list[str]
    obstacle: DataError | None = None
    """After a dry run: what would stop the import."""


class _InNeo4j:
    def __init__(self, db: Database) -> None:
        self._db = db

    def types(self, label: str) -> Mapping[str, set[str]]:
        return stored_types(self._db, label)

    def keys(self, label: str, key: str) -> Sequence[Any]:
        return list(stored_elements(self._db, label, key).index)

    def predicted_for(self, target: str) -> Sequence[tuple[str, ...]]:
        return [run.selection.labels for run in list_runs(self._db, target, current=True)]

    def is_relationship(self, target: str) -> bool:
        return any(run.selection.link for run in list_runs(self._db, target, current=True))

    def as_exported(self, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
        return read_as_exported(self._db, label, key, names)


def read_graph(options: ImportOptions) -> FileGraph:
    """The files as they would be imported into an empty database."""
    return Files(options).graph(NothingStored())


def import_files(
    db: Database,
    files: Files,
    *,
    update: bool = False,
    confirmed: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Imported:
    """Everything is read and checked before anything is written. `confirmed` lets an update remove much."""
    progress("Checking the files")
    graph, extras, notes = files.graph(_InNeo4j(db))
    plan = LoadPlan(db, graph, extras, progress, update=update)
    try:
        plan.check(confirmed=confirmed)
    except DataError as error:
        if dry_run:
            return Imported(plan.counts, notes, error)
        raise
    if not dry_run:
        plan.write(progress)
    return Imported(plan.counts, notes)
