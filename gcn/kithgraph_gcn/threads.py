"""Keeps small jobs to one thread.

Threads synchronise after every step. If another program has one of their cores, seconds of work can take many minutes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread(library: str) -> Iterator[None]:
    """Limits `library`, which is `torch` or `sklearn`, to one thread within the block. It imports the library."""
    if library == "torch":
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
    else:
        with _pools().limit(limits=1):
            yield


@cache
def _pools() -> ThreadpoolController:
    import sklearn.ensemble  # noqa: F401 - Only the pools of what is loaded can be limited.

    return ThreadpoolController()
