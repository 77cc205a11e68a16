"""Loading one label's nodes: compare first, write later."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.naming import is_output
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.write.load_changes import Changes, Effect
from kithgraph_cypher.write.load_doubts import Cells, Doubt, Removal
from kithgraph_cypher.write.load_stored import stored_elements
from kithgraph_cypher.write.load_values import as_maps, batches, check_lists, expect


class NodePlan:
    """How `frame` differs from the stored nodes of `label`. Making one writes nothing.

    `keys` and `elements` hold the frame's rows, then the stored nodes that it lacks. A new node's element is
    None until it is written.
    """

    def __init__(self, db: Database, label: str, key: str, frame: pd.DataFrame, unlisted: Collection[Hashable]) -> None:
        self.label, self.key = label, key
        self._db = db
        self._frame = frame[[name for name in frame.columns if name != key and not is_output(name)]]
        check_lists(self._frame)
        stored, given = stored_elements(db, label, key), frame.index.astype(object)
        given_too = stored.index.isin(given)
        self._refuse_repeats(stored.index[given_too])
        found = stored[given_too].reindex(given)
        self.keys = np.concatenate([given.to_numpy(), stored.index[~given_too].to_numpy()])
        self.elements = np.concatenate([found.to_numpy(object, na_value=None), stored[~given_too].to_numpy()])
        self.is_stored = pd.notna(self.elements)
        self.is_listed = np.concatenate([~given.isin(unlisted), np.zeros((~given_too).sum(), bool)])
        self.new = np.flatnonzero(self.is_listed & ~self.is_stored)
        self.changes = Changes()
        self.doubts: list[Doubt] = []
        """Those that bear on a stored value."""
        self.has_unmarked_edits = False
        self._edits: dict[int, list[str]] = {}

    @property
    def absent(self) -> list[Any]:
        return list(self.keys[~self.is_listed & self.is_stored])

    def compare(self, progress: Progress, given: Cells, *, keep: bool) -> None:
        """With `keep`, an empty cell leaves the stored value, unless it is known to have been emptied."""
        names, rows = self._frame.columns.tolist(), np.flatnonzero(self.is_listed & self.is_stored)
        for part, values in batches(self._frame, rows, progress, f"Comparing stored {self.label} nodes"):
            elements = self.elements[part].tolist()
            cells = self._db.read(query("load/compare_nodes"), names=names, elements=elements, rows=values)[0]["cells"]
            for position, column, stored in cells:
                row, name, value = part[position], names[column], values[position][column]
                if row in given.untouched.get(name, ()):
                    continue
                effect = Effect.of(stored, value, keep=keep, is_meant=row in given.edited.get(name, ()))
                if effect is not Effect.KEPT:
                    self._edits.setdefault(row, []).append(name)
                    self.has_unmarked_edits |= row in given.unmarked
                doubt = given.doubts.get(name, {}).get(row)
                if effect not in (Effect.FILLED, Effect.KEPT) and doubt and doubt.covers(stored):
                    self.doubts.append(doubt)
                else:
                    self.changes.add(name, effect, self.keys[row], stored, value)

    def removals(self) -> list[Removal]:
        def stored(name: str) -> int:
            return int(self._db.read(query("load/count_values", label=self.label, name=name))[0]["values"])

        lost = self.changes.by_column(Effect.REMOVED, Effect.EMPTIED)
        return [Removal(f"values of '{name}'", count, stored(name)) for name, count in lost.items()]

    def write(self, progress: Progress) -> None:
        creating = query("load/create_nodes", label=self.label)
        for part, values in batches(self._frame, self.new, progress, f"Creating {self.label} nodes"):
            maps = as_maps(self._frame, values)
            rows = [row | {self.key: key} for row, key in zip(maps, self.keys[part], strict=True)]
            for position, element in self._db.write(creating, rows=rows)[0]["elements"]:
                self.elements[part[position]] = element
        edited = np.array(sorted(self._edits), np.intp)
        for part, values in batches(self._frame, edited, progress, f"Updating {self.label} nodes"):
            maps = as_maps(self._frame, values)
            (result,) = self._db.write(
                query("load/update_nodes"),
                label=self.label,
                key=self.key,
                elements=self.elements[part].tolist(),
                keys=self.keys[part].tolist(),
                rows=[{name: row[name] for name in self._edits[at]} for at, row in zip(part, maps, strict=True)],
            )
            expect(result["done"], len(part))

    def _refuse_repeats(self, keys: pd.Index) -> None:
        if len(repeated := keys[keys.duplicated()].unique()):
            raise DataError(
                f"The key '{self.key}' must be unique, but {len(repeated):,} of the values to import are each on "
                f"several {self.label} nodes in Neo4j. Merge those nodes, or name another key.",
                private=f"One is {repeated[0]!r}.",
            )
