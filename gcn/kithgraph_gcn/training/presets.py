"""The networks that the presets train."""

from dataclasses import dataclass, fields, replace
from itertools import pairwise

import torch
from torch import nn

from kithgraph_core.config import Aggregation, ModelConfig
from kithgraph_gcn.graph.operator import SelfWeight
from kithgraph_gcn.nn.conv import GraphConv
from kithgraph_gcn.nn.dropout import Dropout, Masks
from kithgraph_gcn.nn.gcn import GCN, ResidualGCN
from kithgraph_gcn.nn.heads import Readout, Vote
from kithgraph_gcn.nn.network import Network
from kithgraph_gcn.nn.relational import RelationalGCN, ResidualRelationalGCN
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
    """Weights of its own for each kind of tie and for a person's own features, layer norm, and a readout."""
    by_direction: bool = False
    """Even if it is not `relational`, each direction has its weights, since the config asks for both."""
    known_values: bool = True
    words: bool = False
    """Read tags and text word by word, and no degrees, in place of the dense features."""
    bias: bool = True
    dropout: float = 0.3
    input_dropout: float = 0.0
    learning_rate: float = 0.01
    l2: float = 0.0
    """On the first layer's weights."""
    weight_decay: float = 0.0
    epochs: int = 300
    patience: int | None = 50
    """Stop after so many epochs without a better score. None trains every epoch."""
    averaged: bool = True
    """Keep a running average of the weights, which is steadier than the last."""
    for_large_graphs: bool = True

    def describe(self) -> str:
        layers = f"{self.layers} {'residual ' * self.residual}layer{'s' * (self.layers > 1)} of {self.hidden}"
        return f"{self.name} ({layers}, {self.aggregation})"

    def graph_layers(self, inputs: int, outputs: int, relations: int, masks: Masks, generator: torch.Generator) -> GCN:
        widths = [inputs, *[self.hidden] * (self.layers - 1), self.hidden if self.relational else outputs]
        options = {"own": self.relational, "bias": self.bias, "learn_self_weight": self.self_weight == "learned"}
        convolutions = [GraphConv(*pair, relations, **options, generator=generator) for pair in pairwise(widths)]
        plain, residual = (RelationalGCN, ResidualRelationalGCN) if self.relational else (GCN, ResidualGCN)
        return (residual if self.residual else plain)(convolutions, Dropout(self.dropout, masks))

    def network(self, task: Task, inputs: int, relations: int, channels: int, seed: int = 0) -> Network:
        masks, generator, outputs = Masks(seed), torch.Generator().manual_seed(seed), len(task.prior)
        gcn = self.graph_layers(inputs, outputs, relations, masks, generator)
        heads: dict[str, nn.Module] = {}
        last_bias = gcn.convolutions[-1].bias
        if self.relational:
            readout = Readout(
                self.hidden, outputs, channels * self.known_values, Dropout(self.dropout, masks), generator
            )
            heads["readout"], last_bias = readout, readout.out.bias
        if self.known_values:
            heads["vote"] = Vote(channels, of_shares=task.categorical)
        if isinstance(last_bias, nn.Parameter) and (start := task.first_logits()) is not None:
            last_bias.data.copy_(start)
        return Network(Dropout(self.input_dropout, masks), gcn, heads)


PAPER = Recipe(
    "paper",
    hidden=16,
    relational=False,
    known_values=False,
    words=True,
    bias=False,
    dropout=0.5,
    input_dropout=0.5,
    l2=5e-4,
    epochs=200,
    patience=10,
    averaged=False,
)
AUTO = (
    Recipe("own", aggregation="mean", self_weight=0.0, residual=True, weight_decay=0.1),
    Recipe("near", layers=1, aggregation="mean", self_weight=0.0, dropout=0.5, input_dropout=0.2, weight_decay=0.5),
    Recipe("deep", layers=3, residual=True, weight_decay=0.1, for_large_graphs=False),
    Recipe("words", relational=False, words=True, dropout=0.5, input_dropout=0.5, l2=5e-4),
    Recipe("plain", relational=False, known_values=False, dropout=0.5, input_dropout=0.5, l2=5e-4),
)


def recipes_for(config: ModelConfig) -> list[Recipe]:
    """The preset's recipes, with whatever `config` sets in place of their own choices."""
    given = {f.name: value for f in fields(Recipe) if (value := getattr(config, f.name, None)) is not None}
    given["by_direction"] = config.direction == "both"
    if config.epochs is not None:
        given["patience"] = None
    return [replace(recipe, **given) for recipe in ((PAPER,) if config.preset == "paper" else AUTO)]
