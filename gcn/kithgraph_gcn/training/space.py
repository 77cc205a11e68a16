"""The recipes among which `thorough` searches, after Luo, Shi and Wu (NeurIPS 2024)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.training.presets import AUTO, as_configured, recipes_for
from kithgraph_gcn.training.recipe import Recipe

_CHOICES: dict[str, tuple[Any, ...]] = {
    "hidden": (64, 128, 256),
    "layers": (1, 2, 3, 4),
    "layer_norm": (False, True),
    "aggregation": ("mean", "symmetric"),
    "dropout": (0.1, 0.3, 0.5, 0.7),
    "input_dropout": (0.0, 0.2, 0.5),
    "residual": (False, True),
    "learning_rate": (0.003, 0.01),
}
_NOISY = replace(AUTO[-1], consistency=True, input_dropout=0.8)
_CONSISTENT = (replace(_NOISY, layers=3), replace(_NOISY, words=True, learning_rate=0.02))
_EPOCHS, _PATIENCE = 500, 50  # Wide and deep networks settle more slowly.
_PARENTS = 2  # the best recipes so far, which take turns to be varied
_CHANGES = (0.6, 0.4, 0.3, 0.25)  # for each round, the chance that a setting is redrawn: broad at first, then fine
ROUNDS = len(_CHANGES)  # The networks of one round can be trained in parallel.
_WIDEST_PAST_SMALL = 128  # Twice the width takes four times as long, which is then minutes for each network.
_MOST_LAYERS_IN_BATCHES = 2  # Each layer multiplies the number of people that a batch reads.
_ATTEMPTS = 50  # draws to find an untried recipe, since the config may have fixed most settings


@dataclass(frozen=True)
class SearchSpace:
    config: ModelConfig
    budget: Budget
    semi_supervised: bool = False
    """Whether the target is a class that is known for few people."""

    def first(self) -> list[Recipe]:
        """Gives `auto`'s recipes, and two like Luo, Shi and Wu's best: one plain, and one residual with layer norm."""
        recipes = recipes_for(self.config, batched=self.budget.batched)
        plain = self._constrained(replace(AUTO[-1], layers=3, hidden=256, dropout=0.7, learning_rate=0.003))
        residual = self._constrained(replace(AUTO[1], layers=4, hidden=128, dropout=0.2, learning_rate=0.003))
        consistent = map(self._constrained, _CONSISTENT) if self.semi_supervised and not self.budget.batched else ()
        return list(dict.fromkeys([*recipes, *consistent, plain, residual]))[: self.config.trials]

    def draw(self, count: int, ranked: list[Recipe], round_: int) -> list[Recipe]:
        """Draws up to `count` untried variations on the best of the `ranked` recipes."""
        random, drawn = np.random.default_rng([self.config.seed, round_]), list[Recipe]()
        for place in range(count):
            parent = ranked[place % min(_PARENTS, len(ranked))]
            attempts = (self._varied(parent, _CHANGES[round_], random) for _ in range(_ATTEMPTS))
            drawn += filter(None, [next((each for each in attempts if each not in (*ranked, *drawn)), None)])
        return drawn

    def _varied(self, parent: Recipe, chance: float, random: np.random.Generator) -> Recipe:
        changes = {name: it[random.integers(len(it))] for name, it in _CHOICES.items() if random.random() < chance}
        return self._constrained(replace(parent, **changes))

    def _constrained(self, recipe: Recipe) -> Recipe:
        recipe = replace(recipe, name="tuned", epochs=_EPOCHS, patience=_PATIENCE)
        if not self.budget.small:
            recipe = replace(recipe, hidden=min(recipe.hidden, _WIDEST_PAST_SMALL))
        if self.budget.batched:
            recipe = replace(recipe, layers=min(recipe.layers, _MOST_LAYERS_IN_BATCHES))
        if not recipe.relational:  # Its last layer gives the outputs, so one alone would be a linear model.
            recipe = replace(recipe, layers=max(recipe.layers, 2))
        return as_configured(recipe, self.config, batched=self.budget.batched)
