"""Dropout whose masks cost almost nothing to draw."""

import math

import numpy as np
import torch
from torch import Tensor

from kithgraph_gcn.graph.autograd import Masked, SparseTensor
from kithgraph_gcn.nn.weights import Dropout, no_dropout

_PLACES = 1 << 16  # offsets in the pool at which a mask may start: more than a training has steps
_STRIDE = 40_503  # `_PLACES` over the golden ratio, and odd: successive windows are far apart, and visit every place


class Masks:
    """Dropout masks, each a window on one pool of random bytes. They depend on the seed, and not on the device."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.turn = 0
        self._pools: dict[float, Tensor] = {}

    def draw(self, rate: float, like: Tensor) -> Tensor:
        """Gives a mask that is 0 with probability `rate`, rounded to a multiple of 1/256, and else 1 / (1 − rate)."""
        count, cut = math.prod(like.shape), round(rate * 256)
        pool = self._pools.get(rate)
        if pool is None or len(pool) < count + _PLACES:
            noise = np.frombuffer(np.random.default_rng([self.seed, cut]).bytes(count + 2 * _PLACES), np.uint8)
            pool = self._pools[rate] = torch.from_numpy((noise >= cut) * np.float32(256 / (256 - cut))).to(like.device)
        self.turn += 1
        start = self.turn * _STRIDE % _PLACES
        return pool[start : start + count].view(like.shape)

    def dropout(self, rate: float) -> Dropout:
        def drop(h: Tensor | SparseTensor) -> Tensor | Masked:
            return Masked(h, self.draw(rate, h.values)) if isinstance(h, SparseTensor) else h * self.draw(rate, h)

        return drop if rate else no_dropout
