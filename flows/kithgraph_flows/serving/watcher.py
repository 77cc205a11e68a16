"""Noticing that the graph has changed, and asking for one run when it has settled."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime
from typing import Protocol

from kithgraph_core.config import Config
from kithgraph_core.errors import KithError, UnreachableError
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.lock import is_locked
from kithgraph_flows.serving.rule import Checked, Need, check
from kithgraph_flows.spec import each_target

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 60, 24 * 3600
"""A passing fault is soon over, and a lasting one should cost no more than a run a day."""
REST = 4
"""After a check, the watcher rests at least this many times as long as the check took."""


class Runs(Protocol):
    """The watcher's view of Prefect."""

    def last_notification(self) -> Hashable: ...
    def under_way(self) -> bool: ...
    def ask(self, reason: str) -> None: ...

    def score(self, checked: Sequence[Checked]) -> None: ...


class Watcher:
    """Call `poll` every few seconds, with the time on a steady clock.

    A poll only asks whether anything at all was written. If so, a check reads what the targets read, and compares it
    with what their current runs did. All that it must remember is in Neo4j, so it may be stopped at any time.
    """

    def __init__(
        self,
        db: Database,
        config: Config,
        targets: Sequence[str],
        runs: Runs,
        log: Callable[[str], None],
        *,
        scores_here: bool = False,
    ) -> None:
        """If it `scores_here`, a run that needs no training takes the graph that was just read, in this process."""
        self._scores_here = scores_here
        self._db, self._config, self._targets, self._runs, self._log = db, config, targets, runs, log
        self._serve = config.serve
        self._signal: Hashable = (None, None)
        self._moved = -math.inf
        self._check_at = math.inf
        self._rest_until = -math.inf
        self._seen: set[tuple[str, str]] = set()
        self._seen_since = self._waiting_since = math.inf
        self._asked: set[tuple[str, str]] = set()
        self._retry_at, self._retry_after = math.inf, FIRST_RETRY_SECONDS

    def poll(self, now: float) -> None:
        serve = self._serve
        if (signal := self._listen()) != self._signal:
            self._signal, self._moved = signal, now
            # A database that is never quiet is checked all the same.
            self._check_at = min(self._check_at, now + max(serve.check_seconds, serve.quiet_seconds))
        quiet = now - self._moved >= serve.quiet_seconds
        if now < self._rest_until or not (now >= self._check_at or (quiet and self._moved > -math.inf)):
            return
        configs = each_target(self._db, self._config, self._targets, as_last=True)
        if self._busy(configs):
            return
        started = time.monotonic()
        checked = list(map(self._check, configs))
        needs = [
            (target, found.need if isinstance(found, Checked) else found)
            for config, found in zip(configs, checked, strict=True)
            for target in config.targets
        ]
        self._rest_until = now + max(serve.check_seconds, (1 + REST) * (time.monotonic() - started))
        if not self._busy(configs):
            self._act(
                needs,
                [each for each in checked if isinstance(each, Checked)],
                now,
                settled=quiet and self._listen() == signal,
            )
            if quiet:
                self._moved = -math.inf

    def _act(self, needs: list[tuple[str, Need]], checked: list[Checked], now: float, *, settled: bool) -> None:
        serve, pressing = self._serve, [(target, need) for target, need in needs if need]
        if not pressing:
            self._seen, self._asked = set(), set()
            self._waiting_since = math.inf
            waits = [(need.due - datetime.now(UTC)).total_seconds() for _, need in needs if need.due]
            self._check_at = now + min(waits, default=math.inf)
            return
        state = {(target, need.state) for target, need in pressing}
        again = state <= self._asked
        if again and now < self._retry_at:
            self._check_at = self._retry_at
            return
        if state != self._seen:
            self._seen, self._seen_since = state, now
        self._waiting_since = min(self._waiting_since, now)
        # Other writes may never stop: then it is enough that what the targets read has stood still.
        still = settled or now - self._seen_since >= serve.quiet_seconds
        if not still and now - self._waiting_since < serve.longest_wait_seconds:
            self._check_at = now + serve.quiet_seconds
            return
        reason = " ".join(f"{target}: {(need.train or need.score or '').rstrip('.')}." for target, need in pressing)
        if self._scores_here and not any(need.train for _, need in pressing):
            self._log(f"Scoring. {reason}")
            self._runs.score(checked)
        else:
            self._runs.ask(reason)
            self._log(f"Asked for a run. {reason}")
        self._retry_after = min(2 * self._retry_after, LAST_RETRY_SECONDS) if again else FIRST_RETRY_SECONDS
        self._asked, self._waiting_since = state, math.inf
        self._check_at = self._retry_at = now + self._retry_after

    def _listen(self) -> Hashable:
        return self._db.version() if self._serve.retrain_on_change else None, self._runs.last_notification()

    def _busy(self, configs: list[Config]) -> bool:
        """While a run is under way, predictions are half written. What it missed is seen after it."""
        return any(is_locked(self._db, *config.targets) for config in configs) or self._runs.under_way()

    def _check(self, config: Config) -> Checked | Need:
        try:
            found = check(self._db, config, "change", to_train=False)
        except UnreachableError:
            raise
        except KithError as error:
            # A run is asked for all the same, so that the fault shows in Prefect.
            return Need(train=error.message, state=error.message)
        return found if self._scores_here and found.need.score else found._replace(reading=None)
