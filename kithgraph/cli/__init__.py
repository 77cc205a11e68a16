"""The `kithgraph` command. Commands import torch, pandas and Prefect only when they run."""

import atexit
import gc
import io
import logging
import sys

import typer

from kithgraph.cli import files, history, insight, jobs, servers, serving, start, study
from kithgraph.cli.console import complain
from kithgraph_core.errors import KithError

app = typer.Typer(
    help="Fill the gaps in a Neo4j people graph with a graph convolutional network.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (start, servers, files, jobs, serving, history, insight):
    app.add_typer(module.commands)
app.add_typer(study.commands, name="study")


def main() -> None:
    # PyTorch and Prefect make a million objects that live to the end: collecting less often saves seconds.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal that lacks a letter must not lose the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # Each failure that it logs is told in our own words.
    try:
        app()
    except KithError as error:
        complain(str(error))
        sys.exit(1)
