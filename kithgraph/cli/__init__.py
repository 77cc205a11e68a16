"""The `kithgraph` command. Commands import torch, pandas and Prefect only when they run."""

import atexit
import gc
import io
import logging
import os
import sys
import threading
from collections import Counter
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from kithgraph.cli import files, history, insight, jobs, servers, serving, start, study
from kithgraph.cli.common import example
from kithgraph.cli.console import complain
from kithgraph_core.errors import ConfigError, KithError

_EXIT_SECONDS = 1  # for the other exit handlers to finish


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        """A flag takes no value, so its help shows none."""
        parameters = super().get_params(ctx)
        for each in parameters:
            each.metavar = "" if getattr(each, "is_flag", False) else each.metavar
        return parameters

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that takes one value and is given twice, the first would be dropped without a word."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise ConfigError(f"`{ctx.info_name}` takes one {option.opts[0]}, not {times}. Run it once for each.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    help="Fill the gaps in a Neo4j people graph with a graph convolutional network.",
    epilog=example("demo", "import staff.csv", "run --target salary"),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"kithgraph {version('kithgraph')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


for module in (start, servers, files, jobs, serving, history, insight):
    app.add_typer(module.commands)
app.add_typer(study.commands, name="study")
for group in app.registered_groups:
    for command in group.typer_instance.registered_commands if group.typer_instance else ():
        command.cls = _Command


def main() -> None:
    # PyTorch and Prefect make a million objects that live to the end: collecting less often saves seconds.
    gc.set_threshold(1_000_000, 20, 20)
    atexit.register(gc.freeze)
    # Arrow's allocator would reserve a gigabyte at once, which under `ulimit -d` leaves PyTorch no room to load.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
    # `embed` would load this compiler, which lists frozen objects as leaks at exit. No network of ours calls on it.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a letter must not lose the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # Each failure that it logs is told in our own words.
    for handler in ("CONSOLE", "DEBUG"):  # Prefect's logs go to its UI alone.
        os.environ.setdefault(f"PREFECT_LOGGING_HANDLERS_{handler}_LEVEL", "CRITICAL")
    status = 1
    try:
        app()
    except KithError as error:
        complain(str(error))
        sys.exit(status)
    except SystemExit as end:
        status = int(bool(end.code))
        raise
    finally:
        _leave_prefect(status)


def _leave_prefect(status: int) -> None:
    """At exit, Prefect's client would try for minutes to deliver its logs to a server that has gone."""
    if (contact := sys.modules.get("kithgraph_flows.runtime.contact")) and contact.lost.is_set():
        sys.stdout.flush()
        timer = threading.Timer(_EXIT_SECONDS, os._exit, [status])
        timer.daemon = True
        timer.start()
