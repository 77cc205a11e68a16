"""The graph convolution."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.graph.operator import Block
from kithgraph_gcn.nn.weights import Weights, glorot
from kithgraph_gcn.ops import Array, exp, layer_norm, linear, side_by_side

Blocks = Sequence[Block] | None

_SPARSE_COST = 8
"""What a multiply-add costs in the sparse product, against one in the dense."""


@dataclass(frozen=True)
class Convolution:
    """H' = Σᵣ Âᵣ H Wᵣ + b, over one block Âᵣ for each relation. The activation is the caller's.

    `own` adds H W₀, a path for a person's own features. `log_self_weight` is that of λ in Ã = A + λI, if it is learnt.

    Shapes: H is [nodes read, inputs], each block is [nodes written, nodes read], H' is [nodes written, outputs], and
    `weight` is [relations + own, inputs, outputs].
    """

    weight: Array
    bias: Array | None
    log_self_weight: Array | None
    own: bool

    @staticmethod
    def initial(
        name: str, shape: tuple[int, int, int], random: np.random.Generator, *, bias: bool = True, learns: bool = False
    ) -> dict[str, Floats]:
        """Draws the initial weights. If the layer `learns` λ, then λ starts at 1."""
        weights: dict[str, Floats] = {f"{name}.weight": glorot(random, shape[0] * shape[1], shape[2]).reshape(shape)}
        if bias:
            weights[f"{name}.bias"] = np.zeros(shape[2], np.float32)
        if learns:
            weights[f"{name}.log_self_weight"] = np.zeros((), np.float32)
        return weights

    @classmethod
    def of(cls, weights: Weights, name: str, *, own: bool) -> Self:
        return cls(weights[f"{name}.weight"], weights.get(f"{name}.bias"), weights.get(f"{name}.log_self_weight"), own)

    def __call__(self, h: Array, blocks: Blocks) -> Array:
        """Applies the layer to `h`, which may be sparse. With no `blocks`, `h` is a precomputed [Â₁H | Â₂H | … | H]."""
        if blocks is not None and len(blocks) != (relations := len(self.weight) - self.own):
            raise ValueError(f"This layer takes {relations} blocks, not {len(blocks)}. Set `relations`.")
        self_weight = None if self.log_self_weight is None else exp(self.log_self_weight)
        if blocks and (not hasattr(h, "ndim") or self._projects_first(blocks)):
            parts = [block(h @ weight, self_weight) for block, weight in zip(blocks, self.weight, strict=False)]
            parts += [blocks[0].own(h @ self.weight[-1])] if self.own else []
            parts += [] if self.bias is None else [self.bias]
            return sum(parts[1:], parts[0])
        if blocks:
            h = side_by_side([block(h, self_weight) for block in blocks] + ([blocks[0].own(h)] if self.own else []))
        return linear(h, self.weight.reshape(-1, self.weight.shape[2]).T, self.bias)

    def _projects_first(self, blocks: Sequence[Block]) -> bool:
        """Says whether Â(HW) is cheaper than (ÂH)W."""
        _, inputs, outputs = self.weight.shape
        written, read = blocks[0].sparse.matrix.shape
        ties = sum(block.sparse.matrix.nnz for block in blocks)
        return bool(_SPARSE_COST * ties * (inputs - outputs) > (read - written) * math.prod(self.weight.shape))


@dataclass(frozen=True)
class Normalised:
    """H' = LayerNorm(convolution(H))."""

    convolution: Convolution
    weight: Array
    bias: Array

    def __call__(self, h: Array, blocks: Blocks) -> Array:
        return layer_norm(self.convolution(h, blocks), self.weight, self.bias)
