"""A whole network: dropout on X, graph layers, and heads."""

from typing import NamedTuple

from torch import Tensor, nn

from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.nn.gcn import GCN, Blocks


class Batch(NamedTuple):
    """All that some people's predictions depend on."""

    x: Tensor | Sparse
    a_hat: list[Blocks]
    known: Tensor | None


class Network(nn.Module):
    """Gives logits, which the task's activation turns into outputs."""

    def __init__(self, input_dropout: nn.Module, gcn: GCN, heads: dict[str, nn.Module]) -> None:
        super().__init__()
        self.input_dropout, self.gcn, self.heads = input_dropout, gcn, nn.ModuleDict(heads)

    def forward(self, batch: Batch) -> Tensor:
        return self.finish(self.gcn(self.input_dropout(batch.x), batch.a_hat), batch.known)

    def finish(self, h: Tensor, known: Tensor | None) -> Tensor:
        for head in self.heads.values():
            h = head(h, known)
        return h
