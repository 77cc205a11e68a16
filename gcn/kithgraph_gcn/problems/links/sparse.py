"""Operations on the rows of CSR matrices: scaling them, keeping their largest values, and looking up cells."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows


def ones(matrix: csr_array) -> csr_array:
    return csr_array((np.ones(matrix.nnz, np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def row_of(matrix: csr_array) -> Rows:
    """Gives the row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def scaled(matrix: csr_array, rows: Floats | None = None, columns: Floats | None = None) -> csr_array:
    values = matrix.data if rows is None else matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    values = values if columns is None else values * columns[matrix.indices]
    return csr_array((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), shape=matrix.shape)


def row_maxima(matrix: csr_array) -> Floats:
    some, maxima = np.diff(matrix.indptr) > 0, np.zeros(matrix.shape[0], np.float32)
    maxima[some] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][some])
    return maxima


def largest(matrix: csr_array, most: int, by: NDArray[np.floating] | None = None) -> csr_array:
    """Keeps each row's `most` largest positive values, largest first. With `by`, that measure ranks them instead."""
    measure, row = (matrix.data if by is None else by).astype(np.float32, copy=False), row_of(matrix)
    # One sort of whole numbers is many times as fast as a sort by two keys. A positive float's bits rise with it.
    place_bits, row_bits = int(np.diff(matrix.indptr).max(initial=0)).bit_length(), matrix.shape[0].bit_length()
    value_bits = min(31, 63 - place_bits - row_bits)
    falling = (2**31 - 1 - np.maximum(measure, 0).view(np.int32).astype(np.int64)) >> (31 - value_bits)
    place = np.arange(matrix.nnz) - matrix.indptr[row]
    keys = (((row << value_bits) | falling) << place_bits) | place
    keys.sort()
    kept = (matrix.indptr[row[place < most]] + (keys[place < most] & (2**place_bits - 1))).astype(np.intp)
    kept = kept[measure[kept] > 0]
    starts = np.concatenate([[0], np.bincount(row[kept], minlength=matrix.shape[0]).cumsum()]).astype(np.int32)
    return csr_array((matrix.data[kept], matrix.indices[kept].astype(np.int32), starts), shape=matrix.shape)


def padded(matrix: csr_array, width: int) -> Rows:
    """Gives the columns of each row's stored values, in their stored order, padded with -1 to `width`."""
    columns, row = np.full((matrix.shape[0], width), -1), row_of(matrix)
    columns[row, np.arange(matrix.nnz) - matrix.indptr[row]] = matrix.indices
    return columns


class CellLookup:
    """Reads the same cells from many CSR matrices. `columns` is [rows, width], and a column of -1 reads as 0."""

    def __init__(self, columns: Rows, size: int) -> None:
        self._shape, self._size, self._real = columns.shape, size, np.flatnonzero(columns >= 0)
        self._index = pd.Index((np.arange(len(columns))[:, None] * size + columns).ravel()[self._real])

    def __call__(self, matrix: csr_array) -> Floats:
        places = self._index.get_indexer(row_of(matrix) * self._size + matrix.indices)
        values = np.zeros(self._shape, np.float32)
        values.ravel()[self._real[places[places >= 0]]] = matrix.data[places >= 0]
        return values
