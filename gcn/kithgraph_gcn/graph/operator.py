"""One relation's operator Â, and the rectangular blocks of it that a layer reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_core.config import Aggregation
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.graph.adjacency import POWERS, Degree, degrees, normalised
from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.ops import Array, take

SelfWeight = float | Literal["learned"]


@dataclass(frozen=True)
class Block:
    """Some rows of Â, over the nodes that they read, normalised by whole-graph degrees.

    With a learned λ, `sparse` holds A itself and the degrees come along, to be applied in each call.
    """

    sparse: Any
    """A `Sparse` for arrays, or a `SparseTensor` for tensors."""
    rows: Array | None = None
    """The column of each row's own node. It is None for a square block."""
    aggregation: Aggregation = "symmetric"
    degrees: tuple[Array, Array] | None = None

    def own(self, h: Array) -> Array:
        """Selects the rows of this block's own nodes from `h`, which has a row for each of the block's columns."""
        return h if self.rows is None else take(h, self.rows)

    def __call__(self, h: Array, self_weight: Array | None = None) -> Array:
        """Computes ÂH."""
        if self.degrees is None:
            return self.sparse @ h
        if self_weight is None:
            raise ValueError('These blocks leave λ open. Pass them to a layer made with self_weight="learned".')
        left, right = POWERS[self.aggregation]
        reader, read = (degree[:, None] + self_weight for degree in self.degrees)
        h = h * read**-right if right else h
        return (self.sparse @ h + self_weight * self.own(h)) * reader**-left


@dataclass(frozen=True)
class Operator:
    matrix: csr_array
    aggregation: Aggregation
    degrees: tuple[NDArray[Any], NDArray[Any]] | None
    symmetric: bool

    @classmethod
    def of(
        cls,
        matrix: csr_array,
        aggregation: Aggregation,
        self_weight: SelfWeight,
        *,
        undirected: bool,
        degree: NDArray[Any] | None = None,
    ) -> Operator:
        """Normalises `matrix`, unless λ is learned. Without `degree`, rows use out-degrees and columns in-degrees."""
        sides: tuple[Degree, Degree] = ("out", "out" if undirected else "in")
        reader, read = (degrees(matrix, side) if degree is None else degree for side in sides)
        if self_weight == "learned":
            return cls(matrix, aggregation, (reader, read), undirected)
        operator = normalised(matrix, aggregation, self_weight, reader, read)
        return cls(operator, aggregation, None, undirected and aggregation != "mean")

    def whole(self) -> Block:
        return self.block(self.matrix, None, None, None)

    def block(self, part: csr_array, rows: Rows | None, columns: Rows | None, places: Rows | None) -> Block:
        """Wraps `part`, which holds `rows` and `columns` of the matrix (None: all). `places` is `Block.rows`."""
        sparse = Sparse(part, symmetric=self.symmetric and rows is None)
        if self.degrees is None:
            return Block(sparse, places)
        reader, read = (
            degree if nodes is None else degree[nodes]
            for degree, nodes in zip(self.degrees, (rows, columns), strict=True)
        )
        return Block(sparse, places, self.aggregation, (reader, read))
