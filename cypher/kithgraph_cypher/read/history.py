"""Reading people's history: the states that an import stored, or dated records of the user's own."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.forecast import today
from kithgraph_core.history import (
    ABSENCE,
    EMPTY,
    ROW,
    SNAPSHOT,
    UNDATED,
    UNLISTED,
    Cells,
    History,
    Numbers,
    day_numbers,
)
from kithgraph_core.naming import STATE_TYPE
from kithgraph_core.selection import Records, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import PAGE, Ids, in_pages, joined
from kithgraph_cypher.query import query
from kithgraph_cypher.read.values import as_columns, plain_values

People = dict[str, tuple[pd.Index, Ids]]
"""By label, people's keys and their node ids."""
SOURCES = {None: ROW, "snapshot": SNAPSHOT, "absence": ABSENCE}
EPOCH = date(1970, 1, 1).toordinal()
_PEOPLE = PAGE // 4  # a page, since each has several states


class States(NamedTuple):
    """A history as it was stored, with each state's node id, person and first day."""

    rows: History
    ids: Ids
    person: Numbers
    since: Numbers


def has_states(db: Database, labels: tuple[str, ...]) -> bool:
    """The count store answers, so a graph with no history pays nothing."""
    return any(db.read(query("schema/leaving", label=label, type=STATE_TYPE))[0]["ties"] for label in labels)


def state_names(db: Database, label: str) -> tuple[list[str], list[str]]:
    """The properties in the states of `label`, and the types of their dated ties."""
    found = sorted(map(tuple, db.read(query("history/names", label=label))))
    return [name for name, is_link in found if not is_link], [name for name, is_link in found if is_link]


def read_history(db: Database, selection: Selection, people: People) -> History | None:
    """The earlier values of the properties that `selection` reads."""
    names = [name for name in selection.properties if name not in (*selection.audit, selection.split)]
    if not selection.history:
        return None
    if records := selection.records:
        rows = read_records(db, records, selection.labels, people, [name for name in names if name in records.names])
    else:
        rows = read_states(db, people, names).rows
    return replace(rows, cells={name: each for name, each in rows.cells.items() if len(each.levels)})


def read_states(db: Database, people: People, names: Sequence[str], links: Sequence[str] = ()) -> States:
    """Rebuilds the rows that the states were made from. A state repeats each earlier value that it says nothing of.

    The cells of `links` only say which rows gave such a tie.
    """
    ids, text = joined([ids for _, ids in people.values()]), query("history/states")
    pages = in_pages(
        lambda page: db.read(text, page=ids[page].tolist(), names=names, links=links)[0], len(ids), _PEOPLE
    )
    person = pd.Index(ids).get_indexer(_numbers(pages, "people"))
    since, kind = as_days([*chain.from_iterable(page["since"] for page in pages)]), np.full(len(person), ROW)
    starts = np.cumsum([0, *(len(page["people"]) for page in pages)])
    marked = [(start + at, *marks) for start, page in zip(starts, pages, strict=False) for at, *marks in page["marked"]]
    marks = pd.DataFrame(marked, columns=["state", "again", "empty", "unlisted", "source"], dtype=object)
    marks = marks.set_index(marks.pop("state").astype(np.int64))
    kind[marks.index] = [SOURCES[each] for each in marks["source"]]
    keys, cells = {label: keys for label, (keys, _) in people.items()}, _cells(pages, names, len(person), UNLISTED)
    order = History.in_order(
        keys, person, since, kind, cells | {"": Cells(np.arange(len(person), dtype=np.int32), pd.Series())}
    )
    state = order.cells.pop("").codes
    empty, unlisted, again = (marks[name].explode().dropna() for name in ("empty", "unlisted", "again"))
    for name, (own, levels) in [*order.cells.items()]:
        codes = np.where(own >= 0, own, order.carried(name))
        for code, listed in ((EMPTY, empty), (UNLISTED, unlisted)):
            codes[np.isin(state, listed.index[listed == name])] = code
        order.cells[name] = Cells(codes, levels)
    for at, name in enumerate(links):
        is_linked = np.array([*chain.from_iterable(page["linked"][at] for page in pages)], bool)[state]
        order.cells[name] = Cells(np.where(is_linked, 0, UNLISTED).astype(np.int32), pd.Series([True], dtype=object))
    rows = np.concatenate([np.arange(len(state)), np.argsort(state)[again.index]])
    found = order.taken(rows)
    days = np.concatenate([order.day, as_days(again.tolist())])
    return States(
        History.in_order(keys, found.person, days, found.kind, found.cells), _numbers(pages, "ids"), person, since
    )


def read_records(
    db: Database, records: Records, labels: tuple[str, ...], people: People, names: Sequence[str]
) -> History:
    """A row for each record. In each, the start is that of the person's first record, which is when they arrived."""
    ids, tie = joined([ids for _, ids in people.values()]), records.relation
    wanted = [*dict.fromkeys((records.start, *names))]
    on_nodes = [name for name in wanted if (records.start_of if name == records.start else records.of) == "node"]
    text = query("history/records", type=tie.type, context=str(tie.context(labels)))
    pages = in_pages(
        lambda page: db.read(text, page=ids[page].tolist(), names=wanted, on_nodes=on_nodes)[0], len(ids), _PEOPLE
    )
    person = pd.Index(ids).get_indexer(_numbers(pages, "people"))
    if records.of == "node" and pd.Index(_numbers(pages, "nodes")).has_duplicates:
        raise DataError(
            f"A record is one person's, but several people share a {tie.context(labels)} node, so its properties are "
            "not theirs. Name a property of the people, or read it with a `people_query`."
        )
    cells = _cells(pages, wanted, len(person), EMPTY)
    starts = np.append(day_numbers(cells[records.start].levels, records.start), [UNDATED] * 2)[
        cells[records.start].codes
    ]
    rows = History.in_order({label: keys for label, (keys, _) in people.items()}, person, starts, ROW, cells)
    codes, levels = rows.cells[records.start]
    rows.cells[records.start] = Cells(codes[np.flatnonzero(rows.first_rows)][np.cumsum(rows.first_rows) - 1], levels)
    return rows


def current_values(db: Database, selection: Selection, people: People, names: Sequence[str]) -> pd.DataFrame:
    """The values on each person's current record: the latest that has begun, or else the latest."""
    assert selection.records
    rows = read_records(db, selection.records, selection.labels, people, names)
    begun, latest = (rows.last_row(rows.day <= day, rows.everyone) for day in (today().toordinal(), rows.day))
    current = np.where(begun < 0, latest, begun)
    return as_columns({name: rows.values_at(name, current).tolist() for name in names}, len(current))


def as_days(texts: Sequence[str | None]) -> Numbers:
    """The ordinal of each date that Cypher gave as text, or `UNDATED` for none."""
    days = np.array(texts, "datetime64[D]")
    return np.where(np.isnat(days), UNDATED, days.astype(np.int64) + EPOCH)


def _numbers(pages: Sequence[Any], column: str) -> Ids:
    return joined([np.array(page[column], np.int64) for page in pages])


def _cells(pages: Sequence[Any], names: Sequence[str], rows: int, gap: int) -> dict[str, Cells]:
    """One column at a time, so that only one is ever held as Python values."""
    columns = (
        {name: [*chain.from_iterable(plain_values(name, page["columns"][at]) for page in pages)]}
        for at, name in enumerate(names)
    )
    return {name: Cells.of(values, gap) for each in columns for name, values in as_columns(each, rows).items()}
