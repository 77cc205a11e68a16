"""Dropout masks that cost almost nothing to draw."""

import math

import numpy as np
import torch
from torch import Tensor

_PLACES = 1 << 16
_STRIDE = 40_503
"""`_PLACES` over the golden ratio, and odd: successive windows are far apart, and visit every place."""


def kept_scale(rate: float) -> float:
    """1 / (1 − rate), with the rate rounded to a multiple of 1/256."""
    return 256 / (256 - round(rate * 256))


class Masks:
    """Each mask is a window on a pool made once from random bytes. It depends on the seed, and not on the device."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.turn = 0
        self._pools: dict[float, Tensor] = {}

    def draw(self, rate: float, shape: tuple[int, ...], device: torch.device) -> Tensor:
        """0 with probability `rate`, else `kept_scale(rate)`."""
        count, cut = math.prod(shape), round(rate * 256)
        pool = self._pools.get(rate)
        if pool is None or len(pool) < count + _PLACES:
            noise = np.frombuffer(np.random.default_rng([self.seed, cut]).bytes(count + 2 * _PLACES), np.uint8)
            pool = self._pools[rate] = torch.from_numpy((noise >= cut) * np.float32(kept_scale(rate))).to(device)
        self.turn += 1
        start = self.turn * _STRIDE % _PLACES
        return pool[start : start + count].view(shape)

    def drop(self, h: Tensor, rate: float) -> Tensor:
        return h * self.draw(rate, h.shape, h.device) if rate else h
