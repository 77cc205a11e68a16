"""Ties from a column of the people's file, such as a manager's."""

import numpy as np
import pandas as pd

from kithgraph.importer.directory import NO_ONE, SEVERAL, Directory, Positions
from kithgraph.importer.headers import Header
from kithgraph.importer.keys import key_texts
from kithgraph.importer.options import Notes
from kithgraph.importer.table import Table
from kithgraph.importer.ties import DOUBTS, FileTies, count_strays, name_ambiguous, other_kind
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_cypher.write.load_doubts import Doubt

_TOO_MANY_TO_BE_CHANCE = 10  # links that all name no one: fewer could be a few managers who have left


def empty_cells(table: Table, column: str) -> dict[int, str]:
    """The positions of the rows that have nothing in `column`, each with that column's name."""
    header = table.find(None, column)
    assert header
    return dict.fromkeys(np.flatnonzero(table.columns[header].isna()).tolist(), header.name)


def link_header(table: Table, column: str) -> Header:
    if (header := table.find(None, column)) is None:
        names = [header.name for header in table.columns]
        raise ConfigError(f"{table.file} has no column '{column}' to link by. {near_miss(column, names)}")
    return header


def linked(
    table: Table, column: str, kind: str, people: Directory, notes: Notes, own: Positions | None = None
) -> FileTies:
    """Ties from each row to the person whom `column` names. Whoever names themself, as a chief may, names no one.

    Sources are positions of rows. Where a person has several, `own` has each row's person.
    """
    header = link_header(table, column)
    if kind_of_id := other_kind(header, None):
        raise DataError(
            f"--link joins people, but '{header.name}' in {table.file} seems to hold ids of {kind_of_id} nodes. List "
            f"those in a second file, with --via {kind_of_id}. If they are people, rename the column."
        )
    cells = table.columns[header]
    texts = key_texts(cells, header.name, table.file).reset_index(drop=True).dropna()
    if (header.kind or "").endswith("[]") or (cells.dtype == object and cells.map(type).eq(list).any()):
        texts = texts.str.split(";").explode().astype("str").str.strip().loc[lambda items: items != ""]
    source, target = texts.index.to_numpy(np.int32), people.positions(texts)
    where, rows = f"'{header.name}' in {table.file}", cells.index[source]
    name_ambiguous(texts.set_axis(rows)[target == SEVERAL], where, notes)
    count_strays(target == NO_ONE, where, rows, notes, _TOO_MANY_TO_BE_CHANCE)
    lost = zip(rows[target < 0], target[target < 0], strict=True)
    doubts = {row: Doubt(table.file, row, DOUBTS[why]) for row, why in lost} | table.doubts[header]
    keep = (target >= 0) & ((source if own is None else own[source]) != target)
    placed = [(at, -1, doubt) for at, doubt in table.placed(doubts).items()]
    return FileTies(kind, source[keep], target[keep], pd.DataFrame(index=range(keep.sum())), placed)
