"""The questions with which the report opens, and their answers."""

from collections.abc import Iterator
from typing import NamedTuple

from kithgraph_core.evaluation import Evaluation, format_metric
from kithgraph_core.forecast import Question
from kithgraph_core.groups import NOT_RECORDED, POOLED
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import facts, forecasts, plain
from kithgraph_flows.report.numbers import amount, percent

_FIGURES = {
    "mae": ("How far off?", "on average, above or below the true value"),
    "top_tenth": ("Does it find them?", "of the tenth with the highest chances did, when it was tried on the past"),
    "accuracy": ("How often right?", "of people get their true value"),
    "recall_at_10": ("How much is found?", "of a person's hidden ties were among their ten suggestions"),
    "micro_f1": ("How good?", "where 1 is every true item and no other (micro-F1)"),
}
"""The question and the caption for each metric that `plain.told_metric` may pick."""
_WORST = "For whom is it worst?"


class Answer(NamedTuple):
    question: str
    figure: str
    text: str


def answers(run: RunRecord, evaluation: Evaluation) -> Iterator[Answer]:
    """Says how far off the model is, how wide its intervals are, for whom it is worst, and how it has held."""
    gaps, question = evaluation.for_gaps, run.selection.forecast
    expected = gaps if gaps and gaps.people and gaps.metrics else None
    metrics = (expected or evaluation.scores["model"]).metrics
    if name := plain.told_metric(metrics):
        yield Answer(_FIGURES[name][0], format_metric(name, metrics[name]), _FIGURES[name][1])
    if question and run.outlook and evaluation.backtest:
        between = forecasts.numbers(question, run.outlook.total)[2]
        yield Answer("How wide is the range?", between, "The true number lies within it nine times in ten.")
    elif evaluation.spread:
        yield _width(evaluation)
    yield _worst_in_backtest(question, evaluation) or _worst(evaluation)
    if question:
        yield _closed(run, question)
    elif evaluation.task not in ("link", "single link"):
        yield _track_record(run)


def _width(evaluation: Evaluation) -> Answer:
    gaps, is_interval = evaluation.for_gaps, evaluation.spread == "interval"
    what = "A 90% interval is a low and a high value" if is_interval else "A 90% set is a list of possible answers"
    coverage = gaps.coverage if gaps and gaps.people and gaps.coverage else evaluation.coverage or 0
    text = f"{what}. The share for whom it holds the truth is its coverage: expect {percent(coverage)}."
    width = "–" if not gaps or gaps.width is None else amount(gaps.width) if is_interval else f"{gaps.width:.1f}"
    return Answer("How wide are the intervals?" if is_interval else "How many answers in a set?", width, text)


def _worst(evaluation: Evaluation) -> Answer:
    figure, found = amount if evaluation.task == "regression" else percent, evaluation.diagnostics
    groups = [(it.error, _who(name, it.name)) for name, its in found.by_input.items() for it in its]
    groups += [(found.by_degree[0].y, "the least connected")] if found.by_degree[1:] else []
    groups += [(1 - it.recall, it.name) for it in facts.class_rows(evaluation) if it.recall is not None]
    if not groups:
        return Answer(_WORST, "–", "No group is large enough to be told apart.")
    error, who = max(groups, key=lambda each: each[0])
    return Answer(_WORST, who, f"{facts.error_title(evaluation)}: {figure(error)}.")


def _who(name: str, group: str) -> str:
    if group == POOLED:
        return f"a rare {name}"
    return f"no {name}" if group == NOT_RECORDED else f"{name} {group}"


def _worst_in_backtest(question: Question | None, evaluation: Evaluation) -> Answer | None:
    if not (question and (backtest := evaluation.backtest) and backtest.groups):
        return None
    # A large group misses by more through chance alone, by about the root of its size.
    misses = {name: abs(it.happened - it.expected) / it.forecasts**0.5 for name, it in backtest.groups.items()}
    group, _, expected, happened, _ = max(forecasts.tested_group_rows(question, backtest), key=lambda it: misses[it[0]])
    text = f"When it was tried on the past, it expected {expected} there, and the true figure was {happened}."
    return Answer(_WORST, _who(str(question.by), group), text)


def _track_record(run: RunRecord) -> Answer:
    asked, record = "Did earlier estimates hold?", run.track_record
    if not record:
        return Answer(asked, "Too early", "No one who had an estimate has got a value since.")
    figure = "Too few to say" if not record.metrics else "No" if plain.is_widened(run) else "Yes"
    return Answer(asked, figure, str(plain.track_record(run)))


def _closed(run: RunRecord, question: Question) -> Answer:
    asked, closed = "Did earlier forecasts hold?", run.outlook.closed if run.outlook else ()
    if not closed:
        return Answer(asked, "Too early", f"Each is scored once its {question.days:,} days have passed.")
    held = sum(it.held for it in closed)
    return Answer(asked, f"{held} of {len(closed)}", "had the true number within their range.")
