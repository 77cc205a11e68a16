"""The local servers: up, down and status."""

import json
from typing import Annotated

import typer

from kithgraph.cli.common import example
from kithgraph.cli.console import progress, say
from kithgraph.local import Neo4jServer, PrefectServer, start_all
from kithgraph.local.neo4j_server import USERNAME
from kithgraph_core.connection import configured_connection
from kithgraph_core.home import home

commands = typer.Typer()


@commands.command(epilog=example("up"))
def up() -> None:
    """Start the local Neo4j and Prefect servers."""
    with progress() as step:
        start_all([Neo4jServer(home()), PrefectServer(home())], step)
    status()


@commands.command(epilog=example("down"))
def down() -> None:
    """Stop the local servers. Their data is kept."""
    with progress() as step:
        stopped = [server.name for server in (Neo4jServer(home()), PrefectServer(home())) if server.stop(step)]
    say(f"Stopped {' and '.join(stopped)}. The data stays in {home()}." if stopped else "No local server is running.")


@commands.command(epilog=example("status --json"))
def status(as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False) -> None:
    """Show whether the local servers run, and how to reach them."""
    neo4j, prefect = Neo4jServer(home()), PrefectServer(home())
    neo4j_runs, prefect_runs = neo4j.running(), prefect.running()
    facts = {
        "home": str(home()),
        "neo4j_running": neo4j_runs,
        "neo4j_uri": neo4j.uri if neo4j_runs else None,
        "neo4j_username": USERNAME,
        "neo4j_password_file": str(neo4j.password_file),
        "browser_url": neo4j.browser_url if neo4j_runs else None,
        "prefect_running": prefect_runs,
        "prefect_url": prefect.url if prefect_runs else None,
        "prefect_password_file": str(prefect.password_file),
    }
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    say(f"Home     {home()}")
    say(f"Neo4j    {facts['neo4j_uri'] or 'not running'}")
    if neo4j_runs:
        say(f"         Browser: {neo4j.browser_url}")
        say(f"         User {USERNAME}, password in {neo4j.password_file}")
    say(f"Prefect  {facts['prefect_url'] or 'not running'}")
    if prefect_runs:
        say(f"         Password in {prefect.password_file}")
    if not (neo4j_runs and prefect_runs):
        say("Run `kithgraph up` to start what is not running.")
    elif not (neo4j.password() and prefect.password()):
        say("A password file is missing. Run `kithgraph up` to make a new one.")
    if own := configured_connection():
        say(f"NEO4J_URI is set: every command but `demo` uses {own.uri}, not the local Neo4j.")
