"""CSV, TSV, Excel and Parquet files into Neo4j."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from kithgraph.importer.graph import FileGraph, Files
from kithgraph.importer.options import ImportOptions, NothingStored
from kithgraph_core.progress import Progress, silent
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.load import LoadCounts, load
from kithgraph_cypher.write.load_stored import stored_elements, stored_types

__all__ = ["FileGraph", "Files", "ImportOptions", "Imported", "import_files", "read_graph"]


class Imported(NamedTuple):
    counts: LoadCounts
    notes: list[str]


class _InNeo4j:
    def __init__(self, db: Database) -> None:
        self._db = db

    def types(self, label: str) -> Mapping[str, set[str]]:
        return stored_types(self._db, label)

    def keys(self, label: str, key: str) -> Sequence[Any]:
        return list(stored_elements(self._db, label, key).index)


def read_graph(options: ImportOptions) -> FileGraph:
    """The files as they would be imported into an empty database."""
    return Files(options).graph(NothingStored())


def import_files(db: Database, files: Files, *, update: bool = False, progress: Progress = silent) -> Imported:
    """Everything is read and checked before anything is written."""
    progress("Checking the files")
    graph, extras, notes = files.graph(_InNeo4j(db))
    return Imported(load(db, graph, update=update, progress=progress, extras=extras), notes)
