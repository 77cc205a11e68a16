"""A network, as an estimator."""

from dataclasses import dataclass

import numpy as np
import torch

from kithgraph_core.errors import ConfigError
from kithgraph_gcn.arrays import Floats, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.estimators.base import CrossFitted, View
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.device import device_for
from kithgraph_gcn.training.loop import TrainedNetwork, train_network
from kithgraph_gcn.training.presets import Recipe


@dataclass(frozen=True, kw_only=True)
class GCNEstimator(CrossFitted):
    recipe: Recipe
    device: str = "auto"
    batched: bool = False

    @property
    def name(self) -> str:
        return f"GCN {self.recipe.describe()}"

    def reach(self, steps: int) -> int:
        return max(self.recipe.layers, steps if self.recipe.known_values else 1)

    def loader(self, tensors: GraphTensors, labels: VisibleLabels) -> Loader:
        return Loader(tensors, labels, self.recipe, device_for(self.device))

    def fit_member(self, tensors: GraphTensors, labels: VisibleLabels, fold: int, seed: int) -> TrainedNetwork:
        if self.device == "cuda" != device_for(self.device):
            raise ConfigError('device = "cuda", but PyTorch finds no GPU that it has kernels for. Use "auto" or "cpu".')
        return train_network(self.loader(tensors, labels), fold, seed, batched=self.batched)

    @torch.no_grad()
    def predict_member(
        self, member: TrainedNetwork, tensors: GraphTensors, labels: VisibleLabels, views: list[View]
    ) -> list[Floats]:
        loader, results = self.loader(tensors, labels), []
        network = member.network(loader)
        states = loader.states(network.gcn, np.concatenate([rows for _, rows in views]))
        for fold, rows in views:
            parts = (rows[chunk] for chunk in chunks(len(rows)))
            logits = [network.finish(loader.tensor(states[part]), loader.known(fold, part)) for part in parts]
            results.append(labels.examples.task.activate(torch.cat(logits).cpu().numpy()))
        return results
