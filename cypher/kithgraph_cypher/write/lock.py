"""One run at a time for a target, across processes and hosts. The lock is a `(:KithTarget)` node."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

import neo4j

from kithgraph_core.errors import KithError, LockError
from kithgraph_core.progress import Progress, silent
from kithgraph_cypher.database import Database
from kithgraph_cypher.faults import QueryError
from kithgraph_cypher.query import query

T = TypeVar("T")
LEASE_SECONDS = 30  # longer than a pause for garbage collection, and short enough to wait out


def is_locked(db: Database, target: str) -> bool:
    return bool(db.read(query("lock/holder"), name=target))


def announced(db: Database, name: str) -> list[str]:
    """Gives what clients show with `Database.announcing`. It asks as a writer, so a cluster's leader answers."""
    database = db.read(query("identity"))[0]["name"]
    return [row["text"] for row in db.write(query("lock/announced"), database=database, name=name)]


def wait_until_free(db: Database, target: str, progress: Progress = silent) -> None:
    """It ends when the holder finishes, or, if the holder died, when its lease does."""
    if is_locked(db, target):
        progress(f"Waiting for another run on '{target}' to finish")
        while is_locked(db, target):
            time.sleep(0.5)


class Lock:
    """Use it in a `with` block, which waits its turn. A thread renews the lease, which runs by the server's clock."""

    def __init__(self, db: Database, target: str, seconds: float = LEASE_SECONDS, progress: Progress = silent) -> None:
        self.db, self.target = db, target
        self.holder = uuid.uuid4().hex
        self.turn = 0
        """Grows with each holder, so it orders a target's runs whatever their hosts' clocks say."""
        self._seconds, self._progress = seconds, progress
        self._done = threading.Event()
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        while not self._take():
            wait_until_free(self.db, self.target, self._progress)
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._renewer.join()
        with suppress(KithError):  # Then the lease runs out.
            self.db.version()  # Fails at once if the server is away.
            self.db.write(query("lock/release"), name=self.target, holder=self.holder)

    def write(self, text: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.transaction(lambda tx: list(tx.run(text, parameters)))

    def confirm(self) -> None:
        """Renews the lease, or raises if the lock has been lost."""
        self.transaction(lambda _: None)

    def transaction(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        """Run `work`, and commit it only if the lock is still ours.

        The lock's node is taken last, so that pages are written side by side and only commit in turn. The time limit
        frees what a paused holder's open transaction has taken.
        """

        def checked(tx: neo4j.ManagedTransaction) -> T:
            result = work(tx)
            if tx.run(query("lock/renew"), name=self.target, seconds=self._seconds).value() != [self.holder]:
                raise LockError(f"This run lost the lock on '{self.target}', and has stopped writing. Run it again.")
            return result

        try:
            return self.db.transaction(checked, timeout=self._seconds)
        except QueryError as error:
            if _ran_out(error):
                raise LockError(
                    f"A write for '{self.target}' outlasted its lock ({self._seconds:g} s), and was undone. Run again."
                ) from None
            raise

    def _take(self) -> bool:
        try:
            self.db.write(query("lock/constraint"))
        except QueryError as error:
            if "AlreadyExists" not in error.code:  # Two first runs can both find that it is missing.
                raise
        text, given = query("lock/take"), {"name": self.target, "holder": self.holder, "seconds": self._seconds}
        try:
            taken = self.db.transaction(lambda tx: tx.run(text, given).value(), timeout=self._seconds)
        except QueryError as error:
            if _ran_out(error):
                return False
            raise
        self.turn = taken[0] if taken else 0
        return bool(taken)

    def _keep(self) -> None:
        while not self._done.wait(self._seconds / 3):
            with suppress(KithError):  # The run's next write finds out what is wrong.
                self.confirm()


def _ran_out(error: QueryError) -> bool:
    return "TimedOut" in error.code or error.code in ("Terminated", "LockClientStopped")
