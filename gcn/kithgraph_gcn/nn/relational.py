"""A GCN with weights for each relation and for a node's own state."""

from collections.abc import Sequence

from torch import Tensor, nn

from kithgraph_gcn.graph.kernel import Matrix
from kithgraph_gcn.nn.conv import GraphConv
from kithgraph_gcn.nn.gcn import GCN, Blocks, with_input


class RelationalGCN(GCN):
    """H⁽ˡ⁺¹⁾ = ReLU(LayerNorm(Σᵣ Âᵣ H⁽ˡ⁾ Wᵣ + H⁽ˡ⁾ W₀)), with dropout on each. It gives states, for a head to read."""

    def __init__(self, convolutions: Sequence[GraphConv], dropout: nn.Module) -> None:
        super().__init__(convolutions, dropout)
        self.dropouts = nn.ModuleList([dropout] * len(convolutions))
        self.norms = nn.ModuleList(nn.LayerNorm(each.weight.shape[2]) for each in convolutions)

    def layer(self, depth: int, h: Matrix, a_hat: Blocks) -> Tensor:
        z: Tensor = self.dropouts[depth](self.norms[depth](self.convolutions[depth](h, a_hat)).relu_())
        return z


class ResidualRelationalGCN(RelationalGCN):
    """The same, plus H⁽ˡ⁾ in each layer after the first."""

    def layer(self, depth: int, h: Matrix, a_hat: Blocks) -> Tensor:
        z = super().layer(depth, h, a_hat)
        return with_input(z, h, a_hat) if depth else z
