"""Reading `(:KithRun)` nodes."""

import json
from collections.abc import Collection

from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import ConfigError, DataError, as_known, near_miss
from kithgraph_core.naming import SAMPLE_LABEL
from kithgraph_core.run import RUN_FORMAT, RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read.names import StoredNames

ABANDONED = "It stopped without finishing."
_ALL = 1_000_000
_RECENT = 5  # runs, of which few are for another set of labels


def list_runs(
    db: Database,
    target: str | None = None,
    labels: tuple[str, ...] = (),
    *,
    kind: str | None = None,
    status: str | None = None,
    current: bool = False,
    limit: int = _ALL,
) -> list[RunRecord]:
    """The newest first. `labels` finds the runs that share one; `current`, those whose predictions stand."""
    wanted = {"target": target, "labels": labels or None, "kind": kind, "status": status, "current": current}
    found = db.read(query("runs/list"), wanted=wanted, limit=limit)
    return [_record(**row) for row in found]


def standing_run(db: Database, target: str, labels: tuple[str, ...]) -> RunRecord | None:
    """The current run for exactly these people, if there is one."""
    runs = list_runs(db, target, labels, current=True)
    return next((run for run in runs if run.selection.labels == labels), None)


def run_before(db: Database, run: RunRecord) -> RunRecord | None:
    """The run whose predictions stood before those of `run`, which is the latest."""
    selection = run.selection
    found = list_runs(db, selection.target, selection.labels, status="complete", limit=_RECENT)
    return next((each for each in found if each.selection.labels == selection.labels and each.id != run.id), None)


def as_target(db: Database, name: str, targets: Collection[str]) -> str:
    """The one of `targets` that the user calls `name`, or else `name`."""
    return found if (found := as_known(name, targets)) in targets else as_known(StoredNames(db)(name), targets)


def current_runs(db: Database, target: str | None, labels: tuple[str, ...]) -> list[RunRecord]:
    """The runs whose predictions stand, by target; at least one. `None` and `()` mean any."""
    runs = sorted(list_runs(db, current=True), key=lambda run: (run.selection.target, run.selection.labels))
    if not runs:
        raise DataError("Nothing has been predicted in this database yet. Start with `kithgraph run --target NAME`.")
    targets = {run.selection.target for run in runs}
    if target is not None and (target := as_target(db, target, targets)) not in targets:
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
    return disclosed(RunRecord.model_validate(fields | outcome))  # An earlier release stored exact figures.
