"""Reading people: by label, or by the user's own query."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.matching import one_or_list
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids, in_pages, joined, node_ids
from kithgraph_cypher.query import query
from kithgraph_cypher.read import own_cypher
from kithgraph_cypher.read.history import current_values
from kithgraph_cypher.read.schema import rivals
from kithgraph_cypher.read.values import as_columns, as_frame, plain_values


def read_people(db: Database, selection: Selection) -> dict[str, tuple[pd.DataFrame, Ids]]:
    """For each label, its people and their node ids, in no particular order."""
    if selection.people_query:
        people = _queried(db, selection, selection.people_query)
    else:
        people = {label: _labelled(db, selection, label, selection.properties) for label in selection.labels}
    if records := selection.records:
        names = [name for name in selection.properties if name in records.names]
        for label, (frame, ids) in people.items() if names else ():
            for name, values in current_values(db, selection, {label: (frame.index, ids)}, names).items():
                frame[name] = values.set_axis(frame.index)
    if selection.link:
        for frame, ids in people.values():
            frame[selection.target] = other_ends(db, selection, ids) if selection.link.context else None
    return people


def other_ends(db: Database, selection: Selection, ids: Ids) -> NDArray[np.object_]:
    """For a target that is a relationship: the name or key at each person's other end, a list of several, or None."""
    link = selection.link
    assert link
    ends, unless = (
        ((link.context,), rivals(db, link.context, selection.labels)) if link.context else (selection.labels, ())
    )
    text = query("extract/other_ends", type=selection.target, labels=ends, naming=link.naming or selection.key)
    directions = {"out": [True], "in": [False]}.get(link.single or "", [True, False])

    def page(rows: slice) -> list[Any]:
        ((found, names),) = db.read(text, page=ids[rows].tolist(), directions=directions, unless=unless)
        by_id = {
            node: one_or_list(plain_values(selection.target, theirs)) for node, theirs in zip(found, names, strict=True)
        }
        return [by_id.get(node) for node in ids[rows].tolist()]

    return np.fromiter(chain.from_iterable(in_pages(page, len(ids))), object, len(ids))


def read_context(db: Database, label: str, ids: Ids, properties: Sequence[str]) -> pd.DataFrame:
    """A row for each of the context nodes `ids`, by id. One that has been deleted meanwhile has gaps."""
    if not properties:
        return pd.DataFrame(index=ids)
    text = query("extract/people", label=label)
    pages = in_pages(lambda rows: db.read(text, page=ids[rows].tolist(), names=properties)[0], len(ids))
    columns = {
        name: [value for _, page in pages for value in plain_values(name, page[at])]
        for at, name in enumerate(properties)
    }
    found = [node for nodes, _ in pages for node in nodes]
    return as_columns(columns, len(found)).set_axis(found).reindex(ids)


def _labelled(db: Database, selection: Selection, label: str, properties: tuple[str, ...]) -> tuple[pd.DataFrame, Ids]:
    ids = node_ids(db, label, unless=selection.labels[: selection.labels.index(label)])
    columns, found = read_columns(db, label, ids, properties, selection.key)
    return as_frame(selection.key, columns), found


def read_columns(
    db: Database, label: str, ids: Ids, properties: Sequence[str], key: str
) -> tuple[dict[str, list[Any]], Ids]:
    """The properties and keys of those of the nodes `ids` that are still there, and their ids."""
    text = query("extract/people", label=label)
    # The key comes last: someone who is deleted while being read then has none.
    names = [*properties, key]

    def page(rows: slice) -> tuple[Ids, list[list[Any]]]:
        ((found, columns),) = db.read(text, page=ids[rows].tolist(), names=names)
        found, columns = np.array(found, np.int64), list(map(plain_values, names, columns))
        if None not in columns[-1]:
            return found, columns
        keyless = np.array([value is None for value in columns[-1]])
        ((still_there, _),) = db.read(text, page=found[keyless].tolist(), names=[])
        kept = np.flatnonzero(~keyless | np.isin(found, still_there))
        return found[kept], [[column[row] for row in kept] for column in columns]

    pages = in_pages(page, len(ids))
    columns = {name: list(chain.from_iterable(page[at] for _, page in pages)) for at, name in enumerate(names)}
    return columns, joined([found for found, _ in pages])


def _queried(db: Database, selection: Selection, text: str) -> dict[str, tuple[pd.DataFrame, Ids]]:
    """The query's rows, each matched by label and key with the node that will take its prediction."""
    key, labels = selection.key, selection.labels
    names = [key, *selection.properties[bool(selection.link) :]]
    rows = own_cypher.rows(db, text, "people_query", names + (["label"] if labels[1:] else []))
    row_labels = own_cypher.label_column(rows, "label", labels, "people_query")
    people = {}
    for label in labels:
        mine = np.flatnonzero(row_labels == label)
        frame = as_frame(key, {name: plain_values(name, [rows[name][row] for row in mine]) for name in names})
        nodes, ids = _labelled(db, selection, label, ())
        people[label] = frame, _find(frame.index, nodes.index, ids, label)
    return people


def _find(keys: pd.Index, node_keys: pd.Index, ids: Ids, label: str) -> Ids:
    if keys.hasnans or any(isinstance(key, list) for key in keys):
        return np.zeros(len(keys), np.int64)  # `GraphData.canonical` refuses these keys.
    wanted = set(keys)
    matches = [row for row, key in enumerate(node_keys) if not isinstance(key, list) and key in wanted]
    places = dict(zip(node_keys[matches], ids[matches], strict=True))
    if len(places) < len(matches):
        raise DataError(f"The key '{keys.name}' must be unique, but several {label} nodes share one. Name another key.")
    if lost := [key for key in keys if key not in places]:
        raise DataError(
            f"Each row of people_query must be a {label} node with the same '{keys.name}', to take its prediction, "
            f"but {len(lost):,} of {len(keys):,} are not. Set `label` and `key`, and return the key as it is stored.",
            private=f"One is {lost[0]!r}.",
        )
    return np.array([places[key] for key in keys], np.int64)
