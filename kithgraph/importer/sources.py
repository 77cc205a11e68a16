"""What an import's files are: people, with a second file of ties or without; ties alone; or a whole graph."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kithgraph.importer.directory import Directory
from kithgraph.importer.edge_lists import as_ties, has_two_kinds, only_ties
from kithgraph.importer.formats import GRAPHS, ending_of, read_grid
from kithgraph.importer.grid import Grid
from kithgraph.importer.headers import SOURCES, TARGETS, Header
from kithgraph.importer.keys import Keyring, key_texts, loose
from kithgraph.importer.networks import GraphFile, apoc_export, graph_file, two_kinds
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.people import key_column, knows_people
from kithgraph.importer.table import Table, table_of
from kithgraph.importer.ties import each_named, knows_ties
from kithgraph.importer.values import as_text
from kithgraph.importer.whole import WholeGraph
from kithgraph_core.errors import ConfigError, DataError


class Sources(NamedTuple):
    people: Table
    ties: Table | None = None
    whole: WholeGraph | None = None


def read_sources(options: ImportOptions, stored: Stored, notes: Notes) -> Sources:
    sheets = [*options.sheets, None, None]
    if ending_of(options.people) in GRAPHS:
        return _whole(graph_file(options.people, options, notes), options, notes)
    grid = read_grid(options.people, knows_people(options, stored), sheets[0], options.encoding)
    if network := apoc_export(grid):
        return _whole(network, options, notes)
    if options.relationships:
        people = table_of(grid, notes)
        return Sources(people, _second_file(options.relationships, sheets[1], people, options, notes))
    if alone := only_ties(grid, options, stored):
        ties = _ties(alone, options, notes)
        notes.lines.append(f"{ties.file} lists ties, so the people are those whom it names.")
        return Sources(_people_named(ties, alone, options, notes), ties)
    if option := next((name for name in ("type", "via") if getattr(options, name)), None):
        raise ConfigError(f"--{option} describes ties, but {grid.file} lists people. Add their second file after it.")
    return Sources(table_of(grid, notes))


def _whole(network: GraphFile, options: ImportOptions, notes: Notes) -> Sources:
    if options.relationships:
        raise _no_second_file(options.people)
    whole = WholeGraph(network, options, notes)
    return Sources(whole.people, whole=whole)


def _second_file(path: Path, sheet: str | None, people: Table, options: ImportOptions, notes: Notes) -> Table:
    if ending_of(path) in GRAPHS:
        raise _no_second_file(path)
    key = key_column(people, options.key, None)
    keys = {*as_text(people.columns[key]).dropna()} if key else set()
    return _ties(as_ties(read_grid(path, knows_ties(options), sheet, options.encoding), keys), options, notes)


def _ties(grid: Grid, options: ImportOptions, notes: Notes) -> Table:
    if has_two_kinds(grid) and not options.via:
        raise two_kinds(grid.file)
    return table_of(grid, notes)


def _people_named(ties: Table, grid: Grid, options: ImportOptions, notes: Notes) -> Table:
    source, target = ties.find("START_ID", *SOURCES), ties.find("END_ID", *TARGETS)
    assert source
    assert target
    ties.drop_footer(source, notes)
    ends = [source, target] if not options.via else [target if source.space == options.via else source]
    first, *others = (key_texts(ties.columns[it], it.name, ties.file) for it in ends)
    senders = Directory(Keyring(first.dropna().drop_duplicates(), ()), pd.DataFrame(), pd.DataFrame)
    keys = pd.concat([pd.Series(grid.listed, dtype="str"), first, *(each_named(it, senders) for it in others)])
    keys = keys.dropna().drop_duplicates().str.replace(r"^.*<(\S+@\S+)>$", r"\1", regex=True)  # as in `Al <al@x.org>`
    if keys.empty:
        raise DataError(f"{ties.file} has a header but no ties. Check the export.")
    keys = keys[~loose(keys).duplicated()].reset_index(drop=True)
    people = Table(ties.file, keys.index, {}, None)
    people.add(Header("", role="ID"), keys)
    return people


def _no_second_file(path: Path) -> ConfigError:
    return ConfigError(f"{path.name} holds both people and ties. Import it alone, and then the other file.")
