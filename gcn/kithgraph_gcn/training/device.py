"""Which device does the work. It is chosen in the process that does it, which may be a Dask worker."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace

import torch

from kithgraph_core.errors import ConfigError


def device_for(wanted: str) -> str:
    """`cuda` if that is wanted or allowed, and works."""
    if wanted == "cuda" and not _cuda_works():
        raise ConfigError('device = "cuda", but PyTorch finds no GPU that it has kernels for. Use "auto" or "cpu".')
    return "cuda" if wanted != "cpu" and _cuda_works() else "cpu"


@cache
def _cuda_works() -> bool:
    """PyTorch calls a card available even if it was built without kernels for it. Only running one tells."""
    if not torch.cuda.is_available():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(2, device="cuda").sum().item() == 2)
    except RuntimeError:
        return False


@contextmanager
def quick_products() -> Iterator[None]:
    """Let oneDNN multiply dense matrices, in bfloat16 if the processor is quicker at that. Training bears the
    rounding. On AMD's processors it is twice as fast as the default even without. PyTorch has this from 2.9 on."""
    settings = getattr(torch.backends.mkldnn, "matmul", SimpleNamespace(fp32_precision=None))
    before, settings.fp32_precision = settings.fp32_precision, "bf16"
    try:
        yield
    finally:
        settings.fp32_precision = before
