"""Ties as other tools save them: with no header, with LDBC's, or as a matrix. Each becomes a grid with a row a tie."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from kithgraph.importer.grid import Grid
from kithgraph.importer.headers import SOURCES, TARGETS, Header
from kithgraph.importer.options import ImportOptions, Stored
from kithgraph.importer.pairs import as_pairs, names_the_row, texts_of
from kithgraph.importer.table import tidy
from kithgraph.importer.values import as_text
from kithgraph_core.errors import DataError
from kithgraph_core.spelling import read_booleans, read_numbers

_LDBC_END = re.compile(r"(\w+?)[12]?\.id(?:\.1)?|([A-Z][A-Za-z]*?)[12]Id")
_PUBLISHED = re.compile(r"(?i)^% *(sym|asym|bip)\b|edges|FromNodeId")
_TWO_KINDS = re.compile(r"% *bip\b")
_EARLIEST_TIME = 10**8  # seconds, in 1973: no weight is so large
_LEAST_SHARED = 3  # keys that head a row and a column: the first row of an edge list may share two with the others
_LEAST_MATRIX = 5  # rows and columns: an edge list may have four of each


def only_ties(grid: Grid, options: ImportOptions, stored: Stored) -> Grid | None:
    """The ties of a file that was given alone, or None if it lists people."""
    if shaped := _matrix(grid) or _ldbc(grid):
        return shaped
    headers, key = [Header.parse(cell) for cell in grid.header], options.key
    if len(headers) < 2 or any(each.role == "ID" or (key and each.is_called(key)) for each in headers):
        return None
    if {"START_ID", "END_ID"} <= {each.role for each in headers}:
        return grid
    if ends := _named_ends(headers):
        first, second = (texts_of(grid, at) for at in ends)
        names_people = any(names_the_row(each) for at, each in enumerate(headers) if at not in ends)
        is_mail = first.str.contains("@").any() and second.str.contains("@").any()
        return grid if second.isin(first).any() or is_mail or not names_people else None
    if not _starts_with_a_tie(grid, ()):
        return as_pairs(grid, options, stored)
    ties = _headed(grid)
    first, second = (texts_of(ties, at) for at in (0, 1))
    # People are listed once each, and their second column repeats or is of another kind.
    is_chain = second.is_unique and second.isin(first).mean() >= 0.5
    are_ids = second.isin(first).any() or pd.concat([first, second]).str.isdigit().all()
    return ties if any(map(_PUBLISHED.search, grid.comments)) or is_chain or (are_ids and not first.is_unique) else None


def as_ties(grid: Grid, keys: Collection[str]) -> Grid:
    """A second file. `keys` are those of the first."""
    if shaped := _matrix(grid) or _ldbc(grid):
        return shaped
    return _headed(grid) if len(grid.header) > 1 and _starts_with_a_tie(grid, keys) else grid


def has_two_kinds(grid: Grid) -> bool:
    """KONECT numbers the two kinds of node of a bipartite graph apart, each from 1."""
    return any(map(_TWO_KINDS.match, grid.comments))


def _named_ends(headers: list[Header]) -> tuple[int, int] | None:
    """Which columns are called like the source and the target of a tie."""
    sources, targets = ([at for at, it in enumerate(headers) if it.is_called(*names)] for names in (SOURCES, TARGETS))
    return (sources[0], targets[0]) if sources and targets else None


def _starts_with_a_tie(grid: Grid, keys: Collection[str]) -> bool:
    ends = [Header.parse(cell) for cell in grid.header[:2]]
    if any(each.role or each.is_called(*SOURCES, *TARGETS, "id") for each in ends):
        return False
    if all(each.name.isdigit() for each in ends) or ends[0].name in keys:
        return True
    first, second = (texts_of(grid, at) for at in (0, 1))
    is_repeated = (first == ends[0].name) & (second.reindex(first.index) == ends[1].name)
    return not is_repeated.any() and any(texts.isin([it.name for it in ends]).any() for texts in (first, second))


def _headed(grid: Grid) -> Grid:
    """Further columns are named by SNAP's last comment, or else are a weight and a time, as KONECT's are."""
    named = grid.comments[-1].lstrip("# ").split() if grid.comments else []
    if len(named) == len(grid.header) and _named_ends([Header(name) for name in named]):
        return grid.headed(named)
    names = ["source", "target"]
    for at, cell in enumerate(grid.header[2:], 3):
        if not str(cell).strip() and texts_of(grid, at - 1).empty:  # a separator ends each row
            names.append("")
            continue
        number = pd.to_numeric(cell, errors="coerce")
        name = "time" if number >= _EARLIEST_TIME or at == 4 else "weight" if pd.notna(number) else None
        names.append(name if name and name not in names else f"column {at}")
    return grid.headed(names)


def _ldbc(grid: Grid) -> Grid | None:
    """`Person.id|Person.id`, or `Person1Id|Person2Id`, as the header of `neo4j-admin import` would say it."""
    found = {
        at: end[1] or end[2] for at, cell in enumerate(grid.header) if (end := _LDBC_END.fullmatch(str(cell).strip()))
    }
    if len(found) != 2 or any(Header.parse(cell).is_called("id") for cell in grid.header):
        return None
    ends = {at: f":{role}({kind})" for (at, kind), role in zip(found.items(), ("START_ID", "END_ID"), strict=True)}
    return grid._replace(header=[ends.get(at, cell) for at, cell in enumerate(grid.header)])


def _matrix(grid: Grid) -> Grid | None:
    """Rows and columns are headed by the same keys. A symmetric matrix has each tie once, and its diagonal none."""
    if not len(grid.header) >= 2 or len(grid.body.dropna(how="all")) > 2 * len(grid.header):
        return None
    cells = grid.body.apply(lambda column: as_text(tidy(column))).dropna(how="all")
    cells = cells[cells.apply(lambda column: column.str.contains(r"\w", na=False)).any(axis=1)]
    names = [Header.parse(cell).name for cell in grid.header]
    while names and not names[-1] and cells[len(names) - 1].isna().all():
        del cells[len(names) - 1], names[-1]
    if len(names) > 2 and sorted(cells[0].fillna("")) == sorted(names[1:]) and cells[0].is_unique:
        keys = names[1:]
        weights = _weights(cells.set_index(0).loc[keys], grid)
    elif len(names) >= _LEAST_MATRIX and len(names) - len(cells) in (0, 1) and cells.isin(["0", "1"]).all(axis=None):
        if len(cells) < len(names) or len({*names}) < len(names):
            raise DataError(
                f"{grid.file} looks like an adjacency matrix, but does not say whose rows those are. "
                "Put people's keys in its first row and its first column."
            )
        if (np.diag(cells) != "0").any():
            return None
        keys, weights = names, _weights(cells, grid)
    elif _is_miskeyed(names, cells):
        raise DataError(
            f"{grid.file} looks like an adjacency matrix, but its first row and its first column do not hold the same "
            "keys. Give each person one row and one column, under one key."
        )
    else:
        return None
    np.fill_diagonal(weights, 0)
    source, target = np.nonzero(np.triu(weights) if (weights == weights.T).all() else weights)
    ties = pd.DataFrame({"source": np.array(keys)[source], "target": np.array(keys)[target]}, dtype="str")
    ties = ties if np.isin(weights, (0, 1)).all() else ties.assign(weight=weights[source, target])
    return Grid.of(grid.file, ties)._replace(listed=tuple(keys))


def _is_miskeyed(header: list[str], cells: pd.DataFrame) -> bool:
    """Most keys head both a row and a column; or there is only a square of 0 and 1 beside the first column."""
    if len(header) == len(cells) + 2 >= _LEAST_MATRIX and {*header[1:], *cells.iloc[:, 1:].stack()} <= {"0", "1"}:
        return True
    shared = {*header[1:]} & {*cells[0]}
    return bool(header) and not header[0].isdigit() and len(shared) >= max(_LEAST_SHARED, len(header) / 2)


def _weights(cells: pd.DataFrame, grid: Grid) -> np.ndarray:
    """An empty cell is no tie, and a cross is one."""
    flat = pd.Series(cells.to_numpy(object).ravel(), dtype="str").replace({"x": "1", "X": "1"}).dropna()
    numbers = read_numbers(flat, grid.file, grid.decimal) if len(flat) else flat
    numbers = read_booleans(flat, expected=True) if numbers is None else numbers
    if numbers is None:
        raise DataError(f"{grid.file} is headed as a matrix of ties, but not all its cells are numbers. Correct them.")
    return np.array(numbers.astype("float64").reindex(range(cells.size)).fillna(0)).reshape(cells.shape)
