"""One run's surroundings: its connection, its lock and its record."""

from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, Self

from kithgraph_core.connection import find_connection
from kithgraph_core.errors import KithError
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.outputs import refuse_foreign
from kithgraph_cypher.read.runs import standing_run
from kithgraph_cypher.write.lock import Lock, wait_until_free
from kithgraph_cypher.write.runs import fail_run, save_run
from kithgraph_flows.caller import progress, public
from kithgraph_flows.job import Job
from kithgraph_flows.store.models import ModelStore

Kind = Literal["train", "predict", "rollback"]


class OvertakenError(Exception):
    """Another run finished after this one began to read, so what it read may be out of date."""


class Run:
    """Use it in a `with` block. Nothing is written before `begin`, so a mistake that is found early leaves no trace."""

    def __init__(self, job: Job, kind: Kind) -> None:
        self.job = job
        self.record = RunRecord(kind=kind, selection=job.selection, settings=job.settings)
        self.record.seconds["select"] = round(job.seconds, 3)
        self._stack = ExitStack()
        self._begun = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.db = stack.enter_context(Database(find_connection()))
            self.lock = Lock(self.db, self.job.target, self.job.config.serve.lock_seconds, progress)
            wait_until_free(self.db, self.job.target, progress)
            self.current = self._standing()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._stack:
            if error and self._begun:
                with suppress(KithError):  # Then the next run marks it, and until then its lapsed lock shows it.
                    self.db.version()  # Fails at once if the server is away.
                    fail_run(self.db, self.record, public(error).message)

    @cached_property
    def store(self) -> ModelStore:
        return ModelStore(self.job.config.store, self.db, self.job.target, self.job.selection.labels)

    def begin(self) -> None:
        """Take the lock, and show the run as running."""
        refuse_foreign(self.db, self.job.target, self.job.selection.labels)
        self._stack.enter_context(self.lock)
        standing = self._standing()
        if (standing and standing.id) != (self.current and self.current.id):
            raise OvertakenError
        self._begun = True
        save_run(self.lock, self.record)

    def finish(self, status: Literal["complete", "refused"], reason: str | None = None) -> RunRecord:
        self.record.status, self.record.finished = status, datetime.now(UTC)
        self.record.reason = reason or self.record.reason
        save_run(self.lock, self.record)
        return self.record

    def follow(self, kind: Kind) -> None:
        """Begin another run on the same reading, under the same lock."""
        done = self.record
        self.record = RunRecord(
            kind=kind, selection=done.selection, fingerprint=done.fingerprint, baseline=done.baseline
        )
        self.record.counts.update(done.counts)
        save_run(self.lock, self.record)

    def _standing(self) -> RunRecord | None:
        return standing_run(self.db, self.job.target, self.job.selection.labels)
