"""Files in and out: import and export."""

import typer

commands = typer.Typer()
