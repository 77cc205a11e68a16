"""Loading one relation's ties: compare first, write later."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.graph import Edges
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import in_pages
from kithgraph_cypher.query import query
from kithgraph_cypher.write.load_nodes import NodePlan
from kithgraph_cypher.write.load_values import Rows, as_maps, batches, check_lists, expect, values_of

_PAGE = 2_000
"""Nodes whose ties are read at once, and ties that are deleted at once."""


class _StoredTie(NamedTuple):
    """`source` and `target` are positions in the node plans."""

    element: str
    source: int
    target: int
    values: list[Any]


class TiePlan:
    """How `edges`, with a row of `details` each, differ from the stored ties. Making one writes nothing.

    Rows that are alike in both ends and every detail are one tie.
    """

    def __init__(
        self, db: Database, kind: str, sources: NodePlan, targets: NodePlan, edges: Edges, details: pd.DataFrame
    ) -> None:
        check_lists(details)
        self.kind = kind
        self._db, self._sources, self._targets = db, sources, targets
        rows = _distinct(edges, details)
        self.repeats = len(edges.source) - len(rows)
        self._source, self._target, self._details = edges.source[rows], edges.target[rows], details.iloc[rows]
        self._is_new = np.ones(len(rows), bool)
        self._edited: dict[int, str] = {}
        self._stale: list[_StoredTie] = []
        self._one_each = not (np.diff(self._source) == 0).any()
        self.changed = 0

    @property
    def created(self) -> int:
        return int(self._is_new.sum())

    @property
    def kept(self) -> int:
        return len(self._is_new) - self.created

    @property
    def stale(self) -> int:
        return len(self._stale)

    def displaced(self, exclusive: bool) -> int:
        """How many nodes would get a new tie beside an old one, where a node has only one, as of a manager."""
        if not (exclusive or self._one_each):
            return 0
        return len({tie.source for tie in self._stale}.intersection(self._source[self._is_new].tolist()))

    def compare(self, progress: Progress) -> None:
        """Stored ties of nodes that the import lacks are stale too, unless it lacks most nodes."""
        concerned = self._sources.is_listed | self._sources.is_mostly_listed
        nodes = np.union1d(np.flatnonzero(concerned), self._source)
        nodes = nodes[self._sources.is_stored[nodes]]
        position = dict(zip(self._targets.elements.tolist(), range(len(self._targets.elements)), strict=True))
        for start in range(0, len(nodes), _PAGE):
            if start % (100 * _PAGE) == 0:
                progress(f"Comparing stored {self.kind} ties: {start / len(nodes):.0%}")
            page = nodes[start : start + _PAGE]
            stored = self._read(page, position)
            self._one_each &= len({tie.source for tie in stored}) == len(stored)
            first, last = np.searchsorted(self._source, np.array([page[0], page[-1] + 1], self._source.dtype))
            self._stale += [tie for tie in self._match(stored, np.arange(first, last)) if concerned[tie.source]]

    def delete_stale(self, progress: Progress) -> None:
        if self._stale:
            progress(f"Removing {self.kind} ties: {len(self._stale):,}")
        for start in range(0, len(self._stale), _PAGE):
            elements, sources, targets, _ = map(list, zip(*self._stale[start : start + _PAGE], strict=True))
            self._db.write(query("load/delete_ties", type=self.kind), elements=elements, **self._ends(sources, targets))

    def write(self, progress: Progress) -> None:
        for part, values in batches(self._details, np.array([*self._edited], np.intp), progress, "Updating ties"):
            (result,) = self._db.write(
                query("load/update_ties", type=self.kind),
                elements=[self._edited[row] for row in part],
                rows=as_maps(self._details, values),
                **self._ends(self._source[part], self._target[part]),
            )
            expect(result["done"], len(part))
        for part, values in batches(
            self._details, np.flatnonzero(self._is_new), progress, f"Creating {self.kind} ties"
        ):
            (result,) = self._db.write(
                query("load/create_ties", type=self.kind),
                source_key=self._sources.key,
                target_key=self._targets.key,
                source_keys=self._sources.keys[self._source[part]].tolist(),
                target_keys=self._targets.keys[self._target[part]].tolist(),
                rows=as_maps(self._details, values),
                **self._ends(self._source[part], self._target[part]),
            )
            expect(result["done"], len(part))

    def _ends(self, sources: Any, targets: Any) -> dict[str, list[str]]:
        return {
            "sources": self._sources.elements[sources].tolist(),
            "targets": self._targets.elements[targets].tolist(),
        }

    def _read(self, page: Rows, position: dict[str, int]) -> list[_StoredTie]:
        """Ties to nodes of other labels, or with no key, are none of the import's business."""
        text, names = query("load/ties", type=self.kind), self._details.columns.tolist()

        def read(part: slice) -> list[_StoredTie]:
            sources, elements = page[part].tolist(), self._sources.elements[page[part]].tolist()
            ties = self._db.read(text, elements=elements, names=names)[0]["ties"]
            return [_StoredTie(tie, sources[at], position[end], row) for at, end, tie, row in ties if end in position]

        return [tie for ties in in_pages(read, len(page), _PAGE // 2) for tie in ties]

    def _match(self, stored: list[_StoredTie], rows: Rows) -> list[_StoredTie]:
        """Pair `rows` with stored ties between the same ends, equal ones first. Gives the stored ties left over."""
        by_ends = defaultdict(list)
        for tie in stored:
            by_ends[tie.source, tie.target].append(tie)
        ends = zip(self._source[rows].tolist(), self._target[rows].tolist(), strict=True)
        unequal = []
        for row, pair, values in zip(rows.tolist(), ends, values_of(self._details, rows), strict=True):
            if same := next((tie for tie in by_ends[pair] if tie.values == values), None):
                by_ends[pair].remove(same)
                self._is_new[row] = False
            elif by_ends[pair]:
                unequal.append((row, pair, values))
        for row, pair, values in unequal:
            if by_ends[pair]:
                tie = by_ends[pair].pop()
                self._is_new[row], self._edited[row] = False, tie.element
                self.changed += any(old is not None and old != new for old, new in zip(tie.values, values, strict=True))
        return [tie for ties in by_ends.values() for tie in ties]


def _distinct(edges: Edges, details: pd.DataFrame) -> Rows:
    """The first of each set of rows that are alike, sorted by source and target."""
    pairs = edges.source.astype(np.int64) << 32 | edges.target.astype(np.int64)
    order = np.argsort(pairs, kind="stable")
    columns = {at: column.map(repr) if column.dtype == object else column for at, column in details.items()}
    table = pd.DataFrame({**columns, None: pairs}).iloc[order]
    return np.asarray(order[~table.duplicated().to_numpy()], np.intp)
