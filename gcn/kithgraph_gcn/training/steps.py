"""Training any network on batches that the caller draws, with a running average of its weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar, cast

import torch
from torch.optim.swa_utils import AveragedModel

from kithgraph_core.config import ModelConfig
from kithgraph_gcn.training.loop import TrainedNetwork, adam, moving_average, weights_of

N = TypeVar("N", bound=torch.nn.Module)


@dataclass(frozen=True, kw_only=True)
class Steps:
    """`check` and `patience` count steps. The config's `epochs` count steps too, and are then all taken."""

    most: int
    check: int
    patience: int
    learning_rate: float
    weight_decay: float

    def train(
        self,
        network: N,
        config: ModelConfig,
        batch_loss: Callable[[int], torch.Tensor],
        stopping_error: Callable[[N], float | None],
    ) -> TrainedNetwork:
        """The averaged weights with the lowest `stopping_error`. Where that is None, the last batch's loss serves."""
        steps = config.epochs or self.most
        optimizer = adam(network, config.learning_rate or self.learning_rate, self.weight_decay)
        average = AveragedModel(network, multi_avg_fn=moving_average).eval()
        kept = cast(N, average.module)
        best, best_error, best_step = weights_of(network), math.inf, 0
        curve, losses = [], []
        for step in range(1, steps + 1):
            loss = batch_loss(step)
            losses.append(loss.item())
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            average.update_parameters(network)
            if step % self.check and step < steps:
                continue
            with torch.no_grad():
                error = stopping_error(kept)
            error = losses[-1] if error is None else error
            curve.append((step, fmean(losses), error))
            losses.clear()
            if error < best_error or config.epochs:
                best, best_error, best_step = weights_of(kept), error, step
            elif step - best_step >= self.patience:
                break
        return TrainedNetwork(best, best_error, tuple(curve))
