"""Loading one relation's ties: compare first, write later."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.graph import Edges
from kithgraph_core.naming import FORMERLY
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import in_pages
from kithgraph_cypher.query import query
from kithgraph_cypher.write.load_changes import Changes, Effect
from kithgraph_cypher.write.load_doubts import Doubt, Removal, TieDoubt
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

    Rows that are alike in both ends and every detail are one tie. With `exclusive`, each source's ties are given in
    full, as by a manager column. With `keep`, an empty cell removes nothing.
    """

    def __init__(
        self,
        db: Database,
        kind: str,
        sources: NodePlan,
        targets: NodePlan,
        edges: Edges,
        details: pd.DataFrame,
        *,
        exclusive: bool,
        keep: bool,
    ) -> None:
        check_lists(details)
        self.kind, self.changes = kind, Changes()
        self._db, self._sources, self._targets = db, sources, targets
        rows = _distinct(edges, details)
        self.repeats = len(edges.source) - len(rows)
        self._source, self._target, self._details = edges.source[rows], edges.target[rows], details.iloc[rows]
        self._is_new = np.ones(len(rows), bool)
        self._edited: dict[int, str] = {}
        self._stale: list[_StoredTie] = []
        self._changed: list[_StoredTie] = []
        self._emptied: Counter[str] = Counter()
        self._exclusive, self._keep = exclusive, keep
        self._one_each = not (np.diff(self._source) == 0).any()

    @property
    def changed(self) -> int:
        return len(self._changed)

    @property
    def created(self) -> int:
        return int(self._is_new.sum())

    @property
    def kept(self) -> int:
        return len(self._is_new) - self.created

    @property
    def stale(self) -> int:
        return len(self._stale)

    @property
    def displaced(self) -> int:
        """How many nodes would get a new tie beside an old one, where a node has only one, as of a manager."""
        if not self._like_a_manager:
            return 0
        return len({tie.source for tie in self._stale}.intersection(self._source[self._is_new].tolist()))

    def compare(self, progress: Progress) -> None:
        listed = self._sources.is_listed
        nodes = np.union1d(np.flatnonzero(listed), self._source)
        nodes = nodes[self._sources.is_stored[nodes]]
        position = dict(zip(self._targets.elements.tolist(), range(len(self._targets.elements)), strict=True))
        unmatched = []
        for start in range(0, len(nodes), _PAGE):
            if start % (100 * _PAGE) == 0:
                progress(f"Comparing stored {self.kind} ties: {start / len(nodes):.0%}")
            page = nodes[start : start + _PAGE]
            stored = self._read(page, position)
            self._one_each &= len({tie.source for tie in stored}) == len(stored)
            first, last = np.searchsorted(self._source, np.array([page[0], page[-1] + 1], self._source.dtype))
            unmatched += [tie for tie in self._match(stored, np.arange(first, last)) if listed[tie.source]]
        # Ties that name no one else may have been filtered as the people were, and so say nothing of the others.
        filtered = self._sources is self._targets and not self._like_a_manager and listed[self._target].all()
        self._stale = [tie for tie in unmatched if not filtered or listed[tie.target]]

    def settle_stale(self, blank: Mapping[int, str]) -> None:
        """Record what an update does to the stale ties. `blank` has, by source, a column of links that is empty."""
        new_ends = defaultdict(list)
        for row in np.flatnonzero(self._is_new) if self._stale and self._like_a_manager else ():
            new_ends[self._source[row]].append(self._targets.keys[self._target[row]])
        counts, stale = Counter(tie.source for tie in self._stale), []
        for tie in self._stale:
            old, new = self._targets.keys[tie.target], new_ends[tie.source]
            end = new[0] if len(new) >= counts[tie.source] else None
            effect = Effect.of(old, end, keep=self._keep, is_meant=tie.source not in blank)
            self.changes.add(blank.get(tie.source, self.kind), effect, self._sources.keys[tie.source], old, end)
            stale += [] if effect is Effect.KEPT else [tie]
        self._stale = stale

    def doubts(self, given: Sequence[TieDoubt], *, removing: bool) -> list[Doubt]:
        """Those of `given` that bear on a stored tie which would be changed or, if `removing`, removed."""
        by_ends = defaultdict(list)
        for source, target, doubt in given:
            by_ends[source, target].append(doubt)
        found = []
        for tie in self._changed if given else ():
            between = by_ends.get((self._sources.keys[tie.source], self._targets.keys[tie.target]), ())
            found += [doubt for doubt in between if doubt.covers(tie.values[-1])][:1]
        for tie in self._stale if given and removing else ():
            source, target = self._sources.keys[tie.source], self._targets.keys[tie.target]
            open_ends = {(source, None): target, (None, target): source, (None, None): None}
            found += [each for ends, end in open_ends.items() for each in by_ends.get(ends, ()) if each.covers(end)][:1]
        return found

    def removals(self) -> list[Removal]:
        text = query("load/count_ties", source=self._sources.label, type=self.kind, target=self._targets.label)
        lost: list[tuple[str, str | None, int]] = [(f"{self.kind} ties", None, self.stale)]
        lost += [(f"values of '{name}' on {self.kind} ties", name, count) for name, count in self._emptied.items()]
        return [Removal(what, count, self._db.read(text, name=name)[0]["ties"]) for what, name, count in lost if count]

    def delete_stale(self, progress: Progress) -> None:
        if self._stale:
            progress(f"Removing {self.kind} ties: {len(self._stale):,}")
        for start in range(0, len(self._stale), _PAGE):
            elements, sources, targets, _ = map(list, zip(*self._stale[start : start + _PAGE], strict=True))
            text = query("load/delete_ties", type=self.kind, former=FORMERLY + self.kind)
            self._db.write(text, elements=elements, **self._ends(sources, targets))

    def write(self, progress: Progress) -> None:
        for part, values in batches(self._details, np.array([*self._edited], np.intp), progress, "Updating ties"):
            (result,) = self._db.write(
                query("load/update_ties", type=self.kind),
                elements=[self._edited[row] for row in part],
                rows=as_maps(self._details, values, gaps=not self._keep),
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

    @property
    def _like_a_manager(self) -> bool:
        return self._exclusive or self._one_each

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
                self._edit(by_ends[pair].pop(), row, values)
        return [tie for ties in by_ends.values() for tie in ties]

    def _edit(self, tie: _StoredTie, row: int, values: list[Any]) -> None:
        self._is_new[row], effects = False, set()
        ends = f"{self._sources.keys[tie.source]} to {self._targets.keys[tie.target]}"
        for name, old, new in zip(self._details.columns, tie.values, values, strict=True):
            if old != new:
                effects.add(effect := Effect.of(old, new, keep=self._keep))
                self.changes.add(f"{self.kind}.{name}", effect, ends, old, new)
                self._emptied.update([name] if effect is Effect.EMPTIED else [])
        if effects - {Effect.KEPT}:
            self._edited[row] = tie.element
        if effects - {Effect.KEPT, Effect.FILLED}:
            self._changed.append(tie)


def _distinct(edges: Edges, details: pd.DataFrame) -> Rows:
    """The first of each set of rows that are alike, sorted by source and target."""
    pairs = edges.source.astype(np.int64) << 32 | edges.target.astype(np.int64)
    order = np.argsort(pairs, kind="stable")
    columns = {at: column.map(repr) if column.dtype == object else column for at, column in details.items()}
    table = pd.DataFrame({**columns, None: pairs}).iloc[order]
    return np.asarray(order[~table.duplicated().to_numpy()], np.intp)
