"""Kipf and Welling's model, and the residual one of their appendix."""

from collections.abc import Sequence

from torch import Tensor, nn

from kithgraph_gcn.graph.kernel import Matrix
from kithgraph_gcn.graph.operator import Block
from kithgraph_gcn.nn.conv import GraphConv

Blocks = Sequence[Block] | None


class GCN(nn.Module):
    """H⁽ˡ⁺¹⁾ = ReLU(Â H⁽ˡ⁾ W⁽ˡ⁾), from H⁽⁰⁾ = X, with no ReLU on the last. Two layers give Z = Â ReLU(Â X W⁰) W¹.

    X is [nodes read, inputs], `a_hat` has each layer's part of Â, and Z is [nodes written, outputs]. The softmax is
    the task's. `dropout` comes before the last layer.
    """

    def __init__(self, convolutions: Sequence[GraphConv], dropout: nn.Module) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(convolutions)
        self.dropouts = nn.ModuleList([*(nn.Identity() for _ in convolutions[2:]), dropout])

    def forward(self, x: Matrix, a_hat: Sequence[Blocks]) -> Tensor:
        h = self.layer(0, x, a_hat[0])
        for depth in range(1, len(self.convolutions)):
            h = self.layer(depth, h, a_hat[depth])
        return h

    def layer(self, depth: int, h: Matrix, a_hat: Blocks) -> Tensor:
        z: Tensor = self.convolutions[depth](h, a_hat)
        return z if depth == len(self.convolutions) - 1 else self.dropouts[depth](z.relu_())


class ResidualGCN(GCN):
    """H⁽ˡ⁺¹⁾ = ReLU(Â H⁽ˡ⁾ W⁽ˡ⁾) + H⁽ˡ⁾, in each layer between the first and the last."""

    def layer(self, depth: int, h: Matrix, a_hat: Blocks) -> Tensor:
        z = super().layer(depth, h, a_hat)
        return with_input(z, h, a_hat) if 0 < depth < len(self.convolutions) - 1 else z


def with_input(z: Tensor, h: Matrix, a_hat: Blocks) -> Tensor:
    """A hidden layer's output `z`, plus the same nodes' rows of its input `h`."""
    assert a_hat
    assert isinstance(h, Tensor)
    return z + a_hat[0].own(h)
