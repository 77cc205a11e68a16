"""Dropout masks that cost almost nothing to draw."""

import math

import numpy as np
import torch
from torch import Tensor

_SLACK = 1 << 17


class Masks:
    """Each mask is a window, at a random place, on a pool made once from random bytes.

    The rate is rounded to a multiple of 1/256. The masks depend on the seed alone, not on the device.
    """

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._pools: dict[float, Tensor] = {}

    def draw(self, rate: float, shape: tuple[int, ...], device: torch.device) -> Tensor:
        """0 with probability `rate`, else 1 / (1 − rate)."""
        count = math.prod(shape)
        pool = self._pools.get(rate)
        if pool is None or len(pool) < count + _SLACK // 2:
            cut = round(rate * 256)
            kept = np.frombuffer(self._random.bytes(count + _SLACK), np.uint8) >= cut
            pool = self._pools[rate] = torch.from_numpy(kept * np.float32(256 / (256 - cut))).to(device)
        start = int(self._random.integers(len(pool) - count))
        return pool[start : start + count].view(shape)

    def drop(self, h: Tensor, rate: float) -> Tensor:
        return h * self.draw(rate, h.shape, h.device) if rate else h
