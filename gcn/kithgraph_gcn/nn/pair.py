"""A network that scores a pair of nodes, given how many paths join them."""

import torch
from torch import Tensor, nn

from kithgraph_gcn.nn.conv import GraphConv
from kithgraph_gcn.nn.heads import Linear


class PairNetwork(nn.Module):
    """logit(i, j) = MLP([cᵢⱼ | sᵢ ⊙ eⱼ]), where [S | E] = ReLU(Â X W₁ + X W₀) and cᵢⱼ holds the pair's counts.

    A convolution alone cannot tell whether two nodes share a neighbour, so the counts are given, as in NCN and MPLP.
    """

    def __init__(self, inputs: int, counts: int, state: int, hidden: int, dropout: nn.Module, seed: int) -> None:
        super().__init__()
        generator, self.dropout = torch.Generator().manual_seed(seed), dropout
        self.convolution = GraphConv(inputs, 2 * state, own=True, generator=generator)
        self.of_counts, self.of_states = Linear(counts, hidden, generator), Linear(state, hidden, generator, gain=0.1)
        self.mix, self.out = Linear(hidden, hidden, generator), Linear(hidden, 1, generator, gain=0.1)

    def states(self, gathered: Tensor) -> Tensor:
        """From [ÂX | X] to [S | E]."""
        return torch.as_tensor(self.convolution(gathered, None).relu())

    def forward(self, counts: Tensor, own: Tensor, ends: Tensor) -> Tensor:
        """`counts` and `ends` are [people, candidates, …], and `own` is [people, …]."""
        both = self.dropout(own.chunk(2, -1)[0][:, None] * ends.chunk(2, -1)[1])
        h = (self.of_counts(counts) + self.of_states(both)).relu_()
        return torch.as_tensor(self.out(h + self.mix(h).relu_()).squeeze(-1))
