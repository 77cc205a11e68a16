"""The heads that follow the graph layers. Each takes a state and `known`: [people, channels, outputs + 1], with the
average of the known values that arrived by each channel, and the log of their count."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.nn.weights import Dropout, Linear, Weights
from kithgraph_gcn.ops import Array, log, relu, side_by_side

_MAX_READ_OUTPUTS = 16  # past it, a weight for each channel and class would outnumber the labelled people
_SHARE_SCALE, _SHARE_FLOOR = 4, 0.01  # so that a share and its logarithm span about the same range


@dataclass(frozen=True)
class Readout:
    """One hidden layer over a person's last state and the known values around them.

    With many outputs it reads only the count of known values, and leaves the values themselves to `Vote`.
    """

    mix: Linear
    out: Linear
    dropout: Dropout

    @staticmethod
    def initial(hidden: int, outputs: int, channels: int, random: np.random.Generator) -> dict[str, Floats]:
        mix = Linear.initial("heads.readout.mix", hidden + channels * _read_width(outputs), hidden, random)
        return mix | Linear.initial("heads.readout.out", hidden, outputs, random, gain=0.1)

    @classmethod
    def of(cls, weights: Weights, dropout: Dropout) -> Self:
        return cls(Linear.of(weights, "heads.readout.mix"), Linear.of(weights, "heads.readout.out"), dropout)

    def __call__(self, h: Array, known: Array | None) -> Array:
        read = [] if known is None else [known[..., -_read_width(len(self.out.bias)) :].reshape(len(h), -1)]
        return self.out(h + self.dropout(relu(self.mix(side_by_side([h, *read])))))


@dataclass(frozen=True)
class Vote:
    """Adds each channel's average of known values to the logits, weighted by how many values the channel carried.

    All classes share the weights, so what is learned on the common ones serves the rare. `trust` has a base and a
    slope for each channel's average; and for class shares, another pair for the average's logarithm.
    """

    trust: Array

    @staticmethod
    def initial(channels: int, *, of_shares: bool) -> dict[str, Floats]:
        return {"heads.vote.trust": np.zeros((1 + of_shares, 2, channels, 1), np.float32)}

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(weights["heads.vote.trust"])

    def __call__(self, logits: Array, known: Array) -> Array:
        average, count = known[..., :-1], known[..., -1]
        of_shares = len(self.trust) > 1
        votes = [_SHARE_SCALE * average, log(average.clip(0) + _SHARE_FLOOR)] if of_shares else [average]
        for vote, (base, slope) in zip(votes, self.trust[..., 0], strict=True):
            # As a batched product, this would go on CUDA to a Triton kernel, which needs a C compiler at run time.
            logits = logits + ((base + slope * count)[..., None] * vote).sum(1)
        return logits


def _read_width(outputs: int) -> int:
    return outputs + 1 if outputs <= _MAX_READ_OUTPUTS else 1
