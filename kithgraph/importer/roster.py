"""Keys for rows that have none. A row gets a stored person's key only where no one else can be meant."""

import re
import secrets
from collections.abc import Iterable
from itertools import count
from typing import Any

import pandas as pd
from pandas.util import hash_pandas_object

from kithgraph.importer.headers import Header, property_name
from kithgraph.importer.options import ImportOptions, Notes, Stored
from kithgraph.importer.table import Table
from kithgraph.importer.values import as_text, read_properties
from kithgraph_core.errors import DataError
from kithgraph_core.person_names import names_of, naming_properties, plain
from kithgraph_core.vocabulary import LASTING_FACT, words_of

_MADE_KEY = re.compile(r"kg[0-9]{5,}")
"""No one's own ids look like these, so they cannot meet one that a later file brings."""
_RANDOM_KEYS = 10**12  # so that 100 newcomers meet the id of one of 1,000 erased people once in ten million imports
_NAME = ""  # a heading that no property has
_KEYS_NAMED = 10  # namesakes, who fit a line


def has_made_keys(keys: Iterable[Any]) -> bool:
    return any(isinstance(key, str) and _MADE_KEY.fullmatch(key) for key in keys)


def give_keys(table: Table, header: Header, label: str, key: str, options: ImportOptions, stored: Stored) -> None:
    """Fill the empty cells of the key's column, `header`, with stored people's keys or with new ones."""
    given, types, taken = as_text(table.columns[header]), stored.types(label), {*map(str, stored.keys(label, key))}
    part = table.part(table.rows[given.isna()])
    part.columns.pop(header, None)
    rows = read_properties(part, part.rows, types, options, Notes())
    people = stored.as_exported(label, key, [name for name in {*rows, *naming_properties(types)} if name in types])
    people = people[people.index.notna() & ~people.index.duplicated() & ~people.index.astype(str).isin(given)]
    links = {property_name(column, rows.columns) for column, kind in options.link_columns if kind}
    keys = _matched(rows, people, links, key, table.file) if len(people) else {}
    # Nothing records who was erased, so only the first import can count from 1 without giving an id twice.
    first = _RANDOM_KEYS + secrets.randbelow(_RANDOM_KEYS) if taken or stored.was_imported(label) else 1
    made = (it for number in count(first) if (it := f"kg{number:05d}") not in taken)
    found = [str(keys[row]) if row in keys else next(made) for row in rows.index]
    table.columns[header] = given.fillna(pd.Series(found, rows.index))


def _matched(rows: pd.DataFrame, people: pd.DataFrame, links: set[str], key: str, file: str) -> dict[int, Any]:
    """By row, the key of the one stored person who can be meant. The rows that are left out are newcomers."""
    ours, theirs = _spelled(rows, rows.columns), _spelled(people, rows.columns)
    keys = _by_name(ours, theirs)
    keys |= _unchanged(ours.drop(keys), theirs.drop(keys.values()), links).to_dict()
    names, others = ours[_NAME].drop(keys), theirs[_NAME].drop(keys.values())
    unsure = names[names.isin(others) | (names == "") | (others == "").any()]
    if len(unsure) and len(others):
        name = unsure.iloc[0]
        namesakes = sorted(map(str, others.index[others == name]))[:_KEYS_NAMED] if name else []
        cause = "a namesake" if namesakes else "those who are stored, since a name is missing"
        raise DataError(
            f"{file} has no ids, and row {unsure.index[0]} cannot be told from {cause}. Such rows: {len(unsure):,}. "
            f"Add a column '{key}', and give those rows the key that they have in Neo4j, or a new one for a newcomer. "
            "Its other cells may stay empty.",
            private=f"The name is {name!r}, and the keys are {', '.join(namesakes)}." if namesakes else "",
        )
    return keys


def _by_name(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[int, Any]:
    """Match the rows whose name, alone or with something that lasts, is that of one row and of one stored person."""
    lasting = [name for name in ours if LASTING_FACT.fullmatch(words_of(name))]
    keys: dict[int, Any] = {}
    for columns in ([_NAME], *([_NAME, name] for name in lasting)):
        sides = (each[columns][each[columns].ne("").all(axis=1)].drop_duplicates(keep=False) for each in (ours, theirs))
        pairs = _pairs(*sides)
        one, other = ours.loc[pairs.index, lasting].to_numpy(), theirs.loc[pairs, lasting].to_numpy()
        # Where all that should last is different, someone may have left and a namesake joined.
        known = (one != "") & (other != "")
        fits = (known & (one == other)).any(axis=1) | ~known.any(axis=1)
        keys |= pairs[fits & ~pairs.index.isin(keys) & ~pairs.isin(keys.values())].to_dict()
    return keys


def _unchanged(ours: pd.DataFrame, theirs: pd.DataFrame, links: set[str]) -> pd.Series:
    """Match the rows that repeat a stored person in all but their `links`. They write no value that could go astray.

    Rows that are alike are several people. Their order does not matter if each of those people has a row and all the
    rows have the same links, and only then are they matched.
    """
    rows, people = (
        hash_pandas_object(it.drop(columns=[*links], errors="ignore"), index=False) for it in (ours, theirs)
    )
    have_same_links = hash_pandas_object(ours, index=False).groupby(rows).transform("nunique") == 1
    rows = rows[have_same_links & (rows.map(rows.value_counts()) >= rows.map(people.value_counts()))]
    return _pairs(*(pd.DataFrame({"values": it, "twin": it.groupby(it).cumcount()}) for it in (rows, people)))


def _pairs(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    """By row, the key of the person with the same values. No two of `theirs` are alike."""
    places = pd.MultiIndex.from_frame(theirs).get_indexer(pd.MultiIndex.from_frame(ours))
    return pd.Series(theirs.index[places[places >= 0]], ours.index[places >= 0], object)


def _spelled(people: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """`columns` as text in lower case, and each person's name from whichever columns hold it. A gap is empty."""
    texts = {name: as_text(cells).str.casefold() for name, cells in people.reindex(columns=columns).items()}
    return pd.DataFrame({**texts, _NAME: plain(names_of(people))}).fillna("")
