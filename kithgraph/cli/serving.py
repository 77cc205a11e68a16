"""Running by itself: serve and notify."""

from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.common import Labels, Targets, connected, example
from kithgraph.cli.console import say
from kithgraph.local import using_prefect
from kithgraph_core.config import CONFIG_FILE, Config, load_config
from kithgraph_core.errors import DataError

commands = typer.Typer()


@commands.command(epilog=example("serve --target salary"))
def serve(
    targets: Targets = None,
    labels: Labels = None,
    work_pool: Annotated[str | None, typer.Option(help="Deploy to this Prefect work pool, and only watch.")] = None,
) -> None:
    """Keep predictions up to date: on a schedule, on demand, and when the graph changes."""
    from kithgraph.client import connect
    from kithgraph_flows.spec import each_target, plan

    path = CONFIG_FILE.absolute()
    with ExitStack() as stack:
        with console.progress() as progress:
            client = stack.enter_context(connect(progress=progress))
            configs = each_target(client.db, client.config.for_label(labels), targets or (), as_last=True)
            for one in configs:
                with suppress(DataError):  # A wrong setting stops the start; people may yet be loaded.
                    plan(client.db, one)
            ui = stack.enter_context(using_prefect(progress))
            from kithgraph_flows.serving import service

        names = ", ".join(name for one in configs for name in one.targets)
        _log(f"Targets: {names}." if names else "There is no target yet. Those of `kithgraph run` will be taken up.")
        _log(f"Runs are shown at {ui}. Stop with Ctrl-C.")
        service.serve(client.db, lambda: load_config(path).for_label(labels), targets or (), work_pool, _log)


@commands.command(epilog=example("notify"))
def notify() -> None:
    """Tell `serve` that the graph has changed."""
    with connected(config=Config()) as client, using_prefect(client.progress):
        from kithgraph_flows.serving import events

        events.notify(client.db.identity())
    say("Prefect has the notification. `kithgraph serve` will act on it once the graph is quiet.")


def _log(line: str) -> None:
    say(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}Z  {line}")
