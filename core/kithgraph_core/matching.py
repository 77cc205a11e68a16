"""Finding the people who have one of some values, however those are stored: 7 is 7.0 and "7", and Sales is "sales "."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.selection import Selection


def spelled(value: Any) -> str:
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return " ".join(str(int(value) if whole else value).lower().split()).removesuffix(" 00:00:00")


def among(values: pd.Series, wanted: Collection[str]) -> NDArray[np.bool_]:
    """Whose value is `spelled` as one of `wanted`. No value is spelled as "", and a list is never among them."""
    if not wanted:
        return np.zeros(len(values), bool)
    codes, different = pd.factorize(without_lists(values))
    found = [*(spelled(value) in wanted for value in different), "" in wanted]
    return np.asarray(np.array(found)[codes])


def concerned(people: pd.DataFrame, selection: Selection) -> NDArray[np.bool_]:
    """Whom the target is about, by its `where`."""
    inside = np.ones(len(people), bool)
    for each in selection.where:
        inside &= among(people[each.name], each.values)
    return inside


def without_lists(values: pd.Series) -> pd.Series:
    """Values that can be counted: any list is `...`."""
    if values.dtype != object:
        return values
    cells = [... if isinstance(cell, list | set | dict | np.ndarray) else cell for cell in values]
    return pd.Series(cells, values.index, object)


def one_or_list(names: list[Any]) -> Any:
    """How a person's frame holds the other ends of a relationship that is the target."""
    return sorted(names, key=str) if names[1:] else names[0]


def is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | set | frozenset | np.ndarray)
