"""One `serve` for a target, and one for a deployment, across hosts and Prefect servers."""

import os
import socket
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime

from pydantic import BaseModel

from kithgraph_core.errors import LockError
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query

_NAME = "kithgraph_serve"


class Scope(BaseModel, frozen=True):
    """With no `targets` or no `labels`, it may take up any."""

    targets: frozenset[str]
    labels: frozenset[str]
    deployment: str
    prefect: str

    @classmethod
    def of(cls, targets: Sequence[str], labels: Sequence[str], deployment: str, prefect: str) -> "Scope":
        folded = frozenset(name.casefold() for name in targets)
        return cls(targets=folded, labels=frozenset(labels), deployment=deployment, prefect=prefect)


class _Serve(BaseModel, frozen=True):
    since: int
    """In milliseconds, by Neo4j's clock. Of two that clash, the later gives way."""
    host: str
    process: int
    scope: Scope

    def clash(self, later: Scope) -> str | None:
        ours = self.scope
        who = (
            f"`kithgraph serve` (process {self.process} on {self.host}, "
            f"since {datetime.fromtimestamp(self.since / 1000, UTC):%Y-%m-%d %H:%M}Z, as '{ours.deployment}')"
        )
        if _overlap(ours.targets, later.targets) and _overlap(ours.labels, later.labels):
            what = ", ".join(f"'{name}'" for name in sorted(ours.targets)) or "every target"
            return f"Another {who} already serves {what}. Stop it, or give each its own targets or labels."
        if (ours.deployment, ours.prefect) == (later.deployment, later.prefect):
            return f"Another {who} has this deployment's name. Set another `name` under [serve]."
        return None


class Claim:
    """Lasts `seconds` unless it is renewed, and ends at once with the process."""

    def __init__(self, db: Database, seconds: float) -> None:
        self._db, self.seconds = db, seconds
        self._shown = ExitStack()
        self._ours: _Serve | None = None
        self._turn = threading.RLock()

    def take(self, scope: Scope) -> None:
        """If that is refused, the claim stays as it was."""
        with self._turn:
            if not (self._ours and self._ours.scope == scope):
                now = self._db.read(query("now"))[0]["now"]
                self._show(_Serve(since=now, host=socket.gethostname(), process=os.getpid(), scope=scope))

    def renew(self) -> None:
        with self._turn:
            if self._ours:
                self._show(self._ours)

    def release(self) -> None:
        with self._turn:
            self._ours = None
            self._shown.close()

    def _show(self, ours: _Serve) -> None:
        with ExitStack() as new:
            shown = new.enter_context(self._db.announcing(_NAME, ours.model_dump_json(), self.seconds))
            for other in map(_Serve.model_validate_json, shown):
                is_ours = (other.host, other.process) == (ours.host, ours.process)
                is_earlier = (other.since, other.host, other.process) < (ours.since, ours.host, ours.process)
                if is_earlier and not is_ours and (clash := other.clash(ours.scope)):
                    raise LockError(clash)
            old, self._shown, self._ours = self._shown, new.pop_all(), ours
        old.close()


def _overlap(one: frozenset[str], other: frozenset[str]) -> bool:
    return not one or not other or bool(one & other)
