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
from kithgraph_gcn.training.device import bfloat16_matmul
from kithgraph_gcn.training.optimizer import Optimizer
from kithgraph_gcn.training.trained import TrainedNetwork

_CHECKS_TO_JUDGE = 4  # checks before pruning: any sooner, a slow starter cannot be told from a loser
_CHECKS_AHEAD = 8  # checks over which pruning extrapolates the last two checks' gain. Gains shrink, so it is generous

BatchLoss = Callable[[Weights, int], torch.Tensor]
StoppingError = Callable[[Weights], float | None]


@dataclass(frozen=True, kw_only=True)
class Steps:
    most: int
    check: int
    """The number of steps between checks of the early-stopping error."""
    patience: int | None
    """The steps without a lower error after which training stops. None takes all steps and keeps the last weights."""
    learning_rate: float
    weight_decay: float
    averaged: bool = True
    """Whether to keep a running average of the weights, which is steadier than the last weights."""
    bar: float = math.inf
    """Training is pruned once the early-stopping error is plainly not going to get below this."""
    device: str = "cpu"
    same_shapes: bool = True
    """Whether the batches come in a few sizes only. `bfloat16_matmul` keeps megabytes for each size that it meets."""

    def with_config(self, config: ModelConfig) -> Self:
        """Applies the config's `learning_rate` and `epochs`. Those epochs count steps, and turn early stopping off."""
        steps = replace(self, learning_rate=config.learning_rate or self.learning_rate)
        return replace(steps, most=config.epochs, patience=None) if config.epochs else steps

    def train(self, initial: dict[str, Floats], batch_loss: BatchLoss, stopping_error: StoppingError) -> TrainedNetwork:
        """Trains, and keeps the weights with the lowest `stopping_error`, or the lowest training loss if it is None."""
        with bfloat16_matmul() if self.same_shapes else nullcontext():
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
