"""The local servers: up, down and status."""

import typer

commands = typer.Typer()
