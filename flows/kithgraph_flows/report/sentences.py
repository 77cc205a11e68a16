"""What the terminal, the report and its summary all say of an evaluation."""

import math
from collections.abc import Iterator

from kithgraph_core.evaluation import APART, GAP_NAMES, Evaluation, TrackRecord, fine_percent, metric_name
from kithgraph_flows.report.numbers import amount, percent

_WORTH_SAYING = 0.02  # of the gaps, in classes that cannot be learnt
_TRACKED = {"mae": "were off by {} on average", "accuracy": "were right for {}"}


def expected(evaluation: Evaluation) -> str | None:
    """How good the predictions should be where they are needed. None if no value is missing."""
    if not (gaps := evaluation.for_gaps) or not (people := gaps.people - gaps.kinds.get(APART, 0)):
        return None
    if "mae" in gaps.metrics:
        figure = f"to be off by {amount(gaps.metrics['mae'])} on average"
        figure += f" (typically by {percent(math.expm1(gaps.log_error))})" if gaps.log_error else ""
    elif "accuracy" in gaps.metrics:
        figure = f"to be right for {fine_percent(gaps.metrics['accuracy'])}"
    elif "precision" in gaps.metrics:
        right, found = (percent(gaps.metrics[name]) for name in ("precision", "recall"))
        figure = f"to name {found} of their items, and to be right in {right} of those that it names"
    else:
        figure = f"to score {gaps.metrics[evaluation.headline]:.2f} for {metric_name(evaluation.headline)}"
    if gaps.coverage is not None:
        figure += f", and the 90% {evaluation.spread} to hold the true value for {percent(gaps.coverage)}"
    who = f"the {people:,} people" if people > 1 else "the one person"
    who = who if people == gaps.people else f"{people:,} of the {gaps.people:,} people"
    return f"For {who} with no value, expect the prediction {figure}."


def covered(evaluation: Evaluation) -> str | None:
    if evaluation.coverage is None:
        return None
    return (
        f"The 90% {evaluation.spread}s hold the true value for {percent(evaluation.coverage)} of the held-out people."
    )


def about_ties(evaluation: Evaluation) -> str | None:
    """How suggested ties were tested, and so what their probabilities mean."""
    if evaluation.task != "link":
        return None
    return (
        f"With a tenth of the ties hidden, a person's ten suggestions held "
        f"{fine_percent(evaluation.scores['model'].metrics['recall_at_10'])} of theirs. "
        "The probabilities are for a graph that lacks as many."
    )


def about_gaps(evaluation: Evaluation) -> Iterator[str]:
    """How the gaps differ from the known people, if they do."""
    if not (gaps := evaluation.for_gaps):
        return
    if gaps.kinds.keys() - {"random", APART}:
        listed = ", ".join(f"{people:,} {GAP_NAMES[kind]}" for kind, people in gaps.kinds.items() if kind != APART)
        yield f"That allows for who they are: {listed}."
    if apart := gaps.kinds.get(APART):
        yield (
            f"Marked as unfamiliar and counted apart, with no promise: {apart:,}. No one of their category or level "
            "has a known value, and the data cannot show how far off such a group may be."
        )
    if others := gaps.unfamiliar - (apart or 0):
        yield f"Marked as unfamiliar, being unlike everyone who is known: {others:,}. They may be further off."
    if gaps.people and gaps.rare_classes >= _WORTH_SAYING:
        yield (
            f"About {percent(gaps.rare_classes)} may be of a class that hardly any known person is. "
            "Those cannot be predicted, and are left out of these figures."
        )


def track_record(record: TrackRecord | None, spread: str | None) -> str | None:
    """How earlier estimates held, beside what was promised. `spread` is `interval` or `set`."""
    if not record:
        return None
    who = f"{record.people:,} people have" if record.people > 1 else "One person has"
    said = f"{who} got a value since it was estimated"
    if not record.metrics:
        return f"Track record: {said.lower()}. That is too few to score."
    ((name, value),), promised = record.metrics.items(), next(iter(record.promised.values()), None)
    figure = amount if name == "mae" else percent
    error = _TRACKED.get(name, f"scored {{}} for {metric_name(name)}").format(figure(value))
    said += f". Those estimates {error}" + ("" if promised is None else f" ({figure(promised)} was promised)")
    if record.coverage is not None:
        said += f", and their {spread or 'interval'}s held {percent(record.coverage)} (90% was promised)"
    if record.widening == 1:
        return f"Track record: {said}."
    widened = "the ranges of totals" if record.coverage is None else f"the gaps' {spread}s and the ranges of totals"
    return (
        f"The track record is worse than chance explains. {said}. So {widened} now allow for errors "
        f"{record.widening:g} times as large as the model expects."
    )
