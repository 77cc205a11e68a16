"""Which device does the work. It is chosen in the process that does it, which may be a Dask worker."""

import warnings
from functools import cache

import torch


def device_for(wanted: str) -> str:
    """`cuda` if that is wanted or allowed, and works. So a model that was trained on a GPU scores anywhere."""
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
