"""What an import says of each column: its type, and how many people lack it."""

from typing import NamedTuple

import pandas as pd

from kithgraph.importer.graph import FileGraph

_TYPES = {
    "integer": "whole number",
    "floating": "decimal",
    "boolean": "true or false",
    "date": "date",
    "datetime": "date and time",
    "string": "text",
    "empty": "empty",
}


class ColumnSummary(NamedTuple):
    name: str
    type: str
    gaps: int


def columns_of(found: FileGraph) -> list[ColumnSummary]:
    """Those who are only named by a tie have no row, and so no gaps."""
    (label,) = found.graph.labels
    people = found.graph.nodes[label]
    people = people.iloc[: len(people) - len(found.extras.unlisted[label])]
    skipped = found.extras.cells.untouched  # of an export, whose unedited cells were not read
    return columns_in(people[[name for name in people if name not in skipped]])


def columns_in(people: pd.DataFrame) -> list[ColumnSummary]:
    """The key first."""
    key = ColumnSummary(people.index.name, f"{_type(pd.Series(people.index))} (key)", 0)
    return [key, *(ColumnSummary(name, _type(it), int(it.isna().sum())) for name, it in people.items())]


def _type(values: pd.Series) -> str:
    known = values.dropna().astype(object)
    if len(known) and isinstance(known.iloc[0], list):
        return "list"
    return _TYPES.get(pd.api.types.infer_dtype(known), "mixed")
