"""A GCN with weights for each relation and for a node's own state."""

from kithgraph_gcn.nn.conv import Blocks
from kithgraph_gcn.nn.gcn import GCNStack, with_input
from kithgraph_gcn.ops import Array, relu


class RelationalGCN(GCNStack):
    """H⁽ˡ⁺¹⁾ = ReLU(Σᵣ Âᵣ H⁽ˡ⁾ Wᵣ + H⁽ˡ⁾ W₀), with dropout after each layer. It gives states, for a head to read."""

    def layer(self, depth: int, h: Array, a_hat: Blocks) -> Array:
        return self.dropouts[depth](relu(self.convolutions[depth](h, a_hat)))


class ResidualRelationalGCN(RelationalGCN):
    """A `RelationalGCN` that adds H⁽ˡ⁾ to the output of each layer after the first."""

    def layer(self, depth: int, h: Array, a_hat: Blocks) -> Array:
        z = super().layer(depth, h, a_hat)
        return with_input(z, h, a_hat) if depth else z
