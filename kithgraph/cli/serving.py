"""Running by itself: serve and notify."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.console import say
from kithgraph.cli.jobs import Labels, Targets, configured, database, quiet_prefect
from kithgraph_core.config import CONFIG_FILE
from kithgraph_core.errors import DataError

commands = typer.Typer()


@commands.command()
def serve(
    targets: Targets = None,
    labels: Labels = None,
    work_pool: Annotated[str | None, typer.Option(help="Deploy to this Prefect work pool, and only watch.")] = None,
) -> None:
    """Keep predictions up to date: on a schedule, on demand, and when the graph changes."""
    from kithgraph_flows.job import each_target, plan

    path = CONFIG_FILE.absolute()
    config = configured(labels, path)
    with console.progress() as progress:
        with database(progress) as db:
            configs = each_target(db, config, targets or (), recall=True)
            for one in configs:
                with suppress(DataError):  # A wrong setting stops the start; people may yet be loaded.
                    plan(db, one)
        ui = quiet_prefect(progress)
        from kithgraph_flows.serving import service

    names = ", ".join(name for one in configs for name in one.targets)
    _log(f"Targets: {names}." if names else "There is no target yet. Those of `kithgraph run` will be taken up.")
    _log(f"Runs are shown at {ui}. Stop with Ctrl-C.")
    service.serve(lambda: configured(labels, path), targets or (), work_pool, _log)


@commands.command()
def notify() -> None:
    """Tell `serve` that the graph has changed."""
    with console.progress() as progress:
        with database(progress) as db:
            identity = db.identity()
        quiet_prefect(progress)
        from kithgraph_flows.serving import events

        events.notify(identity)
    say("Prefect has the notification. `kithgraph serve` will act on it once the graph is quiet.")


def _log(line: str) -> None:
    say(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}Z  {line}")
