"""The graph convolution."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kithgraph_gcn.graph.kernel import Matrix
from kithgraph_gcn.graph.operator import Block

_SPARSE_COST = 8
"""What a multiply-add costs in the sparse product, against one in the dense."""


class GraphConv(nn.Module):
    """H' = Σᵣ Âᵣ H Wᵣ + b, over one block Âᵣ for each relation. The activation is the caller's.

    `own=True` adds H W₀, a path for a person's own features. With `learn_self_weight`, λ in Ã = A + λI is
    a parameter that starts at 1 and stays positive.

    Shapes: H is [nodes read, inputs], each block is [nodes written, nodes read], H' is [nodes written, outputs].
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        relations: int = 1,
        *,
        own: bool = False,
        bias: bool = True,
        learn_self_weight: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        self.own = own
        self.weight = nn.Parameter(torch.empty(relations + own, inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.log_self_weight = nn.Parameter(torch.zeros(())) if learn_self_weight else None
        nn.init.xavier_uniform_(self.weight.view(-1, outputs), generator=generator)

    @property
    def self_weight(self) -> Tensor | None:
        return None if self.log_self_weight is None else self.log_self_weight.exp()

    def forward(self, h: Matrix, blocks: Sequence[Block] | None) -> Tensor:
        """With no `blocks`, `h` is [Â₁H | Â₂H | … | H] already, which a first layer needs to compute only once."""
        if blocks is not None and len(blocks) != (relations := len(self.weight) - self.own):
            raise ValueError(f"This layer takes {relations} blocks, not {len(blocks)}. Set `relations`.")
        if blocks and (not isinstance(h, Tensor) or self._projects_first(blocks)):
            parts = [block(h @ weight, self.self_weight) for block, weight in zip(blocks, self.weight, strict=False)]
            parts += [blocks[0].own(h @ self.weight[-1])] if self.own else []
            parts += [] if self.bias is None else [self.bias]
            return sum(parts[1:], parts[0])
        assert isinstance(h, Tensor)
        if blocks:
            gathered = [block(h, self.self_weight) for block in blocks] + ([blocks[0].own(h)] if self.own else [])
            h = torch.cat(gathered, 1) if len(gathered) > 1 else gathered[0]
        return nn.functional.linear(h, self.weight.flatten(0, 1).T, self.bias)

    def _projects_first(self, blocks: Sequence[Block]) -> bool:
        """Whether Â(HW) is cheaper than (ÂH)W."""
        _, inputs, outputs = self.weight.shape
        written, read = blocks[0].sparse.matrix.shape
        ties = sum(block.sparse.matrix.nnz for block in blocks)
        return bool(_SPARSE_COST * ties * (inputs - outputs) > (read - written) * self.weight.numel())
