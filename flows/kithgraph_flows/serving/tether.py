"""A run of the deployment starts only while its `serve` is running, and ends when that does."""

import os
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kithgraph_core.errors import KithError, LockError
from kithgraph_cypher.database import Database
from kithgraph_flows.runtime.claim import Holder, serve_of

_LOOK_SECONDS = 0.2  # Asking for the parent's id costs nothing, so it is done often.
_GRACE_SECONDS = 5  # This is enough to free the lock and tell Prefect, unless a long computation holds the signal up.


@contextmanager
def tethered(db: Database, deployment: str, lease: float) -> Iterator[tuple[str, ...]]:
    """Gives the targets that are served, and ends this process if their `serve` goes during the block."""
    if not (serve := serve_of(db, deployment)):
        raise LockError(
            f"No `kithgraph serve` is running for the deployment '{deployment}', so this run wrote nothing. "
            "Start it again, or delete the deployment in Prefect."
        )
    done = threading.Event()
    threading.Thread(target=_watch, args=(db, serve, os.getppid(), lease, done), daemon=True).start()
    try:
        yield serve.scope.targets
    finally:
        done.set()


def _watch(db: Database, serve: Holder, parent: int, lease: float, done: threading.Event) -> None:
    if (socket.gethostname(), parent) == (serve.host, serve.process):
        while os.getppid() == parent and not done.wait(_LOOK_SECONDS):
            pass
    else:
        # A worker's run sees only the claim. One miss proves nothing, since a restart of Neo4j drops every claim.
        misses = 0
        while misses < 2 and not done.wait(lease / 2):
            with suppress(KithError):
                misses = 0 if serve_of(db, serve.scope.deployment) else misses + 1
    if not done.is_set():
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os._exit(1)
