"""Learning from unlabelled people by consistency regularisation, as in GRAND and temporal ensembling."""

from torch import Tensor

_MEMORY = 0.6  # share of the running mean that each step keeps, as in Laine and Aila
_RAMP_STEPS = 30  # over which the loss ramps up, since early predictions are mostly noise


class Consistency:
    """The squared distance of a step's probabilities, under dropout, from their sharpened running mean."""

    def __init__(self) -> None:
        self._mean: Tensor | None = None

    def __call__(self, logits: Tensor, step: int) -> Tensor:
        probabilities = logits.softmax(1)
        now = probabilities.detach()
        self._mean = now if self._mean is None else now.lerp(self._mean, _MEMORY)
        sharpened = self._mean.square() / self._mean.square().sum(1, keepdim=True)
        return min(1, step / _RAMP_STEPS) * (probabilities - sharpened).square().sum(1).mean()
