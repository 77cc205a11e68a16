"""Frames as batches of values that the driver can send."""

from collections.abc import Iterator
from datetime import UTC, datetime, timezone
from typing import Any

import numpy as np
import pandas as pd
from neo4j.spatial import CartesianPoint, WGS84Point
from numpy.typing import NDArray

from kithgraph_core.errors import DataError, ServerError
from kithgraph_core.graph import Point
from kithgraph_core.progress import Progress, silent

Rows = NDArray[np.intp]
_BATCH_ROWS = 5_000  # a transaction that a small heap holds
_BATCH_CHARACTERS = 200_000  # the same, where rows are long
_SAMPLE = 100  # rows from which their length is judged
_REPORT_EVERY = 200_000


def batches(
    frame: pd.DataFrame, rows: Rows, progress: Progress = silent, step: str = ""
) -> Iterator[tuple[Rows, list[list[Any]]]]:
    """`rows` in parts that make a small transaction, each with its values. Wide rows make shorter parts."""
    sample = values_of(frame, rows[:: len(rows) // _SAMPLE + 1])
    size = max(1, min(_BATCH_ROWS, _BATCH_CHARACTERS * len(sample) // len(repr(sample))))
    for start in range(0, len(rows), size):
        if start % _REPORT_EVERY < size:
            progress(f"{step}: {start:,} of {len(rows):,}" if start else f"{step}: {len(rows):,}")
        yield rows[start : start + size], values_of(frame, rows[start : start + size])


def as_maps(frame: pd.DataFrame, values: list[list[Any]], *, gaps: bool = True) -> list[dict[str, Any]]:
    names = frame.columns.tolist()
    return [{name: it for name, it in zip(names, row, strict=True) if gaps or it is not None} for row in values]


def check_lists(frame: pd.DataFrame) -> None:
    """Refuse, before anything is written, the lists that Neo4j would refuse halfway."""
    for name in frame.columns[frame.dtypes.eq(np.dtype(object))]:
        lists = (cell for cell in frame[name].tolist() if isinstance(cell, list | tuple | np.ndarray))
        if any(item is None or item != item for cell in lists for item in cell):
            raise DataError(f"A list can have no gaps, but one in '{name}' has. Fill the gap, or empty the cell.")


def expect(done: int, sent: int) -> None:
    if done != sent:
        raise ServerError("Something that this import uses was deleted while it ran. Run it again to complete it.")


def values_of(frame: pd.DataFrame, rows: Rows) -> list[list[Any]]:
    """Gaps of every kind become None, so NaN is never sent."""
    part = frame.iloc[rows]
    cells = part.astype(object).to_numpy(copy=True)
    cells[part.isna().to_numpy(bool)] = None
    return [[_sendable(cell) for cell in row] for row in cells.tolist()]


def _sendable(cell: Any) -> Any:
    if isinstance(cell, Point):
        return (WGS84Point if cell.geographic else CartesianPoint)(cell.coordinates)
    if isinstance(cell, datetime):
        moment = cell.to_pydatetime(warn=False) if isinstance(cell, pd.Timestamp) else cell
        offset = moment.utcoffset()
        if offset and not datetime.min.replace(tzinfo=UTC) <= moment <= datetime.max.replace(tzinfo=UTC):
            return moment.replace(tzinfo=UTC)  # The driver cannot send this open end, so it keeps only its clock.
        return moment if offset is None else moment.replace(tzinfo=timezone(offset))
    return cell
