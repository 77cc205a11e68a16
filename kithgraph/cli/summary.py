"""A run's result, for people."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from kithgraph.cli.console import say, table
from kithgraph.cli.outlook import show_outlook
from kithgraph_core.evaluation import Evaluation, format_metric, metric_name
from kithgraph_core.naming import output_name
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection

if TYPE_CHECKING:
    from kithgraph_flows.preview import Preview


def show_runs(records: Iterable[RunRecord], as_json: bool = False) -> None:
    """Each run as it ends, so that a later failure does not hide it."""
    done = []
    try:
        for record in records:
            if as_json:
                done.append(record.for_programs())
            else:
                _show_run(record)
    finally:
        if done:
            say(json.dumps(done))


def show_preview(found: "Preview") -> None:
    selection, counts = found.selection, found.counts
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    known = f"who {selection.forecast.past_tense}" if selection.forecast else "with a value"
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


def _show_run(record: RunRecord) -> None:
    from kithgraph_flows.report.facts import who_is_known

    selection, counts = record.selection, defaultdict(int, record.counts)
    say()
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    if record.kind == "train" and record.evaluation:
        say(f"{counts['people']:,} people, {counts['known']:,} {who_is_known(selection)}, and {counts['ties']:,} ties.")
        _show_evaluation(record.evaluation, selection)
    if selection.forecast and record.outlook:
        show_outlook(selection.forecast, record.outlook)
    if counts["stray_ties"]:
        say(f"Dropped {counts['stray_ties']:,} ties to nodes outside the selection.")
    if record.status != "complete":
        say(f"Run {record.id}: {record.status}. {record.reason or ''}", "yellow")
        return
    only_gaps = record.evaluation and record.evaluation.task == "single link"
    whom = f"the {counts['gaps']:,} people who lack the tie" if only_gaps else f"{counts['written']:,} people"
    written = output_name(selection.target, "_probability" if selection.forecast else "")
    say(f"Wrote {written} for {whom} (run {record.id}).", "green")
    if record.reason:
        say(record.reason, "yellow")
    if counts["missed"]:
        say(f"{counts['missed']:,} people were deleted or changed key after they were read, and got nothing.")
    if counts["cleared"]:
        why = "are no longer at risk" if selection.forecast else "left the selection"
        say(f"Removed the old predictions of {counts['cleared']:,} people who {why}.")


def _show_evaluation(evaluation: Evaluation, selection: Selection) -> None:
    from kithgraph_flows.report import forecasts, sentences

    say(f"Task: {evaluation.task}, since {evaluation.task_reason}.")
    if selection.where:
        say(f"About those with {' and '.join(f'{it.name} = {_either(it.values)}' for it in selection.where)}.")
    say(f"Features: {', '.join(selection.inputs) or 'none'}.")
    for item in selection.left_out:
        if item.reason != "a prediction":
            say(f"Left out {item.name}: {item.reason.rstrip('.')}.")
    say()
    if expected := sentences.expected(evaluation):
        say(expected, "bold")
        for sentence in sentences.about_gaps(evaluation):
            say(sentence)
        say()
    scores, metrics = evaluation.scores, evaluation.metrics
    classes = scores["model"].recall
    beside = list(classes) if len(classes) <= 2 else []
    table(
        [
            "In the backtest" if selection.forecast else f"On {evaluation.held_out:,} held-out people",
            *map(metric_name, metrics),
        ]
        + [f"recall of {name}" for name in beside],
        [
            [title, *(format_metric(metric, scores[name].metrics[metric]) for metric in metrics)]
            + [f"{scores[name].recall[each]:.2f}" for each in beside]
            for name, title in evaluation.predictors.items()
        ],
        numeric=range(1, 1 + len(metrics) + len(beside)),
    )
    say()
    say(evaluation.verdict, "bold")
    if classes and not beside:
        say(f"Recall by class: {', '.join(f'{name} {recall:.2f}' for name, recall in classes.items())}.")
    if selection.forecast:
        say(forecasts.tested(selection.forecast, evaluation))
    elif evaluation.positive_class is not None:
        say(f"{output_name(selection.target, '_probability')} is the probability of {evaluation.positive_class}.")
    if measured := sentences.covered(evaluation) or sentences.about_ties(evaluation):
        say(measured)
    say(f"Blend: {', '.join(f'{weight:.0%} {name}' for name, weight in evaluation.blend.items())}.", "dim")
    for note in evaluation.notes:
        say(note)
    for audit in evaluation.audits:
        gaps = f"gaps in {', '.join(audit.gaps())}" if audit.gaps() else "no gap beyond chance"
        say(f"Audit by {audit.property}: {gaps if audit.groups else 'too few people to compare groups'}.")
        if adjusted := list(sentences.adjusted_gaps(audit, evaluation.task == "regression")):
            say(" ".join([*adjusted, sentences.adjusted_for(audit)]))


def _either(values: tuple[str, ...]) -> str:
    return " or ".join(f'"{value}"' for value in values)
