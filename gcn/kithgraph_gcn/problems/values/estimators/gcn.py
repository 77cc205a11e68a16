"""The GCN as a cross-fitted estimator."""

import math
from dataclasses import dataclass

import numpy as np

from kithgraph_gcn.arrays import Floats, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.problems.values.estimators.base import CrossFitted, View
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.recipe import Recipe
from kithgraph_gcn.training.trained import TrainedNetwork


@dataclass(frozen=True, kw_only=True)
class GCNEstimator(CrossFitted):
    recipe: Recipe
    by_fold: tuple[Recipe, ...] = ()
    """Each member's recipe, if each fold had its own search. `recipe` is then the first fold's."""
    device: str = "auto"
    batched: bool = False
    bar: float = math.inf
    """In a search, a member is pruned once its early-stopping error is unlikely to get below this."""

    library = "torch"

    @property
    def name(self) -> str:
        return f"GCN {self.recipe.name} (one for each fold)" if self.by_fold else f"GCN {self.recipe.describe()}"

    def reach(self, steps: int) -> int:
        return max(max(it.layers, steps if it.known_values else 1) for it in (self.recipe, *self.by_fold))

    def recipe_of(self, fold: int) -> Recipe:
        return self.by_fold[fold] if self.by_fold else self.recipe

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> TrainedNetwork:
        from kithgraph_gcn.training.device import device_for
        from kithgraph_gcn.training.loop import train_network

        loader = Loader(tensors, labels, self.recipe_of(fold))
        return train_network(loader, fold, seed, device_for(self.device), self.bar, batched=self.batched)

    def predict_member(
        self, member: int, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        recipe, results = self.recipe_of(member), []
        loader, network = Loader(tensors, labels, recipe), recipe.network(self.members[member].weights)
        states = loader.states(network.gcn, np.concatenate([rows for _, rows in views]))
        for fold, rows in views:
            theirs, states = np.split(states, [len(rows)])
            logits = [network.finish(theirs[chunk], loader.known(fold, rows[chunk])) for chunk in chunks(len(rows))]
            results.append(labels.examples.task.activate(np.vstack(logits)))
        return results
