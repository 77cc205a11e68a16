"""Keeps small jobs to one thread, and spreads over several the work that falls into independent parts.

A library's own threads synchronise after every step. If another program has one of their cores, seconds of work can
take many minutes.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from kithgraph_gcn.workers import cores

T = TypeVar("T")
_MOST_THREADS = 4  # Each holds a part's arrays, and more would mostly wait for the GIL.


def in_threads(work: Callable[[slice], T], parts: list[slice]) -> Iterator[T]:
    """Does `work` on a few `parts` at a time, and gives the results in order. NumPy and SciPy free the GIL for it."""
    threads = min(len(parts), cores(), _MOST_THREADS) if parts[1:] else 1
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(parts), threads):
            yield from (pool.map if threads > 1 else map)(work, parts[first : first + threads])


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
