"""Groups of held-out people for the report's charts."""

import numpy as np
from numpy.typing import NDArray

from kithgraph_core.diagnostics import SMALLEST_BIN, Bin
from kithgraph_gcn.arrays import Mask, Rows


def groups_by(values: NDArray[np.number], most: int) -> list[Rows]:
    """Splits positions into about `most` quantile bins, none too small, keeping equal values in the same bin."""
    order = np.argsort(values, kind="stable")
    ordered, size, ends = values[order], max(2 * SMALLEST_BIN, len(values) // most), [0]
    while len(values) - (end := ends[-1] + size) >= SMALLEST_BIN:
        end = int(np.searchsorted(ordered, ordered[end - 1], side="right"))
        if len(values) - end < size / 2:
            break
        ends.append(end)
    return np.split(order, ends[1:]) if len(values) >= SMALLEST_BIN else []


def coverage(covered: Mask | None, rows: Rows | slice = slice(None)) -> float | None:
    return None if covered is None else float(covered[rows].mean())


def binned(x: NDArray[np.number], y: NDArray[np.number], covered: Mask | None, most: int) -> tuple[Bin, ...]:
    return tuple(
        Bin(people=len(rows), x=x[rows].mean(), y=y[rows].mean(), coverage=coverage(covered, rows))
        for rows in groups_by(x, most)
    )
