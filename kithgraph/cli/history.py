"""Earlier runs: runs, rollback and clear."""

import typer

commands = typer.Typer()
