"""A run's result, for people."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kithgraph.cli.console import aside, say
from kithgraph.cli.outlook import show_outlook
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.findings import PREDICTION
from kithgraph_core.naming import output_name
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection

if TYPE_CHECKING:
    from kithgraph.client import Client
    from kithgraph_flows.preview import Preview

_TASKS = {
    "regression": "a number",
    "classification": "a class",
    "multilabel": "a list",
    "membership": "a membership",
    "link": "missing ties",
    "single link": "a missing tie",
    "forecast": "a forecast",
}


def show_runs(client: "Client", records: Iterable[RunRecord], as_json: bool = False) -> None:
    """Each run as it ends, so that a later failure does not hide it."""
    from kithgraph_cypher.read.runs import run_before

    done = []
    try:
        for record in records:
            if as_json:
                done.append(record.for_programs())
            else:
                _show_run(record, None if record.kind == "predict" else run_before(client.db, record))
    finally:
        if done:
            say(json.dumps(done))


def show_remembered(target: str, note: str | None, as_json: bool = False) -> None:
    if note:
        (aside if as_json else say)(f"{target}: {note}")


def show_preview(found: "Preview") -> None:
    selection, counts = found.selection, found.counts
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    known = selection.forecast.so_far if selection.forecast else "with a value"
    say(f"  Task: {found.task} ({found.task_reason.rstrip('.')})")
    say(f"  Would read {counts['people']:,} people ({counts['known']:,} {known}) and {counts['ties']:,} ties")
    say(f"    key: {selection.key}")
    say(f"    properties: {', '.join(selection.properties[bool(selection.link) :]) or 'none'}")
    if selection.details:
        say(f"    properties of context and ties: {', '.join(map(str, selection.details))}")
    if selection.link and selection.link.context:
        say(f"    the target: {selection.target} ties to {selection.link.context}, by its {selection.link.naming}")
    say(f"    relationships: {', '.join(map(str, selection.relations)) or 'none'}")
    for name in ("weight", "people_query", "relationships_query"):
        if value := getattr(selection, name):
            say(f"    {name}: {' '.join(value.split())}")
    for item in selection.left_out:
        say(f"  Would leave out {item.name}: {item.reason}")
    for note in found.notes:
        say(f"  {note}")
    say(f"  Would write on each person{' at risk' if selection.forecast else ''}: {', '.join(found.writes)}")
    for thing in found.creates:
        say(f"  Would create {thing}")
    say()


def _show_run(record: RunRecord, previous: RunRecord | None) -> None:
    from kithgraph_flows.report import plain

    selection, counts = record.selection, defaultdict(int, record.counts)
    say()
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    track_record = plain.track_record(record)
    if track_record and plain.is_widened(record):
        say(track_record, "bold yellow")
    if record.kind == "train" and record.evaluation:
        _show_inputs(record, record.evaluation)
        say()
        for place, line in enumerate(plain.quality(record)):
            say(line, "" if place else "bold")
    if track_record and not plain.is_widened(record):
        say(track_record)
    if record.kind == "rollback":
        differences = plain.differences(record, previous) if previous else []
        say(f"Restored the model of run {record.model_id}{': ' if differences else ''}{'; '.join(differences)}.")
    if compared := plain.against_earlier(record, previous):
        say(compared)
    if record.kind == "train" and record.evaluation:
        _show_findings(record.evaluation, selection)
    if selection.forecast and record.outlook:
        show_outlook(selection.forecast, record.outlook)
    if counts["stray_ties"]:
        say(f"Dropped {counts['stray_ties']:,} ties to nodes outside the selection.")
    if record.status != "complete":
        say(f"Run {record.id}: {record.status}. {record.reason or ''}", "yellow")
        return
    say(plain.written(record), "green")
    if record.reason:
        say(record.reason, "yellow")
    if counts["missed"]:
        say(f"{counts['missed']:,} people were deleted or changed key after they were read, and got nothing.")
    if counts["cleared"]:
        why = "are no longer at risk" if selection.forecast else "left the selection"
        say(f"Removed the old predictions of {counts['cleared']:,} people who {why}.")


def _show_inputs(record: RunRecord, evaluation: Evaluation) -> None:
    from kithgraph_flows.report import facts

    selection, (people, known, ties) = record.selection, (record.counts[name] for name in facts.COUNTS)
    say(f"{people:,} people, {known:,} {facts.who_is_known(selection)}, and {ties:,} ties.")
    say(f"Predicted as {_TASKS.get(evaluation.task, evaluation.task)}, since {evaluation.task_reason}.")
    if evaluation.positive_class is not None and not selection.forecast:
        say(f"{output_name(selection.target, '_probability')} is the probability of {evaluation.positive_class}.")
    if selection.where:
        say(f"About those with {' and '.join(f'{it.name} = {_either(it.values)}' for it in selection.where)}.")
    say(f"Made from: {', '.join(facts.inputs(record)) or 'nothing but the known values'}.")
    for item in selection.left_out:
        if item.code != PREDICTION.code:
            say(f"Left out {item.name}: {item.reason.rstrip('.')}.")


def _show_findings(evaluation: Evaluation, selection: Selection) -> None:
    from kithgraph_flows.report import audits

    say()
    for note in evaluation.notes:
        say(note)
    for slip in evaluation.slips:
        say(f"  {slip}", "yellow")
    for audit in evaluation.audits:
        say(f"Audit by {audit.property}: {audits.finding(audit, evaluation)}")
        for sentence in audits.differences(audit, selection, numeric=evaluation.task == "regression"):
            say(sentence)
        if any(group.adjusted_gap for group in audit.groups):
            say(audits.adjusted_for(audit, selection))


def _either(values: tuple[str, ...]) -> str:
    return " or ".join(f'"{value}"' for value in values)
