"""Experiments on the user's own graph: study depth."""

from pathlib import Path
from typing import Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.common import Labels, Split, Target, connected, example
from kithgraph_core.errors import ConfigError
from kithgraph_core.evaluation import metric_name

commands = typer.Typer(
    help="Experiments on your graph. They write nothing to Neo4j.", epilog=example("study depth"), no_args_is_help=True
)


@commands.command(epilog=example("study depth --target department --layers 6"))
def depth(
    target: Target = None,
    labels: Labels = None,
    split: Split = None,
    layers: Annotated[int, typer.Option(min=1, max=32, help="The deepest model to train.")] = 10,
    output: Annotated[Path, typer.Option(help="The plot, as an .svg file.")] = Path("depth.svg"),
) -> None:
    """Train 1 to 10 layers, with and without residuals, and plot score and smoothness against depth."""
    from kithgraph import study as studies

    if output.suffix.lower() != ".svg" or not output.parent.is_dir():
        raise ConfigError(f"The plot is an .svg file in a folder that exists, not '{output}'.")
    with connected(labels) as client:
        job, *others = client.plan([target] if target else [], preset="paper", split=split)
        if others:
            raise ConfigError("Name the property to study with --target.")
        study = studies.depth(client.db, job, layers, client.progress)
    output.write_text(studies.figure(study, job.target), encoding="utf-8")
    metric = metric_name(study.metric)
    console.table(
        ["Layers", metric, f"{metric}, residual", "energy", "energy, residual"],
        [
            [str(plain.layers), *(f"{x:.3f}" for x in (plain.score, residual.score, plain.energy, residual.energy))]
            for plain, residual in zip(study.trials[::2], study.trials[1::2], strict=True)
        ],
        numeric=range(5),
    )
    best = max(study.trials, key=lambda trial: trial.score)
    console.say(
        f"On {study.held_out:,} held-out people, the best depth is {best.layers}{', residual' * best.residual}."
    )
    console.say(f"The plot is in {output}.")
