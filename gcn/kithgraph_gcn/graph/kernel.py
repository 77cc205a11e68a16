"""The sparse product, which is where a GCN spends its time. `autograd` has the same for tensors."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats

_MANY_NODES, _MANY_PRODUCTS = 200_000, 200_000_000
"""Past either limit, PyTorch's kernel is three to ten times as fast as SciPy's, which repays its import."""


@dataclass(frozen=True)
class Sparse:
    """A constant CSR matrix, for `matrix @ dense`."""

    matrix: csr_array
    symmetric: bool = False

    def __matmul__(self, dense: Floats) -> Floats:
        return times(self.matrix, dense)


def times(matrix: csr_array, dense: Floats) -> Floats:
    if len(dense) < _MANY_NODES and matrix.nnz * dense.shape[1] < _MANY_PRODUCTS:
        return np.asarray(matrix @ dense, dense.dtype)
    from kithgraph_gcn.graph.autograd import times as by_pytorch

    return by_pytorch(matrix, dense)
