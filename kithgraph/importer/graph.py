"""Files to a `GraphData`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph.importer.directory import Directory
from kithgraph.importer.exports import Export
from kithgraph.importer.headers import property_name
from kithgraph.importer.keys import Keyring
from kithgraph.importer.links import empty_cells, linked
from kithgraph.importer.merge import merged
from kithgraph.importer.options import ImportOptions, Notes, NothingStored, Stored
from kithgraph.importer.people import People, checked_key, directory_of, keyed, keyring, people_of, take_label
from kithgraph.importer.recall import recalled_label, to_remember, with_earlier, with_tie_file
from kithgraph.importer.repeats import refuse_history_as_ties, refuse_repeats
from kithgraph.importer.sources import Sources, read_sources
from kithgraph.importer.ties import FileTies, between_people, memberships
from kithgraph.importer.values import read_properties
from kithgraph.importer.whole import WholeGraph
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.imports import EarlierImport
from kithgraph_core.selection import Relation
from kithgraph_cypher.write.load import Extras
from kithgraph_cypher.write.load_doubts import Cells, TieDoubt


class FileGraph(NamedTuple):
    graph: GraphData
    extras: Extras
    notes: list[str]
    told: EarlierImport
    """What later commands are to remember."""


class _Nodes(NamedTuple):
    """Of one label. `values` has a row for each that the files list."""

    key: str
    ring: Keyring
    values: pd.DataFrame


def read_graph(options: ImportOptions, stored: Stored | None = None) -> FileGraph:
    """The files as they would be imported beside what is `stored`: by default, into an empty database."""
    stored, notes = stored or NothingStored(), Notes()
    options = with_tie_file(options, stored, notes)
    sources = read_sources(options, stored, notes)
    table, export = sources.people, Export.of(sources.people, stored, notes)
    people, options = _people(sources, export, options, stored, notes)
    label, directory = people.label, directory_of(table, people, stored)

    links = [(column, kind) for column, kind in options.link_columns if kind]
    relations: dict[Relation, list[FileTies]] = defaultdict(list)
    exclusive: dict[Relation, dict[int, str]] = defaultdict(dict)
    for column, kind in links:
        relations[Relation(label, kind, label)].append(linked(table, column, kind, directory, notes))
        exclusive[Relation(label, kind, label)] |= empty_cells(table, column)
    nodes = dict(_context(sources.whole, people.key, options, stored, notes)) if sources.whole else {}
    for tie, ties in _ties(sources, people, directory, nodes, options, stored, notes):
        relations[tie].append(ties)
    if notes.stray_ties and not any(len(ties.source) for parts in relations.values() for ties in parts):
        raise DataError(
            f"Ties name people by key, name or e-mail address, but none of the {notes.stray_ties:,} in {table.file} "
            "does. Check them, and --key."
        )

    table.columns = {
        header: cells
        for header, cells in table.columns.items()
        if header != people.header and not header.is_called(*dict(links)) and (header.name or header.role != "ID")
    }
    types = stored.types(label)
    if export:
        values, cells = merged(table, export, people, options, stored, notes)
    else:
        values, cells = read_properties(table, table.rows, types, options, notes), Cells()
    doubts = {property_name(each.name, types): table.placed(table.doubts.get(each, {})) for each in table.columns}
    nodes = {label: _Nodes(people.key, people.ring, values)} | nodes
    edges, frames, unlisted = _assemble(relations, nodes)
    extras = Extras(
        {tie: pd.concat([ties.properties for ties in parts]) for tie, parts in relations.items()},
        exclusive,
        unlisted,
        replace(cells, doubts=doubts),
        {tie: _doubts(parts, nodes[tie.source].ring, nodes[tie.target].ring) for tie, parts in relations.items()},
        options.empty,
    )
    graph = GraphData(people.key, (label,), frames, edges, stray_ties=notes.stray_ties)
    return FileGraph(graph, extras, notes.lines, to_remember(options, people.key, stored.earlier.get(label)))


def _people(
    sources: Sources, export: Export | None, options: ImportOptions, stored: Stored, notes: Notes
) -> tuple[People, ImportOptions]:
    """The people, and the options together with what earlier imports of them were told."""
    table, whole = sources.people, sources.whole
    label = take_label(table, options.label or (whole.label if whole else None), notes)
    label = label or (export and export.label) or recalled_label(table, stored, notes)
    if options.via == label:
        raise ConfigError(f"--via names what people belong to, but '{label}' is their own label. Leave it out.")
    earlier = stored.earlier.get(label)
    key = earlier.key if earlier else export.key if export else None
    header = whole.key_of(table, options.key, key) if whole else checked_key(table, options, key, notes)
    if export:
        export.fit(label, options)
    if header and not (whole or export):
        refuse_repeats(table, header, options)
    if sources.ties:
        refuse_history_as_ties(table, header, sources.ties)
    options = with_earlier(options, table, export, earlier, notes)
    return people_of(table, header, label, export, options, stored, notes), options


def _context(
    whole: WholeGraph, people_key: str, options: ImportOptions, stored: Stored, notes: Notes
) -> Iterator[tuple[str, _Nodes]]:
    for label, table in whole.context.items():
        header, types = whole.key_of(table, None, people_key), stored.types(label)
        key = property_name(header.name, types)
        ring = keyring(table, header, label, key, stored)
        del table.columns[header]
        yield label, _Nodes(key, ring, read_properties(table, table.rows, types, options, notes))


def _ties(
    sources: Sources,
    people: People,
    directory: Directory,
    nodes: dict[str, _Nodes],
    options: ImportOptions,
    stored: Stored,
    notes: Notes,
) -> Iterator[tuple[Relation, FileTies]]:
    """Those of a second file, or of a whole graph. The context that memberships name is added to `nodes`."""
    label, space = people.label, people.header.space
    if sources.whole:
        yield from sources.whole.ties(label)
    elif sources.ties and options.via:
        context, found = memberships(sources.ties, directory, space, people.key, stored, options, notes)
        nodes[options.via] = _Nodes(*context, pd.DataFrame())
        yield from ((Relation(label, ties.type, options.via), ties) for ties in found)
    elif sources.ties:
        found = between_people(sources.ties, directory, label, space, options, notes)
        yield from ((Relation(label, ties.type, label), ties) for ties in found)


def _doubts(parts: list[FileTies], sources: Keyring, targets: Keyring) -> list[TieDoubt]:
    return [
        TieDoubt(None if source < 0 else sources.keys[source], None if target < 0 else targets.keys[target], doubt)
        for ties in parts
        for source, target, doubt in ties.doubts
    ]


def _assemble(
    relations: dict[Relation, list[FileTies]], nodes: dict[str, _Nodes]
) -> tuple[dict[Relation, Edges], dict[str, pd.DataFrame], dict[str, list[object]]]:
    """Edges, frames and unlisted keys. A stored node that the files don't list gets a row only if a tie names it."""
    rings = {label: each.ring for label, each in nodes.items()}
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
    frames = {label: keyed(each.values, kept[label], each.key) for label, each in nodes.items()}
    return edges, frames, {label: kept[label][ring.listed :] for label, ring in rings.items()}
