"""Experiments on the user's own graph: study depth."""

from pathlib import Path
from typing import Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.jobs import Labels, Target, configured, database
from kithgraph_core.errors import ConfigError
from kithgraph_core.evaluation import METRIC_NAMES

commands = typer.Typer(help="Experiments on your graph. They write nothing to Neo4j.", no_args_is_help=True)


@commands.command()
def depth(
    target: Target = None,
    labels: Labels = None,
    split: Annotated[str | None, typer.Option(help="A property that holds train, validation or test.")] = None,
    layers: Annotated[int, typer.Option(min=1, max=32, help="The deepest model to train.")] = 10,
    output: Annotated[Path, typer.Option(help="The plot, as .png, .svg or .pdf.")] = Path("depth.png"),
) -> None:
    """Train 1 to 10 layers, with and without residuals, and plot score and smoothness against depth."""
    from kithgraph.depth_plot import plot_depth
    from kithgraph_cypher.read.extract import extract
    from kithgraph_cypher.read.select import select
    from kithgraph_flows.job import each_target
    from kithgraph_gcn.analysis.depth import study_depth
    from kithgraph_gcn.stages import pose

    if output.suffix.lower() not in (".png", ".svg", ".pdf") or not output.parent.is_dir():
        raise ConfigError(f"The plot is a .png, .svg or .pdf file in a folder that exists, not '{output}'.")
    with console.progress() as progress:
        with database(progress) as db:
            configs = each_target(db, configured(labels), [target] if target else [])
            if len(configs) != 1:
                raise ConfigError("Name the property to study with --target.")
            ((name, wanted),) = configs[0].targets.items()
            paper = wanted.model.model_copy(update={"preset": "paper"})
            wanted = wanted.model_copy(update={"model": paper, "split": split or wanted.split})
            selection = select(db, configs[0].model_copy(update={"targets": {name: wanted}}), name)
            progress("Reading the graph")
            graph = extract(db, selection)
        study = study_depth(pose(graph, selection, wanted), layers, progress)
    plot_depth(study, name, output)
    metric = METRIC_NAMES[study.metric]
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
