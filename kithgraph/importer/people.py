"""The people's file: their label and their keys."""

import re
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

import pandas as pd

from kithgraph.importer.directory import Directory
from kithgraph.importer.exports import Export
from kithgraph.importer.grid import IsHeader
from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.keys import Keyring, key_texts
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.roster import give_keys, has_made_keys
from kithgraph.importer.table import Table, knowing
from kithgraph.importer.values import as_text
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.findings import IDENTIFIER
from kithgraph_core.name_screens import names_a_key, property_reason
from kithgraph_core.naming import USUAL_KEY, USUAL_LABEL
from kithgraph_core.person_names import naming_properties


class People(NamedTuple):
    label: str
    key: str
    header: Header
    """The key's column."""
    ring: Keyring


def knows_people(options: ImportOptions, stored: Stored) -> IsHeader:
    keys = [options.key] if options.key else [USUAL_KEY, *(each.key for each in stored.earlier.values())]
    return knowing(lambda row: any(header.role == "ID" or header.is_called(*keys) for header in row))


def key_column(table: Table, named: str | None, earlier: str | None) -> Header | None:
    """The one that is `named` now or was `earlier`; or else `id`, or one that is called like it, or an address."""
    if named:
        return table.find(None, named) or table.find("ID")
    if found := (earlier and table.find(None, earlier)) or table.find("ID", USUAL_KEY):
        return found
    plain = {header: cells for header, cells in table.columns.items() if not header.role and cells.notna().any()}
    ids = (header for header in plain if names_a_key(header.name))
    addresses = (
        it for it, cells in plain.items() if as_text(cells).str.fullmatch(r"\S+@\S+").all() and cells.is_unique
    )
    return next(chain(ids, addresses), None)


def checked_key(table: Table, options: ImportOptions, earlier: str | None, notes: Notes) -> Header | None:
    """The key's column of a file of people, or None for a roster that has none. What is below them is dropped."""
    header, first = key_column(table, options.key, earlier), next(iter(table.columns), None)
    if first and _is_headless(table, header or first, has_key=bool(header)):
        raise DataError(
            f"{table.file} needs a header, but its first row looks like a person. Add a line that names the columns, "
            "with 'id' for the key; or if its rows are ties, 'source,target'. If that row is the header, add ':ID' "
            "to the key's name."
        )
    if options.key and not header:
        names = [header.name for header in table.columns if header.name]
        raise ConfigError(f"{table.file} has no key column '{options.key}'.", near_miss(options.key, names))
    if not first or table.rows.empty:
        raise DataError(f"{table.file} has a header but no people. Check the export.")
    table.drop_footer(header or first, notes)
    return header


def people_of(
    table: Table,
    header: Header | None,
    label: str,
    export: Export | None,
    options: ImportOptions,
    stored: Stored,
    notes: Notes,
) -> People:
    """With no `header`, the table is given a column of keys. An `export` loses the rows of those who are not stored."""
    types, earlier = stored.types(label), stored.earlier.get(label)
    key = _key_name(header, options.key, earlier.key if earlier else USUAL_KEY, types)
    if types and not options.key and not (key in types if header else has_made_keys(stored.keys(label, key))):
        theirs = earlier.key if earlier else USUAL_KEY if USUAL_KEY in types else None
        advice = f"Add their '{theirs}' as a column, or name" if theirs else "Name"
        raise ConfigError(
            f"{table.file} does not have the key of the {label} nodes that are stored, so it might add each of them "
            f"again. {advice} a column that both have with --key. For other people, give another --label."
        )
    if not header:
        table.add(header := Header("", role="ID"), pd.Series(None, table.rows, object))
        give_keys(table, header, label, key, options, stored)
        notes.lines.append(f"{table.file} has no id column, so each person has an '{key}' such as kg00001.")
    elif table.columns[header].hasnans and not export and has_made_keys(stored.keys(label, key)):
        give_keys(table, header, label, key, options, stored)
    elif not options.key and key != USUAL_KEY:
        notes.lines.append(f"The key is '{key}'{', as before' if earlier and earlier.key == key else ''}.")
    if export:
        export.keep_stored(header, label, key)
    return People(label, key, header, keyring(table, header, label, key, stored))


def directory_of(table: Table, people: People, stored: Stored) -> Directory:
    columns = {header.name: cells for header, cells in table.columns.items()}
    listed = pd.DataFrame({name: as_text(columns[name]) for name in naming_properties(columns)}, table.rows)
    names = naming_properties(stored.types(people.label))
    return Directory(people.ring, listed, lambda: stored.as_exported(people.label, people.key, names))


def _is_headless(table: Table, key: Header, *, has_key: bool) -> bool:
    """Whether what was taken for the header is like the rows below it: in the key's column, or in all the others.

    With no key and no names, any one column is enough.
    """

    def shape(text: str) -> str:
        return re.sub(r"\S+@\S+|[0-9]+", "0", text)

    def is_value(header: Header) -> bool:
        cells = as_text(table.columns[header].dropna().iloc[:100])
        alike = cells.map(shape).eq(shape(header.name))
        return bool(alike.mean() > 0.5 if "0" in shape(header.name) else alike.any())

    if key.role or key.kind or property_reason(key.name) == IDENTIFIER:
        return False
    others = [header for header in table.columns if header != key]
    if not has_key:
        return not naming_properties([header.name for header in others]) and any(map(is_value, table.columns))
    return is_value(key) or (bool(others) and all(map(is_value, others)))


def take_label(table: Table, wanted: str | None, notes: Notes) -> str | None:
    """`wanted`, or the label that everyone has in a `:LABEL` column."""
    if (header := table.find("LABEL")) is None:
        return wanted
    cells = as_text(table.columns.pop(header))
    sets = [[label.strip() for label in text.split(";")] for text in cells.dropna().unique()]
    shared = [label for label in sets[0] if all(label in labels for labels in sets)] if sets else [USUAL_LABEL]
    if not shared:
        raise DataError(f"One import loads one label, but the rows of {table.file} share none. Split it by label.")
    if len({label for labels in sets for label in labels}) > 1:
        table.columns[Header("labels", kind="text[]")] = cells
        notes.lines.append("Kept the :LABEL column as the list 'labels'.")
    return wanted or (USUAL_LABEL if USUAL_LABEL in shared else shared[0])


def _key_name(header: Header | None, wanted: str | None, usual: str, types: Mapping[str, set[str]]) -> str:
    if wanted:
        name = property_name(wanted, types)
        return name if name in types else wanted
    return property_name((header and header.name) or usual, types)


def keyring(table: Table, header: Header, label: str, key: str, stored: Stored) -> Keyring:
    texts = key_texts(table.columns[header], key, table.file)
    if (missing := texts.isna()).any():
        if doubt := table.doubts.get(header, {}).get(missing.idxmax()):
            raise DataError(f"Everyone needs the key '{key}', but {doubt}")
        raise DataError(
            f"Everyone needs the key '{key}', but it is empty in {missing.sum():,} of the rows of {table.file}, "
            f"first in row {missing.idxmax()}. Fill it in, or name another key with --key."
        )
    if (repeated := texts.duplicated()).any():
        rows = texts.index[texts == texts[repeated.idxmax()]]
        raise DataError(
            f"The key '{key}' must be unique, but it is repeated in {repeated.sum():,} of the rows of {table.file}, "
            f"first in rows {rows[0]} and {rows[1]}. If they are one person on different days, name the date with "
            "--dated COLUMN. Otherwise merge those rows, or name another key with --key.",
            private=f"That key is {texts[rows[0]]!r}.",
        )
    ring = Keyring(texts, stored.keys(label, key), as_strings=header.kind == "text")
    if pair := ring.lookalike():
        raise DataError(
            f"A key in {table.file} differs from a stored one only in leading zeros or letter case, and would make a "
            f"second {label} of one person. Export '{key}' as text, spelled as before.",
            private=f"The file has {pair[0]!r} and Neo4j {pair[1]!r}.",
        )
    return ring


def keyed(frame: pd.DataFrame, keys: list[object], name: str) -> pd.DataFrame:
    """`frame` indexed by the first of `keys`, with an empty row for each of the rest."""
    return frame.reset_index(drop=True).reindex(range(len(keys))).set_axis(pd.Index(keys, name=name))
