"""The GCNs that the presets train."""

from dataclasses import dataclass, fields, replace

from kithgraph_core.config import Aggregation, ModelConfig
from kithgraph_gcn.graph.operator import SelfWeight


@dataclass(frozen=True)
class Recipe:
    name: str
    layers: int = 2
    hidden: int = 64
    aggregation: Aggregation = "symmetric"
    self_weight: SelfWeight = 1.0
    residual: bool = False
    own: bool = True
    """Weights of its own for each kind of tie and for a person's own features, layer norm, and a readout."""
    by_direction: bool = False
    """Even without `own`, each direction has its weights, since the config asks for both."""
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

    def describe(self) -> str:
        layers = f"{self.layers} {'residual ' * self.residual}layer{'s' * (self.layers > 1)} of {self.hidden}"
        return f"{self.name} ({layers}, {self.aggregation})"


PAPER = Recipe(
    "paper",
    hidden=16,
    own=False,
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
    Recipe("deep", layers=3, residual=True, weight_decay=0.1),
    Recipe("words", own=False, words=True, dropout=0.5, input_dropout=0.5, l2=5e-4),
    Recipe("plain", own=False, known_values=False, dropout=0.5, input_dropout=0.5, l2=5e-4),
)


def recipes_for(config: ModelConfig) -> list[Recipe]:
    """The preset's recipes, with whatever `config` sets in place of their own choices."""
    given = {f.name: value for f in fields(Recipe) if (value := getattr(config, f.name, None)) is not None}
    given["by_direction"] = config.direction == "both"
    if config.epochs is not None:
        given["patience"] = None
    return [replace(recipe, **given) for recipe in ((PAPER,) if config.preset == "paper" else AUTO)]
