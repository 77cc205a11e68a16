"""A second Python process, which loads PyTorch while this one reads the graph, and then trains beside it.

This module imports nothing that is slow, so that a command can start a helper before anything else.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

waiting: list["Helper"] = []
"""Those that were started early, and that no training has taken yet."""


class HelperError(Exception):
    """The helper has ended, as it does on any error. The job can be done here instead, where the error shows."""


class Helper:
    """It ends when its pipe closes, so it cannot outlive this process, however that ends."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for this process to answer.
        )

    def __call__(self, job: object, inputs: bytes | None) -> Any:
        """`job(*inputs)`, where `inputs` is a pickled tuple, or None for the same as last time."""
        to_it, from_it = self._process.stdin, self._process.stdout
        assert to_it
        assert from_it
        try:
            pickle.dump((pickle.dumps(job), inputs), to_it)
            to_it.flush()
            return pickle.load(from_it)
        except Exception:  # A broken pipe shows as many kinds, and the caller must never be left waiting.
            raise HelperError from None

    def close(self) -> None:
        self._process.kill()
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            pass


def start_early() -> None:
    """For a process that is about to train."""
    if cores() > 1 and not waiting and "torch" not in sys.modules:
        waiting.append(Helper())


def dismiss() -> None:
    """Where a training has no use for them, so that they hold no memory."""
    while waiting:
        waiting.pop().close()


def cores() -> int:
    """That this process may use."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(found, int(limit)) if limit.isdigit() and int(limit) else found


def _serve() -> None:
    answers, orders = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[tuple[bytes, bytes | None]]()
    os.dup2(2, 1)  # What a library prints must not reach the pipe.
    threading.Thread(target=_listen, args=(sys.stdin.buffer, orders), daemon=True).start()
    gc.disable()  # Imports make a million objects that live to the end.
    for module in ("kithgraph_gcn.problems.values.estimators.gcn", "kithgraph_gcn.training.loop"):
        __import__(module)
    gc.freeze()
    gc.enable()
    while True:
        job, pickled = orders.get()
        if pickled:
            inputs, pickled = pickle.loads(pickled), None
        pickle.dump(pickle.loads(job)(*inputs), answers)
        answers.flush()


def _listen(pipe: IO[bytes], orders: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            orders.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    try:
        _serve()
    finally:
        os._exit(1)
