"""Worker processes, which load PyTorch while this one reads the graph, and then train beside it.

A command starts its first worker before anything else, as a fork where that is safe. Any other is a fresh interpreter.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from joblib.externals import loky
from threadpoolctl import threadpool_limits

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENVIRONMENT = _ONE_THREAD | {"PYTHONSAFEPATH": "1"}  # so that no file in the working folder is imported
_WITHOUT_TORCH = "kithgraph_gcn.problems.values.estimators.gcn"  # what both a worker and its parent must import
_POLL_SECONDS = 0.2  # A worker checks this often that its parent is alive. The check costs almost nothing.

waiting: list["Worker"] = []
"""The workers that were started early, and that no training has taken yet."""
_last_inputs: list[Any] = []
"""The inputs that this process was last sent, if it is a worker."""


class Worker:
    """One process, which keeps the inputs from one job to the next."""

    def __init__(self, *, forked: bool = False) -> None:
        """A `forked` worker inherits the libraries that both processes need, which saves it a second of imports."""
        how: dict[str, Any] = {"context": multiprocessing.get_context("fork")} if forked else {"env": _ENVIRONMENT}
        if forked:
            import_module(_WITHOUT_TORCH)
        self._pool = loky.ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), **how)
        self.started = self._pool.submit(os.getpid)

    def __call__(self, job: Callable[..., Any], inputs: bytes | None) -> Any:
        """Gives `job(*inputs)`, where `inputs` is a pickled tuple, or None for the same as last time."""
        return self._pool.submit(_run_job, job, inputs).result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def start(count: int, *, forked: bool = False) -> list[Worker]:
    """Starts up to `count` workers. Where none can start, as in a working folder that is gone, training is alone."""
    started: list[Worker] = []
    with suppress(OSError):
        started.extend(Worker(forked=forked) for _ in range(count))
    return started


@contextmanager
def started_early() -> Iterator[None]:
    """Starts a worker for a block that is about to train, and ends it if no training took it."""
    if cores() > 1 and not waiting and "torch" not in sys.modules:
        # A fork would copy the locks of other threads without the threads. On macOS, system libraries hold some too.
        waiting.extend(start(1, forked=sys.platform == "linux" and threading.active_count() == 1))
    try:
        yield
    finally:
        dismiss()


def dismiss() -> None:
    """Ends the waiting workers where a training has no use for them, so that they hold no memory."""
    while waiting:
        waiting.pop().close()


def cores() -> int:
    """Counts the cores that this process may use, within a container's quota and `OMP_NUM_THREADS`."""
    if multiprocessing.current_process().daemon:  # Such a process, as in a user's own pool, may start no other.
        return 1
    found, limit = int(loky.cpu_count()), os.environ.get("OMP_NUM_THREADS", "")
    return min(found, int(limit)) if limit.isdigit() and int(limit) else found


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    threading.Thread(target=_exit_with_parent, args=(parent,), daemon=True).start()
    # Loky replaces a worker that has grown by 300 MB, taking that for a leak. Ours grow by the graph, and must keep it.
    loky.process_executor._USE_PSUTIL = False
    gc.disable()  # Imports make a million objects that live to the end.
    os.environ.update(_ONE_THREAD)
    threadpool_limits(1)  # A fork has loaded NumPy's libraries before it could read those variables.
    for module in (_WITHOUT_TORCH, "kithgraph_gcn.training.loop"):
        import_module(module)
    gc.freeze()
    gc.enable()


def _exit_with_parent(parent: int) -> None:
    """Ends this worker when its parent is killed, which loky would not notice."""
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(0)


def _run_job(job: Callable[..., Any], inputs: bytes | None) -> Any:
    if inputs:
        _last_inputs[:] = pickle.loads(inputs)
    return job(*_last_inputs)
