"""Files of people and ties into Neo4j."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from kithgraph.importer.columns import ColumnSummary, columns_in, columns_of
from kithgraph.importer.dated import read_dated
from kithgraph.importer.formats import ending_of, read_grid
from kithgraph.importer.graph import FileGraph, read_graph
from kithgraph.importer.headers import Header
from kithgraph.importer.loading import HistoryPlan
from kithgraph.importer.options import ImportOptions
from kithgraph.importer.people import knows_people
from kithgraph.importer.repeats import ClearlyDatedError
from kithgraph.importer.ties import other_kind
from kithgraph_core.errors import ConfigError, DataError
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
    if options.dated and options.relationships:
        return _import_both(db, options, update=update, confirmed=confirmed, dry_run=dry_run, progress=progress)
    notes, stored, found = [], _InNeo4j(db), None
    if not (options.dated or options.snapshot):
        try:
            found = read_graph(replace(options, as_people=confirmed), stored)
        except ClearlyDatedError as error:
            notes.append(
                f"{options.people.name} has several rows a person, so it was read with --dated {error.column}."
            )
            options = replace(options, dated=error.column, empty=None)
    plan: LoadPlan | HistoryPlan
    if found:
        plan, told = LoadPlan(db, found.graph, found.extras, progress, update=update), found.told
        done = Imported([*found.graph.nodes], columns_of(found), plan.counts, plan.changes, found.notes)
    else:
        file, of_file, told = read_dated(options, stored)
        plan = HistoryPlan(db, file, options.end, progress, update=update)
        labels = [*dict.fromkeys((*file.rows.people, *(each.label for each in file.links.values())))]
        columns = columns_in(plan.values.iloc[: file.rows.person.max() + 1].filter([*file.rows.cells]))
        counts = replace(plan.nodes.counts, absent=())
        done = Imported(labels, columns, counts, plan.nodes.changes, [*notes, *of_file, *plan.notes])
    try:
        plan.check(confirmed=confirmed)
    except DataError as error:
        if dry_run:
            return done._replace(obstacle=error)
        raise
    if not dry_run:
        # First, since a load that is cut short is run again.
        remember_import(db.identity(), done.labels[0], told)
        plan.write(progress)
    return done


def _import_both(db: Database, options: ImportOptions, **how: Any) -> Imported:
    """A roster and then its history. Each takes the links that it has a column for."""
    assert options.relationships
    rows = replace(options, people=options.relationships, relationships=None, sheets=options.sheets[1:])
    roster = replace(options, relationships=None, dated=None, via=None)
    parts = []
    for each in (roster, rows):
        grid = read_grid(each.people, knows_people(each, _InNeo4j(db)), next(iter(each.sheets), None), each.encoding)
        headers = [*map(Header.parse, grid.header)]
        if each is roster:  # A roster links only people, so the rows give the ties to teams.
            headers = [it for it in headers if not (other_kind(it, None) or it.is_called(options.via or ""))]
        columns = zip(options.links, options.link_columns, strict=True)
        links = [link for link, (column, _) in columns if any(it.is_called(column) for it in headers)]
        parts.append(replace(each, links=links))
    if unused := {*options.links} - {link for each in parts for link in each.links}:
        raise ConfigError(f"Neither file has the column of --link {min(unused)}. Check its spelling.")
    first = import_files(db, parts[0], **how)
    second = import_files(db, replace(parts[1], label=first.labels[0]), **how)
    changes, notes = first.changes + second.changes, [*dict.fromkeys(first.notes + second.notes)]
    counts = replace(first.counts, context_created=second.counts.context_created)
    if not how["dry_run"]:  # In a dry run, the roster's people are not there for the rows to find.
        counts = replace(counts, people_created=counts.people_created + second.counts.people_created)
    return Imported(second.labels, first.columns, counts, changes, notes, first.obstacle or second.obstacle)
