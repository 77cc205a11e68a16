"""The flow that is deployed: it brings every target up to date."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.runtime import deployment
from prefect.states import Completed, Failed

from kithgraph_core.config import Config
from kithgraph_core.connection import find_connection
from kithgraph_core.errors import ConfigError, KithError, LockError, ServerError, as_known, near_miss
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.lock import wait_until_free
from kithgraph_flows import flows
from kithgraph_flows.runtime.caller import Caller, public
from kithgraph_flows.runtime.claim import Scope, claiming
from kithgraph_flows.runtime.engine import call
from kithgraph_flows.runtime.logs import log_errors_plainly
from kithgraph_flows.serving.rule import Cause, Checked, Need, check
from kithgraph_flows.serving.tether import tethered
from kithgraph_flows.spec import Job, each_job, each_target, noting_failure

CHECKED: ContextVar[Sequence[Checked]] = ContextVar("checked", default=())
"""From a watcher in this process, which has just read every target."""


@flow(name="kithgraph-refresh", persist_result=False, log_prints=False, retries=0)
def refresh(config: Config, targets: tuple[str, ...] = (), cause: Cause = "demand") -> State[Any]:
    """Score or retrain each target, as the retraining rule says. On demand, it always retrains."""
    log_errors_plainly()
    outcome = _Outcome()
    with outcome.of(""), Database(find_connection()) as db, ExitStack() as stack:
        trainings: list[tuple[Job, Caller, str]] = []
        # Every target is scored before any is trained, so that a newcomer waits for no training.
        for one in CHECKED.get() or _take_up(stack, db, config, targets):
            (target,) = (one.job.config if isinstance(one, Checked) else one).targets
            with outcome.of(target):
                wait_until_free(db, target, outcome.log)
                job, need, reading = one if isinstance(one, Checked) else _checked(db, one, cause)
                if reason := _score(Caller(db, outcome.log, reading), job, need, outcome):
                    trainings.append((job, Caller(db, outcome.log, reading), reason))
        list(each_job(lambda training: _retrain(*training, outcome), trainings, config))
    return outcome.state()


def _checked(db: Database, config: Config, cause: Cause) -> Checked:
    with noting_failure(db, config):
        return check(db, config, cause, to_train=True)


def _take_up(stack: ExitStack, db: Database, config: Config, asked: tuple[str, ...]) -> list[Config]:
    """Claims the targets that were asked for, or else those that are served, until `stack` closes.

    The running `serve` says which are served, since a queued run may have been made for an earlier one.
    """
    lease = config.serve.lock_seconds
    served = stack.enter_context(tethered(db, config.serve.name or db.identity(), lease)) if deployment.id else ()
    configs = each_target(db, config, asked or served, as_last=True)
    names = tuple(name for one in configs for name in one.targets)
    for name in names if asked and served else ():
        if as_known(name, served) not in served:
            raise ConfigError(f"'{name}' is not served: train it with `kithgraph run`. {near_miss(name, served)}")
    stack.enter_context(claiming(db, Scope(role="run", targets=names, labels=config.graph.label), lease))
    return configs


class _Outcome:
    """What happened to each target. One target's failure does not stop the others."""

    def __init__(self) -> None:
        self.log, self._complain = get_run_logger().info, get_run_logger().error
        self._lines: list[tuple[str, str]] = []

    def add(self, state: str, line: str) -> None:
        (self._complain if state == "Failed" else self.log)(line)
        self._lines.append((state, line))

    @contextmanager
    def of(self, target: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.add("Failed", f"{target}: {public(error).message}".removeprefix(": "))

    def state(self) -> State[Any]:
        states = {state for state, _ in self._lines}
        name = next((name for name in ("Failed", "Refused", "Completed") if name in states), "Unchanged")
        message = " ".join(line for _, line in self._lines) or "There is no target yet."
        if name == "Failed":
            return Failed(message=message, data=KithError(message))
        return Completed(name=name, message=message)


def _score(caller: Caller, job: Job, need: Need, outcome: _Outcome) -> str | None:
    """Score the target if it needs it, and say why it needs training, if it does."""
    if not need:
        outcome.add("Unchanged", f"{job.target}: nothing has changed.")
    if need.score:
        try:
            record = call(flows.predict, caller, job)
        except (ServerError, LockError):
            raise
        except KithError:
            return "the current model cannot score this graph"
        outcome.add("Completed", f"{job.target}: scored with the current model, because {need.score}.{_strays(record)}")
    return need.train


def _retrain(job: Job, caller: Caller, reason: str, outcome: _Outcome) -> None:
    with outcome.of(job.target):
        outcome.log(f"{job.target}: retraining, because {reason}")
        record = call(flows.train, caller, job, unattended=True)
        if record.status == "refused":
            outcome.add("Refused", f"{job.target}: the new model was refused. {record.reason}")
        else:
            outcome.add("Completed", f"{job.target}: retrained, because {reason}.{_strays(record)}")


def _strays(record: RunRecord) -> str:
    count = record.counts.get("stray_values")
    return f" Values that could not be read, and count as gaps: {count:,}." if count else ""
