"""Running by itself: serve and notify."""

import typer

commands = typer.Typer()
