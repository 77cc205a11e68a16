"""Whether a graph has changed, and by how much, without keeping anything about any one person.

Each person, tie and known value is hashed. The fingerprint sums the hashes, so row order does not matter. The sketch
adds each one, as +1 or −1, to one of a few counters: the squared distance between two sketches then estimates how many
items the graphs do not share (Alon, Matias and Szegedy), to about a tenth at any size.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.run import Digest
from kithgraph_core.selection import CONTEXT_HOPS, Relation, Selection

COUNTERS = 256  # for each kind, which gives a changed share to about a tenth of its value
_ODD = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


def digest(graph: GraphData, selection: Selection) -> Digest:
    """Of the part of `graph` that `selection` reads."""
    total = hashlib.sha256(repr((selection.key, selection.properties, selection.relations)).encode())
    sketches = {kind: np.zeros(2 * COUNTERS, np.int64) for kind in ("people", "ties", "known")}

    def add(kind: str, hashes: Hashes) -> None:
        total.update(hashes.sum().tobytes())
        sketches[kind] += np.bincount((hashes >> np.uint64(55)).view(np.int64), minlength=2 * COUNTERS)

    if selection.details:
        total.update(repr(selection.details).encode())
    graph, names = graph.narrowed(selection.relations), {}
    earlier = _histories(graph, selection)
    for label in selection.labels:
        frame = graph.nodes[label]
        names[label] = _mix(_column(frame.index.to_series()), _salt(label))
        rows = names[label]
        for name in selection.properties:
            rows = _mix(rows, _column(frame[name]))
            if name == selection.truth:
                add("known", rows[frame[name].notna().to_numpy()])
        add("people", rows + earlier[graph.first_row(label) :][: len(rows)])
    onward = _context_names(graph, names) if any(tie.is_between_context(graph.labels) for tie in graph.edges) else {}
    for tie in selection.relations:
        edges = graph.edges[tie]
        source, target = (
            _names(graph, onward if tie.is_between_context(graph.labels) else names, tie, edges, end) for end in (0, 1)
        )
        hashes = _mix(_mix(source, _salt(str(tie)))[edges.source], target[edges.target])
        for more in _details(graph, selection, tie):
            hashes = _mix(hashes, more)
        add("ties", hashes)
    for label in sorted({end for tie in selection.relations for end in (tie.source, tie.target)} - {*names}):
        total.update(_circles(graph, selection, names, label).sum().tobytes())
    return Digest(
        fingerprint=total.hexdigest()[:32],
        sizes={kind: int(counts.sum()) for kind, counts in sketches.items()},
        sketches={kind: (counts[::2] - counts[1::2]).tolist() for kind, counts in sketches.items()},
    )


def changed_share(before: Digest, now: Digest, kind: str) -> float:
    """About what share of the `people`, `ties` or `known` values were added, removed or edited."""
    apart = int(np.square(np.subtract(now.sketches[kind], before.sketches[kind])).sum())
    # An edit shows twice, as a removal and an addition.
    changed = (apart + abs(now.sizes[kind] - before.sizes[kind])) / 2
    return changed / max(before.sizes[kind], 1)


def _histories(graph: GraphData, selection: Selection) -> Hashes:
    """A hash of each person's dated rows, which is 0 if they have none."""
    found, rows = np.zeros(graph.people_count, np.uint64), graph.dated_rows()
    for name in (name for name in selection.properties if selection.history and name in rows.cells):
        codes, levels = rows.cells[name]
        hashes = _mix(_mix(_column(levels), _salt(name))[codes[codes >= 0]], rows.day[codes >= 0].view(np.uint64))
        np.add.at(found, rows.person[codes >= 0], hashes)
    return found


def _names(graph: GraphData, names: dict[str, Hashes], tie: Relation, edges: Edges, end: int) -> Hashes:
    """A hash for each node at one end. A context node has no key: it goes by its least member, who seldom leaves."""
    label, other = (tie.target, tie.source) if end else (tie.source, tie.target)
    if label in names:
        return names[label]
    nodes, members = (edges.target, edges.source) if end else (edges.source, edges.target)
    least = np.full(len(graph.nodes[label]), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, nodes, names[other][members])
    return least


def _context_names(graph: GraphData, people: dict[str, Hashes]) -> dict[str, Hashes]:
    """The same for context that is tied to context: a node goes by the least of all that leads to it."""
    names = {label: np.full(len(frame), np.iinfo(np.uint64).max) for label, frame in graph.nodes.items()} | people
    for _ in range(CONTEXT_HOPS):
        before = {label: hashes.copy() for label, hashes in names.items()}
        for tie, edges in graph.edges.items():
            for near, far in permutations([(tie.source, edges.source), (tie.target, edges.target)]):
                if far[0] not in people:
                    unnamed = before[far[0]][far[1]] == np.iinfo(np.uint64).max
                    np.minimum.at(names[far[0]], far[1][unnamed], before[near[0]][near[1][unnamed]])
    return names


def _details(graph: GraphData, selection: Selection, tie: Relation) -> Iterator[Hashes]:
    """What else each tie carries. A context node's properties count with its ties, as they concern all its members."""
    edges = graph.edges[tie]
    if edges.weight is not None:
        yield _column(pd.Series(edges.weight))
    for name in selection.details_of("tie", tie.type):
        assert edges.details is not None
        yield _column(edges.details[name])
    for label, rows in ((tie.source, edges.source), (tie.target, edges.target)):
        for name in selection.details_of("node", label):
            yield _column(graph.nodes[label][name])[rows]


def _circles(graph: GraphData, selection: Selection, names: dict[str, Hashes], context: str) -> Hashes:
    """For each context node, a hash of all its members, across relations."""
    members = np.zeros(len(graph.nodes[context]), np.uint64)
    for tie in selection.relations:
        edges = graph.edges[tie]
        if tie.target == context and tie.source in names:
            np.add.at(members, edges.target, _mix(names[tie.source], _salt(str(tie)))[edges.source])
        elif tie.source == context and tie.target in names:
            np.add.at(members, edges.source, _mix(names[tie.target], _salt(str(tie)))[edges.target])
    return _mix(members[members != 0], _salt(context))


def _column(column: pd.Series) -> Hashes:
    """A hash a cell, which stays the same when another cell's gap, fraction or word changes the column's dtype."""
    gaps = column.isna().to_numpy()
    hashes = np.zeros(len(column), np.uint64)
    present = column[~gaps] if gaps.any() else column
    if present.dtype == object:
        hashes[~gaps] = _objects(present.to_numpy())
    elif isinstance(present.dtype, pd.StringDtype):
        codes, texts = pd.factorize(present)
        hashes[~gaps] = pd.util.hash_array(texts.to_numpy(object), categorize=False)[codes] + _ODD
    else:
        hashes[~gaps] = _numbers(present.to_numpy(getattr(present.dtype, "numpy_dtype", None))) + _ODD
    return hashes


def _numbers(values: NDArray[Any]) -> Hashes:
    """3.0 is 3."""
    hashes = np.asarray(pd.util.hash_array(values))
    if values.dtype.kind == "f":
        whole = (values == np.floor(values)) & (np.abs(values) < 2**63)
        hashes[whole] = pd.util.hash_array(values[whole].astype(np.int64))
    return hashes


def _objects(cells: NDArray[np.object_]) -> Hashes:
    """Each type's cells are hashed as a column of that type alone would be."""
    kinds = (type(cell[0]) if type(cell) is list and cell else NoneType for cell in cells)
    codes, types = pd.factorize(np.fromiter(zip(map(type, cells), kinds, strict=True), object, len(cells)))
    hashes = np.empty(len(cells), np.uint64)
    for code, (kind, _) in enumerate(types):
        alike = cells[codes == code]
        if kind in (bool, int, float, str):
            hashes[codes == code] = _column(pd.Series(alike, dtype=kind))
        else:
            hashes[codes == code] = _lists(alike) if kind is list else _spelled(alike)
    return hashes


def _lists(cells: NDArray[np.object_]) -> Hashes:
    """Lists of numbers or of text are hashed as one flat array; others, one by one."""
    with suppress(pa.ArrowException):
        lists = pa.array(cells)
        if lists.type.value_type in (pa.int64(), pa.float64(), pa.string(), pa.null()):
            starts = lists.offsets.to_numpy()
            places = np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts))
            items = _mix(_column(lists.flatten().to_pandas()), places.view(np.uint64))
            sums = np.concatenate([np.zeros(1, np.uint64), items.cumsum()])
            return np.asarray(sums[starts[1:]] - sums[starts[:-1]] + _ODD)
    return _spelled(cells)


def _spelled(cells: NDArray[np.object_]) -> Hashes:
    return np.asarray(pd.util.hash_array(np.fromiter(map(repr, cells), object, len(cells)), categorize=False))


def _salt(name: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]))


def _mix(first: Hashes, second: Hashes | np.uint64) -> Hashes:
    """An order-sensitive hash of two, finished as SplitMix64 is."""
    mixed = first * _ODD
    mixed += second
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed
