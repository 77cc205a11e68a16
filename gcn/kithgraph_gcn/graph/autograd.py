"""The sparse product on tensors, with its gradient."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.graph.operator import Block


class SparseTensor:
    """A constant CSR matrix for `matrix @ dense`, with gradients for `dense`.

    `embedding_bag` does the product: it is the fastest CSR kernel in PyTorch on a CPU. The backward pass is
    the same product with the transpose, which is built once, when first needed.
    """

    def __init__(self, matrix: csr_array, device: torch.device | str = "cpu", *, symmetric: bool = False) -> None:
        self.matrix = matrix
        self.symmetric = symmetric
        self.starts = tensor(matrix.indptr, device)
        self.columns = tensor(matrix.indices, device)
        self.values = tensor(matrix.data, device)

    @cached_property
    def _transposed(self) -> tuple[SparseTensor, Tensor]:
        """The transpose, and the position of each of its values in this matrix's `values`."""
        matrix = self.matrix
        places = csr_array(
            (np.arange(matrix.nnz, dtype=matrix.indptr.dtype), matrix.indices, matrix.indptr), matrix.shape
        )
        flipped = places.T.tocsr()
        order = tensor(flipped.data, self.values.device)
        flipped.data = matrix.data[flipped.data]
        return SparseTensor(flipped, self.values.device), order

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self, None)
        return product

    def _times(self, dense: Tensor, mask: Tensor | None) -> Tensor:
        values = self.values.to(dense.dtype) if mask is None else self.values * mask
        if not values.numel() or not dense.shape[1]:
            return dense.new_zeros(self.matrix.shape[0], dense.shape[1])
        return torch.nn.functional.embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )

    def _transposed_times(self, dense: Tensor, mask: Tensor | None) -> Tensor:
        if self.symmetric and mask is None:
            return self._times(dense, None)
        transpose, order = self._transposed
        return transpose._times(dense, None if mask is None else mask[order])


class Masked(NamedTuple):
    """A `SparseTensor` under dropout: each stored value is multiplied by its entry in `mask`."""

    sparse: SparseTensor
    mask: Tensor

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self.sparse, self.mask)
        return product


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, sparse: SparseTensor, mask: Tensor | None) -> Tensor:
        ctx.sparse, ctx.mask = sparse, mask
        return sparse._times(dense, mask)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.sparse._transposed_times(gradient, ctx.mask), None, None


def tensor(array: NDArray[Any], device: torch.device | str = "cpu") -> Tensor:
    return torch.from_numpy(array).to(device)


def times(matrix: csr_array, dense: NDArray[np.float32]) -> NDArray[np.float32]:
    """Computes `matrix @ dense` on arrays with PyTorch's kernel, on all of this process's threads."""
    return SparseTensor(matrix)._times(tensor(dense), None).numpy()


def on_device(part: Any, device: torch.device | str) -> Any:
    """Converts an array, a `Sparse`, a `Block`, or a list or tuple of these, to tensors on `device`."""
    match part:
        case np.ndarray():
            return tensor(part, device)
        case Sparse():
            return SparseTensor(part.matrix, device, symmetric=part.symmetric)
        case Block():
            sparse, rows, degrees = on_device([part.sparse, part.rows, part.degrees], device)
            return Block(sparse, rows, part.aggregation, degrees)
        case list() | tuple():
            return [on_device(each, device) for each in part]
    return part
