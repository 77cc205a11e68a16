"""The retraining rule: whether a target needs nothing, scoring with the current model, or training."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from typing import Literal, NamedTuple

from kithgraph_core.config import Config
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import concerned
from kithgraph_core.run import Baseline, Digest
from kithgraph_core.serve_config import ServeConfig
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.change import changed_share, digest
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.outputs import unpredicted
from kithgraph_cypher.read.runs import runs_elsewhere, standing_run
from kithgraph_flows.publish import GRACE
from kithgraph_flows.runtime.caller import SharedGraph
from kithgraph_flows.spec import Job, plan

Cause = Literal["demand", "schedule", "change"]


@dataclass(frozen=True)
class Need:
    """`score` and `train` are reasons, or None. If both are given, scoring comes first."""

    score: str | None = None
    train: str | None = None
    state: str = ""
    """Stays the same until the graph, its predictions or the settings change."""
    due: datetime | None = None
    """When there will be a need, even if nothing changes."""

    def __bool__(self) -> bool:
        return bool(self.score or self.train)


class Checked(NamedTuple):
    """What a target needs, and the graph by which that was found."""

    job: Job
    need: Need
    reading: SharedGraph | None


def check(db: Database, config: Config, cause: Cause, *, to_train: bool) -> Checked:
    """The reading holds all that scoring the target needs; and `to_train`, all that training does."""
    job, reading = plan(db, config), None
    if cause != "demand":
        current = standing_run(db, job.target, job.selection.labels)
        selection = job.selection if to_train else job.watched(current.baseline if current else None)
        if current and current.settings == job.settings:
            selection = selection.including(current.selection)
        reading = SharedGraph(selection, extract(db, selection), current.id if current else None)
    return Checked(job, assess(db, job, cause, graph=reading.graph if reading else None), reading)


def assess(db: Database, job: Job, cause: Cause, now: datetime | None = None, graph: GraphData | None = None) -> Need:
    """It writes nothing. Without `graph`, it reads all that the target watches."""
    if cause == "demand":
        return Need(train="it was asked for")
    now, labels, serve = now or datetime.now(UTC), job.selection.labels, job.config.serve
    current = standing_run(db, job.target, labels)
    baseline = current.baseline if current else None
    watched = job.watched(baseline)
    graph = graph or extract(db, watched)
    found = digest(graph, watched)
    if not current or not baseline or baseline.settings != job.settings:
        reason = "the settings changed" if current else "there is no model yet"
        return Need(train=reason, state=f"{found.fingerprint} {job.settings}")

    standing = [current.id, *(run for run, stands in runs_elsewhere(db, job.target, labels).items() if stands)]
    missing, tomorrow = unpredicted(db, graph, watched, standing), None
    if current.outlook:  # Only those at risk get a forecast, and a newcomer shows as a change.
        concerned_now = sum(int(concerned(graph.nodes[label], watched).sum()) for label in labels)
        missing = max(0, current.counts["written"] - (concerned_now - missing))
        tomorrow = None if job.target_config.as_of else datetime.combine(now.date() + timedelta(days=1), time(), UTC)
    drifted = found.fingerprint != baseline.digest.fingerprint
    train_at = (baseline.changed_since or now) + timedelta(hours=serve.retrain_after_hours) if drifted else None
    clear_at = baseline.shrunk_since + GRACE if baseline.shrunk_since else None

    score = train = None
    if missing:
        score = f"predictions are missing ({missing:,})"
    elif found.fingerprint != current.fingerprint:
        score = "the graph changed"
    elif current.outlook and current.outlook.as_of != job.as_of:
        score = "the date has moved on"
    elif clear_at and clear_at <= now:
        score = "those who left have not come back"
    if cause == "schedule":
        train = "the graph changed" if drifted else score if missing and not baseline.rolled_back else None
    elif train_at:
        train = _too_much(baseline, found, serve) or ("a change has waited long enough" if train_at <= now else None)
    # Training answers the change too. Only people who have no prediction at all should not wait for it.
    if train and (cause == "schedule" or not missing):
        score = None
    due = min(filter(None, (train_at, clear_at, tomorrow)), default=None)
    return Need(score, train, f"{found.fingerprint} {current.id} {missing} {tomorrow}", due)


def _too_much(baseline: Baseline, found: Digest, serve: ServeConfig) -> str | None:
    limits = (
        ("known", "known values", serve.retrain_known_share),
        ("people", "people", serve.retrain_share),
        ("ties", "ties", serve.retrain_share),
    )
    for kind, name, limit in limits:
        if (share := changed_share(baseline.digest, found, kind)) >= limit:
            return f"about {min(share, 1):.0%} of the {name} changed since the last training"
    return None
