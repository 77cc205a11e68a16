"""A file of dated rows, or a snapshot of one day, as a `History`."""

from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph.importer.directory import Directory, Positions
from kithgraph.importer.exports import Export
from kithgraph.importer.formats import GRAPHS, ending_of, read_grid
from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.keys import key_texts
from kithgraph.importer.links import link_header, linked
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.people import People, checked_key, directory_of, knows_people, people_of, take_label
from kithgraph.importer.recall import recalled_label, to_remember, with_earlier
from kithgraph.importer.table import Table, table_of
from kithgraph.importer.ties import context_of, other_kind
from kithgraph.importer.values import read_properties
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.history import ROW, SNAPSHOT, UNDATED, UNLISTED, Cells, History, Numbers, day_numbers
from kithgraph_core.imports import EarlierImport
from kithgraph_core.person_names import naming_properties
from kithgraph_core.vocabulary import HIRE, words_of
from kithgraph_cypher.write.load_values import check_lists


class End(NamedTuple):
    """The nodes that a type of dated tie leads to."""

    label: str
    key: str


class DatedFile(NamedTuple):
    rows: History
    """Its people are the file's, and then the stored ones that it lacks. A link's cells hold the other end's key."""
    key: str
    links: dict[str, End]
    """By type."""


def read_dated(options: ImportOptions, stored: Stored) -> tuple[DatedFile, list[str], EarlierImport]:
    """Gives the rows, notes on how they were read, and what the next import is to remember."""
    notes = Notes()
    if ending_of(options.people) in GRAPHS:
        raise ConfigError(
            f"--dated and --snapshot take a table, but {options.people.name} is a graph. Import it without."
        )
    sheet = next(iter(options.sheets), None)
    table = table_of(read_grid(options.people, knows_people(options, stored), sheet, options.encoding), notes)
    if Export.of(table, stored, notes):
        raise ConfigError(
            f"{table.file} is an export, whose values may be out of date. Import its edits with --update."
        )
    label = take_label(table, options.label, notes) or recalled_label(table, stored, notes)
    earlier = stored.earlier.get(label)
    header = checked_key(table, options, earlier.key if earlier else None, notes)
    if options.snapshot and table.lost:
        raise DataError(f"Whoever a snapshot lacks has left, so it must be whole, but {table.lost[0]}")
    options = with_earlier(options, table, None, earlier and earlier.model_copy(update={"empty": None}), notes)
    people, directory, person = _people(table, header, label, options, stored, notes)
    links, ends = _links(table, people, directory, person, options, stored, notes)
    dated = _date_column(table, options.dated) if options.dated else None
    used = [people.header, *(table.find(None, column) for column, kind in options.link_columns if kind)]
    table.columns = {header: cells for header, cells in table.columns.items() if header not in used}
    values = read_properties(table, table.rows, stored.types(label), options, notes)
    check_lists(values)
    order, days = np.arange(len(values)), np.full(len(values), (options.snapshot or date.min).toordinal())
    if dated:
        name = property_name(dated.name, stored.types(label))
        order, days = _days(table, values[name] if HIRE.fullmatch(words_of(name)) else values.pop(name), dated)
    cells = {name: Cells.of(each) for name, each in values.items()} | links
    for header, doubts in table.doubts.items():  # A cell that cannot be read is not an empty one.
        if doubts and (name := property_name(header.name, values.columns)) in values:
            cells[name].codes[table.rows.isin(doubts) & (cells[name].codes < 0)] = UNLISTED
    cells = {name: each._replace(codes=each.codes[order]) for name, each in cells.items()}
    keys = {label: pd.Index(people.ring.keys, object)}
    rows = History.in_order(keys, person[order], days, SNAPSHOT if options.snapshot else ROW, cells)
    to_people = [f"{column}:{kind}" for column, kind in options.link_columns if not kind or ends[kind].label == label]
    told = to_remember(replace(options, links=to_people, via=None), people.key, earlier)
    told = told.model_copy(update={"empty": earlier.empty if earlier else None})
    return DatedFile(rows, people.key, ends), notes.lines, told


def _people(
    table: Table, header: Header | None, label: str, options: ImportOptions, stored: Stored, notes: Notes
) -> tuple[People, Directory, Positions]:
    """Gives the people, and each row's person."""
    if options.snapshot:
        people = people_of(table, header, label, None, options, stored, notes)
        return people, directory_of(table, people, stored), np.arange(len(table.rows), dtype=np.int32)
    if not header:
        raise ConfigError(f"{table.file} has no id column to tell whose each row is. Name one with --key.")
    keys, naming = (
        key_texts(table.columns[header], header.name, table.file),
        naming_properties([it.name for it in table.columns]),
    )
    once = replace(
        table, columns={it: cells for it, cells in table.columns.items() if it == header or it.name in naming}
    )
    once.keep(table.rows[~keys.duplicated()])
    if keys.hasnans:
        raise DataError(
            f"Every row needs the key '{header.name}', but row {keys.isna().idxmax()} of {table.file} lacks it."
        )
    people = people_of(once, header, label, None, options, stored, notes)
    return people, directory_of(once, people, stored), people.ring.positions(keys)


def _links(
    table: Table,
    people: People,
    directory: Directory,
    person: Positions,
    options: ImportOptions,
    stored: Stored,
    notes: Notes,
) -> tuple[dict[str, Cells], dict[str, End]]:
    """Gives, by type, the key that each row links to, and what it is the key of."""
    cells, ends = {}, {}
    for column, kind in (each for each in options.link_columns if each[1]):
        header, keys = link_header(table, column), np.full(len(table.rows), None)
        is_via = options.via and header.is_called(*(f"{options.via}{ending}" for ending in ("", " id", " name")))
        if label := options.via if is_via else other_kind(header, None):
            names = key_texts(table.columns[header], header.name, table.file)
            key, ring = context_of(names.dropna().drop_duplicates(), label, people.key, stored)
            ends[kind], keys = End(label, key), np.append(ring.keys, np.full(1, None))[ring.positions(names)]
        else:
            ties, ends[kind] = linked(table, column, kind, directory, notes, person), End(people.label, people.key)
            if len(np.unique(ties.source)) < len(ties.source):
                raise DataError(
                    f"A dated link names one person, but a cell of '{column}' in {table.file} names several."
                )
            keys[ties.source] = people.ring.keys[ties.target]
        if kind in cells:
            raise ConfigError(f"A dated link has one column, but {kind} is given two. Link each as a type of its own.")
        cells[kind] = Cells.of(pd.Series(keys, dtype=object))
    if options.via and options.via not in {each.label for each in ends.values()}:
        raise ConfigError(
            f"With dated rows, --via goes with a --link by the column '{options.via}'. Add that, or drop it."
        )
    return cells, ends


def _date_column(table: Table, name: str) -> Header:
    if header := table.find(None, name):
        return header
    raise ConfigError(
        f"{table.file} has no column '{name}' to date by. {near_miss(name, [it.name for it in table.columns])}"
    )


def _days(table: Table, values: pd.Series, header: Header) -> tuple[Numbers, Numbers]:
    """Gives the order of the rows, by their time of day if they have one, and their days in that order."""
    days = day_numbers(values, header.name)
    if (undated := days == UNDATED).any():
        raise DataError(
            f"Every row needs a date or a year under '{header.name}', but {undated.sum():,} in {table.file} have none, "
            f"first row {table.rows[undated.argmax()]}. Fill those in, or name another column."
        )
    order = (
        np.argsort(values.to_numpy(), kind="stable") if isinstance(values.iloc[0], datetime) else np.arange(len(days))
    )
    return order, days[order]
