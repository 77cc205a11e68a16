"""The people's file: their label and their keys."""

import re
from collections.abc import Mapping

import pandas as pd

from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.keys import Keyring, key_texts
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.table import Table, read_table
from kithgraph.importer.values import as_text
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.name_screens import property_reason
from kithgraph_core.selection import IDENTIFIER


def read_people(options: ImportOptions, notes: Notes) -> tuple[Table, Header]:
    """The table, and its key's column."""
    key = options.key or "id"

    def knows(row: list[Header]) -> bool:
        return any(header.role == "ID" or header.is_called(key) for header in row)

    table = read_table(options.people, knows, next(iter(options.sheets), None), options.encoding, notes)
    header = (options.key and table.find(None, key)) or table.find("ID", key)
    if table.columns and _is_headless(table, header or next(iter(table.columns))):
        raise DataError(
            f"{table.file} needs a header, but its first row looks like a person. Add a line that names the columns, "
            "with 'id' for the key. If that row is the header, add ':ID' to the key's name."
        )
    if not header:
        names = [header.name for header in table.columns if header.name]
        raise ConfigError(
            f"{table.file} has no key column '{key}'. Name it with --key, or add a header if the file has none.",
            near_miss(key, names),
        )
    if table.columns[header].empty:
        raise DataError(f"{table.file} has a header but no people. Check the export.")
    table.drop_footer(header, notes)
    return table, header


def _is_headless(table: Table, key: Header) -> bool:
    """Whether what was taken for the header is like the rows below it: in the key's column, or in all the others."""

    def shape(text: str) -> str:
        return re.sub(r"\S+@\S+|[0-9]+", "0", text)

    def is_value(header: Header) -> bool:
        cells = as_text(table.columns[header].dropna().iloc[:100])
        alike = cells.map(shape).eq(shape(header.name))
        return bool(alike.mean() > 0.5 if "0" in shape(header.name) else alike.any())

    if key.role or key.kind or property_reason(key.name) == IDENTIFIER:
        return False
    others = [header for header in table.columns if header != key]
    return is_value(key) or (bool(others) and all(map(is_value, others)))


def take_label(table: Table, wanted: str | None, notes: Notes) -> str:
    """`wanted`, or the label that everyone has in a `:LABEL` column, or Person."""
    if (header := table.find("LABEL")) is None:
        return wanted or "Person"
    cells = as_text(table.columns.pop(header))
    sets = [[label.strip() for label in text.split(";")] for text in cells.dropna().unique()]
    shared = [label for label in sets[0] if all(label in labels for labels in sets)] if sets else ["Person"]
    if not shared:
        raise DataError(f"One import loads one label, but the rows of {table.file} share none. Split it by label.")
    if len({label for labels in sets for label in labels}) > 1:
        table.columns[Header("labels", kind="text[]")] = cells
        notes.lines.append("Kept the :LABEL column as the list 'labels'.")
    return wanted or ("Person" if "Person" in shared else shared[0])


def key_name(header: Header, wanted: str | None, types: Mapping[str, set[str]]) -> str:
    if wanted:
        name = property_name(wanted, types)
        return name if name in types else wanted
    return property_name(header.name or "id", types)


def people_keys(table: Table, header: Header, label: str, key: str, stored: Stored) -> Keyring:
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
            f"first in rows {rows[0]} and {rows[1]}. Merge those rows, or name another key with --key.",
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
