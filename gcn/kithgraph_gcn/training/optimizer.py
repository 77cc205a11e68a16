"""AdamW, and a running average of the weights."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from kithgraph_gcn.arrays import Floats

_AVERAGE_OVER = 15  # steps that the running average spans; early on, it spans a quarter of the steps so far
_DEFAULTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class Optimizer:
    """Calls `torch.optim`'s functional AdamW, since its class takes two seconds to import PyTorch's compiler.

    All weights lie in one vector, so a step is three calls however many there are. Only the weight matrices decay:
    not biases, norms, votes or λ.
    """

    def __init__(self, initial: dict[str, Floats], learning_rate: float, weight_decay: float, device: str) -> None:
        matrices = {name: each for name, each in initial.items() if name.endswith(".weight") and each.ndim > 1}
        self._initial, self._learning_rate = matrices | initial, learning_rate
        self._vector = torch.cat([torch.from_numpy(each).flatten() for each in self._initial.values()]).to(device)
        self._averages, self._moments = self._vector.clone(), self._vector.new_zeros(2, len(self._vector))
        decaying = sum(each.size for each in matrices.values())
        self._groups = [
            (part, decay, self._vector.new_zeros(()))
            for part, decay in ((slice(decaying), weight_decay), (slice(decaying, None), 0.0))
            if len(self._vector[part])
        ]
        self._steps = 0
        self.weights = {name: each.requires_grad_() for name, each in self._named(self._vector).items()}
        self.averages = self._named(self._averages)

    def step(self, loss: Tensor) -> None:
        gradient = torch.cat([each.flatten() for each in torch.autograd.grad(loss, [*self.weights.values()])])
        for part, decay, steps in self._groups:
            first, second = self._moments[:, part]
            adamw(
                params=[self._vector[part]],
                grads=[gradient[part]],
                exp_avgs=[first],
                exp_avg_sqs=[second],
                max_exp_avg_sqs=[],
                state_steps=[steps],
                **_DEFAULTS,
                lr=self._learning_rate,
                weight_decay=decay,
                fused=True,
            )
        self._steps += 1
        self._averages.lerp_(self._vector, 1 / min(1 + (self._steps - 1) / 4, _AVERAGE_OVER))

    def _named(self, vector: Tensor) -> dict[str, Tensor]:
        parts = torch.split(vector, [each.size for each in self._initial.values()])
        return {name: it.view(each.shape).data for (name, each), it in zip(self._initial.items(), parts, strict=True)}
