"""What the terminal, the report and its summary all say of a forecast."""

from collections.abc import Iterable
from datetime import date

from kithgraph_core.evaluation import Evaluation
from kithgraph_core.forecast import Closed, Expected, Outlook, Question, Window
from kithgraph_flows.report.numbers import percent

GROUPS = ("At risk", "Expected", "90% range")
WINDOWS = ("From", *GROUPS, "Happened", "AUC")
CLOSED = (*WINDOWS, "Promised")
"""The headers of tables. That of the groups begins with their property."""


def expected(question: Question, outlook: Outlook) -> str:
    total, what = outlook.total, "leave" if question.event else "fall silent"
    return (
        f"Of the {total.people:,} people at risk on {_day(outlook.as_of)}, expect {total.number:,.0f} to {what} before "
        f"{_day(outlook.until)}, with a 90% range of {_range(total)}."
    )


def tested(question: Question, evaluation: Evaluation) -> str:
    backtest, ours, base = evaluation.backtest, *(evaluation.scores[it].metrics for it in ("model", "constant"))
    assert backtest
    windows = "window" if len(backtest.windows) == 1 else f"{len(backtest.windows)} windows"
    return (
        f"In a backtest on the latest closed {windows}, which the scored model had not learnt from, "
        f"{percent(ours['top_tenth'])} of the top tenth {question.past_tense}, against {percent(base['top_tenth'])} of "
        f"everyone. It expected {sum(it.expected.number for it in backtest.windows):,.0f}, and "
        f"{sum(it.happened for it in backtest.windows):,} did. The ranges are made wide enough to have held there: "
        f"{backtest.held:,} of {backtest.ranges:,} did."
    )


def group_rows(outlook: Outlook) -> list[tuple[str, ...]]:
    return [(name, *_numbers(each)) for name, each in outlook.groups.items()]


def window_rows(windows: Iterable[Window]) -> list[tuple[str, ...]]:
    return [
        (
            str(it.as_of),
            *_numbers(it.expected),
            f"{it.happened:,}" + (f", and {it.deleted:,} deleted" if isinstance(it, Closed) and it.deleted else ""),
            "–" if it.auc is None else f"{it.auc:.2f}",
            *([f"{it.promised_auc:.2f}"] if isinstance(it, Closed) else []),
        )
        for it in windows
    ]


def _numbers(expected: Expected) -> tuple[str, str, str]:
    return f"{expected.people:,}", f"{expected.number:,.1f}", _range(expected)


def _range(expected: Expected) -> str:
    return f"{expected.low:,} to {expected.high:,}"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
