"""Training one network."""

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.nn.network import Batch, Network
from kithgraph_gcn.training.adam import Adam, flatten
from kithgraph_gcn.training.batches import Loader

BATCH = 512
_AVERAGE_OVER = 15  # epochs, once a quarter of those so far is as many
_CHECK_BATCHES, _CHECK_EPOCHS = 25, 5  # between looks at the stopping error, which an average moves slowly


@dataclass(frozen=True)
class TrainedNetwork:
    weights: dict[str, Floats]
    error: float = 0
    """On the people who stopped it, if any did."""
    curve: tuple[tuple[int, float, float | None], ...] = ()
    """Epoch, training loss and stopping error."""

    def network(self, loader: Loader) -> Network:
        network = loader.network()
        network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
        return network.eval()


def train_network(loader: Loader, fold: int, seed: int, *, batched: bool) -> TrainedNetwork:
    """Fit on the people whom `fold` may see, and keep the weights that did best on those who stop it.

    In mini-batches, the recipe's epochs count batches.
    """
    recipe, task, split = loader.recipe, loader.labels.examples.task, loader.labels.examples.split
    rows, stop = split.train_and_stop(fold)
    validates = recipe.patience is not None or recipe.averaged
    if not validates:
        rows = np.flatnonzero(split.visible_to(fold))
    network = loader.network(seed)
    steady = copy.deepcopy(network).eval()
    names = [name for name, _ in network.named_parameters()]
    adam = Adam(
        network,
        recipe.learning_rate,
        l2=[recipe.l2 * (name == "gcn.convolutions.0.weight") for name in names],
        decay=[recipe.weight_decay * (name.endswith(".weight") and "norms" not in name) for name in names],
    )
    average = flatten(steady)
    best, best_error, best_epoch, curve = average, math.inf, 0, []
    stop_batch = loader.batch(fold, stop) if validates and not batched else None
    every = _CHECK_BATCHES if batched else _CHECK_EPOCHS if recipe.averaged else 1
    for epoch, (batch, values) in zip(
        range(1, recipe.epochs + 1), _batches(loader, fold, rows, seed, batched), strict=False
    ):
        loss = task.loss(network(batch), values)
        adam.step(loss)
        average.lerp_(adam.vector, 1 / min(1 + epoch / 4, _AVERAGE_OVER) if recipe.averaged else 1)
        if epoch % every and epoch < recipe.epochs:
            continue
        error = _stopping_error(loader, steady, fold, stop, stop_batch) if validates else None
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
    return TrainedNetwork(weights, best_error, tuple(curve))


def _batches(loader: Loader, fold: int, rows: Rows, seed: int, batched: bool) -> Iterator[tuple[Batch, torch.Tensor]]:
    def batch(people: Rows, random: np.random.Generator | None) -> tuple[Batch, torch.Tensor]:
        return loader.batch(fold, people, random), loader.tensor(loader.labels.examples.values[people])

    if not batched:
        yield from itertools.repeat(batch(rows, None))
    random = np.random.default_rng(seed)
    while True:
        for people in np.array_split(random.permutation(rows), math.ceil(len(rows) / BATCH)):
            yield batch(np.sort(people), random)


@torch.no_grad()
def _stopping_error(loader: Loader, network: Network, fold: int, rows: Rows, whole: Batch | None) -> float:
    """In mini-batches, the same sample of ties is read each time."""
    random, examples = np.random.default_rng(0), loader.labels.examples
    parts = (loader.batch(fold, rows[part], random) for part in chunks(len(rows), BATCH))
    logits = torch.cat([network(batch) for batch in ([whole] if whole else parts)])
    loss = examples.task.stopping_loss if loader.recipe.averaged else examples.task.loss
    return float(loss(logits, loader.tensor(examples.values[rows])))
