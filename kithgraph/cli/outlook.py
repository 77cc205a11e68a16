"""A forecast's expected numbers, and how earlier ones turned out, for people."""

from collections.abc import Sequence

from kithgraph.cli.console import say, table
from kithgraph_core.forecast import Closed, Outlook, Question

_CLOSED_SHOWN = 3  # after a run. `runs` has more


def show_outlook(question: Question, outlook: Outlook) -> None:
    from kithgraph_flows.report import forecasts

    say()
    say(forecasts.expected(question, outlook), "bold")
    if question.by:
        say()
        table(forecasts.group_headers(question), forecasts.group_rows(question, outlook), numeric=(1, 2, 3))
    show_closed("Earlier forecasts, against what happened", question, outlook.closed[:_CLOSED_SHOWN])
    say()


def show_closed(title: str, question: Question, closed: Sequence[Closed]) -> None:
    from kithgraph_flows.report import forecasts

    if closed:
        say()
        say(title, "bold")
        headers = forecasts.window_headers(question, closed=True)
        table(headers, forecasts.window_rows(question, closed), numeric=range(1, len(headers)))
