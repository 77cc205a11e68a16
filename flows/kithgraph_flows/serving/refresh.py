"""The flow that is deployed: it brings every target up to date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from kithgraph_core.config import Config
from kithgraph_core.connection import find_connection
from kithgraph_core.errors import KithError, LockError, ServerError
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.lock import wait_until_free
from kithgraph_flows import pipeline
from kithgraph_flows.caller import public
from kithgraph_flows.engine import call
from kithgraph_flows.job import Job, each_job, each_target, plan
from kithgraph_flows.serving.rule import Cause, assess

Log = Callable[[str], None]


@flow(name="kithgraph-refresh", persist_result=False, log_prints=False, retries=0)
def refresh(config: Config, targets: tuple[str, ...] = (), cause: Cause = "demand") -> State[Any]:
    """Score or retrain each target, as the retraining rule says. On demand, it always retrains."""
    outcome = _Outcome(get_run_logger().info)
    trainings: list[tuple[Job, str]] = []
    with outcome.of(""), Database(find_connection()) as db:
        # Every target is scored before any is trained, so that a newcomer waits for no training.
        for one in each_target(db, config, targets, recall=True):
            (target,) = one.targets
            with outcome.of(target):
                wait_until_free(db, target, outcome.log)
                job = plan(db, one)
                if reason := _score(db, job, cause, outcome):
                    trainings.append((job, reason))

    def retrain(job: Job) -> None:
        reason = next(reason for each, reason in trainings if each is job)
        with outcome.of(job.target):
            outcome.log(f"{job.target}: retraining, because {reason}")
            record = call(pipeline.train, job, outcome.log, unattended=True)
            if record.status == "refused":
                outcome.add("Refused", f"{job.target}: the new model was refused. {record.reason}")
            else:
                outcome.add("Completed", f"{job.target}: retrained, because {reason}.{_strays(record)}")

    list(each_job(retrain, [job for job, _ in trainings]))
    return outcome.state()


class _Outcome:
    """What happened to each target. One target's failure does not stop the others."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._lines: list[tuple[str, str]] = []

    def add(self, state: str, line: str) -> None:
        self.log(line)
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
        return Failed(message=message) if name == "Failed" else Completed(name=name, message=message)


def _score(db: Database, job: Job, cause: Cause, outcome: _Outcome) -> str | None:
    """Score the target if it needs it, and say why it needs training, if it does."""
    need = assess(db, job, cause)
    if not need:
        outcome.add("Unchanged", f"{job.target}: nothing has changed.")
    if need.score:
        try:
            record = call(pipeline.predict, job, outcome.log)
        except (ServerError, LockError):
            raise
        except KithError:
            return "the current model cannot score this graph"
        outcome.add("Completed", f"{job.target}: scored with the current model, because {need.score}.{_strays(record)}")
    return need.train


def _strays(record: RunRecord) -> str:
    count = record.counts.get("stray_values")
    return f" Values that could not be read, and count as gaps: {count:,}." if count else ""
