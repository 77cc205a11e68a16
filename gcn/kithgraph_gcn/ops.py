"""The few operations that NumPy and PyTorch spell differently.

With them a network has one forward pass. It is trained on tensors and scores on arrays, so scoring never waits for
PyTorch to load.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or a PyTorch tensor. The arguments of one call are all of one kind."""

_EPSILON = 1e-5  # added to a variance, as PyTorch's layer norm does by default


def relu(h: Array) -> Array:
    """Applies the ReLU in place."""
    return np.maximum(h, 0, out=h) if isinstance(h, np.ndarray) else h.relu_()


def exp(h: Array) -> Array:
    return np.exp(h) if isinstance(h, np.ndarray) else h.exp()


def log(h: Array) -> Array:
    return np.log(h) if isinstance(h, np.ndarray) else h.log()


def take(h: Array, rows: Array) -> Array:
    return h[rows] if isinstance(h, np.ndarray) else h.index_select(0, rows)


def side_by_side(parts: Sequence[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    return np.hstack(parts) if isinstance(parts[0], np.ndarray) else _torch().cat(parts, 1)


def linear(h: Array, weight: Array, bias: Array | None) -> Array:
    """Computes H Wᵀ + b."""
    if not isinstance(h, np.ndarray):
        return _torch().nn.functional.linear(h, weight, bias)
    product = (h.reshape(-1, h.shape[-1]) @ weight.T).reshape(*h.shape[:-1], len(weight))
    return product if bias is None else np.add(product, bias, out=product)


def layer_norm(h: Array, weight: Array, bias: Array) -> Array:
    if not isinstance(h, np.ndarray):
        return _torch().nn.functional.layer_norm(h, weight.shape, weight, bias, _EPSILON)
    h = h - h.mean(axis=1, keepdims=True)
    h /= np.sqrt(np.einsum("ij,ij->i", h, h) / h.shape[1] + _EPSILON)[:, None]
    h *= weight
    return np.add(h, bias, out=h)


def _torch() -> Any:
    import torch

    return torch
