"""What the report says of a run, as rows and sentences."""

import re
from typing import NamedTuple

from kithgraph_core.diagnostics import SMALLEST_BIN
from kithgraph_core.disclosure import disclosed
from kithgraph_core.evaluation import Evaluation, fine_percent, format_metric, metric_name
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_flows.report import forecasts
from kithgraph_flows.report.numbers import amount, percent, signed

COUNTS = {"people": "People", "known": "Known values", "ties": "Ties"}
_WAYS = {"in": "<type> ties to them", "out": "<type> ties from them", "both": "their <type> ties"}
_ERROR_TITLES = {
    "regression": "Mean error",
    "multilabel": "Items wrong or missed",
    "link": "Hidden ties not found",
    "forecast": "Mean error",
}


class ClassRow(NamedTuple):
    name: str
    people: int
    recall: float | None
    counts: tuple[int | None, ...]


class RunChange(NamedTuple):
    rows: list[tuple[str, str, str, str]]
    """What, before, now and the difference."""
    added: list[str]
    dropped: list[str]
    same_model: bool


def publishable(record: RunRecord) -> Evaluation | None:
    """The run's evaluation as it is stored, unless it rests on so few people that a score would describe them."""
    evaluation = disclosed(record).evaluation
    return evaluation if evaluation and evaluation.held_out >= SMALLEST_BIN else None


def who_is_known(selection: Selection) -> str:
    """What follows the count of `known` people."""
    if selection.forecast:
        return selection.forecast.so_far
    return "with such a tie" if selection.link else "with a known value"


def how_good(evaluation: Evaluation, selection: Selection) -> str:
    if selection.forecast:
        return forecasts.tested(selection.forecast, evaluation)
    if "trees" not in evaluation.scores:
        return (
            f"Tested on the hidden ties of {evaluation.held_out:,} people, which were neither learnt from nor in the "
            "graph that scored them. Each was looked for among everyone."
        )
    ours, trees, constant = (evaluation.scores[name].metrics for name in ("model", "trees", "constant"))
    if "mae" in ours:
        lead = f"was off by {amount(ours['mae'])} on average"
        rivals = f"were off by {amount(trees['mae'])}, and a constant guess by {amount(constant['mae'])}"
    elif "accuracy" in ours:
        lead = f"was right for {fine_percent(ours['accuracy'])}"
        theirs, guess = fine_percent(trees["accuracy"]), fine_percent(constant["accuracy"])
        rivals = f"were right for {theirs}, and a constant guess for {guess}"
    else:
        name = evaluation.headline
        lead, rivals = f"scored {ours[name]:.2f} for {metric_name(name)}", f"scored {trees[name]:.2f}"
    return (
        f"Tested on {evaluation.held_out:,} known people whose values it had not seen, the model {lead}. "
        f"Decision trees without the graph {rivals}."
    )


def left_out(evaluation: Evaluation) -> str:
    """Whom the figures leave out, if anyone."""
    if not (count := evaluation.dominant):
        return ""
    who = "one person, whose value is" if count == 1 else f"{count:,} people, whose values are"
    return f"The figures leave out {who} so far from the rest as to dominate an average."


def error_title(evaluation: Evaluation) -> str:
    """What a group's `error` measures."""
    return _ERROR_TITLES.get(evaluation.task, "Wrong")


def class_rows(evaluation: Evaluation) -> list[ClassRow]:
    """The classes that are large enough to be named, and then the rest as one."""
    confusion, recall = evaluation.diagnostics.confusion, evaluation.scores["model"].recall
    if not confusion or len(confusion.classes) < 2:
        return []
    named = len(confusion.classes) - bool(confusion.pooled)
    return [
        ClassRow(name, people, recall.get(name) if place < named else None, counts)
        for place, (name, people, counts) in enumerate(
            zip(confusion.classes, confusion.people, confusion.counts, strict=True)
        )
    ]


def is_comparable(one: RunRecord, other: RunRecord) -> bool:
    """Says whether two runs are about the same people and ask the same, so that their scores may be compared."""
    ours, theirs = one.selection, other.selection
    same = all(getattr(ours, name) == getattr(theirs, name) for name in ("labels", "where", "people_query", "split"))
    return same and (not (ours.forecast and theirs.forecast) or ours.forecast.asks_the_same(theirs.forecast))


def counted(evaluation: Evaluation) -> str:
    """Names what the scores are of. A backtest has a forecast for each person in each of its windows."""
    return "forecasts" if evaluation.backtest else "people"


def made_from(detail: str, name: str) -> re.Match[str] | None:
    """Matches the `name` of an input that was made from `detail`. The groups are its route and its pooling."""
    return re.fullmatch(rf"{re.escape(detail)}(?: \((.*)\))?(?:, (mean|total|earliest|latest))?", name)


def in_words(name: str, selection: Selection) -> str:
    """Spells out an input that comes from ties or context nodes, such as `REPORTS_TO.since (in), earliest`."""
    for detail in selection.details:
        if found := made_from(str(detail), name):
            route, pooling = found.groups()
            whose = f"their {detail.owner}" + " ties" * (detail.of == "tie")
            way = _WAYS.get(route, f"{whose}, by {route}") if route else whose
            return f"{pooling or ''} “{detail.name}” of {way.replace('<type>', detail.owner)}".strip()
    return name


def change(record: RunRecord, previous: RunRecord) -> RunChange:
    rows = []
    now, before = publishable(record), publishable(previous)
    if now and before and is_comparable(record, previous):
        new, old = now.scores["model"].metrics, before.scores["model"].metrics
        for name in filter(old.__contains__, now.metrics):
            step = new[name] - old[name]
            texts = format_metric(name, old[name]), format_metric(name, new[name])
            rows.append(
                (
                    metric_name(name),
                    *texts,
                    signed(amount(step) if name == "mae" else format_metric(name, step).replace("%", " pts")),
                )
            )
        if now.coverage is not None and before.coverage is not None:
            points = signed(f"{100 * (now.coverage - before.coverage):.0f}")
            rows.append(("coverage", percent(before.coverage), percent(now.coverage), f"{points} pts"))
    for name, title in COUNTS.items():
        if name in record.counts and name in previous.counts:
            was, count = previous.counts[name], record.counts[name]
            rows.append((title.lower(), f"{was:,}", f"{count:,}", signed(f"{count - was:,}")))
    reads, earlier = {*inputs(record)}, {*inputs(previous)}
    same = record.model_id is not None and record.model_id == previous.model_id
    return RunChange(rows, sorted(reads - earlier), sorted(earlier - reads), same)


def tie_names(record: RunRecord) -> list[str]:
    return sorted({tie.spelled(record.selection.labels) for tie in record.selection.relations})


def inputs(record: RunRecord) -> list[str]:
    return [*record.selection.inputs, *tie_names(record)]
