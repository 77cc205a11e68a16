"""Each `serve`, run and `clear` shows in Neo4j which targets it works on, so that those which clash keep apart."""

import os
import socket
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from kithgraph_core.errors import KithError, LockError
from kithgraph_core.naming import folded
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.write.lock import announced

_NAME = "kithgraph_serve"
_REFUSALS = {
    ("serve", "serve"): "Another `kithgraph serve` {who} already serves {what}. "
    "Stop it, or give each its own targets or labels.",
    ("serve", "clear"): "`kithgraph serve` {who} serves {what}, and would write again what is cleared. Stop it first.",
    ("run", "clear"): "A run {who} is at work on {what}. Wait until it ends, or stop it, and then clear again.",
    **{
        ("clear", role): "`kithgraph clear` {who} is clearing {what}. Try again when it has finished."
        for role in ("serve", "run", "clear")
    },
}
"""The roles that cannot share a target, as the holder's and the newcomer's, and what the newcomer is told."""


class Scope(BaseModel, frozen=True):
    """A scope with no `targets` or no `labels` may take up any. Only a `serve` has a `deployment`."""

    role: Literal["serve", "run", "clear"] = "serve"
    targets: tuple[str, ...]
    labels: tuple[str, ...]
    deployment: str = ""
    prefect: str = ""


class Holder(BaseModel, frozen=True):
    since: int
    """This is in milliseconds, by Neo4j's clock. Of two that clash, the later gives way."""
    host: str
    process: int
    scope: Scope
    token: str = ""

    def clash(self, later: Scope) -> str | None:
        ours = self.scope
        since = datetime.fromtimestamp(self.since / 1000, UTC)
        named = f", as '{ours.deployment}'" if ours.deployment else ""
        who = f"(process {self.process} on {self.host}, since {since:%Y-%m-%d %H:%M}Z{named})"
        shared = _overlap(map(folded, ours.targets), map(folded, later.targets)) and _overlap(ours.labels, later.labels)
        if shared and (refusal := _REFUSALS.get((ours.role, later.role))):
            return refusal.format(who=who, what=", ".join(f"'{name}'" for name in ours.targets) or "every target")
        if ours.deployment and (ours.deployment, ours.prefect) == (later.deployment, later.prefect):
            return f"Another `kithgraph serve` {who} has this deployment's name. Set another `name` under [serve]."
        return None


class Claim:
    """A claim lasts `seconds` unless it is renewed, and ends at once with its process.

    It is shown before the others are looked at, so of two that start together, at least one sees the other.
    """

    def __init__(self, db: Database, seconds: float) -> None:
        self._db, self.seconds = db, seconds
        self._shown = ExitStack()
        self._ours: Holder | None = None
        self._token = uuid.uuid4().hex
        self._turn = threading.RLock()

    def take(self, scope: Scope) -> None:
        """If that is refused, the claim stays as it was."""
        with self._turn:
            if not (self._ours and self._ours.scope == scope):
                now, host = self._db.read(query("now"))[0]["now"], socket.gethostname()
                self._show(Holder(since=now, host=host, process=os.getpid(), scope=scope, token=self._token))

    def renew(self) -> None:
        with self._turn:
            if self._ours:
                self._show(self._ours)

    def release(self) -> None:
        with self._turn:
            self._ours = None
            self._shown.close()

    def _show(self, ours: Holder) -> None:
        with ExitStack() as new:
            shown = new.enter_context(self._db.announcing(_NAME, ours.model_dump_json(), self.seconds))
            for other in sorted(map(Holder.model_validate_json, shown), key=lambda it: it.since):
                came_first = ours is not self._ours or (other.since, other.token) < (ours.since, ours.token)
                if came_first and other.token != ours.token and (clash := other.clash(ours.scope)):
                    raise LockError(clash)
            old, self._shown, self._ours = self._shown, new.pop_all(), ours
        old.close()


@contextmanager
def claiming(db: Database, scope: Scope, seconds: float) -> Iterator[None]:
    """A thread keeps the claim for as long as the block lasts."""
    claim, done = Claim(db, seconds), threading.Event()

    def keep() -> None:
        while not done.wait(seconds / 3):
            with suppress(KithError):  # The holder's next query finds out what is wrong.
                claim.renew()

    db.version()  # This fails at once if the server is away.
    claim.take(scope)
    try:
        threading.Thread(target=keep, daemon=True).start()
        yield
    finally:
        done.set()
        claim.release()


def serve_of(db: Database, deployment: str) -> Holder | None:
    """Finds the `serve` that is running for a deployment, if there is one."""
    holders = map(Holder.model_validate_json, announced(db, _NAME))
    return next((holder for holder in holders if holder.scope.deployment == deployment), None)


def _overlap(one: Iterable[str], other: Iterable[str]) -> bool:
    one, other = set(one), set(other)
    return not one or not other or bool(one & other)
