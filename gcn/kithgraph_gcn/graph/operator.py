"""One relation's operator Â, and the rectangular blocks of it that a layer reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from kithgraph_core.config import Aggregation
from kithgraph_gcn.graph.adjacency import POWERS, Degree, degrees, normalised
from kithgraph_gcn.graph.kernel import Sparse

SelfWeight = float | Literal["learned"]


@dataclass(frozen=True)
class Block:
    """Some rows of Â, over the nodes that they read, normalised by whole-graph degrees.

    With a learned λ, `sparse` holds A itself and the degrees come along, to be applied in each call.
    """

    sparse: Sparse
    rows: Tensor | None = None
    """Where each row's own node stands among the columns. None for a square block."""
    aggregation: Aggregation = "symmetric"
    degrees: tuple[Tensor, Tensor] | None = None

    def own(self, h: Tensor) -> Tensor:
        """Of `h`, which has a row for each column, the rows of this block's own nodes."""
        return h if self.rows is None else h.index_select(0, self.rows)

    def __call__(self, h: Tensor, self_weight: Tensor | None = None) -> Tensor:
        """ÂH."""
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
        """Without `degree`, a reader counts those it reads, and a person read counts their readers."""
        sides: tuple[Degree, Degree] = ("out", "out" if undirected else "in")
        reader, read = (degrees(matrix, side) if degree is None else degree for side in sides)
        if self_weight == "learned":
            return cls(matrix, aggregation, (reader, read), undirected)
        operator = normalised(matrix, aggregation, self_weight, reader, read)
        return cls(operator, aggregation, None, undirected and aggregation != "mean")

    def whole(self, device: torch.device | str = "cpu") -> Block:
        return self.block(self.matrix, None, None, None, device)

    def block(
        self,
        part: csr_array,
        rows: NDArray[np.integer] | None,
        columns: NDArray[np.integer] | None,
        places: Tensor | None,
        device: torch.device | str,
    ) -> Block:
        """Wrap `part`, which holds `rows` and `columns` of the matrix (None: all). `places` is `Block.rows`."""
        sparse = Sparse(part, device, symmetric=self.symmetric and rows is None)
        if self.degrees is None:
            return Block(sparse, places)
        reader, read = (
            torch.from_numpy(degree if nodes is None else degree[nodes]).to(device)
            for degree, nodes in zip(self.degrees, (rows, columns), strict=True)
        )
        return Block(sparse, places, self.aggregation, (reader, read))
