"""First steps: demo and init."""

import typer

commands = typer.Typer()
