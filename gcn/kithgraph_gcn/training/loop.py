"""Training one recipe's network for one fold."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from kithgraph_gcn.arrays import Rows, chunks
from kithgraph_gcn.graph.autograd import on_device, tensor, times
from kithgraph_gcn.nn.network import Batch
from kithgraph_gcn.nn.weights import Weights
from kithgraph_gcn.training.batches import Loader
from kithgraph_gcn.training.consistency import Consistency
from kithgraph_gcn.training.dropout import Masks
from kithgraph_gcn.training.steps import Steps
from kithgraph_gcn.training.trained import TrainedNetwork

_CHECK_BATCHES, _CHECK_EPOCHS = 25, 5  # between early-stopping checks: averaged weights change only slowly


def train_network(loader: Loader, fold: int, seed: int, device: str, bar: float, *, batched: bool) -> TrainedNetwork:
    """Trains on the people visible to `fold`, and keeps the weights that did best on the early-stopping set.

    In mini-batches, the recipe's epochs count batches, and each check reads the same sample of ties.
    """
    loader = replace(loader, times=times, for_many_batches=batched)
    recipe, examples, masks = loader.recipe, loader.labels.examples, Masks(seed)
    task, (rows, stop) = examples.task, examples.split.train_and_stop(fold, examples.values.argmax(axis=1))
    if recipe.patience is None and not recipe.averaged:
        rows, stop = np.flatnonzero(examples.split.visible_to(fold)), stop[:0]
    random = np.random.default_rng(seed) if batched else None

    def batch(people: Rows, random: np.random.Generator | None) -> Batch:
        return Batch(*on_device(loader.batch(fold, people, random), device))

    def batches() -> Iterator[tuple[Batch, torch.Tensor]]:
        while random:
            for people in map(np.sort, np.array_split(random.permutation(rows), math.ceil(len(rows) / recipe.batch))):
                yield batch(people, random), tensor(examples.values[people], device)
        unknown = np.flatnonzero(~examples.split.visible_to(fold)) if recipe.consistency else rows[:0]
        yield from itertools.repeat((batch(np.append(rows, unknown), None), tensor(examples.values[rows], device)))

    def batch_loss(weights: Weights, step: int) -> torch.Tensor:
        inputs, values = next(to_learn)
        logits = recipe.network(weights, masks.dropout)(inputs)
        loss = task.loss(logits[: len(values)], values)
        loss = loss + consistency(logits[len(values) :], step) if recipe.consistency else loss
        return loss + recipe.l2 / 2 * weights["gcn.convolutions.0.weight"].square().sum() if recipe.l2 else loss

    def stop_batches(random: np.random.Generator | None) -> Iterator[Batch]:
        return (batch(stop[part], random) for part in chunks(len(stop), recipe.batch if batched else len(stop)))

    def stopping_error(weights: Weights) -> float | None:
        if not len(stop):
            return None
        logits = torch.cat(list(map(recipe.network(weights), to_stop or stop_batches(np.random.default_rng(0)))))
        loss = task.stopping_loss if recipe.averaged else task.loss
        return float(loss(logits, tensor(examples.values[stop], device)))

    # The batches of a deep network read much of the graph, so they are drawn again and not kept.
    too_big = batched and (recipe.layers > 2 or loader.tensors.space.mapped)
    to_stop = [] if too_big or not len(stop) else list(stop_batches(random))
    to_learn, consistency = batches(), Consistency()
    steps = Steps(
        most=recipe.epochs,
        check=_CHECK_BATCHES if batched else _CHECK_EPOCHS if recipe.averaged else 1,
        patience=recipe.patience,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        averaged=recipe.averaged,
        bar=bar,
        device=device,
        same_shapes=not batched or recipe.layers == 1,
    )
    return steps.train(loader.initial_weights(seed), batch_loss, stopping_error)
