"""The recipes of each preset."""

from dataclasses import fields, replace
from typing import Any

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.training.recipe import Recipe

_BATCHES = 300  # mini-batches for each member: twice as many gain only a few thousandths
_LIGHT_PATIENCE = 50  # mini-batches without a gain, which on a small graph pass over everyone several times
_BATCHES_AN_EPOCH = 4  # mini-batches that count as an epoch, if the config sets `epochs` but memory forces batches

PAPER = Recipe(
    "paper",
    hidden=16,
    relational=False,
    known_values=False,
    words=True,
    layer_norm=False,
    last_dropout_only=True,
    bias=False,
    dropout=0.5,
    input_dropout=0.5,
    l2=5e-4,
    epochs=200,
    patience=10,
    averaged=False,
)
_NEAR = Recipe("near", layers=1, aggregation="mean", self_weight=0.0)
_OWN = Recipe("own", aggregation="mean", self_weight=0.0, residual=True, weight_decay=0.1)
_PLAIN = Recipe("plain", relational=False, layer_norm=False, dropout=0.5, input_dropout=0.5, l2=5e-4, epochs=150)
AUTO = (
    replace(_NEAR, dropout=0.5, input_dropout=0.2, weight_decay=0.5, learning_rate=0.02, epochs=150),
    _OWN,
    Recipe("deep", layers=3, residual=True, weight_decay=0.1),
    replace(_PLAIN, name="words", words=True, learning_rate=0.04),
    replace(_PLAIN, known_values=False),
)
"""One of the first two is seldom far off, so a search measures the others against them."""
IN_BATCHES = (
    replace(_NEAR, name="light", weight_decay=0.5),
    Recipe("light", layers=1, weight_decay=0.5),
    replace(AUTO[0], gathers_first=True, learning_rate=0.01),
    AUTO[3],
    replace(AUTO[2], layers=2, batch=256, fanout=3),  # Smaller, since a second layer multiplies the people read.
)
_NARROW: dict[str, Any] = {"hidden": 32, "dropout": 0.2, "learning_rate": 0.02}


def recipes_for(config: ModelConfig, *, batched: bool = False, light: bool = False) -> list[Recipe]:
    """Gives the preset's recipes, with any setting in `config` overriding their own.

    `light` is for small graphs. In full batches the costly recipes then have half the width, take a third of the time,
    and blend as well. Mini-batches are half as large, since a few of them already hold everyone.
    """
    recipes = (PAPER,) if config.preset == "paper" else IN_BATCHES if batched else AUTO
    if light and batched:
        configured = (as_configured(recipe, config, batched=True) for recipe in recipes)
        return [replace(each, batch=each.batch // 2, patience=_LIGHT_PATIENCE) for each in configured]
    sized = (replace(each, **_NARROW) if light and each.is_costly else each for each in recipes)
    return [as_configured(recipe, config, batched=batched) for recipe in sized]


def as_configured(recipe: Recipe, config: ModelConfig, *, batched: bool) -> Recipe:
    """Applies `config` to a recipe. In mini-batches the weights are always averaged, since sampled steps are noisy."""
    given = {f.name: value for f in fields(Recipe) if (value := getattr(config, f.name, None)) is not None}
    given["by_direction"] = config.direction == "both"
    if batched:
        steps = _BATCHES_AN_EPOCH * config.epochs if config.epochs else _BATCHES * (1 + (config.preset != "auto"))
        given |= {"epochs": steps, "averaged": True, "patience": _BATCHES // 4}
    if config.epochs is not None:
        given["patience"] = None
    return replace(recipe, **given)
