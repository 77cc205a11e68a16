"""The company's job history: a row for each hire, and for each April's pay review."""

from datetime import date

import numpy as np
import pandas as pd

from kithgraph_core.graph import GraphData
from kithgraph_core.history import EVER, ROW, UNDATED, Cells, History, day_numbers

_REVIEWS, _RAISE, _PROMOTED, _PROMOTION_RAISE = 5, 0.03, 0.15, 0.12
_ONCE_KNOWN = 0.5  # of the missing salaries were on record until the last review


def job_history(graph: GraphData, truth: pd.DataFrame, end: date, rng: np.random.Generator) -> History:
    """Works back from each person's level and salary in `truth`. The rows lack what `graph` lacks today."""
    (label,) = graph.labels
    people, size = graph.nodes[label], len(truth)
    hired, left = (day_numbers(people[name], name) for name in ("hire_date", "exit_date"))
    left = np.where(left == UNDATED, EVER, left)
    level, salary = truth["level"].to_numpy(np.int64), truth["salary"].to_numpy(np.float64)
    reviews = [date(end.year - back - (end <= date(end.year, 4, 1)), 4, 1).toordinal() for back in range(_REVIEWS)]
    was_known, later, parts = rng.random(size) < _ONCE_KNOWN, np.zeros(size, int), []
    for day in (*reviews, UNDATED):
        # The earliest row is that of the hire, unless the records begin later.
        days = np.maximum(hired, day or reviews[-1] - 365)
        has_row = (days < left) & ((hired < day) if day else (hired > UNDATED) | (later > 0))
        is_paid = people["salary"].notna().to_numpy() | (was_known & (later > (0 if day else 1)))
        rows = {"person": np.arange(size), "day": days, "level": pd.array(level).astype("Int64")}
        frame = pd.DataFrame(rows).assign(salary=pd.Series(salary.round(-2), dtype="Int64").where(is_paid))
        parts.append(frame.assign(level=frame["level"].where(people["level"].notna().to_numpy()))[has_row])
        promoted = has_row & (level > 1) & (level < 5) & (rng.random(size) < _PROMOTED)
        salary = salary / np.exp(has_row * rng.normal(_RAISE, _RAISE / 2, size) + promoted * _PROMOTION_RAISE)
        level, later = level - promoted, later + has_row
    table = pd.concat(parts, ignore_index=True)
    cells = {name: Cells.of(table[name]) for name in ("level", "salary")}
    return History.in_order({label: people.index.astype(object)}, table["person"], table["day"], ROW, cells)
