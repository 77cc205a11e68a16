"""First steps: demo and init."""

from __future__ import annotations

import os
import shutil
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.console import say
from kithgraph.cli.jobs import Labels, Targets, database, run_targets
from kithgraph_core.config import CONFIG_FILE, Config, GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError
from kithgraph_core.naming import SAMPLE_LABEL

if TYPE_CHECKING:
    from kithgraph_cypher.database import Database

commands = typer.Typer()


@commands.command()
def demo() -> None:
    """Start the local servers, load a synthetic company, and predict its missing salaries and departments."""
    from kithgraph.browser import gaps_query
    from kithgraph.cli.connect import browser_link, use_both
    from kithgraph.cli.summary import show_run
    from kithgraph.local import Neo4jServer, PrefectServer
    from kithgraph.sample import company
    from kithgraph_core.home import home
    from kithgraph_cypher.database import Database
    from kithgraph_cypher.query import query
    from kithgraph_cypher.write.load import load

    config = Config(
        graph=GraphConfig(label=(SAMPLE_LABEL,), key="id"),
        targets={"salary": TargetConfig(), "department": TargetConfig()},
    )
    with console.progress() as progress:
        connection, prefect_url = use_both(progress, local=True)
        with Database(connection) as db:
            load(db, company(), update=True, progress=progress)
        records = run_targets(config, progress)
    say(f"The sample company is synthetic: its people are invented, and stored under the label {SAMPLE_LABEL}.")
    for record in records:
        show_run(record)
    with Database(connection) as db:
        _show_gaps(db, query("demo/gaps", label=SAMPLE_LABEL))
    say()
    say("Where to look next", "bold")
    say(f"Neo4j Browser: {browser_link(gaps_query(records[0]))}")
    say(f"  Sign in as {connection.username}, with the password in {Neo4jServer(home()).password_file}")
    say(f"Prefect: {prefect_url}")
    if (prefect := PrefectServer(home())).running():
        say(f"  Sign in with the password in {prefect.password_file}")
    command = "kithgraph" if shutil.which("kithgraph") else os.path.relpath(sys.argv[0])
    say(f"The report: {command} report --target salary")
    say(f"One person: {command} explain 17 --target salary")
    say(f"To stop the servers: {command} down")


def _show_gaps(db: Database, text: str) -> None:
    say()
    say("Some people whose salary and department were both missing", "bold")
    console.table(
        ["id", "name", "salary", "90% interval", "department", "confidence"],
        [
            [str(key), name, f"{salary:,}", f"{low:,}–{high:,}", department, f"{confidence:.0%}"]
            for key, name, salary, low, high, department, confidence in db.read(text)[:6]
        ],
        numeric=(0, 2, 3, 5),
    )


@commands.command()
def init(
    targets: Targets = None,
    labels: Labels = None,
    key: Annotated[str | None, typer.Option(help="The property that identifies a person.")] = None,
) -> None:
    """Look at the database, and write a commented kithgraph.toml that runs as it is."""
    from kithgraph.survey import config_text, survey

    if CONFIG_FILE.exists():
        raise ConfigError(f"There is a {CONFIG_FILE} here already. Move it away to write a new one.")
    with console.progress() as progress, database(progress) as db:
        found = survey(db, GraphConfig(label=tuple(labels or ()), key=key), targets or [], progress)
    # It holds no secret, and a container's user must be able to read it.
    CONFIG_FILE.write_text(config_text(found), encoding="utf-8")
    schema = found.schema
    say(f"{schema.people:,} {' and '.join(schema.labels)} nodes, keyed by {found.key}", "bold")
    console.table(
        ["Property", "Type", "Filled"],
        [[each.name, " or ".join(each.types).lower(), f"{each.fill:.0%}"] for each in found.properties],
        numeric=(2,),
    )
    say(f"Relationships: {', '.join(map(str, schema.relations)) or 'none'}")
    say(f"Targets: {', '.join(target.selection.target for target in found.targets)}")
    say(f"Wrote {CONFIG_FILE}. Read it, then try `kithgraph run`.", "green")
