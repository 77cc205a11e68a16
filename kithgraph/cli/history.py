"""Earlier runs: runs, rollback and clear."""

import json
import sys
from typing import Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.common import AsJson, Labels, Target, connected
from kithgraph.cli.console import say
from kithgraph.cli.outlook import show_closed
from kithgraph.cli.summary import show_runs
from kithgraph_core.config import Config
from kithgraph_core.errors import ConfigError, as_known, near_miss
from kithgraph_core.evaluation import metric_name
from kithgraph_core.run import RunRecord

commands = typer.Typer()


@commands.command()
def runs(
    target: Target = None,
    labels: Labels = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the runs, the newest first."""
    from kithgraph_cypher.read.runs import list_runs

    with connected(config=Config()) as client:
        found = client.runs(target, label=labels, limit=limit)
        standing = {run.id for run in list_runs(client.db, current=True)}
    if as_json:
        say(json.dumps([run.for_programs() | {"current": run.id in standing} for run in found]))
    elif not found:
        say("There are no runs. Start with `kithgraph run --target NAME`.")
    else:
        with_labels = len({run.selection.labels for run in found}) > 1
        rows = [_row(run, run.id in standing, with_labels) for run in found]
        console.table(("Run (UTC)", "Target", "Kind", "Status", "Score"), rows)
        for run in found:
            if run.reason:
                say(f"{run.id}: {run.reason}", "dim")
        for run in (run for run in found if run.id in standing):
            if run.outlook:
                show_closed(f"Forecasts of {run.selection.target}, against what happened", run.outlook.closed)


@commands.command()
def rollback(
    run: Annotated[str | None, typer.Argument(help="A run's id. By default, the model before the current one.")] = None,
    target: Target = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier model, and write its predictions."""
    with connected(labels) as client:
        show_runs([client.rollback(target, run)], as_json)


@commands.command()
def clear(
    targets: Annotated[
        list[str] | None, typer.Option("--target", help="By default, the config's; with none, all.")
    ] = None,
    labels: Labels = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every target and label, whatever the config says.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove predictions, runs and saved models. Your own data stays."""
    from kithgraph_cypher.write.clear import written_targets
    from kithgraph_flows.clearing import Clearing

    if everything and (targets or labels):
        raise ConfigError(
            "--all clears every target and label, so it takes no --target or --label. Drop one or the other."
        )
    with connected(labels) as client:
        config, known = client.config, written_targets(client.db)
        folders = Clearing(client.db, config).folders() if everything else []
    who = () if everything else config.graph.label
    named = [as_known(name, known) for name in targets or ()]
    if unknown := [name for name in named if name not in known]:
        raise ConfigError(f"Nothing has been written for '{unknown[0]}'. {near_miss(unknown[0], known)}")
    chosen = [name for name in known if everything or name in (named or config.targets or known)]
    if not chosen and not folders:
        say("There is nothing to clear." + " `--all` clears the targets that the config does not name." * bool(known))
        return
    if not yes:
        if not sys.stdin.isatty():
            raise ConfigError("Clearing cannot be undone, and there is no terminal to ask on. Add --yes.")
        whose = f", for {' and '.join(who)}" if who else ""
        say(f"This removes the predictions, runs and models of: {', '.join(chosen) or 'earlier targets'}{whose}.")
        typer.confirm("Go on?", abort=True)
    with connected(labels) as client:
        clearing = Clearing(client.db, config)
        for name in chosen:
            done = clearing.target(name, who, client.progress)
            say(
                f"{name}: removed its predictions ({done.people:,}), runs ({done.runs:,}) and models ({done.models:,})."
            )
            if done.runs and not done.models:
                say(f"No model of it is in {clearing.files.url()}. Any in another store are still there.", "yellow")
        for folder in folders:
            clearing.files.remove(folder)
    if folders:
        say(f"Removed all of this database's files from {clearing.files.url()}.")
    elif left := [name for name in known if name not in chosen]:
        say(f"Left as they are: {', '.join(left)}. `--all` clears everything.")


def _row(run: RunRecord, current: bool, with_labels: bool) -> tuple[str, ...]:
    score = ""
    if evaluation := run.evaluation:
        score = f"{metric_name(evaluation.headline)} {evaluation.scores['model'].metrics[evaluation.headline]:.3f}"
    who = run.selection.target + (f" of {' and '.join(run.selection.labels)}" if with_labels else "")
    return run.id, who, run.kind, "current" if current else run.status, score
