"""The adjacency matrix A, the degrees D and the operators made of them. A[i, j] means that i reads j."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from kithgraph_core.config import Aggregation, Direction
from kithgraph_core.errors import DataError

Degree = Literal["in", "out", "both"]


def adjacency(
    source: NDArray[np.integer],
    target: NDArray[np.integer],
    size: int,
    weight: NDArray[np.floating] | None = None,
    *,
    add_repeats: bool = False,
) -> csr_array:
    """Builds the CSR matrix A, with A[source, target] = weight.

    Self-loops and ties of weight 0 are dropped. A missing weight is 1. A repeated tie counts once, at its greatest
    weight; or with `add_repeats`, n of them count √n times their mean, so that no busy pair drowns the rest.
    """
    keep = source != target
    if weight is not None:
        if bad := int(((weight < 0) | np.isinf(weight)).sum()):
            raise DataError(f"A tie's weight must be finite and not negative, but {bad:,} are not. Correct them.")
        weight = np.nan_to_num(weight, nan=1.0)
        keep &= weight > 0
    cells = source[keep].astype(np.int64) * size + target[keep]
    if weight is None:
        cells.sort()
        values = np.ones(len(cells), np.float32)
    else:
        order = np.lexsort((-weight[keep], cells))
        cells, values = cells[order], weight[keep][order]
    first = np.ones(len(cells), bool)
    first[1:] = cells[1:] != cells[:-1]
    cells, heads = cells[first], np.flatnonzero(first)
    if add_repeats and len(heads):
        values[heads] = np.add.reduceat(values, heads) / np.sqrt(np.diff(heads, append=len(values)))
    starts = np.searchsorted(cells, np.arange(size + 1) * size).astype(np.int32)
    return csr_array((values[first], (cells % max(size, 1)).astype(np.int32), starts), shape=(size, size))


def oriented(matrix: csr_array, direction: Direction) -> list[csr_array]:
    """Gives the matrices for a direction: A for `out`, Aᵀ for `in`, their maximum for `undirected`, or else both."""
    if direction == "out":
        return [matrix]
    reverse = matrix.T.tocsr()
    if direction == "undirected":
        return [matrix.maximum(reverse)]
    return [reverse] if direction == "in" else [matrix, reverse]


def degrees(matrix: csr_array, degree: Degree = "out") -> NDArray[Any]:
    """Gives the diagonal of D: row sums (`out`), column sums (`in`), or the two added (`both`)."""
    if degree == "both":
        return np.asarray(degrees(matrix, "in") + degrees(matrix, "out"))
    return np.asarray(matrix.sum(axis=0 if degree == "in" else 1))


def inverse_power(values: NDArray[Any], power: float) -> NDArray[Any]:
    """Gives `values ** -power`, and 0 for 0, so that someone with no ties reads nothing."""
    return np.asarray(np.power(values, -power, out=np.zeros_like(values), where=values > 0))


POWERS: dict[Aggregation, tuple[float, float]] = {"sum": (0, 0), "mean": (1, 0), "symmetric": (0.5, 0.5)}
"""Each operator is D̃^-p Ã D̃^-q, for these p and q."""


def normalised(
    matrix: csr_array, aggregation: Aggregation, self_weight: float, reader: NDArray[Any], read: NDArray[Any]
) -> csr_array:
    """Gives Â = D̃^-p (A + λI) D̃^-q, with D̃ = D + λI. `reader` has the rows' degrees, and `read` the columns'."""
    if self_weight:
        matrix = matrix + diags_array(np.full(len(reader), self_weight, matrix.dtype), format="csr")
    left, right = POWERS[aggregation]
    values = matrix.data
    if left:
        values = values * np.repeat(inverse_power(reader + self_weight, left), np.diff(matrix.indptr))
    if right:
        values *= inverse_power(read + self_weight, right)[matrix.indices]
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def laplacian(matrix: csr_array, *, normalise: bool = False) -> csr_array:
    """Gives the Laplacian L = D − A of a symmetric A, or with `normalise`, D^-½ L D^-½."""
    degree = degrees(matrix)
    plain = diags_array(degree, format="csr") - matrix
    return normalised(plain, "symmetric", 0, degree, degree) if normalise else plain
