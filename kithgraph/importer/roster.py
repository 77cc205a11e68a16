"""Keys for a file that has none. A row that is someone's already gets their key, so that no one is there twice."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from kithgraph.importer.values import as_text
from kithgraph_core.errors import DataError
from kithgraph_core.person_names import names_of, plain

_MADE_KEY = re.compile(r"kg([0-9]{5,})")
"""No one's own ids look like these, so they cannot meet one that a later file brings."""
_ADVICE = "Add a column 'id' with the keys that they have in Neo4j, and new ones for newcomers."


def has_made_keys(keys: Iterable[Any]) -> bool:
    return any(isinstance(key, str) and _MADE_KEY.fullmatch(key) for key in keys)


def roster_keys(rows: pd.DataFrame, stored: pd.DataFrame, file: str) -> pd.Series:
    """`rows` has the file's values, and `stored` those of its properties that are stored, by key."""
    ours, theirs = (_spelled(each[stored.columns]) for each in (rows, stored))
    keys = _alike(ours, theirs)
    ours, theirs = ours.drop(keys.index), theirs.drop(keys)
    if len(ours) and len(theirs):
        our_names = plain(names_of(rows.loc[ours.index, stored.columns]))
        named = _by_name(ours, theirs, our_names, plain(names_of(stored.loc[theirs.index])), file)
        keys = pd.concat([keys, pd.Series(dict(named), dtype=object)])
    last = max((int(made[1]) for key in stored.index if (made := _MADE_KEY.fullmatch(str(key)))), default=0)
    new = rows.index.difference(keys.index)
    made_keys = pd.Series([f"kg{number:05d}" for number in range(last + 1, last + 1 + len(new))], new, object)
    return pd.concat([keys, made_keys]).loc[rows.index].astype(object)


def _spelled(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({name: as_text(cells).str.casefold().fillna("") for name, cells in frame.items()}, frame.index)


def _alike(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.Series:
    """By row, the keys of those who are the same in every column. Two rows that are alike are two people."""
    if theirs.empty:
        return pd.Series([], dtype=object)
    hashes = (pd.util.hash_pandas_object(each, index=False) for each in (ours, theirs))
    rows, keys = (pd.MultiIndex.from_arrays([each, each.groupby(each).cumcount()]) for each in hashes)
    places = keys.get_indexer(rows)
    return pd.Series(theirs.index[places[places >= 0]], ours.index[places >= 0], object)


def _by_name(
    ours: pd.DataFrame, theirs: pd.DataFrame, our_names: pd.Series, their_names: pd.Series, file: str
) -> Iterator[tuple[int, Any]]:
    """Of several with one name, a row goes to the one who is clearly most like it."""
    if our_names.isna().any() and their_names.isna().any():
        raise DataError(
            f"{file} has no ids, and row {our_names.isna().idxmax()} has no name and is like no one who is stored, "
            f"so it may be a newcomer or a change. {_ADVICE}"
        )
    namesakes = their_names.groupby(their_names).groups
    for name, found in our_names.groupby(our_names).groups.items():
        rows, keys = [*found], [*namesakes.get(name, ())]
        while rows and keys:
            if not (rows[1:] or keys[1:]):
                yield rows[0], keys[0]
                break
            agree = (ours.loc[rows].to_numpy()[:, None] == theirs.loc[keys].to_numpy()).sum(axis=2)
            row, key = np.unravel_index(agree.argmax(), agree.shape)
            if (agree[row] == agree.max()).sum() > 1 or (agree[:, key] == agree.max()).sum() > 1:
                raise DataError(
                    f"{file} has no ids, and row {rows[row]} cannot be told from a namesake. {_ADVICE}",
                    private=f"The name is {name!r}, and the keys are {', '.join(map(str, keys))}.",
                )
            yield rows.pop(row), keys.pop(key)
