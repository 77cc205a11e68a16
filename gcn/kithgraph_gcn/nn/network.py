"""The GCN: a stack of graph convolutions, and a readout that also sees neighbours' known values."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.graph.operator import Block
from kithgraph_gcn.nn.dropout import Masks, kept_scale
from kithgraph_gcn.nn.fused import PIECE, Fused
from kithgraph_gcn.nn.layer import GraphConv
from kithgraph_gcn.training.recipes import Recipe

_MAX_READ_CLASSES = 16


@dataclass(frozen=True)
class Batch:
    """All that some people's predictions depend on."""

    inputs: Tensor | Sparse
    hops: list[list[Block]]
    """Each layer's blocks. The first layer has none where `inputs` is already [Â₁X | … | X]."""
    known: Tensor | None
    """[people, channels, outputs + 1]: see `graph.known.shares`."""


@dataclass(frozen=True)
class Shape:
    inputs: int
    outputs: int
    relations: int
    channels: int


class Network(nn.Module):
    """Gives one logit for each class, or one number."""

    def __init__(self, recipe: Recipe, shape: Shape, seed: int = 0) -> None:
        super().__init__()
        self.recipe = recipe
        self.masks = Masks(seed)
        self._hidden = torch.empty(0)
        generator = torch.Generator().manual_seed(seed)
        widths = [shape.inputs, *[recipe.hidden] * (recipe.layers - 1), recipe.hidden if recipe.own else shape.outputs]
        self.layers = [
            GraphConv(
                inputs,
                outputs,
                shape.relations,
                own=recipe.own,
                bias=recipe.bias,
                learn_self_weight=recipe.self_weight == "learned",
                generator=generator,
            )
            for inputs, outputs in pairwise(widths)
        ]
        self.convolutions = nn.ModuleList(self.layers)
        self.norms = nn.ModuleList(nn.LayerNorm(recipe.hidden) for _ in range(recipe.layers * recipe.own))
        self.readout = _Readout(recipe, shape, generator) if recipe.own else None
        self.vote = _Vote(shape) if recipe.known_values else None

    def forward(self, batch: Batch) -> Tensor:
        return self.finish(self.states(batch), batch.known)

    def states(self, batch: Batch) -> Tensor:
        h = batch.inputs
        if isinstance(h, Tensor) and self._fuses(h, batch.hops):
            return self._fused(h, batch.hops[1])
        for depth, blocks in enumerate(batch.hops):
            h = self.hop(depth, h, blocks)
        assert isinstance(h, Tensor)
        return h

    def hop(self, depth: int, h: Tensor | Sparse, blocks: list[Block]) -> Tensor:
        """One layer: σ(ÂHW), with H added back where the recipe is residual."""
        layer, recipe = self.layers[depth], self.recipe
        rate = recipe.input_dropout if self.training and not depth else 0
        if isinstance(h, Sparse):
            z = layer(h, blocks, self.masks.draw(rate, h.values.shape, h.values.device) if rate else None)
        else:
            z = layer(self.masks.drop(h, rate), blocks) if blocks else layer.combine(h)
        if depth == recipe.layers - 1 and not recipe.own:
            return torch.as_tensor(z)
        z = (self.norms[depth](z) if recipe.own else z).relu_()
        z = self._drop(z) if recipe.own or depth == recipe.layers - 2 else z
        return z + blocks[0].own(h) if recipe.residual and depth and isinstance(h, Tensor) else z

    def start_from(self, prior: Tensor) -> None:
        """Begin at the classes' shares, so that early epochs need not be spent learning that some are rare."""
        bias = self.layers[-1].bias if self.readout is None else self.readout.out.bias
        if bias is not None and len(prior) > 1:
            bias.data.copy_(prior.log())

    def _fuses(self, h: Tensor, hops: list[list[Block]]) -> bool:
        plain = len(hops) == 2 and not hops[0] and not self.recipe.own
        return plain and h.is_cpu and len(h) > 4 * PIECE and self.layers[1].projects_first(hops[1])

    def _fused(self, gathered: Tensor, blocks: list[Block]) -> Tensor:
        first, second = self.layers
        rate = self.recipe.dropout if self.training else 0
        if len(self._hidden) != len(gathered):
            self._hidden = gathered.new_empty(len(gathered), self.recipe.hidden)

        def drop(h: Tensor) -> Tensor:
            return h.mul_(self.masks.draw(rate, h.shape, h.device)) if rate else h

        weights = first.weight.flatten(0, 1), first.bias, second.weight.transpose(0, 1).flatten(1)
        projected = Fused.apply(gathered, *weights, self._hidden, drop, kept_scale(rate))
        return second.spread(projected.chunk(len(blocks), dim=1), blocks)

    def finish(self, h: Tensor, known: Tensor | None) -> Tensor:
        if self.readout is not None:
            h = self.readout(h, known, self._drop)
        return h if self.vote is None else h + self.vote(known)

    def _drop(self, h: Tensor) -> Tensor:
        return self.masks.drop(h, self.recipe.dropout if self.training else 0)


class _Linear(nn.Module):
    """`nn.Linear`, started from our own generator and not the global one."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(outputs, inputs), gain, generator))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, h: Tensor) -> Tensor:
        return nn.functional.linear(h, self.weight, self.bias)


class _Readout(nn.Module):
    """One hidden layer over a person's last state and the known values around them.

    With many classes it reads only how many values arrived; `_Vote` reads which.
    """

    def __init__(self, recipe: Recipe, shape: Shape, generator: torch.Generator) -> None:
        super().__init__()
        self.width = shape.outputs + 1 if shape.outputs <= _MAX_READ_CLASSES else 1
        self.mix = _Linear(recipe.hidden + recipe.known_values * shape.channels * self.width, recipe.hidden, generator)
        self.out = _Linear(recipe.hidden, shape.outputs, generator, gain=0.1)

    def forward(self, h: Tensor, known: Tensor | None, drop: Callable[[Tensor], Tensor]) -> Tensor:
        joined = h if known is None else torch.cat([h, known[..., -self.width :].flatten(1)], 1)
        return torch.as_tensor(self.out(h + drop(self.mix(joined).relu_())))


class _Vote(nn.Module):
    """Adds up the channels, trusting each by how many values it carried.

    All classes share the weights, so what is learned on the common ones serves the rare.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.classes = shape.outputs > 1
        self.trust = nn.Parameter(torch.zeros(1 + self.classes, 2, shape.channels, 1))

    def forward(self, known: Tensor) -> Tensor:
        average, count = known[..., :-1], known[..., -1:]
        votes = [4 * average, (average.clamp(min=0) + 0.01).log()] if self.classes else [average]
        trusted = [vote * (base + slope * count) for vote, (base, slope) in zip(votes, self.trust, strict=True)]
        return torch.stack(trusted).sum((0, 2))
