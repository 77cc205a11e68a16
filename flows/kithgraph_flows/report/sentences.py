"""What the terminal, the report and its summary all say of an evaluation."""

import math
from collections.abc import Iterator, Sequence

from kithgraph_core.diagnostics import MEASURES, Audit
from kithgraph_core.evaluation import GAP_NAMES, Evaluation, metric_name
from kithgraph_flows.report.numbers import amount, percent, signed

_WORTH_SAYING = 0.02  # of the gaps, in classes that cannot be learnt


def expected(evaluation: Evaluation) -> str | None:
    """How good the predictions should be where they are needed. None if no value is missing."""
    if not (gaps := evaluation.for_gaps) or not gaps.people:
        return None
    if "mae" in gaps.metrics:
        figure = f"to be off by {amount(gaps.metrics['mae'])} on average"
        figure += f" (typically by {percent(math.expm1(gaps.log_error))})" if gaps.log_error else ""
    elif "accuracy" in gaps.metrics:
        figure = f"to be right for {percent(gaps.metrics['accuracy'])}"
    elif "precision" in gaps.metrics:
        right, found = (percent(gaps.metrics[name]) for name in ("precision", "recall"))
        figure = f"to name {found} of their items, and to be right in {right} of those that it names"
    else:
        figure = f"to score {gaps.metrics[evaluation.headline]:.2f} for {metric_name(evaluation.headline)}"
    if gaps.coverage is not None:
        figure += f", and the 90% {evaluation.spread} to hold the true value for {percent(gaps.coverage)}"
    who = f"the {gaps.people:,} people" if gaps.people > 1 else "the one person"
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
        f"{percent(evaluation.scores['model'].metrics['recall_at_10'])} of theirs. "
        "The probabilities are for a graph that lacks as many."
    )


def about_gaps(evaluation: Evaluation) -> Iterator[str]:
    """How the gaps differ from the known people, if they do."""
    if not (gaps := evaluation.for_gaps):
        return
    if gaps.kinds.keys() - {"random"}:
        listed = ", ".join(f"{people:,} {GAP_NAMES[kind]}" for kind, people in gaps.kinds.items())
        yield f"That allows for who they are: {listed}."
    if gaps.unfamiliar:
        yield f"Marked as unfamiliar, being unlike everyone who is known: {gaps.unfamiliar:,}. They may be further off."
    if gaps.people and gaps.rare_classes >= _WORTH_SAYING:
        yield (
            f"About {percent(gaps.rare_classes)} may be of a class that hardly any known person is. "
            "Those cannot be predicted, and are left out of these figures."
        )


def adjusted_gaps(audit: Audit, numeric: bool) -> Iterator[str]:
    """Of two groups, only the smaller's, since the other mirrors it."""

    def figure(value: float) -> str:
        return signed(f"{100 * value:.1f}") + ("%" if numeric else " points")

    said = set()
    for group in sorted(audit.groups, key=lambda group: group.people):
        if (gap := group.adjusted_gap) and (gap.against, group.name) not in said:
            said.add((group.name, gap.against))
            yield (
                f"Known values of {group.name}, against like people of {gap.against}: {figure(gap.value)} "
                f"({figure(gap.low)} to {figure(gap.high)})."
            )


def adjusted_for(audit: Audit) -> str:
    listed = _listed(audit.adjusted_for)
    said = f"The gap is {f'adjusted for {listed} alone' if listed else 'not adjusted'}, and it is no legal finding."
    derived = f" It is not adjusted for what follows from the target: {_listed(audit.not_adjusted_for)}."
    return said + derived * bool(audit.not_adjusted_for)


def audit_finding(audit: Audit, evaluation: Evaluation) -> str:
    """What the audit compared and found, and what it did not compare."""
    if not audit.groups:
        return "too few people to compare groups."
    compared = [name.replace("_", " ") for name in MEASURES[:-1] if getattr(audit.groups[0], name)]
    lacking = [group.name for group in audit.groups if not group.adjusted_gap]
    if audit.gaps():
        found = f"gaps in {', '.join(audit.gaps())}."
    elif lacking:
        found = f"the model's {_listed(compared)} do not differ beyond chance."
    else:
        found = f"no gap beyond chance, in the known values or in the model's {_listed(compared)}."
    if not lacking:
        return found
    if evaluation.task != "regression" and (evaluation.positive_class is None or evaluation.backtest):
        what = "How often it happens to each group was" if evaluation.backtest else "The known values were"
        return f"{found} {what} not compared: that takes a target that is an amount or has two classes."
    whose = f" of {_listed(lacking)}" * (len(lacking) < len(audit.groups))
    return f"{found} The known values{whose} were not compared, for want of like people in another group."


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
