"""A recipe: the hyperparameters that set a network's shape and how it is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kithgraph_core.config import Aggregation
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.graph.operator import SelfWeight
from kithgraph_gcn.nn.conv import Convolution, Normalised
from kithgraph_gcn.nn.gcn import GCNStack, ResidualGCN
from kithgraph_gcn.nn.heads import Readout, Vote
from kithgraph_gcn.nn.network import Network
from kithgraph_gcn.nn.relational import RelationalGCN, ResidualRelationalGCN
from kithgraph_gcn.nn.weights import Dropout, Weights, no_dropout
from kithgraph_gcn.tasks.base import Task


@dataclass(frozen=True)
class Recipe:
    name: str
    layers: int = 2
    hidden: int = 64
    aggregation: Aggregation = "symmetric"
    self_weight: SelfWeight = 1.0
    residual: bool = False
    relational: bool = True
    """Whether each type of tie and a person's own features get separate weights, and a readout gives the outputs."""
    layer_norm: bool = True
    by_direction: bool = False
    """Whether each direction gets its own weights even without `relational`, because the config asks for `both`."""
    known_values: bool = True
    words: bool = False
    """Whether the input is the sparse matrix of every tag and word, without degrees, in place of the dense features."""
    bias: bool = True
    dropout: float = 0.3
    last_dropout_only: bool = False
    """Whether only the last hidden layer gets dropout, as in the appendix of Kipf and Welling."""
    input_dropout: float = 0.0
    gathers_first: bool = False
    """Whether input dropout is applied to ÂX, which is quicker, and not to X."""
    learning_rate: float = 0.01
    l2: float = 0.0
    """The L2 penalty on the first layer's weights."""
    weight_decay: float = 0.0
    consistency: bool = False
    """Whether to add consistency regularisation on the unlabelled people. It needs full batches."""
    epochs: int = 300
    patience: int | None = 25
    """Early stopping ends training after this many epochs without a better score. None trains every epoch."""
    averaged: bool = True
    """Whether to keep a running average of the weights, which is steadier than the last weights."""
    batch: int = 512
    fanout: int = 5
    """In mini-batches of `batch` people, the ties of each type that a node samples above the first layer."""

    @property
    def is_costly(self) -> bool:
        """Whether every type of tie has weights in a hidden layer, which every neighbour must then pass through."""
        return self.relational and self.layers > 1

    def describe(self) -> str:
        layers = f"{self.layers} {'residual ' * self.residual}layer{'s' * (self.layers > 1)} of {self.hidden}"
        return f"{self.name} ({layers}, {self.aggregation})"

    def initial_weights(self, task: Task, inputs: int, relations: int, channels: int, seed: int) -> dict[str, Floats]:
        random, outputs = np.random.default_rng(seed), len(task.prior)
        weights: dict[str, Floats] = {}
        widths = [inputs, *[self.hidden] * (self.layers - 1), self.hidden if self.relational else outputs]
        for depth, (read, written) in enumerate(pairwise(widths)):
            name, shape = f"gcn.convolutions.{depth}", (relations + self.relational, read, written)
            weights |= Convolution.initial(name, shape, random, bias=self.bias, learns=self.self_weight == "learned")
            if self.layer_norm and (self.relational or depth < self.layers - 1):
                weights[f"gcn.norms.{depth}.weight"] = np.ones(written, np.float32)
                weights[f"gcn.norms.{depth}.bias"] = np.zeros(written, np.float32)
        if self.relational:
            weights |= Readout.initial(self.hidden, outputs, channels * self.known_values, random)
        if self.known_values:
            weights |= Vote.initial(channels, of_shares=task.categorical)
        last_bias = "heads.readout.out.bias" if self.relational else f"gcn.convolutions.{self.layers - 1}.bias"
        if last_bias in weights and (start := task.initial_bias()) is not None:
            weights[last_bias] = start
        return weights

    def network(self, weights: Weights, dropout: Callable[[float], Dropout] = lambda _: no_dropout) -> Network:
        """Builds the network from its `weights`. For training, pass `dropout`, which makes the dropout for a rate."""

        def layer(depth: int) -> Convolution | Normalised:
            convolution = Convolution.of(weights, f"gcn.convolutions.{depth}", own=self.relational)
            norm = [weights.get(f"gcn.norms.{depth}.{part}") for part in ("weight", "bias")]
            return convolution if norm[0] is None else Normalised(convolution, *norm)

        plain, residual = (RelationalGCN, ResidualRelationalGCN) if self.relational else (GCNStack, ResidualGCN)
        dropouts = [dropout(self.dropout)] * self.layers
        if self.last_dropout_only:
            dropouts[:-2] = [no_dropout] * (self.layers - 2)
        gcn = (residual if self.residual else plain)(list(map(layer, range(self.layers))), dropouts)
        heads: list[Readout | Vote] = [Readout.of(weights, dropout(self.dropout))] if self.relational else []
        if self.known_values:
            heads.append(Vote.of(weights))
        return Network(dropout(self.input_dropout), gcn, heads)
