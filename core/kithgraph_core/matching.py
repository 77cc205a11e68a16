"""Matches values however they are stored: 7 matches 7.0 and "7", and "Sales" matches "sales "."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.selection import Selection

_UNHASHABLE, _LISTS = (list, set, dict, np.ndarray), (list, tuple, set, frozenset, np.ndarray)


def spelled(value: Any) -> str:
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return " ".join(str(int(value) if whole else value).lower().split()).removesuffix(" 00:00:00")


def among(values: pd.Series, wanted: Collection[str]) -> NDArray[np.bool_]:
    """Marks the values whose `spelled` form is in `wanted`. A missing value matches "", and a list never matches."""
    if not wanted:
        return np.zeros(len(values), bool)
    codes, different = pd.factorize(without_lists(values))
    found = [*(spelled(value) in wanted for value in different), "" in wanted]
    return np.asarray(np.array(found)[codes])


def concerned(people: pd.DataFrame, selection: Selection) -> NDArray[np.bool_]:
    """Marks the people whom the target is about, who are those that pass its `where` filter."""
    inside = np.ones(len(people), bool)
    for each in selection.where:
        inside &= among(people[each.name], each.values)
    return inside


def without_lists(values: pd.Series) -> pd.Series:
    """Replaces each list, set, dict or array with `...`, so that the values can be hashed and counted."""
    if values.dtype != object:
        return values
    cells = [... if isinstance(cell, _UNHASHABLE) else cell for cell in values.to_numpy()]
    return pd.Series(cells, values.index, object)


def one_or_list(names: list[Any]) -> Any:
    """Gives a person's cell for a relationship target: the name of the one node at the other end, or a sorted list."""
    return sorted(names, key=str) if names[1:] else names[0]


def is_list(cell: Any) -> bool:
    return isinstance(cell, _LISTS)
