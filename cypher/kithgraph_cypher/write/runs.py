"""Writing `(:KithRun)` nodes: a few flat properties for Neo4j Browser, and the whole record as JSON."""

import json
import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import neo4j

from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import KithError
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read.runs import ABANDONED, list_runs
from kithgraph_cypher.write.lock import Lock

TURNS_KEPT = 2000
"""Runs that trained nothing are dropped after about a thousand later ones."""


def save_run(lock: Lock, record: RunRecord) -> None:
    """Create or update the run. A complete one becomes the current one, in the same transaction."""
    selection, stored = record.selection, _flat(disclosed(record))

    def work(tx: neo4j.ManagedTransaction) -> None:
        if record.status == "running":
            tx.run(query("runs/abandon"), target=selection.target, id=None, reason=ABANDONED).consume()
        properties = stored | {"turn": lock.turn, "holder": lock.holder}
        tx.run(query("runs/save"), id=record.id, properties=properties).consume()
        if record.status == "complete":
            given = {"target": selection.target, "labels": selection.labels, "before": lock.turn - TURNS_KEPT}
            tx.run(query("runs/promote"), given, id=record.id).consume()

    lock.transaction(work)


def fail_run(db: Database, record: RunRecord, reason: str) -> None:
    """Mark the run as failed, which needs no lock: the failure may be that it was lost."""
    db.write(query("runs/abandon"), target=record.selection.target, id=record.id, reason=reason)


def note_failure(
    db: Database, target: str, labels: tuple[str, ...], reason: str, kind: str = "train"
) -> RunRecord | None:
    """Adds a run that failed before it took the lock to its target's history, lest an older one look the latest.

    A target that was never trained has no history, and gets none.
    """
    with suppress(KithError):
        db.version()  # This fails at once if the server is away.
        for last in list_runs(db, target, labels, kind="train", limit=1):
            record = as_failed(last, reason, kind=kind, finished=datetime.now(UTC))
            db.write(query("runs/note"), id=record.id, properties=_flat(record))
            return record
    return None


def as_failed(like: RunRecord, reason: str, **fields: Any) -> RunRecord:
    """Gives a failed run with no figures, which keeps what later runs remember of `like`."""
    kept = {name: getattr(like, name) for name in ("selection", "settings", "excluded")}
    return RunRecord(status="failed", reason=reason, **kept, **fields)


def _flat(record: RunRecord) -> dict[str, Any]:
    flat: dict[str, Any] = record.model_dump(include={"kind", "status", "reason", "model_id", "started", "finished"})
    flat |= {name: record.counts.get(name) for name in ("people", "ties", "known", "written", "missed", "cleared")}
    flat |= {"target": record.selection.target, "labels": record.selection.labels, "key": record.selection.key}
    if evaluation := record.evaluation:
        flat |= {name: value for name, value in evaluation.scores["model"].metrics.items() if math.isfinite(value)}
        flat |= {"task": evaluation.task, "verdict": evaluation.verdict, "metric": evaluation.headline}
        flat["score"] = flat.get(evaluation.headline)
    return flat | {"current": False, "record": json.dumps(record.model_dump(mode="json"))}
