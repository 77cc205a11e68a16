"""Which networks are worth training on every fold: among `auto`'s few recipes, or in `thorough`'s wide search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.problems.values.estimators.base import MemberJob
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.training.presets import recipes_for
from kithgraph_gcn.training.recipe import Recipe
from kithgraph_gcn.training.runners import Runner
from kithgraph_gcn.training.space import ROUNDS, SearchSpace
from kithgraph_gcn.training.trained import TrainedNetwork

_TRIAL_BATCHES = 75  # enough to tell recipes apart
_BEHIND = 0.05  # of an untrained network's error: who trails the best by more adds nothing to a blend
_DEAR = 0.01  # of the same, by which a second layer must lead in mini-batches, where it costs five times as much
_FEW_KNOWN = 0.25  # of the people: with more to learn from, the others add little

Tried = dict[Recipe, TrainedNetwork]
"""What one fold's search has trained."""


@dataclass(frozen=True)
class RecipeSearch:
    config: ModelConfig
    budget: Budget
    examples: Examples
    gcn: Callable[..., GCNEstimator]
    """An estimator with the settings that all share."""

    def __call__(self, run: Runner) -> list[GCNEstimator]:
        """The best first. They keep the members that the search has trained in full."""
        recipes = self._recipes
        if len(recipes) == 1:
            return [self.gcn(recipe=recipes[0])]
        if self.config.preset == "thorough":
            return self._thorough(run)
        return self._by_short_trials(run) if self.budget.batched and not self.config.epochs else self._auto(run)

    @property
    def jobs(self) -> int:
        """About how many members it and its winners need."""
        trials, folds = len(self._recipes), self.budget.search_folds
        if trials == 1:
            return self.examples.split.folds
        if self.config.preset == "thorough":
            trials, folds = self.config.trials, self._wide_folds
        return trials * folds + self.budget.winners * (self.examples.split.folds - folds)

    @property
    def _recipes(self) -> list[Recipe]:
        return recipes_for(self.config, batched=self.budget.batched)

    @property
    def _wide_folds(self) -> int:
        """Scores are reported on everyone who is trained on, unless a split sets others aside. So each fold has a
        search of its own, which has never seen the people whom its winners score."""
        return 1 if self.examples.split.validation.any() else self.examples.split.folds

    def _auto(self, run: Runner) -> list[GCNEstimator]:
        (first, *others), folds = self._recipes, self.budget.search_folds
        tried: list[Tried] = [{} for _ in range(folds)]
        self._try([[first]] * folds, tried, run)
        self._try([others] * folds, tried, run)
        errors = {recipe: fmean(each[recipe].error for each in tried) for recipe in tried[0]}
        bar = min(errors.values()) + _BEHIND * fmean(each[first].first_error for each in tried)
        near_best = [recipe for recipe in sorted(errors, key=errors.__getitem__) if errors[recipe] <= bar]
        # The dear ones are much alike, so a blend gains more from a cheap one than from a second of them.
        winners = [recipe for recipe in near_best if recipe not in [*filter(_is_dear, near_best)][1:]]
        return [self.gcn(recipe=it, members=tuple(each[it] for each in tried)) for it in winners[: self.budget.winners]]

    def _by_short_trials(self, run: Runner) -> list[GCNEstimator]:
        recipes = self._recipes
        trials = list(run([MemberJob(self.gcn(recipe=replace(each, epochs=_TRIAL_BATCHES)), 0) for each in recipes]))
        errors = [
            trial.error + _DEAR * trial.first_error * _is_dear(recipe)
            for recipe, trial in zip(recipes, trials, strict=True)
        ]
        return [self.gcn(recipe=recipes[at]) for at in np.argsort(errors, kind="stable")[: self.budget.winners]]

    def _thorough(self, run: Runner) -> list[GCNEstimator]:
        """Some recipes that often do well, and then rounds of variations on the best so far."""
        few_known = self.examples.split.train.mean() < _FEW_KNOWN
        space = SearchSpace(self.config, self.budget, bool(few_known and self.examples.task.exclusive))
        given = space.first()
        tried: list[Tried] = [{} for _ in range(self._wide_folds)]
        self._try([given] * len(tried), tried, run)
        for round_, trials in enumerate(np.array_split(range(self.config.trials - len(given)), ROUNDS)):
            self._try([space.draw(len(trials), _ranked(each), round_) for each in tried], tried, run)
        winners = []
        for rank, recipes in enumerate(list(zip(*map(_ranked, tried), strict=False))[: self.budget.winners], 1):
            members = tuple(each[recipe] for each, recipe in zip(tried, recipes, strict=True))
            first, by_fold = replace(recipes[0], name=f"tuned {rank}"), recipes if recipes[1:] else ()
            winners.append(self.gcn(recipe=first, by_fold=by_fold, members=members))
        return winners

    def _try(self, recipes: list[list[Recipe]], tried: list[Tried], run: Runner) -> None:
        """Train each fold's `recipes`. One that falls clearly behind that fold's best so far is ended early."""
        bars = [min((it.error + _BEHIND * it.first_error for it in each.values()), default=np.inf) for each in tried]
        wanted = [(fold, recipe) for fold, its in enumerate(recipes) for recipe in its]
        members = run([MemberJob(self.gcn(recipe=recipe, bar=bars[fold]), fold) for fold, recipe in wanted])
        for (fold, recipe), member in zip(wanted, members, strict=True):
            tried[fold][recipe] = member


def _is_dear(recipe: Recipe) -> bool:
    return recipe.relational and recipe.layers > 1


def _ranked(tried: Tried) -> list[Recipe]:
    return sorted(tried, key=lambda recipe: tried[recipe].error)
