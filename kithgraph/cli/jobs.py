"""The main job: run and predict."""

import typer

commands = typer.Typer()
