"""First steps: demo and init."""

import os
import shutil
import sys
from typing import Any

import typer

from kithgraph.cli import console
from kithgraph.cli.common import Key, Labels, Targets, connected, example
from kithgraph.cli.console import say
from kithgraph.cli.summary import show_remembered, show_runs
from kithgraph.local import Neo4jServer, PrefectServer, has_own_prefect, start_all, using_prefect
from kithgraph_core.config import CONFIG_FILE, Config, GraphConfig
from kithgraph_core.errors import ConfigError
from kithgraph_core.forecast import today
from kithgraph_core.home import home
from kithgraph_core.naming import SAMPLE_LABEL

commands = typer.Typer()


@commands.command(epilog=example("demo"))
def demo() -> None:
    """Start the local servers, load a synthetic company, fill its gaps, forecast who will leave, and total the pay."""
    from kithgraph.browser import gaps_query
    from kithgraph.cli.totals import show_totals
    from kithgraph.client import Client
    from kithgraph.importer.dated import DatedFile
    from kithgraph.importer.loading import HistoryPlan
    from kithgraph.sample import company_with_history
    from kithgraph_cypher.database import Database
    from kithgraph_cypher.query import query
    from kithgraph_cypher.write.load import load

    neo4j, prefect = Neo4jServer(home()), PrefectServer(home())
    with console.progress() as progress:
        start_all([neo4j] if has_own_prefect() else [neo4j, prefect], progress)
        with Database(neo4j.connection()) as db, using_prefect(progress) as prefect_url:
            load(db, company := company_with_history(today()), update=True, progress=progress)
            db.write(query("demo/forget", label=SAMPLE_LABEL))
            HistoryPlan(db, DatedFile(company.dated_rows(), "id", {}), None, progress, update=True).write(progress)
            client = Client(db, Config(graph=GraphConfig(label=(SAMPLE_LABEL,), key="id")), progress)
            leaves = client.plan(["leaves"], event="exit_date", within="180d", by="department")
            records = list(client.run_jobs("train", client.plan(["salary", "department"]) + leaves))
            gaps = db.read(query("demo/gaps", label=SAMPLE_LABEL))
            say(f"The sample company is synthetic: its people are invented, and stored under the label {SAMPLE_LABEL}.")
            show_runs(client, records)
            payroll = client.totals("salary", by="city")
    _show_gaps(gaps)
    say()
    show_totals(payroll)
    say()
    say("Where to look next", "bold")
    say(f"Neo4j Browser: {neo4j.browser_link(gaps_query(records[0]))}")
    say(f"  Sign in as {neo4j.connection().username}, with the password in {neo4j.password_file}")
    say(f"Prefect: {prefect_url}")
    if prefect.running():
        say(f"  Sign in with the password in {prefect.password_file}")
    command = "kithgraph" if shutil.which("kithgraph") else os.path.relpath(sys.argv[0])
    say(f"The report: {command} report --target salary")
    say(f"Each manager's payroll: {command} totals --target salary --by REPORTS_TO")
    say(f"One person: {command} explain 17 --target salary")
    say(f"One level up: {command} what-if 17 --target salary --set level+=1")
    say(f"To stop the servers: {command} down")


def _show_gaps(gaps: list[Any]) -> None:
    say()
    say("Some people whose salary and department were both missing", "bold")
    console.table(
        ["id", "name", "salary", "90% interval", "department", "confidence"],
        [
            [str(key), name, f"{salary:,}", f"{low:,}–{high:,}", department, f"{confidence:.0%}"]
            for key, name, salary, low, high, department, confidence in gaps[:6]
        ],
        numeric=(0, 2, 3, 5),
    )


@commands.command(epilog=example("init --target salary"))
def init(targets: Targets = None, labels: Labels = None, key: Key = None) -> None:
    """Look at the database, and write a commented kithgraph.toml that runs as it is."""
    from kithgraph.survey import config_text, survey

    if CONFIG_FILE.exists():
        raise ConfigError(f"There is a {CONFIG_FILE} here already. Move it away to write a new one.")
    with connected(labels) as client:
        found = survey(client.db, client.config.graph.changed(key=key), targets or [], client.progress)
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
    for target in found.targets:
        show_remembered(target.selection.target, target.remembered)
    say(f"Wrote {CONFIG_FILE}. Read it, then try `kithgraph run`.", "green")
