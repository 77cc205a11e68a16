"""The main job: run and predict."""

import json
from contextlib import nullcontext
from typing import Annotated

import typer

from kithgraph.cli.common import AsJson, AsOf, Key, Labels, Split, Targets, connected, example
from kithgraph.cli.console import say
from kithgraph.cli.summary import show_preview, show_remembered, show_runs

commands = typer.Typer()


@commands.command(
    epilog=example("run --target salary --exclude bonus", "run --target leaves --event exit_date --within 180d")
)
def run(
    targets: Targets = None,
    labels: Labels = None,
    key: Key = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A property, relationship type or label to leave out from now on. May be repeated."
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="One to use although it was excluded, or a screen would leave it out. May be repeated."
        ),
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="auto|thorough|paper", help="Which model to train.")] = None,
    split: Split = None,
    seed: Annotated[int | None, typer.Option(help="The same graph and seed give the same predictions.")] = None,
    event: Annotated[
        str | None, typer.Option(metavar="PROPERTY", help="Forecast that this date falls in the window.")
    ] = None,
    when: Annotated[
        str | None, typer.Option(metavar="PROPERTY=VALUE", help="With --event, count only the events of this kind.")
    ] = None,
    forecast: Annotated[
        str | None,
        typer.Option(metavar="QUESTION", help='Forecast "sum(WORKED_ON.hours)", "change(level) > 0" or the like.'),
    ] = None,
    silent: Annotated[
        str | None, typer.Option(metavar="TYPE", help="Forecast that someone starts no such tie in the window.")
    ] = None,
    within: Annotated[str | None, typer.Option(metavar="SPAN", help="A forecast's window, such as 180d.")] = None,
    as_of: AsOf = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Group a forecast by a property, a type or a label. May be repeated."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be read and written.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model for each target, and write its predictions to Neo4j."""
    from kithgraph_gcn import workers

    with nullcontext() if dry_run else workers.started_early(), connected(labels) as client:
        asked = {"event": event, "when": when, "silent": silent, "forecast": forecast}
        window = {"within": within, "as_of": as_of, "by": by or None}
        jobs = client.plan(
            targets or (),
            to_train=not dry_run,
            key=key,
            exclude=exclude,
            include=include,
            preset=preset,
            split=split,
            seed=seed,
            **asked,
            **window,
        )
        for job in jobs:
            show_remembered(job.target, job.remembered, as_json)
        if not dry_run:
            show_runs(client, client.run_jobs("train", jobs), as_json)
            return
        from kithgraph_flows.preview import preview

        client.progress("Reading the graph")
        previews = [preview(client.db, job) for job in jobs]
    if as_json:
        say(json.dumps([found.model_dump(mode="json") for found in previews]))
        return
    for found in previews:
        show_preview(found)
    say("This was a dry run: nothing was written.")


@commands.command(epilog=example("predict --target salary"))
def predict(targets: Targets = None, labels: Labels = None, as_of: AsOf = None, as_json: AsJson = False) -> None:
    """Score today's graph with the current model, without training."""
    with connected(labels) as client:
        show_runs(client, client.run_jobs("predict", client.plan_scoring(targets or (), as_of)), as_json)
