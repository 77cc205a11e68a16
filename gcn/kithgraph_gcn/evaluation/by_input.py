"""The held-out error for each value of an input that has few, such as a level or a site."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from kithgraph_core.diagnostics import Group
from kithgraph_core.groups import NOT_RECORDED, POOLED, banded, group_names, pooled
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.evaluation.bins import coverage
from kithgraph_gcn.evaluation.held_out import Errors
from kithgraph_gcn.features.columns import FEW_VALUES, Column

_MOST_INPUTS = 20  # the most tables that anyone would read


def with_few_values(columns: Iterable[Column], people: pd.DataFrame) -> list[Column]:
    """Picks people's own `columns` with few enough values for a table. Pass them with the most important first."""
    few = [each for each in columns if each.name in people and each.is_grouping and each.codes.max() < FEW_VALUES]
    return few[:_MOST_INPUTS]


def by_input(
    columns: Iterable[Column], people: pd.DataFrame, rows: Rows, errors: Errors
) -> dict[str, tuple[Group, ...]]:
    """Gives a table of `errors` by value for each column. `errors` has an entry for each of `rows`."""
    found = {each.name: _groups(each, people[each.name], rows, errors) for each in columns}
    return {name: groups for name, groups in found.items() if len(groups) > 1}


def _levels(names: pd.Series) -> pd.Series | None:
    """Gives the numbers in names that differ only in those, such as `L4` and `L10`."""
    parts = names.astype("str").str.extract(r"^(\D*)(\d{1,9})$")
    return parts[1].astype(int) if parts[0].nunique(dropna=False) == 1 and parts[1].notna().all() else None


def _groups(column: Column, stored: pd.Series, rows: Rows, errors: Errors) -> tuple[Group, ...]:
    codes, first = np.unique(column.codes, return_index=True)
    spelled = group_names(stored.iloc[first]).mask(codes < 0, NOT_RECORDED)
    levels = _levels(spelled[codes >= 0]) if column.numbers is None else pd.Series(column.numbers[first])[codes >= 0]
    order = [*spelled[(spelled[codes >= 0].str.casefold() if levels is None else levels).sort_values().index]]
    values = pd.Series(spelled.to_numpy()[np.searchsorted(codes, column.codes[rows])])
    names = pooled(values) if levels is None else banded(values, order)
    places, title = names.groupby(names).indices, names.groupby(values).last()
    titles = (title[each] for each in (*order, NOT_RECORDED) if title.get(each, POOLED) != POOLED)
    ordered = dict.fromkeys([*titles, POOLED])
    return tuple(
        Group(
            name=name,
            people=len(inside),
            error=errors.error[inside].mean(),
            bias=errors.bias[inside].mean(),
            coverage=coverage(errors.covered, inside),
        )
        for name in ordered
        if (inside := places.get(name)) is not None
    )
