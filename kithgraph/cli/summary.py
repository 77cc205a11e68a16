"""A run's result, for people."""

from collections import defaultdict

from kithgraph.cli.console import say, table
from kithgraph_core.evaluation import METRIC_NAMES, PREDICTOR_NAMES, Evaluation, format_metric
from kithgraph_core.naming import output_name
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection


def show_run(record: RunRecord) -> None:
    selection, counts = record.selection, defaultdict(int, record.counts)
    say()
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    if record.kind == "train" and record.evaluation:
        say(f"{counts['people']:,} people, {counts['known']:,} with a known value, and {counts['ties']:,} ties.")
        _show_evaluation(record.evaluation, selection)
    if counts["stray_ties"]:
        say(f"Dropped {counts['stray_ties']:,} ties to nodes outside the selection.")
    if record.status != "complete":
        say(f"Run {record.id}: {record.status}. {record.reason or ''}", "yellow")
        return
    say(f"Wrote {output_name(selection.target)} for {counts['written']:,} people (run {record.id}).", "green")
    if record.reason:
        say(record.reason, "yellow")
    if counts["missed"]:
        say(f"{counts['missed']:,} people were deleted or changed key after they were read, and got nothing.")
    if counts["cleared"]:
        say(f"Removed the old predictions of {counts['cleared']:,} people who left the selection.")


def _show_evaluation(evaluation: Evaluation, selection: Selection) -> None:
    say(f"Task: {evaluation.task}, since {evaluation.task_reason}.")
    say(f"Features: {', '.join(selection.features) or 'none'}.")
    for item in selection.left_out:
        if item.reason != "a prediction":
            say(f"Left out {item.name}: {item.reason.rstrip('.')}.")
    say()
    scores = evaluation.scores
    metrics = [name for name in METRIC_NAMES if name in scores["model"].metrics]
    classes = scores["model"].recall
    beside = list(classes) if len(classes) <= 2 else []
    table(
        [f"On {evaluation.held_out:,} held-out people", *map(METRIC_NAMES.__getitem__, metrics)]
        + [f"recall of {name}" for name in beside],
        [
            [title, *(format_metric(metric, scores[name].metrics[metric]) for metric in metrics)]
            + [f"{scores[name].recall[each]:.2f}" for each in beside]
            for name, title in PREDICTOR_NAMES.items()
        ],
        numeric=range(1, 1 + len(metrics) + len(beside)),
    )
    say()
    say(evaluation.verdict, "bold")
    if classes and not beside:
        say(f"Recall by class: {', '.join(f'{name} {recall:.2f}' for name, recall in classes.items())}.")
    if evaluation.positive_class is not None:
        say(f"{output_name(selection.target, '_probability')} is the probability of {evaluation.positive_class}.")
    kind = "sets" if classes else "intervals"
    say(f"The 90% {kind} hold the true value for {evaluation.coverage:.0%} of the held-out people.")
    say(f"Blend: {', '.join(f'{weight:.0%} {name}' for name, weight in evaluation.blend.items())}.", "dim")
    for note in evaluation.notes:
        say(note)
    for audit in evaluation.audits:
        gaps = f"gaps in {', '.join(audit.gaps())}" if audit.gaps() else "no gap beyond chance"
        say(f"Audit by {audit.property}: {gaps if audit.groups else 'too few people to compare groups'}.")
