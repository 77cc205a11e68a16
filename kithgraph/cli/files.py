"""Files in and out: import and export."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.common import connected, example
from kithgraph_core.config import Config, load_config
from kithgraph_core.errors import ConfigError
from kithgraph_core.imports import Empty

if TYPE_CHECKING:
    import pandas as pd

    from kithgraph.importer import Imported
    from kithgraph_core.run import RunRecord

commands = typer.Typer()
_READING = "When a file is ambiguous"
_ABSENT_SHOWN = 20  # keys, which fit a line or two


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


class Dates(StrEnum):
    day_first = "day-first"
    month_first = "month-first"


@commands.command(
    "import",
    epilog=example(
        "import staff.xlsx --link manager:REPORTS_TO",
        "import people.csv ties.csv",
        "import december.csv --snapshot 2027-01-01",
        "import network.graphml",
    ),
)
def import_(
    people: Annotated[
        Path, typer.Argument(help="A table with a row a person, an edge list, or a graph: GraphML, GEXF, GML or Pajek.")
    ],
    relationships: Annotated[
        Path | None,
        typer.Argument(help="A file with a row a tie, or an adjacency matrix. With --dated, their history."),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="The people's label.", show_default="as before, or Person"),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column that tells people apart.", show_default="as before, or id"),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--type", metavar="TYPE", help="The type of the ties.", show_default="KNOWS; MEMBER_OF with --via"
        ),
    ] = None,
    link: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN:TYPE", help="Make ties from a column, as manager_id:REPORTS_TO.")
    ] = None,
    via: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The ties are memberships of nodes with this label.")
    ] = None,
    dated: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="People have several rows, and this column says from when each holds."),
    ] = None,
    snapshot: Annotated[
        str | None, typer.Option(metavar="DATE", help="The file is everyone who was employed on this day.")
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Change the values of those who have a row, and replace their ties.")
    ] = False,
    empty: Annotated[
        Empty | None,
        typer.Option(help="What an empty cell does to a stored value, with --update.", show_default="as before"),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", help="Agree to what an import would stop to ask, such as removing many values.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    sheet: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The sheet to read; again for the second file.", rich_help_panel=_READING),
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="Of a text file, such as cp1252.", rich_help_panel=_READING)
    ] = "utf-8",
    decimal: Annotated[Decimal | None, typer.Option(help="The decimal mark.", rich_help_panel=_READING)] = None,
    dates: Annotated[Dates | None, typer.Option(help="How to read 01/02/2024.", rich_help_panel=_READING)] = None,
) -> None:
    """Load people and their ties from files into Neo4j."""
    from filelock import FileLock

    from kithgraph.importer import ImportOptions, check_files, import_files
    from kithgraph_core.home import home, private_folder
    from kithgraph_cypher.write.load import UnconfirmedError

    options = ImportOptions(
        people,
        relationships,
        label=label,
        key=key,
        type=kind,
        links=link or (),
        via=via,
        sheets=sheet or (),
        encoding=encoding,
        decimal={Decimal.point: ".", Decimal.comma: ",", None: None}[decimal],
        day_first=None if dates is None else dates is Dates.day_first,
        empty=empty,
        dated=dated,
        snapshot=None if snapshot is None else _day(snapshot),
        end=load_config().graph.end if dated or snapshot else None,
    )
    check_files(options)
    # Two imports at once would each find a person missing, and each create them.
    with connected(config=Config()) as client, FileLock(private_folder(home()) / "import.lock"):
        done = import_files(client.db, options, update=update, confirmed=yes, dry_run=dry_run, progress=client.progress)
    _show(done, update, dry_run)
    if isinstance(done.obstacle, UnconfirmedError):
        console.say(done.obstacle.message, "yellow")
    elif done.obstacle:
        raise done.obstacle
    if dry_run:
        console.say("This was a dry run: nothing was written.")


def _day(typed: str) -> date:
    try:
        return date.fromisoformat(typed)
    except ValueError:
        raise ConfigError(f"--snapshot takes a day such as 2027-01-31, not '{typed}'.") from None


def _show(done: "Imported", update: bool, dry_run: bool) -> None:
    def line(subject: str, *parts: tuple[int, str]) -> None:
        if shown := [f"{count:,} {what}" for count, what in parts if count]:
            console.say(f"{subject}: {', '.join(shown)}.")

    counts, (label, *context) = done.counts, done.labels
    console.table(["Column", "Type", "Gaps"], [[it.name, it.type, f"{it.gaps:,}"] for it in done.columns], numeric=[2])
    console.say()
    if done.changes:
        rows = [[it.column, it.effect, f"{it.number:,}", "; ".join(it.examples)] for it in done.changes]
        shown = slice(None if dry_run else -1)  # A scheduled import's output may be logged, so it holds no values.
        console.table(["Column", "Change", "Count", "Examples"][shown], [row[shown] for row in rows], numeric=[2])
        console.say()
    line(f"People ({label})", (counts.people_created, "created"), (counts.people_kept, "already there"))
    line(f"Context ({', '.join(context)})", (counts.context_created, "created"))
    line(
        "Values",
        (counts.values_filled, "filled in"),
        (counts.values_changed, "changed"),
        (counts.values_removed, "removed"),
    )
    line(
        "Ties",
        (counts.ties_created, "created"),
        (counts.ties_kept, "already there"),
        (counts.ties_changed, "changed"),
        (counts.ties_removed, "removed"),
        (counts.ties_repeated, "skipped as repeats"),
    )
    if update and counts.absent:
        keys = ", ".join(map(str, counts.absent[:_ABSENT_SHOWN])) + (", …" if counts.absent[_ABSENT_SHOWN:] else "")
        console.say(f"Absent from the file, and not deleted: {len(counts.absent):,} ({keys}).")
    for note in done.notes:
        console.say(note, "yellow")


@commands.command(epilog=example("export salaries.xlsx --target salary --column name"))
def export(
    file: Annotated[Path, typer.Argument(help="A .csv, .xlsx or .parquet file to write.")],
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A predicted property, if there are several. May be repeated."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option("--label", metavar="LABEL", help="The people's label, if there are several.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="PROPERTY", help="A property to add, such as name. Repeat for more.")
    ] = None,
) -> None:
    """Write everyone's known value, prediction, interval and difference to a spreadsheet."""
    from kithgraph import exporter

    exporter.check_destination(file)
    with connected(config=Config()) as client:
        client.progress("Reading the predictions")

        def totals(run: "RunRecord", by: Sequence[str]) -> "pd.DataFrame":
            """Only the totals need the config, for its store. So a mistake in it stops nothing else."""
            return replace(client, config=load_config()).totals_of(run, by, label or ())

        done = exporter.export(client.db, file, target or (), tuple(label or ()), column or (), totals)
    for name, estimated in done.estimated.items():
        console.say(f"Wrote '{name}' of {done.people:,} people to {file}: {estimated:,} are estimated.")
