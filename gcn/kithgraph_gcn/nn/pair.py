"""A network that scores a pair of nodes, given how many paths join them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.nn.conv import Convolution
from kithgraph_gcn.nn.weights import Dropout, Linear, Weights, no_dropout
from kithgraph_gcn.ops import Array, relu


@dataclass(frozen=True)
class PairNetwork:
    """logit(i, j) = MLP([cᵢⱼ | sᵢ ⊙ eⱼ]), where [S | E] = ReLU(Â X W₁ + X W₀) and cᵢⱼ holds the pair's counts.

    A convolution alone cannot tell whether two nodes share a neighbour, so the counts are given, as in NCN and MPLP.
    """

    convolution: Convolution
    of_counts: Linear
    of_states: Linear
    mix: Linear
    out: Linear
    dropout: Dropout

    @staticmethod
    def initial(inputs: int, counts: int, state: int, hidden: int, random: np.random.Generator) -> dict[str, Floats]:
        return (
            Convolution.initial("convolution", (2, inputs, 2 * state), random)
            | Linear.initial("of_counts", counts, hidden, random)
            | Linear.initial("of_states", state, hidden, random, gain=0.1)
            | Linear.initial("mix", hidden, hidden, random)
            | Linear.initial("out", hidden, 1, random, gain=0.1)
        )

    @classmethod
    def of(cls, weights: Weights, dropout: Dropout = no_dropout) -> Self:
        of_counts, of_states, mix, out = (Linear.of(weights, name) for name in ("of_counts", "of_states", "mix", "out"))
        return cls(Convolution.of(weights, "convolution", own=True), of_counts, of_states, mix, out, dropout)

    def states(self, gathered: Array) -> Array:
        """Computes the nodes' states [S | E] from the precomputed [ÂX | X]."""
        return relu(self.convolution(gathered, None))

    def __call__(self, counts: Array, own: Array, ends: Array) -> Array:
        """Gives each pair's logit. `counts` and `ends` are [people, candidates, …], and `own` is [people, …]."""
        state = own.shape[-1] // 2
        h = relu(self.of_counts(counts) + self.of_states(self.dropout(own[:, None, :state] * ends[..., state:])))
        return self.out(h + relu(self.mix(h)))[..., 0]
