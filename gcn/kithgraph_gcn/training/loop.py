"""Training one GCN."""

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Array, Floats, Rows, chunks
from kithgraph_gcn.nn.network import Batch, Network
from kithgraph_gcn.training import losses
from kithgraph_gcn.training.adam import Adam, flatten
from kithgraph_gcn.training.batches import as_tensor, known_of, last_states, make_batch
from kithgraph_gcn.training.recipes import Recipe
from kithgraph_gcn.training.scene import CHUNK, Scene

BATCH = 512
_AVERAGE_OVER = 15


@dataclass(frozen=True)
class TrainedNetwork:
    recipe: Recipe
    weights: dict[str, Array]
    error: float | None
    """On the people who stopped it."""
    curve: tuple[tuple[int, float, float | None], ...]
    """Epoch, training loss and stopping error."""

    def network(self, scene: Scene) -> Network:
        network = Network(self.recipe, scene.shape(self.recipe))
        network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
        return network.to(scene.device).eval()

    @torch.no_grad()
    def predict(self, scene: Scene, views: list[tuple[int | None, Rows]]) -> list[Floats]:
        """Probabilities or standard scores for each view: some people, and whose sight of the known values."""
        network, results = self.network(scene), []
        states = last_states(scene, network, np.concatenate([rows for _, rows in views]))
        for member, rows in views:
            outputs = np.empty((len(rows), len(scene.prior)), np.float32)
            for chunk in chunks(len(rows), CHUNK):
                state, known = (
                    as_tensor(states[rows[chunk]], scene.device),
                    known_of(scene, self.recipe, member, rows[chunk]),
                )
                outputs[chunk] = network.finish(state, known).cpu().numpy()
            results.append(softmax(outputs, axis=1) if scene.classes else outputs)
        return results


def train_network(scene: Scene, recipe: Recipe, member: int, seed: int, batched: bool) -> TrainedNetwork:
    """Fit on the member's people, and keep the weights that did best on those who stop it.

    In mini-batches, the recipe's epochs count batches.
    """
    rows, stop = scene.folds.train_and_stop(member)
    judged = recipe.patience is not None or recipe.averaged
    if not judged:
        rows = np.flatnonzero(scene.folds.seen_by(member))
    network = Network(recipe, scene.shape(recipe), seed).to(scene.device)
    network.start_from(torch.from_numpy(scene.prior))
    steady = copy.deepcopy(network).eval()
    names = [name for name, _ in network.named_parameters()]
    adam = Adam(
        network,
        recipe.learning_rate,
        l2=[recipe.l2 * (name == "convolutions.0.weight") for name in names],
        decay=[recipe.weight_decay * (name.endswith(".weight") and "norms" not in name) for name in names],
    )
    average = flatten(steady)
    best, best_error, best_epoch, curve = average, math.inf, 0, []
    stop_batch = make_batch(scene, recipe, member, stop) if judged and not batched else None
    every = 25 if batched else 5 if recipe.averaged else 1
    for epoch, (batch, values) in zip(
        range(1, recipe.epochs + 1), _batches(scene, recipe, member, rows, seed, batched), strict=False
    ):
        loss = losses.loss(network(batch), values)
        adam.step(loss)
        average.lerp_(adam.vector, 1 / min(1 + epoch / 4, _AVERAGE_OVER) if recipe.averaged else 1)
        if epoch % every and epoch < recipe.epochs:
            continue
        error = _stop_error(scene, steady, member, stop, stop_batch) if judged else None
        curve.append((epoch, loss.item(), error))
        if recipe.patience is None or error is None:
            best_error = error or 0
        elif error < best_error:
            best, best_error, best_epoch = average.clone(), error, epoch
        elif epoch - best_epoch >= recipe.patience * (2 if batched else 1):
            break
    average.copy_(best)
    if not math.isfinite(best_error) or not average.isfinite().all():
        raise DataError("Training diverged. Lower `learning_rate`, or use fewer layers with sum aggregation.")
    weights = {name: tensor.cpu().numpy().copy() for name, tensor in steady.state_dict().items()}
    return TrainedNetwork(recipe, weights, best_error if judged else None, tuple(curve))


def _batches(
    scene: Scene, recipe: Recipe, member: int, rows: Rows, seed: int, batched: bool
) -> Iterator[tuple[Batch, torch.Tensor]]:
    def batch(people: Rows, random: np.random.Generator | None) -> tuple[Batch, torch.Tensor]:
        return make_batch(scene, recipe, member, people, random), as_tensor(scene.values[people], scene.device)

    if not batched:
        yield from itertools.repeat(batch(rows, None))
    random = np.random.default_rng(seed)
    while True:
        for people in np.array_split(random.permutation(rows), math.ceil(len(rows) / BATCH)):
            yield batch(np.sort(people), random)


@torch.no_grad()
def _stop_error(scene: Scene, network: Network, member: int, rows: Rows, whole: Batch | None) -> float:
    """In mini-batches, the same sample of ties is read each time."""
    random = np.random.default_rng(0)
    parts = (make_batch(scene, network.recipe, member, rows[part], random) for part in chunks(len(rows), BATCH))
    outputs = torch.cat([network(batch) for batch in ([whole] if whole else parts)])
    return losses.error(outputs, as_tensor(scene.values[rows], scene.device), calibrated=network.recipe.averaged)
