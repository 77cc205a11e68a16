"""Hyperparameter search: choosing the networks to train on every fold, for the presets `auto` and `thorough`."""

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

_TRIAL_BATCHES = 75  # mini-batches in a short trial, which is enough to tell recipes apart
_BEHIND = 0.05  # share of an untrained network's error: a recipe further behind the best adds nothing to a blend
_COSTLY_LEAD = 0.01  # share of that error by which a deep recipe must lead in mini-batches, where it costs 5× as much
_LIGHT_LEAD = 0.03  # the same on a small graph, whose few early-stopping people give a lesser lead by chance
_FEW_KNOWN = 0.25  # share of people with a known class, above which consistency regularisation adds little

Tried = dict[Recipe, TrainedNetwork]
"""The networks that one fold's search has trained, by recipe."""


@dataclass(frozen=True)
class RecipeSearch:
    config: ModelConfig
    budget: Budget
    examples: Examples
    gcn: Callable[..., GCNEstimator]
    """Makes an estimator with the settings that all recipes share."""

    def __call__(self, run: Runner) -> list[GCNEstimator]:
        """Gives the winning estimators, best first. Each keeps the members that the search has trained in full."""
        recipes = self._recipes
        if len(recipes) == 1:
            return [self.gcn(recipe=recipes[0])]
        if self.config.preset == "thorough":
            return self._thorough(run)
        return self._by_short_trials(run) if self.budget.batched and not self.config.epochs else self._auto(run)

    @property
    def jobs(self) -> int:
        """Estimates the number of members to train, for the search and then for its winners."""
        trials, folds = len(self._recipes), self.budget.search_folds
        if trials == 1:
            return self.examples.split.folds
        if self.config.preset == "thorough":
            trials, folds = self.config.trials, self._thorough_folds
        return trials * folds + self.budget.winners * (self.examples.split.folds - folds)

    @property
    def _recipes(self) -> list[Recipe]:
        return recipes_for(self.config, batched=self.budget.batched, light=self.budget.light)

    @property
    def _thorough_folds(self) -> int:
        """Gives the number of folds that `thorough` searches on. Without a validation split each fold has its own
        search, so that no one is scored by a recipe that was chosen with their value."""
        return 1 if self.examples.split.validation.any() else self.examples.split.folds

    def _auto(self, run: Runner) -> list[GCNEstimator]:
        (first, second, *others), folds = self._recipes, self.budget.search_folds
        tried: list[Tried] = [{} for _ in range(folds)]
        self._try([[first, second]] * folds, tried, run)  # With one, a worker would wait while scikit-learn loads.
        self._try([others] * folds, tried, run)
        errors = {recipe: fmean(each[recipe].error for each in tried) for recipe in tried[0]}
        bar = min(errors.values()) + _BEHIND * fmean(each[first].first_error for each in tried)
        near_best = [recipe for recipe in sorted(errors, key=errors.__getitem__) if errors[recipe] <= bar]
        # The costly recipes are much alike, so a blend gains more from a cheap one than from a second costly one.
        winners = [recipe for recipe in near_best if recipe not in [it for it in near_best if it.is_costly][1:]]
        return [self.gcn(recipe=it, members=tuple(each[it] for each in tried)) for it in winners[: self.budget.winners]]

    def _by_short_trials(self, run: Runner) -> list[GCNEstimator]:
        recipes, lead = self._recipes, _LIGHT_LEAD if self.budget.light else _COSTLY_LEAD
        trials = list(run([MemberJob(self.gcn(recipe=replace(each, epochs=_TRIAL_BATCHES)), 0) for each in recipes]))
        errors = [
            trial.error + lead * trial.first_error * recipe.is_costly
            for recipe, trial in zip(recipes, trials, strict=True)
        ]
        return [self.gcn(recipe=recipes[at]) for at in np.argsort(errors, kind="stable")[: self.budget.winners]]

    def _thorough(self, run: Runner) -> list[GCNEstimator]:
        """Tries some recipes that often do well, and then rounds of random variations on the best so far."""
        few_known = self.examples.split.train.mean() < _FEW_KNOWN
        space = SearchSpace(self.config, self.budget, bool(few_known and self.examples.task.exclusive))
        given = space.first()
        tried: list[Tried] = [{} for _ in range(self._thorough_folds)]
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
        """Trains each fold's `recipes` into `tried`. A recipe that falls clearly behind the fold's best is pruned."""
        wanted = [(fold, recipe) for fold, its in enumerate(recipes) for recipe in its]
        members = run([MemberJob(self.gcn(recipe=it, bar=self._bar(it, tried[fold])), fold) for fold, it in wanted])
        for (fold, recipe), member in zip(wanted, members, strict=True):
            tried[fold][recipe] = member

    def _bar(self, recipe: Recipe, tried: Tried) -> float:
        """Gives the error that `recipe` must be on its way to.

        `auto` keeps one costly recipe, so a second must be close to the first: the closer, the more that has learnt.
        """
        bars = [it.error + _BEHIND * it.first_error for it in tried.values()]
        if recipe.is_costly and self.config.preset != "thorough":
            bars += [it.error * (1 + _BEHIND) for other, it in tried.items() if other.is_costly]
        return min(bars, default=np.inf)


def _ranked(tried: Tried) -> list[Recipe]:
    return sorted(tried, key=lambda recipe: tried[recipe].error)
