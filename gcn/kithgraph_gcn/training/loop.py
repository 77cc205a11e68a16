"""Training one network."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.nn.network import Batch, Network
from kithgraph_gcn.training.batches import Loader

BATCH = 512  # people: their sampled neighbourhoods still fit the processor's cache
_AVERAGE_OVER = 15  # epochs, once a quarter of those so far is as many
_CHECK_BATCHES, _CHECK_EPOCHS = 25, 5  # between looks at the stopping error, which an average moves slowly


@dataclass(frozen=True)
class TrainedNetwork:
    weights: dict[str, Floats]
    error: float = 0
    """On the people who stopped it, if any did."""
    curve: tuple[tuple[int, float, float | None], ...] = ()
    """Epoch, training loss and stopping error."""
    _built: dict[str, Network] = field(default_factory=dict, init=False, repr=False, compare=False)

    def network(self, loader: Loader) -> Network:
        """Built once for each device, since a member scores many graphs."""
        if loader.device not in self._built:
            network = loader.network().eval()
            network.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
            self._built[loader.device] = network
        return self._built[loader.device]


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
    optimizer, first_weight = (
        adam(network, recipe.learning_rate, recipe.weight_decay),
        network.gcn.get_parameter("convolutions.0.weight"),
    )
    average = AveragedModel(network, multi_avg_fn=moving_average).eval() if recipe.averaged else None
    best, best_error, best_epoch, curve = weights_of(network), math.inf, 0, []
    stop_batch = loader.batch(fold, stop) if validates and not batched else None
    every = _CHECK_BATCHES if batched else _CHECK_EPOCHS if recipe.averaged else 1
    for epoch, (batch, values) in zip(
        range(1, recipe.epochs + 1), _batches(loader, fold, rows, seed, batched), strict=False
    ):
        loss = task.loss(network(batch), values)
        optimizer.zero_grad()
        penalty = recipe.l2 / 2 * first_weight.square().sum() if recipe.l2 else 0
        torch.autograd.backward(loss + penalty)
        optimizer.step()
        if average:
            average.update_parameters(network)
        if epoch % every and epoch < recipe.epochs:
            continue
        kept = cast(Network, average.module) if average else network
        error = _stopping_error(loader, kept.eval(), fold, stop, stop_batch) if validates else None
        network.train()
        curve.append((epoch, loss.item(), error))
        if recipe.patience is None and epoch < recipe.epochs:  # Only the last weights count.
            continue
        if recipe.patience is None or error is None or error < best_error:
            best, best_error, best_epoch = weights_of(kept), error or 0, epoch
        elif epoch - best_epoch >= recipe.patience * (2 if batched else 1):
            break
    if not math.isfinite(best_error) or not all(np.isfinite(array).all() for array in best.values()):
        raise DataError("Training diverged. Lower `learning_rate`, or use fewer layers with sum aggregation.")
    return TrainedNetwork(best, best_error, tuple(curve))


class _AdamW(torch.optim.AdamW):
    def _accelerator_graph_capture_health_check(self) -> None:
        """PyTorch would ask the GPU before each step, even of a CPU's weights, and fail if the card is unusable."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check  # its name in earlier releases


def adam(network: torch.nn.Module, learning_rate: float, weight_decay: float) -> torch.optim.AdamW:
    """Only weight matrices decay: not biases, norms, votes or λ."""
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for name, parameter in network.named_parameters():
        (matrices if name.endswith(".weight") and parameter.ndim > 1 else others).append(parameter)
    groups = [{"params": matrices, "weight_decay": weight_decay}, {"params": others, "weight_decay": 0}]
    return _AdamW(groups, learning_rate, fused=True)


def moving_average(averages: Sequence[Tensor], newest: Sequence[Tensor], count: Tensor | int) -> None:
    weight = 1 / min(1 + (int(count) + 1) / 4, _AVERAGE_OVER)
    for average, parameter in zip(averages, newest, strict=True):
        average.lerp_(parameter, weight)


def member_seed(seed: int, member: int) -> int:
    return int(np.random.SeedSequence([seed, member]).generate_state(1)[0])


def weights_of(network: torch.nn.Module) -> dict[str, Floats]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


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
