"""Filling an import's options in from what earlier ones were told, and saying so."""

from dataclasses import replace

from kithgraph.importer.exports import Export
from kithgraph.importer.keys import Keyring
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.table import Table
from kithgraph.importer.values import as_text
from kithgraph_core.imports import EarlierImport, TieFile
from kithgraph_core.naming import USUAL_KEY, USUAL_LABEL, folded

_FEW_COLUMNS = 2  # that are new: with more, the same whole numbers may well be the ids of something else


def recalled_label(table: Table, stored: Stored, notes: Notes) -> str:
    """The label of an earlier import that this file continues, or else the usual one."""
    if not stored.earlier.keys() - {USUAL_LABEL}:
        return USUAL_LABEL
    latest_first = {USUAL_LABEL: EarlierImport(key=USUAL_KEY)} | dict(reversed([*stored.earlier.items()]))
    fits = {label: _fit(table, label, earlier, stored) for label, earlier in latest_first.items()}
    if (label := max(fits, key=fits.__getitem__)) != USUAL_LABEL:
        notes.lines.append(f"The label is {label}, as before. For other people, give --label.")
    return label


def _fit(table: Table, label: str, earlier: EarlierImport, stored: Stored) -> int:
    """0 if the file is not of these people, and otherwise more for each column that they have."""
    key, known = table.find("ID", earlier.key), {*map(folded, (*stored.types(label), *earlier.links))}
    names = [folded(header.name) for header in table.columns if header != key]
    new, are_stored = sum(name not in known for name in names), False
    if key:
        keys = as_text(table.columns[key]).dropna().drop_duplicates()
        are_stored = 2 * int((Keyring(keys[:0], stored.keys(label, earlier.key)).positions(keys) >= 0).sum()) > len(
            keys
        )
    if 2 * new < len(names) or (are_stored and (new <= _FEW_COLUMNS or earlier.key != USUAL_KEY)):
        return 1 + len(names) - new + are_stored
    return 0


def with_earlier(
    options: ImportOptions, table: Table, export: Export | None, earlier: EarlierImport | None, notes: Notes
) -> ImportOptions:
    """With the earlier `--empty`, and the earlier links whose columns are in `table`, unless they are given now."""
    links = [
        f"{column}:{kind}"
        for column, kind in _standing(options, earlier).items()
        if table.find(None, column) and not (export and export.may_have_had(column))
    ]
    notes.lines += [f"Linked as before: --link {link}." for link in links]
    if earlier and earlier.empty and not options.empty:
        options = replace(options, empty=earlier.empty)
        notes.lines += [] if export else [f"Empty cells are taken as before: --empty {earlier.empty}."]
    return replace(options, links=[*options.links, *links])


def with_tie_file(options: ImportOptions, stored: Stored, notes: Notes) -> ImportOptions:
    """With the `--type` and `--via` that a file of that name was last given, unless either is given now."""
    file = options.tie_file.name
    before = [each.tie_files[file] for each in stored.earlier.values() if file in each.tie_files]
    if options.type or options.via or not before:
        return options
    told = " ".join(f"--{name} {value}" for name, value in before[-1] if value)
    notes.lines.append(f"Read {file} as before: {told}.")
    return replace(options, type=before[-1].type, via=before[-1].via)


def to_remember(options: ImportOptions, key: str, earlier: EarlierImport | None) -> EarlierImport:
    links = _standing(options, earlier) | {column: kind for column, kind in options.link_columns if kind}
    told = {options.tie_file.name: TieFile(type=options.type, via=options.via)} if options.type or options.via else {}
    tie_files = (earlier.tie_files if earlier else {}) | told
    return EarlierImport(key=key, links=links, tie_files=tie_files, empty=options.empty)


def _standing(options: ImportOptions, earlier: EarlierImport | None) -> dict[str, str]:
    said = {folded(column) for column, _ in options.link_columns}
    return {column: kind for column, kind in earlier.links.items() if folded(column) not in said} if earlier else {}
