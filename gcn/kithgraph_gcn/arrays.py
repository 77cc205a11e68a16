"""Array types, and where the large arrays live while a model is fitted."""

import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array

from kithgraph_core.home import home, private_folder

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

CHUNK = 4096  # people scored at once: their rows stay in the cache, and their memory is used again for the next


@dataclass(frozen=True)
class Space:
    """An allocator of large arrays: in memory, or memory-mapped from temporary files in Kithgraph's home folder."""

    mapped: bool = False

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
        if not self.mapped or 0 in shape:
            return np.zeros(shape, dtype)
        with tempfile.TemporaryFile(dir=private_folder(home() / "scratch")) as file:
            return np.asarray(np.memmap(file, dtype, "w+", shape=shape))

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        if not self.mapped:
            return array
        copy = self.zeros(array.shape, array.dtype)
        copy[...] = array
        return copy

    def keep_sparse(self, matrix: csr_array) -> csr_array:
        matrix.data, matrix.indices = self.keep(matrix.data), self.keep(matrix.indices)
        return matrix


def chunks(count: int, size: int = CHUNK) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
