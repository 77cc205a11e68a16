"""Reading `(:KithRun)` nodes."""

import json

from kithgraph_core.errors import ConfigError, DataError, as_known, near_miss
from kithgraph_core.naming import SAMPLE_LABEL
from kithgraph_core.run import RUN_FORMAT, RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query

ABANDONED = "It stopped without finishing."
_ALL = 1_000_000


def list_runs(
    db: Database,
    target: str | None = None,
    labels: tuple[str, ...] = (),
    *,
    kind: str | None = None,
    current: bool = False,
    limit: int = _ALL,
) -> list[RunRecord]:
    """The newest first. `labels` finds the runs that share one; `current`, those whose predictions stand."""
    found = db.read(query("runs/list"), target=target, labels=labels or None, kind=kind, current=current, limit=limit)
    return [_record(**row) for row in found]


def standing_run(db: Database, target: str, labels: tuple[str, ...]) -> RunRecord | None:
    """The current run for exactly these people, if there is one."""
    runs = list_runs(db, target, labels, current=True)
    return next((run for run in runs if run.selection.labels == labels), None)


def current_runs(db: Database, target: str | None, labels: tuple[str, ...]) -> list[RunRecord]:
    """The runs whose predictions stand, by target; at least one. `None` and `()` mean any."""
    runs = sorted(list_runs(db, current=True), key=lambda run: (run.selection.target, run.selection.labels))
    if not runs:
        raise DataError("Nothing has been predicted in this database yet. Start with `kithgraph run --target NAME`.")
    targets = {run.selection.target for run in runs}
    if target is not None and (target := as_known(target, targets)) not in targets:
        raise ConfigError(f"'{target}' has not been predicted. {near_miss(target, targets)}")
    runs = [run for run in runs if target in (None, run.selection.target)]
    known = {label for run in runs for label in run.selection.labels}
    if labels and known.isdisjoint(labels):
        raise ConfigError(f"There is no such prediction for '{labels[0]}'. {near_miss(labels[0], known)}")
    return [run for run in runs if not labels or {*labels} & {*run.selection.labels}]


def current_run(db: Database, target: str | None, labels: tuple[str, ...]) -> RunRecord:
    """The one run that `target` and `labels` mean. The user's own people come before the sample's."""
    runs = own_first(current_runs(db, target, labels))
    if runs[1:]:
        choices = ", ".join(f"'{run.selection.target}' of {' and '.join(run.selection.labels)}" for run in runs)
        option = "--target" if len({run.selection.target for run in runs}) > 1 else "--label"
        raise ConfigError(f"There are several predictions: {choices}. Choose one with {option}.")
    return runs[0]


def own_first(runs: list[RunRecord]) -> list[RunRecord]:
    """`runs` without those on the sample company, unless there are no others."""
    return [run for run in runs if run.selection.labels != (SAMPLE_LABEL,)] or runs


def runs_elsewhere(db: Database, target: str, labels: tuple[str, ...]) -> dict[str, bool]:
    """The ids of the target's runs for other labels, and whether each is current."""
    return {row["id"]: row["current"] for row in db.read(query("runs/elsewhere"), target=target, labels=labels)}


def _record(record: str, status: str, reason: str | None, abandoned: bool) -> RunRecord:
    fields = json.loads(record)
    if fields["format"] > RUN_FORMAT:
        raise DataError(f"A run has format {fields['format']}, and this release reads {RUN_FORMAT}. Upgrade Kithgraph.")
    outcome = {"status": "failed", "reason": ABANDONED} if abandoned else {"status": status, "reason": reason}
    return RunRecord.model_validate(fields | outcome)
