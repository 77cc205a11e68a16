"""One run's surroundings: its connection, its lock and its record."""

from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal, Self

from kithgraph_core.errors import KithError
from kithgraph_core.graph import GraphData
from kithgraph_core.progress import prefixed
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.read.extract import extract, narrowed
from kithgraph_cypher.read.outputs import refuse_foreign
from kithgraph_cypher.read.personal import personal_properties
from kithgraph_cypher.read.runs import standing_run
from kithgraph_cypher.write.lock import Lock, wait_until_free
from kithgraph_cypher.write.runs import as_failed, fail_run, note_failure, save_run
from kithgraph_flows.runtime.caller import CALLER, OvertakenError, SharedGraph, public
from kithgraph_flows.spec import Job
from kithgraph_flows.store.models import ModelStore

Kind = Literal["train", "predict", "rollback"]


class Run(ExitStack):
    """Use it in a `with` block. Before `begin`, a mistake leaves no trace but a line in its target's history.

    Tasks only read it. The flow notes what they return.
    """

    def __init__(self, job: Job, kind: Kind) -> None:
        super().__init__()
        self.job, self.caller = job, CALLER.get()
        self.db, self.seconds = self.caller.db, {"select": round(job.seconds, 3)}
        self.record = RunRecord(kind=kind, selection=job.selection, settings=job.settings, excluded=job.excluded)
        self.lock = Lock(self.db, job.target, job.config.serve.lock_seconds, self.caller.progress)
        self.tell = prefixed(self.caller.progress, job.target)
        self.failure: RunRecord | None = None
        """What the history says of this run, if it has failed."""
        self._reading: SharedGraph | None = None
        self._has_begun = False

    def __enter__(self) -> Self:
        wait_until_free(self.db, self.job.target, self.caller.progress)
        self.current = self._standing()
        self.push(self._fail_early)
        return self

    @cached_property
    def store(self) -> ModelStore:
        return ModelStore(self.job.config.store, self.db, self.job.target, self.job.selection.labels)

    def read(self, selection: Selection) -> GraphData:
        """From the caller's reading, if no one else's run has finished since; or else from Neo4j."""
        shared = self.caller.reading
        if shared and shared.after == (self.current and self.current.id) and shared.selection.covers(selection):
            self._reading = shared
            return narrowed(shared.graph, selection)
        return extract(self.db, selection)

    def note(self, *, counts: dict[str, int] | None = None, reason: str | None = None, **fields: Any) -> None:
        """Add to the record. Counts and reasons join the earlier ones."""
        fields["counts"] = self.record.counts | (counts or {})
        fields["reason"] = " ".join(filter(None, (self.record.reason, reason))) or None
        self.record = self.record.model_copy(update=fields | {"seconds": dict(self.seconds)})

    def begin(self) -> None:
        """Take the lock, and show the run as running."""
        refuse_foreign(self.db, self.job.target, self.job.selection.labels)
        self.enter_context(self.lock)
        standing = self._standing()
        if (standing and standing.id) != (self.current and self.current.id):
            raise OvertakenError
        self._has_begun = True
        self.push(self._fail)
        save_run(self.lock, self.record)

    def finish(self, status: Literal["complete", "refused"]) -> RunRecord:
        personal = (*self.record.personal, *personal_properties(self.db, self.record))
        self.note(status=status, finished=datetime.now(UTC), personal=personal)
        save_run(self.lock, self.record)
        if self._reading and status == "complete":
            self._reading.after = self.record.id
        return self.record

    def follow(self, kind: Kind) -> None:
        """Begin another run on the same reading, under the same lock."""
        kept = ("selection", "fingerprint", "baseline", "counts")
        self.record, self.seconds = RunRecord(kind=kind, **{name: getattr(self.record, name) for name in kept}), {}
        save_run(self.lock, self.record)

    def _fail(self, _: object, error: BaseException | None, __: object) -> None:
        if error:
            with suppress(KithError):  # Then the next run marks it, and until then its lapsed lock shows it.
                self.db.version()
                self.note()
                fail_run(self.db, self.record, reason := public(error).message)
                self.failure = as_failed(self.record, reason, id=self.record.id, kind=self.record.kind)

    def _fail_early(self, _: object, error: BaseException | None, __: object) -> None:
        if error and not self._has_begun and not isinstance(error, OvertakenError):
            labels, reason = self.job.selection.labels, public(error).message
            self.failure = note_failure(self.db, self.job.target, labels, reason, self.record.kind)

    def _standing(self) -> RunRecord | None:
        return standing_run(self.db, self.job.target, self.job.selection.labels)
