"""The training loop, for any network and any batches."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

import numpy as np
import torch

from kithgraph_core.config import ModelConfig
from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.nn.weights import Weights
from kithgraph_gcn.training.device import quick_products
from kithgraph_gcn.training.optimizer import Optimizer
from kithgraph_gcn.training.trained import TrainedNetwork

_CHECKS_TO_JUDGE = 4  # before which a slow starter cannot be told from a loser
_CHECKS_AHEAD = 8  # for which it is taken to gain as much as at its last two. Gains shrink, so that is generous

BatchLoss = Callable[[Weights, int], torch.Tensor]
StoppingError = Callable[[Weights], float | None]


@dataclass(frozen=True, kw_only=True)
class Steps:
    most: int
    check: int
    """Steps between looks at the stopping error."""
    patience: int | None
    """Steps without a lower one. With None all steps are taken, and the last weights are kept."""
    learning_rate: float
    weight_decay: float
    averaged: bool = True
    """Keep a running average of the weights, which is steadier than the last."""
    bar: float = math.inf
    """Give up once the stopping error is plainly not going to get under this."""
    device: str = "cpu"
    same_shapes: bool = True
    """Whether the batches come in a few sizes only. `quick_products` keeps megabytes for each size that it meets."""

    def under(self, config: ModelConfig) -> Self:
        """The config's `epochs` count steps, and are then all taken."""
        steps = replace(self, learning_rate=config.learning_rate or self.learning_rate)
        return replace(steps, most=config.epochs, patience=None) if config.epochs else steps

    def train(self, initial: dict[str, Floats], batch_loss: BatchLoss, stopping_error: StoppingError) -> TrainedNetwork:
        """The weights with the lowest `stopping_error`. Where that is None, the training loss serves."""
        with quick_products() if self.same_shapes else nullcontext():
            return self._train(initial, batch_loss, stopping_error)

    def _train(
        self, initial: dict[str, Floats], batch_loss: BatchLoss, stopping_error: StoppingError
    ) -> TrainedNetwork:
        optimizer = Optimizer(initial, self.learning_rate, self.weight_decay, self.device)
        kept = optimizer.averages if self.averaged else optimizer.weights
        best, best_error, best_step = initial, math.inf, 0
        curve, losses, errors = [], [], []
        first_error = stopping_error(optimizer.averages) or 0
        for step in range(1, self.most + 1):
            loss = batch_loss(optimizer.weights, step)
            losses.append(loss.item())
            optimizer.step(loss)
            if step % self.check and step < self.most:
                continue
            with torch.no_grad():
                error = stopping_error(kept)
            curve.append((step, fmean(losses), error))
            errors.append(fmean(losses) if error is None else error)
            losses.clear()
            if errors[-1] < best_error if self.patience else step == self.most:
                best = {name: kept[name].detach().cpu().numpy().copy() for name in initial}
                best_error, best_step = errors[-1], step
            if self.patience and (step - best_step >= self.patience or self._is_behind(errors)):
                break
        if not math.isfinite(best_error) or not all(np.isfinite(array).all() for array in best.values()):
            raise DataError("Training diverged. Lower `learning_rate`, or use fewer layers with sum aggregation.")
        return TrainedNetwork(best, best_error, tuple(curve), first_error)

    def _is_behind(self, errors: list[float]) -> bool:
        if len(errors) < _CHECKS_TO_JUDGE:
            return False
        return min(*errors, errors[-1] - _CHECKS_AHEAD * (errors[-3] - errors[-1]) / 2) > self.bar
