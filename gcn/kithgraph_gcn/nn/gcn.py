"""Kipf and Welling's model, and the residual one of their appendix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kithgraph_gcn.nn.conv import Blocks
from kithgraph_gcn.nn.weights import Dropout
from kithgraph_gcn.ops import Array, relu


@dataclass(frozen=True)
class GCNStack:
    """H⁽ˡ⁺¹⁾ = ReLU(Â H⁽ˡ⁾ W⁽ˡ⁾), from H⁽⁰⁾ = X, with no ReLU on the last. Two layers give Z = Â ReLU(Â X W⁰) W¹.

    X is [nodes read, inputs], `a_hat` has each layer's part of Â, and Z is [nodes written, outputs]. The softmax is
    the task's.
    """

    convolutions: Sequence[Callable[[Array, Blocks], Array]]
    dropouts: Sequence[Dropout]
    """The dropout that follows each ReLU."""

    def __call__(self, x: Array, a_hat: Sequence[Blocks]) -> Array:
        h = x
        for depth in range(len(self.convolutions)):
            h = self.layer(depth, h, a_hat[depth])
        return h

    def layer(self, depth: int, h: Array, a_hat: Blocks) -> Array:
        z = self.convolutions[depth](h, a_hat)
        return z if depth == len(self.convolutions) - 1 else self.dropouts[depth](relu(z))


class ResidualGCN(GCNStack):
    """H⁽ˡ⁺¹⁾ = ReLU(Â H⁽ˡ⁾ W⁽ˡ⁾) + H⁽ˡ⁾, in each layer between the first and the last."""

    def layer(self, depth: int, h: Array, a_hat: Blocks) -> Array:
        z = super().layer(depth, h, a_hat)
        return with_input(z, h, a_hat) if 0 < depth < len(self.convolutions) - 1 else z


def with_input(z: Array, h: Array, a_hat: Blocks) -> Array:
    """Adds the residual connection: a hidden layer's output `z`, plus the same nodes' rows of its input `h`."""
    assert a_hat
    return z + a_hat[0].own(h)
