"""Adam on one flat vector.

`torch.optim` imports PyTorch's compiler on first use, which takes longer than training a small graph.
"""

import torch
from torch import Tensor, nn


def flatten(module: nn.Module) -> Tensor:
    """One vector that holds all of the module's parameters: changing it changes them."""
    vector = nn.utils.parameters_to_vector(module.parameters()).detach()
    nn.utils.vector_to_parameters(vector, module.parameters())
    return vector


class Adam:
    """`l2` and `decay` have a factor for each parameter: an L2 penalty, and decoupled weight decay."""

    def __init__(self, module: nn.Module, rate: float, l2: list[float], decay: list[float]) -> None:
        self.parameters = list(module.parameters())
        self.vector = flatten(module)
        self.rate = rate
        self.steps = 0
        self.mean, self.square = torch.zeros_like(self.vector), torch.zeros_like(self.vector)
        sizes = torch.tensor([parameter.numel() for parameter in self.parameters])
        self.l2, self.decay = (torch.tensor(each).repeat_interleave(sizes).to(self.vector) for each in (l2, decay))

    def step(self, loss: Tensor) -> None:
        gradient = torch.cat([part.reshape(-1) for part in torch.autograd.grad(loss, self.parameters)])
        gradient.addcmul_(self.l2, self.vector)
        self.steps += 1
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square_(), 0.001)
        spread = (self.square / (1 - 0.999**self.steps)).sqrt_().add_(1e-8)
        self.vector.addcmul_(self.decay, self.vector, value=-self.rate)
        self.vector.addcdiv_(self.mean, spread, value=-self.rate / (1 - 0.9**self.steps))
