"""Racing the recipes, and cross-fitting the winners beside their peers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from kithgraph_core.config import ModelConfig
from kithgraph_core.errors import ConfigError
from kithgraph_core.progress import Progress
from kithgraph_gcn.training.budget import Budget
from kithgraph_gcn.training.loop import TrainedNetwork, train_network
from kithgraph_gcn.training.peers import Propagation, Trees, TreeStyle, train_trees
from kithgraph_gcn.training.recipes import Recipe, recipes_for
from kithgraph_gcn.training.scene import Scene

Member = TrainedNetwork | Trees | Propagation
OWN_TREES, PROPAGATION = "trees without the graph", "label propagation"
_RACE_BATCHES, _BATCHES = 75, 450
_BATCHES_AN_EPOCH = 4
_BAGGED_BELOW = 5000


@dataclass(frozen=True)
class Part:
    """One way to predict, with a member for each fold."""

    name: str
    members: tuple[Member, ...]

    @property
    def is_gcn(self) -> bool:
        return isinstance(self.members[0], TrainedNetwork)


@dataclass(frozen=True)
class Job:
    """One member to train. It depends on nothing but the scene, so it may run anywhere."""

    what: Recipe | TreeStyle
    member: int
    seed: int
    budget: Budget

    def __call__(self, scene: Scene) -> Member:
        if scene.wanted_device == "cuda" != scene.device:
            raise ConfigError('device = "cuda", but PyTorch finds no GPU that it has kernels for. Use "auto" or "cpu".')
        seed = int(np.random.SeedSequence([self.seed, self.member]).generate_state(1)[0])
        if isinstance(self.what, str):
            return train_trees(scene, self.what, self.member, seed, self.budget.large)
        return train_network(scene, self.what, self.member, seed, self.budget.batched)

    def __str__(self) -> str:
        what = f"{self.what} trees" if isinstance(self.what, str) else f"the {self.what.name} GCN"
        return f"Training {what}, fold {self.member + 1}"


Runner = Callable[[Scene, Sequence[Job], Progress], list[Member]]


def in_turn(scene: Scene, jobs: Sequence[Job], progress: Progress) -> list[Member]:
    """The `Runner` that stays in this process."""
    members = []
    for job in jobs:
        progress(str(job))
        members.append(job(scene))
    return members


def train_parts(scene: Scene, config: ModelConfig, budget: Budget, run: Runner, progress: Progress) -> list[Part]:
    done: dict[Job, Member] = {}

    def cross_fit(candidates: Sequence[Recipe | TreeStyle], folds: int) -> list[tuple[Member, ...]]:
        jobs = [[Job(what, member, config.seed, budget) for member in range(folds)] for what in candidates]
        new = [job for row in jobs for job in row if job not in done]
        done.update(zip(new, run(scene, new, progress), strict=True))
        return [tuple(done[job] for job in row) for row in jobs]

    recipes = recipes_for(config)
    recipes = [recipe for recipe in recipes if not (budget.large and recipe.name == "deep")]
    racers = recipes
    if budget.batched:
        recipes = racers = [_in_batches(recipe, config.epochs) for recipe in recipes]
        if config.epochs is None:
            racers = [replace(recipe, epochs=_RACE_BATCHES) for recipe in recipes]
    if len(recipes) > budget.winners:
        errors = [fmean(map(_error, members)) for members in cross_fit(racers, budget.race_folds)]
        recipes = [recipes[place] for place in np.argsort(errors, kind="stable")[: budget.winners]]

    blended = config.blend and config.preset == "auto"
    trees: dict[str, TreeStyle] = {OWN_TREES: "own"}
    if blended:
        trees["boosted trees"] = "boosted"
        if scene.folds.fitted.sum() < _BAGGED_BELOW and len(scene.prior) <= 10:
            trees["bagged trees"] = "bagged"
    names = [*(f"GCN {recipe.describe()}" for recipe in recipes), *trees]
    parts = list(map(Part, names, cross_fit([*recipes, *trees.values()], scene.folds.count)))
    return [*parts, Part(PROPAGATION, (Propagation(scene.layout.steps),) * scene.folds.count)] if blended else parts


def _in_batches(recipe: Recipe, epochs: int | None) -> Recipe:
    """Sampled steps are noisy, so there are more of them, and their weights are averaged."""
    steps = _BATCHES if epochs is None else _BATCHES_AN_EPOCH * epochs
    return replace(recipe, epochs=steps, averaged=True, patience=recipe.patience and Recipe.patience)


def _error(member: Member) -> float:
    assert isinstance(member, TrainedNetwork)
    assert member.error is not None
    return member.error
