"""The loss, and the held-out error by which training stops and recipes race."""

import torch
from torch import Tensor
from torch.nn import functional

_HUBER = 1.5
_SHARPNESS = (0.5, 0.7, 1.0, 1.4, 2.0, 3.0)


def loss(outputs: Tensor, values: Tensor) -> Tensor:
    """Softmax cross-entropy for classes; for a number, squared error that turns linear far out."""
    if values.shape[1] == 1:
        return functional.huber_loss(outputs, values, delta=_HUBER)
    return -(outputs.T.contiguous().log_softmax(0).T * values).sum() / len(values)


def error(outputs: Tensor, values: Tensor, *, calibrated: bool) -> float:
    """The loss; if `calibrated`, at the best temperature, since a timid or bold model is mended later."""
    scales = _SHARPNESS if calibrated and values.shape[1] > 1 else (1.0,)
    return float(torch.stack([loss(outputs * scale, values) for scale in scales]).min())
