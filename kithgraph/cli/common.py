"""What the commands share: their options, and their client."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from kithgraph.cli import console
from kithgraph_core.config import Config, load_config

if TYPE_CHECKING:
    from kithgraph.client import Client

Target = Annotated[str | None, typer.Option("--target", metavar="NAME", help="The target, if there are several.")]
Targets = Annotated[
    list[str] | None,
    typer.Option(
        "--target", metavar="NAME", help="A property, a relationship type, or a name for a forecast. May be repeated."
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="LABEL", help="The label of the people. May be repeated.")
]
Key = Annotated[str | None, typer.Option(metavar="PROPERTY", help="The property that identifies a person.")]
Split = Annotated[str | None, typer.Option(metavar="PROPERTY", help="A property that holds train, validation or test.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="DATE", help="The day of a forecast, such as 2026-01-31. By default, today.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def example(*lines: str) -> str:
    """The end of a command's help."""
    return "\n\n".join(f"Example: kithgraph {line}" for line in lines)


@contextmanager
def connected(labels: Sequence[str] | None = None, config: Config | None = None) -> Iterator["Client"]:
    """A client that shows its progress, with `--label` in place of the config's."""
    from kithgraph.client import connect

    config = (config or load_config()).for_label(labels)
    with console.progress() as progress, connect(config=config, progress=progress) as client:
        yield client
