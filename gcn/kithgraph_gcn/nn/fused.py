"""Row-wise work on a large graph, done in pieces that stay in the processor's cache."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from kithgraph_gcn.arrays import chunks
from kithgraph_gcn.nn.dropout import Masks

PIECE = 2048


def in_pieces(work: Callable[[Tensor], Tensor], x: Tensor, parameters: Sequence[Tensor], masks: Masks) -> Tensor:
    """`work(x)`, with gradients for `parameters`, never holding a hidden layer for all rows.

    The backward pass computes each piece again, with the same dropout: arithmetic is cheaper than memory traffic.
    """
    result: Tensor = _InPieces.apply(work, x, masks, *parameters)
    return result


class _InPieces(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, work: Callable[[Tensor], Tensor], x: Tensor, masks: Masks, *parameters: Tensor) -> Tensor:
        ctx.work, ctx.x, ctx.masks, ctx.parameters, ctx.turn = work, x, masks, parameters, masks.turn
        return torch.cat([work(x[rows]) for rows in chunks(len(x), PIECE)])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        totals = [torch.zeros_like(parameter) for parameter in ctx.parameters]
        latest, ctx.masks.turn = ctx.masks.turn, ctx.turn
        with torch.enable_grad():
            for rows in chunks(len(ctx.x), PIECE):
                parts = torch.autograd.grad(ctx.work(ctx.x[rows]), ctx.parameters, gradient[rows])
                for total, part in zip(totals, parts, strict=True):
                    total += part
        ctx.masks.turn = latest
        return None, None, None, *totals
