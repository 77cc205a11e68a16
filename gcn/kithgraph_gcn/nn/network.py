"""A whole network: dropout on X, graph layers, and heads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kithgraph_gcn.nn.conv import Blocks
from kithgraph_gcn.nn.gcn import GCNStack
from kithgraph_gcn.nn.weights import Dropout
from kithgraph_gcn.ops import Array


class Batch(NamedTuple):
    """The inputs that some people's predictions depend on. `x` may be sparse."""

    x: Array
    a_hat: list[Blocks]
    known: Array | None


@dataclass(frozen=True)
class Network:
    """Gives logits, which the task's activation turns into outputs."""

    input_dropout: Dropout
    gcn: GCNStack
    heads: Sequence[Callable[[Array, Array], Array]]

    def __call__(self, batch: Batch) -> Array:
        return self.finish(self.gcn(self.input_dropout(batch.x), batch.a_hat), batch.known)

    def finish(self, h: Array, known: Array | None) -> Array:
        for head in self.heads:
            h = head(h, known)
        return h
