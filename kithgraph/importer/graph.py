"""Files to a `GraphData`."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph.importer.exports import Export
from kithgraph.importer.headers import property_name
from kithgraph.importer.keys import Keyring
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.people import key_name, keyed, people_keys, read_people, take_label
from kithgraph.importer.ties import Ties, between_people, linked, memberships, read_ties
from kithgraph.importer.values import read_properties
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.selection import Relation
from kithgraph_cypher.write.load import Extras
from kithgraph_cypher.write.load_doubts import TieDoubt


class FileGraph(NamedTuple):
    graph: GraphData
    extras: Extras
    notes: list[str]


class Files:
    """An import's files, parsed. Making one needs no database, so a bad file is refused before any is started."""

    def __init__(self, options: ImportOptions) -> None:
        self._options, self._notes = options, Notes()
        self._people, self._key = read_people(options, self._notes)
        self._export = Export(self._people, self._notes)
        self._ties = read_ties(options, self._notes)
        self.label = take_label(self._people, options.label, self._notes)
        if options.via == self.label:
            raise ConfigError(
                f"--via names what people belong to, but '{self.label}' is their own label. Leave it out."
            )

    def graph(self, stored: Stored) -> FileGraph:
        """Call it once."""
        options, notes, table, label = self._options, self._notes, self._people, self.label
        types = stored.types(label)
        key = key_name(self._key, options.key, types)
        self._export.keep_to(label, stored, named=options.label is not None)
        people = people_keys(table, self._key, label, key, stored)
        rings, keys = {label: people}, {label: key}

        found = [(label, linked(table, column, kind, people, notes)) for column, kind in options.link_columns]
        exclusive = {Relation(label, ties.type, label) for _, ties in found}
        if self._ties and options.via:
            context, more = memberships(self._ties, people, self._key.space, key, stored, options, notes)
            keys[options.via], rings[options.via] = context
            found += [(options.via, ties) for ties in more]
        elif self._ties:
            found += [(label, ties) for ties in between_people(self._ties, people, self._key.space, options, notes)]
        if notes.stray_ties and not any(len(ties.source) for _, ties in found):
            raise DataError(
                f"Ties name people by key, but none of the {notes.stray_ties:,} in {table.file} does. "
                "Check them, and --key."
            )

        used = [column for column, _ in options.link_columns]
        table.columns = {
            header: cells
            for header, cells in table.columns.items()
            if header != self._key and not header.is_called(*used) and (header.name or header.role != "ID")
        }
        untouched = self._export.take_untouched(people, label, key, stored)
        frames = {label: read_properties(table, table.rows, types, options, notes)}
        doubts = {property_name(each.name, types): table.placed(table.doubts.get(each, {})) for each in table.columns}
        relations = defaultdict(list)
        for target, ties in found:
            relations[Relation(label, ties.type, target)].append(ties)
        edges, nodes, unlisted = _assemble(relations, rings, frames, keys)
        properties = {tie: pd.concat([ties.properties for ties in parts]) for tie, parts in relations.items()}
        graph = GraphData(key, (label,), nodes, edges, stray_ties=notes.stray_ties)
        tie_doubts = {tie: _doubts(parts, people, rings[tie.target]) for tie, parts in relations.items()}
        return FileGraph(graph, Extras(properties, exclusive, unlisted, doubts, untouched, tie_doubts), notes.lines)


def _doubts(parts: list[Ties], sources: Keyring, targets: Keyring) -> list[TieDoubt]:
    return [
        TieDoubt(None if source < 0 else sources.keys[source], None if target < 0 else targets.keys[target], doubt)
        for ties in parts
        for source, target, doubt in ties.doubts
    ]


def _assemble(
    relations: dict[Relation, list[Ties]],
    rings: dict[str, Keyring],
    frames: dict[str, pd.DataFrame],
    keys: dict[str, str],
) -> tuple[dict[Relation, Edges], dict[str, pd.DataFrame], dict[str, list[object]]]:
    """Edges, frames and unlisted keys. A stored node that the files don't list gets a row only if a tie names it."""
    has_row = {label: np.arange(len(ring.keys)) < ring.listed for label, ring in rings.items()}
    for tie, parts in relations.items():
        for ties in parts:
            has_row[tie.source][ties.source] = has_row[tie.target][ties.target] = True
    row = {label: (np.cumsum(mask) - 1).astype(np.int32) for label, mask in has_row.items()}
    edges = {
        tie: Edges(
            row[tie.source][np.concatenate([ties.source for ties in parts])],
            row[tie.target][np.concatenate([ties.target for ties in parts])],
        )
        for tie, parts in relations.items()
    }
    kept = {label: ring.keys[has_row[label]].tolist() for label, ring in rings.items()}
    nodes = {label: keyed(frames.get(label, pd.DataFrame()), kept[label], keys[label]) for label in rings}
    return edges, nodes, {label: kept[label][ring.listed :] for label, ring in rings.items()}
