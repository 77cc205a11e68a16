"""A run in a few sentences that need no training to read: for the terminal, Prefect's log and the workbook."""

from collections.abc import Iterable, Iterator
from typing import Any

from kithgraph_core.disclosure import disclosed
from kithgraph_core.evaluation import Evaluation, format_metric, metric_name
from kithgraph_core.naming import output_name
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import facts, forecasts, sentences
from kithgraph_flows.report.numbers import amount, percent, signed

_PHRASES = {
    "mae": "off by {} on average",
    "top_tenth": "right for {} of its likeliest tenth",
    "accuracy": "right for {}",
    "recall_at_10": "finding {} of the hidden ties",
    "micro_f1": "at {} for micro-F1, where 1 is perfect",
}
"""Of a model's metrics, the first of these is the one that is told."""


def score(evaluation: Evaluation) -> str:
    """Such as `off by 8,800 on average`."""
    metric = _metric(evaluation)
    return _PHRASES.get(metric, f"at {{}} for {metric_name(metric)}").format(_figure(evaluation, "model"))


def quality(run: RunRecord) -> Iterator[str]:
    """How far off it is, how wide its intervals are, and how it compares with the best simple rule."""
    if not (evaluation := facts.publishable(run)):
        yield "Fewer than ten people could be held out, so there are no scores."
        return
    if run.selection.forecast:
        yield forecasts.tested(run.selection.forecast, evaluation)
    yield from filter(None, [sentences.expected(evaluation) or sentences.covered(evaluation)])
    yield from sentences.about_gaps(evaluation)
    if (gaps := evaluation.for_gaps) and gaps.width is not None:
        is_interval = evaluation.spread == "interval"
        yield (
            f"A typical interval is {amount(gaps.width)} wide."
            if is_interval
            else f"A set has {gaps.width:.1f} answers on average."
        )
    yield from filter(None, [sentences.about_ties(evaluation)])
    if "trees" in evaluation.scores:
        yield _against_rules(evaluation)
        yield from _weakest_class(evaluation)
    yield from filter(None, [facts.left_out(evaluation)])
    yield evaluation.finding or evaluation.verdict


def track_record(run: RunRecord) -> str | None:
    return sentences.track_record(disclosed(run).track_record, run.evaluation.spread if run.evaluation else None)


def is_widened(run: RunRecord) -> bool:
    return run.track_record is not None and run.track_record.widening > 1


def with_track_record(run: RunRecord, lines: Iterable[str]) -> list[str]:
    """Adds the track record to `lines`: before them if it is poor, and otherwise after."""
    said = [*filter(None, [track_record(run)])]
    return [*said, *lines] if is_widened(run) else [*lines, *said]


def against_earlier(run: RunRecord, previous: RunRecord | None) -> str | None:
    """The model beside the one that it replaces."""
    now, before = facts.publishable(run), previous and facts.publishable(previous)
    if not (previous and now and before and now.task == before.task) or run.model_id in (None, previous.model_id):
        return None
    if _metric(now) != _metric(before):
        return None
    if not facts.is_comparable(run, previous):
        return (
            "The model that it replaces was about other people or another question, so their scores are not compared."
        )
    return f"The new model is {score(now)}. The one that it replaces was {score(before)} when it was trained."


def written(run: RunRecord) -> str:
    counts, only_gaps = run.counts, run.evaluation and run.evaluation.task == "single link"
    whom = f"the {counts['gaps']:,} people who lack the tie" if only_gaps else f"{counts['written']:,} people"
    is_a_chance = run.selection.forecast and not run.selection.forecast.is_amount
    name = output_name(run.selection.target, "_probability" if is_a_chance else "")
    return f"Wrote {name} for {whom} (run {run.id})."


def differences(run: RunRecord, previous: RunRecord) -> list[str]:
    """In the inputs, the settings and the graph."""
    change, (now, before) = facts.change(run, previous), (_flat(each.settings) for each in (run, previous))
    found = [
        f"{verb} {', '.join(names)}" for verb, names in (("with", change.added), ("without", change.dropped)) if names
    ]
    for name in sorted((now.keys() | before.keys()) - {"exclude", "include", "features", "relationships"}):
        if now.get(name) != before.get(name):
            found.append(f"{name} {now.get(name, 'as by default')} (was {before.get(name, 'the default')})")
    for name, title in facts.COUNTS.items():
        if name in run.counts and (more := run.counts[name] - previous.counts.get(name, run.counts[name])):
            found.append(f"{title.lower()} {signed(f'{more:,}')}")
    return found


def _flat(settings: dict[str, Any]) -> dict[str, Any]:
    """The tables' settings side by side. A query of the user's own is too long to show."""
    target = settings.get("target", {})
    every = settings.get("graph", {}) | target | target.get("model", {})
    return {
        name: f"of {len(it)} letters" if name.endswith("_query") else it
        for name, it in every.items()
        if name != "model"
    }


def told_metric(metrics: dict[str, float]) -> str | None:
    """Picks the one of `metrics` that needs the least training to read."""
    return next((name for name in _PHRASES if name in metrics), None)


def _metric(evaluation: Evaluation) -> str:
    return told_metric(evaluation.scores["model"].metrics) or evaluation.headline


def _figure(evaluation: Evaluation, predictor: str) -> str:
    value = evaluation.scores[predictor].metrics[metric := _metric(evaluation)]
    return format_metric(metric, value)


def _against_rules(evaluation: Evaluation) -> str:
    usual, metric = "the average" if evaluation.task == "regression" else "the commonest answer", _metric(evaluation)
    rules = {
        "constant": f"{usual} of everyone",
        "neighbours": f"{usual} of the people they are tied to",
        **({"rule": f"{usual} of people with the same {evaluation.rule}, or nearly"} if evaluation.rule else {}),
    }
    best = max(rules, key=lambda name: evaluation.scores[name].metrics[metric] * (-1 if metric == "mae" else 1))
    return (
        f"Tried on {evaluation.held_out:,} known people without seeing their values, it was {score(evaluation)}, "
        f"against {_figure(evaluation, best)} for the best simple rule, which is {rules[best]}."
    )


def _weakest_class(evaluation: Evaluation) -> Iterator[str]:
    """A rare class can be missed altogether by a model that is nearly always right."""
    if recall := evaluation.scores["model"].recall:
        name = min(recall, key=recall.__getitem__)
        ours, guess = percent(recall[name]), percent(evaluation.scores["constant"].recall[name])
        yield f"It is weakest for '{name}': it finds {ours} of them, and a constant guess {guess}."
