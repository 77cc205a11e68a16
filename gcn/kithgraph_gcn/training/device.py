"""Choosing the CPU or the GPU. The process that trains makes the choice, since it may be a Dask worker."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import torch

from kithgraph_core.errors import ConfigError


def device_for(wanted: str) -> str:
    """Gives `cuda` if `wanted` allows it and the GPU works, and otherwise `cpu`."""
    if wanted == "cuda" and not _cuda_works():
        raise ConfigError('device = "cuda", but PyTorch finds no GPU that it has kernels for. Use "auto" or "cpu".')
    return "cuda" if wanted != "cpu" and _cuda_works() else "cpu"


@cache
def _cuda_works() -> bool:
    """Runs a kernel, since PyTorch calls a GPU available even if it was built without kernels for that GPU."""
    if not torch.cuda.is_available():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(2, device="cuda").sum().item() == 2)
    except RuntimeError:
        return False


@contextmanager
def bfloat16_matmul() -> Iterator[None]:
    """Lets oneDNN multiply dense matrices, in bfloat16 where that is quicker. Training tolerates the rounding.
    On AMD processors oneDNN is twice as fast as the default even in float32. The setting needs PyTorch 2.9."""
    settings = getattr(torch.backends.mkldnn, "matmul", SimpleNamespace(fp32_precision=None))
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before
