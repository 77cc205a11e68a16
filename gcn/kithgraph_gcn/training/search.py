"""Which recipes are worth training on every fold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.training.presets import Recipe, recipes_for

_TRIAL_BATCHES, _BATCHES = 75, 450  # to tell recipes apart; and to train one out
_BATCHES_AN_EPOCH = 4  # where the config counts epochs but memory forces mini-batches


def search(config: ModelConfig, budget: Budget, errors_of: Callable[[list[Recipe]], list[float]]) -> list[Recipe]:
    """The best of the preset's recipes, by the stopping errors of a trial of each."""
    recipes = [recipe for recipe in recipes_for(config) if recipe.for_large_graphs or not budget.large]
    trials = recipes
    if budget.batched:
        recipes = trials = [_in_batches(recipe, config.epochs) for recipe in recipes]
        if config.epochs is None:
            trials = [replace(recipe, epochs=_TRIAL_BATCHES) for recipe in recipes]
    if len(recipes) <= budget.winners:
        return recipes
    return [recipes[place] for place in np.argsort(errors_of(trials), kind="stable")[: budget.winners]]


def _in_batches(recipe: Recipe, epochs: int | None) -> Recipe:
    """Sampled steps are noisy, so there are more of them, and their weights are averaged."""
    steps = _BATCHES if epochs is None else _BATCHES_AN_EPOCH * epochs
    return replace(recipe, epochs=steps, averaged=True, patience=recipe.patience and Recipe.patience)
