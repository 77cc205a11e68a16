"""Looking at predictions: totals, explain, what-if, report and queries."""

import json
import re
import tempfile
import webbrowser
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kithgraph.cli.common import AsJson, Labels, Target, connected, example
from kithgraph.cli.console import aside, say
from kithgraph_core.errors import ConfigError
from kithgraph_core.home import home, write_private

commands = typer.Typer()


@commands.command(epilog=example("totals --target salary --by department --by REPORTS_TO"))
def totals(
    target: Target = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A property, label or relationship type to group by. Several are crossed."),
    ] = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Add up the known values and the gaps' estimates, with a 90% range: a payroll, or a headcount by class."""
    from kithgraph.cli.totals import show_totals

    with connected(labels) as client:
        found = client.totals(target, by or ())
    if not as_json:
        show_totals(found)
        return
    say(json.dumps(found.to_dict("records"), default=str))
    for note in found.attrs["notes"]:
        aside(note)


@commands.command(epilog=example("explain 17", 'explain "Ama Ivel" --target salary'))
def explain(
    key: Annotated[str, typer.Argument(help="The person's key, name or e-mail address.")],
    target: Target = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Show which properties and neighbours moved one person's prediction."""
    from kithgraph.cli.explanation import show

    with connected(labels) as client:
        found = client.explain_typed(target, key)
    if as_json:
        say(json.dumps(asdict(found), default=str))
    else:
        show(found)


@commands.command(
    "what-if",
    epilog=example("what-if 17 --set level+=1", "what-if --set level=3 --set city=Berlin --tie REPORTS_TO:17"),
)
def what_if(
    key: Annotated[str | None, typer.Argument(help="The person's key or name. With none, it is a candidate.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="PROPERTY=VALUE", help="Another value; += and -= change a number. May be repeated."
        ),
    ] = None,
    ties: Annotated[
        list[str] | None,
        typer.Option(
            "--tie",
            metavar="TYPE:KEY",
            help="A tie to a person or a team. It replaces a manager or a team. May be repeated.",
        ),
    ] = None,
    target: Target = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Show what is usual for someone with other values or ties, or for a candidate. It writes nothing."""
    from kithgraph.cli.explanation import show_what_if
    from kithgraph.what_if import Scenario, Value

    question = Scenario(key, list(map(Value.parse, values or ())), list(map(_tie, ties or ())))
    with connected(labels) as client:
        found = client.answer(target, question)
    if as_json:
        say(json.dumps(asdict(found), default=str))
    else:
        show_what_if(found)


@commands.command(epilog=example("report --target salary --output salary.html"))
def report(
    target: Target = None,
    labels: Labels = None,
    output: Annotated[Path | None, typer.Option(help="Save it to this file, and do not open it.")] = None,
) -> None:
    """Open the report of the run whose predictions stand."""
    from kithgraph_cypher.read.runs import run_before
    from kithgraph_flows.report import MARK, as_html

    with connected(labels) as client:
        run = client.current(target)
        target, previous = run.selection.target, run_before(client.db, run)
        store = None if output else client.store(run)
    page = as_html(run, previous)
    if output:
        _save(output, page.encode(), mark=MARK.encode())
        say(f"Saved the report on {target} to {output}.")
        return
    if store and store.files.is_local:
        path = Path(store.save_report(run.id, page))
    else:
        path = Path(tempfile.mkdtemp(prefix="kithgraph-")) / "report.html"
        _save(path, page.encode())
    say(f"The report on {target}: {path}")
    if not webbrowser.open(path.as_uri()):
        say("There is no browser to open it in. `--output FILE` saves a copy where you like.")


@commands.command(epilog=example("queries --target salary --output browser"))
def queries(
    target: Target = None,
    labels: Labels = None,
    output: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Where the files for Browser go.")] = None,
) -> None:
    """Print queries for Neo4j Browser, and write them and a style sheet as files that it imports."""
    from kithgraph.browser import queries_zip, saved_queries, style_sheet
    from kithgraph_cypher.read.schema import property_names

    with connected(labels) as client:
        run = client.current(target)
        selection, sheet = run.selection, style_sheet(client.db, run)
        texts = saved_queries(run, property_names(client.db, selection.labels))
    stem = re.sub(r"\W+", "-", " ".join(["kithgraph", *selection.labels, selection.target]))[:60].rstrip("-")
    saved, style = ((output or home() / "browser") / f"{stem}{suffix}" for suffix in (".zip", ".grass"))
    _save(saved, queries_zip(texts, stem))
    _save(style, sheet.encode())
    for text in texts.values():
        for line in f"{text};\n".split("\n"):
            say(line, "bold" if line.startswith("//") else "")
    say("// Drop these files on Neo4j Browser's window, one at a time:", "dim")
    say(f"//   {saved}")
    say(f"//   {style}")


def _tie(typed: str) -> tuple[str, str]:
    kind, _, end = (part.strip() for part in typed.partition(":"))
    if not (kind and end):
        raise ConfigError(f"--tie takes TYPE:KEY, such as REPORTS_TO:17 or MEMBER_OF:Sales, not '{typed}'.")
    return kind, end


def _save(path: Path, content: bytes, mark: bytes = b"") -> None:
    """With `mark`, a file is replaced only if it has that near its start."""
    try:
        if mark and path.exists():
            with path.open("rb") as file:
                if (start := file.read(1000)) and mark not in start:
                    raise ConfigError(f"{path} exists and is not an earlier report. Choose another name, or delete it.")
        write_private(path.absolute(), content)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
