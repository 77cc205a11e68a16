"""People's dated rows in a forecast: cut off at its day, and read as they stood on each earlier one."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from kithgraph_core import forecast
from kithgraph_core.graph import GraphData
from kithgraph_core.history import ABSENCE, UNDATED, UNLISTED, History
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.tracks import Track

COVERED = 0.9  # of people must have rows, for the rows to say when people came, or what a property was on a day
_ROWS_EACH = 1.5  # With fewer rows a person, a row is a whole stay, which holds the values that it ended with.


def as_it_stood(graph: GraphData, selection: Selection, as_of: date) -> GraphData:
    """Gives people the values that they had before `as_of`. Today, they keep those on their nodes.

    The later rows stay, without their values, since they tell who had not come yet.
    """
    if not (selection.history and graph.history) or as_of >= forecast.today():
        return graph
    history, day = graph.dated_rows(), as_of.toordinal()
    before, everyone, nodes = history.taken(history.day < day), history.everyone, dict(graph.nodes)
    leaving = selection.forecast.leaving if selection.forecast else None
    has_later = np.isin(everyone, history.person[history.day >= day])
    for name, (codes, _) in history.cells.items():
        rows = before.exit_rows(name, everyone) if name == leaving else before.standing(name, everyone)
        values = before.values_at(name, rows)
        # Where no earlier row has the column, the first later value is the nearest to that of the roster.
        unlisted = before.last_row(before.cells[name].codes != UNLISTED, everyone) < 0
        first = history.last_row((codes >= 0) & (history.carried(name) < 0), everyone)
        values = values.mask(unlisted, history.values_at(name, first))
        # An exit or an arrival on the node carries its own date, so it counts unless later rows put it there.
        changed = (first >= 0) & (
            has_later | (name not in (selection.truth, *selection.stays, *selection.people_dates))
        )
        for label in (label for label in graph.labels if name in nodes[label]):
            its = slice(graph.first_row(label), graph.first_row(label) + len(nodes[label]))
            column = np.where(changed[its], values.to_numpy()[its], nodes[label][name].to_numpy(object))
            nodes[label] = nodes[label].assign(**{name: pd.Series(column, nodes[label].index, object)})
    cells = {
        name: it._replace(codes=np.where(history.day < day, it.codes, UNLISTED)) for name, it in history.cells.items()
    }
    return replace(graph, nodes=nodes, history=replace(history, cells=cells))


def first_days(history: History) -> Doubles:
    """Gives the day of each person's first dated row, or NaN."""
    dated = history.taken((history.day > UNDATED) & (history.kind != ABSENCE))
    days = np.full(len(history.everyone), np.nan)
    days[dated.person[dated.first_rows]] = dated.day[dated.first_rows]
    return days


def is_tracked(history: History, name: str, has_value: Mask, at_risk: dict[int, Mask]) -> bool:
    """Says whether the rows show `name` changing, and have it for those `at_risk` on each day who have it now."""
    if name not in history.cells or not history.changes(name).any():
        return False
    listed = (history.cells[name].codes != UNLISTED) & (history.day > UNDATED)
    first = first_days(history.taken(listed))
    covered = [
        (first[risk & has_value] < day).sum() >= COVERED * (risk & has_value).sum() for day, risk in at_risk.items()
    ]
    return all(covered) and listed.sum() >= _ROWS_EACH * np.isfinite(first).sum()


def changes_before(day: int, track: Track) -> Iterator[tuple[str, Doubles]]:
    """Gives the time since each person's value changed, and the size of that change as a share."""
    rows = track.last_change(track.history.everyone, day - 1)
    since = track.history.days_at(rows)
    yield f"{track.name}, days since it changed", np.where(since > UNDATED, day - since, np.nan)
    if track.levels.kind == "number":
        yield f"{track.name}, last change", np.nan_to_num(track.step(rows))
