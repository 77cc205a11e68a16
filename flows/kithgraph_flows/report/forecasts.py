"""What the terminal, the report and its summary all say of a forecast."""

from collections.abc import Iterable
from datetime import date

from kithgraph_core.evaluation import Evaluation, fine_percent
from kithgraph_core.forecast import Backtest, Closed, Expected, Outlook, Question, Window
from kithgraph_flows.report.numbers import amount


def group_headers(question: Question) -> tuple[str, ...]:
    is_average = question.is_amount and question.needs_a_tie
    return (
        str(question.by),
        "People" if question.measure else "At risk",
        "Average" if is_average else "Expected",
        "90% range",
    )


def window_headers(question: Question, *, closed: bool = False) -> tuple[str, ...]:
    score = "Mean error" if question.is_amount else "AUC"
    return "From", *group_headers(question)[1:], "Happened", score, *["Promised"] * closed


def expected(question: Question, outlook: Outlook) -> str:
    total, (_, number, between) = outlook.total, numbers(question, outlook.total)
    who = f"{total.people:,} people {'asked about' if question.measure else 'at risk'} on {_day(outlook.as_of)}"
    if question.needs_a_tie:
        who = f"{total.people:,} people with a {question.tie_type} tie shortly before {_day(outlook.as_of)}"
        who += ", if each has another"
    if question.is_amount:
        what = f"{question.measure} to {'average' if question.needs_a_tie else 'add up to'} {number}"
    else:
        what = f"{total.number:,.0f} to {question.infinitive}"
    known = f" For {outlook.known:,} of those people, the date is already set." * bool(outlook.known)
    return f"Of the {who}, expect {what} before {_day(outlook.until)}, with a 90% range of {between}.{known}"


def tested(question: Question, evaluation: Evaluation) -> str:
    backtest, ours, base = evaluation.backtest, *(evaluation.scores[it].metrics for it in ("model", "constant"))
    assert backtest
    windows = "window" if len(backtest.windows) == 1 else f"{len(backtest.windows)} windows"
    if question.is_amount:
        found = (
            f"it was off by {amount(ours['mae'])} a person on average, against "
            f"{amount(evaluation.scores['rule'].metrics['mae'])} for each person's own past."
        )
    else:
        found = (
            f"{fine_percent(ours['top_tenth'])} of the tenth with the highest chances {question.past_tense}, against "
            f"{fine_percent(base['top_tenth'])} of everyone. It expected "
            f"{sum(it.expected.number for it in backtest.windows):,.0f}, and "
            f"{sum(it.happened for it in backtest.windows):,} did."
        )
    return (
        f"Tried on the latest {windows} of {question.days:,} days, which it had not learnt from (a backtest), {found} "
        f"{held(backtest)}"
    )


def held(backtest: Backtest) -> str:
    """Says how many of the backtest's ranges held, so that they can be found in its tables."""
    whole, count = sum(it.held for it in backtest.windows), len(backtest.windows)
    said = f"Its 90% range, which is widened to suit that test, held in {whole:,} of {count:,} for everyone"
    groups = backtest.ranges - count
    return said + (f", and in {min(groups, backtest.held - whole):,} of {groups:,} for a group." if groups else ".")


def tested_group_headers(question: Question) -> tuple[str, ...]:
    return str(question.by), "Forecasts", group_headers(question)[2], "Happened", "Ranges held"


def tested_group_rows(question: Question, backtest: Backtest) -> list[tuple[str, ...]]:
    def figure(total: float, forecasts: int) -> str:
        if not question.is_amount:
            return f"{total:,.1f}".removesuffix(".0")
        return amount(total / forecasts if question.needs_a_tie else total)

    return [
        (
            name,
            f"{it.forecasts:,}",
            *(figure(each, it.forecasts) for each in (it.expected, it.happened)),
            f"{it.held:,} of {it.ranges:,}",
        )
        for name, it in backtest.groups.items()
    ]


def group_rows(question: Question, outlook: Outlook) -> list[tuple[str, ...]]:
    return [(name, *numbers(question, each)) for name, each in outlook.groups.items()]


def window_rows(question: Question, windows: Iterable[Window]) -> list[tuple[str, ...]]:
    def score(auc: float | None, error: float | None) -> str:
        return amount(error) if error is not None else "–" if auc is None else f"{auc:.2f}"

    return [
        (
            str(it.as_of),
            *numbers(question, it.expected),
            _figure(question, it.happened, it.expected)
            + (f", and {it.deleted:,} deleted" if isinstance(it, Closed) and it.deleted else ""),
            score(it.auc, it.error),
            *([score(it.promised_auc, it.promised_error)] if isinstance(it, Closed) else []),
        )
        for it in windows
    ]


def numbers(question: Question, expected: Expected) -> tuple[str, str, str]:
    number, low, high = (_figure(question, each, expected) for each in (expected.number, expected.low, expected.high))
    return f"{expected.people:,}", number if question.is_amount else f"{expected.number:,.1f}", f"{low} to {high}"


def _figure(question: Question, total: float, of: Expected) -> str:
    """Means, least and greatest values do not add up, so their average is given."""
    return amount(total / max(of.people, 1) if question.needs_a_tie else total) if question.is_amount else f"{total:,}"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
