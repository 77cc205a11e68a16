"""From a run's record to HTML, to Markdown and to a log."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from kithgraph_core.disclosure import disclosed
from kithgraph_core.evaluation import format_metric, metric_name
from kithgraph_core.run import RunRecord
from kithgraph_flows.report import audits, facts, forecasts, numbers, plain, plot, sentences
from kithgraph_flows.report.answers import answers
from kithgraph_flows.report.charts import charts

MARK = '<meta name="generator" content="Kithgraph">'
"""Near the start of every report."""


def as_html(record: RunRecord, previous: RunRecord | None = None) -> str:
    """`previous` is the run whose predictions stood before this one."""
    return _render("report.html", record, previous)


def as_markdown(record: RunRecord, previous: RunRecord | None = None, place: str = "") -> str:
    """`place` is where the HTML was saved."""
    return _render("summary.md", record, previous, place=place)


def as_log(record: RunRecord, previous: RunRecord | None, place: str) -> list[str]:
    outcome = plain.written(record) if record.status == "complete" else f"Run {record.id} was {record.status}."
    lines = (
        *plain.with_track_record(record, plain.quality(record)),
        plain.against_earlier(record, previous),
        outcome,
        f"The report: {place}",
    )
    return [f"{record.selection.target}: {line}" for line in lines if line]


def as_svg(plots: Sequence[plot.Plot]) -> str:
    """Charts side by side, as a file of their own."""
    return _environment().get_template("charts.svg").render(plots=plots)


def _render(template: str, record: RunRecord, previous: RunRecord | None, **more: Any) -> str:
    record, previous = disclosed(record), previous and disclosed(previous)
    context = {
        "run": record,
        "selection": record.selection,
        "evaluation": facts.publishable(record),
        "previous": previous,
        "change": facts.change(record, previous) if previous else None,
    }
    return _environment().get_template(template).render(context, **more)


def _name(text: object) -> Markup:
    """A user's name for something, which may break after an underscore or a dot, and reads in its own direction."""
    return Markup("<bdi>{}</bdi>").format(Markup("<wbr>").join(re.split(r"(?<=[_./])(?=[^\W\d])", str(text))))


def _code(text: str) -> str:
    """A Markdown code span, in which nothing is obeyed. It does not belong in a table, where a `|` would end it."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=select_autoescape(disabled_extensions=("md",), default=True),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        name=_name,
        amount=numbers.amount,
        percent=numbers.percent,
        signed=numbers.signed,
        whole="{:,}".format,
        code=_code,
    )
    environment.globals.update(
        MARK=MARK,
        metric_name=metric_name,
        format_metric=format_metric,
        answers=answers,
        audits=audits,
        facts=facts,
        forecasts=forecasts,
        sentences=sentences,
        plain=plain,
        frame=plot,
        charts=charts,
    )
    return environment
