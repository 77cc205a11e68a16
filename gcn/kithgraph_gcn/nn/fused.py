"""All that lies between a plain GCN's two sparse products, done in pieces that stay in the processor's cache."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kithgraph_gcn.arrays import chunks

PIECE = 4096


class Fused(torch.autograd.Function):
    """drop(ReLU(X W₁ + b)) W₂, for a constant X.

    `hidden` is a buffer that lasts from epoch to epoch, since fresh memory costs more than the arithmetic.
    `drop` applies a mask in place, and `scale` is that mask's value where it is not 0. The narrow products are
    written in the order that the BLAS does fastest.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        first: Tensor,
        bias: Tensor | None,
        second: Tensor,
        hidden: Tensor,
        drop: Callable[[Tensor], Tensor],
        scale: float,
    ) -> Tensor:
        result, narrow = x.new_empty(len(x), second.shape[1]), second.T.contiguous()
        for rows in chunks(len(x), PIECE):
            h = torch.mm(x[rows], first, out=hidden[rows])
            drop((h if bias is None else h.add_(bias)).relu_())
            result[rows] = (narrow @ h.T).T
        ctx.save_for_backward(x, second, hidden)
        ctx.scale = scale
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, second, hidden = ctx.saved_tensors
        of_first, of_second = x.new_zeros(x.shape[1], len(second)), x.new_zeros(second.T.shape)
        of_bias = x.new_zeros(len(second)) if ctx.needs_input_grad[2] else None
        back = second * ctx.scale
        for rows in chunks(len(x), PIECE):
            of_second.addmm_(gradient[rows].T, hidden[rows])
            of_hidden = torch.ops.aten.threshold_backward(gradient[rows] @ back.T, hidden[rows], 0)
            of_first.addmm_(x[rows].T, of_hidden)
            if of_bias is not None:
                of_bias += of_hidden.sum(0)
        return None, of_first, of_bias, of_second.T, None, None, None
