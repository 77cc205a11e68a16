"""The totals of an exported workbook: for everyone, and by each exported column that sorts people into groups."""

from collections.abc import Callable, Sequence

import pandas as pd

from kithgraph.totals import can_be_added
from kithgraph_core.errors import KithError
from kithgraph_core.groups import group_names
from kithgraph_core.run import RunRecord

Totals = Callable[[RunRecord, Sequence[str]], pd.DataFrame]
_MOST_GROUPS, _PEOPLE_A_GROUP = 100, 3  # A column with more values, or with fewer people to each, is a name or a date.
_ORDER = ["target", "by", "group", "value", "unit", "people", "known", "total", "low", "high", "mean", "unmeasured"]
_MEANING = (
    "Known values count as they are, and gaps at their expected value. The true total lies between low and high nine "
    "times in ten. The sheet is not read when this file is imported."
)


def totals_sheet(
    totals: Totals, runs: Sequence[RunRecord], columns: pd.DataFrame
) -> tuple[pd.DataFrame | None, list[tuple[str, str]]]:
    """Gives the sheet, and the rows that say what it is. Totals that cannot be made do not stop the export."""
    most = min(_MOST_GROUPS, len(columns) / _PEOPLE_A_GROUP)
    groupings = [[name] for name, cells in columns.items() if 1 < group_names(cells).nunique() <= most]
    parts, notes = [], []
    for run in (each for each in runs if can_be_added(each.selection)):
        target = run.selection.target
        try:
            found = [totals(run, by) for by in [by for by in groupings if by != [target]] or [[]]]
        except KithError as error:
            notes.append((target, f"There are no totals. {error.message}"))
            continue
        parts.append(found[0][found[0]["group"].isna()].assign(target=target, group="everyone"))
        parts += [it[it["group"].notna()].assign(target=target, by=it.attrs["by"][0]) for it in found if it.attrs["by"]]
        notes += [(target, note) for note in dict.fromkeys(note for each in found for note in each.attrs["notes"])]
    about = [("The totals", ""), *[("", _MEANING)] * bool(parts), *notes] if parts or notes else []
    if not parts:
        return None, about
    sheet = pd.concat([each.astype(object) for each in parts]).filter(_ORDER)
    return sheet.astype(object).where(sheet.notna(), None), about
