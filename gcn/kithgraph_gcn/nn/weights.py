"""A network's named weights, their initialisation, and the linear layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.ops import Array, linear

Weights = Mapping[str, Array]
Dropout = Callable[[Any], Any]


def no_dropout(h: Any) -> Any:
    return h


def glorot(random: np.random.Generator, rows: int, columns: int, gain: float = 1) -> Floats:
    """Draws weights by Glorot and Bengio's uniform initialisation."""
    bound = gain * np.sqrt(6 / (rows + columns))
    return random.uniform(-bound, bound, (rows, columns)).astype(np.float32)


@dataclass(frozen=True)
class Linear:
    weight: Array
    bias: Array

    @staticmethod
    def initial(
        name: str, inputs: int, outputs: int, random: np.random.Generator, gain: float = 1
    ) -> dict[str, Floats]:
        return {f"{name}.weight": glorot(random, outputs, inputs, gain), f"{name}.bias": np.zeros(outputs, np.float32)}

    @classmethod
    def of(cls, weights: Weights, name: str) -> Self:
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def __call__(self, h: Array) -> Array:
        return linear(h, self.weight, self.bias)
