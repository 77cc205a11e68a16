"""Earlier runs: runs, rollback and clear."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from kithgraph.cli import console
from kithgraph.cli.common import AsJson, Labels, Target, connected, example
from kithgraph.cli.console import say
from kithgraph.cli.outlook import show_closed
from kithgraph.cli.summary import show_runs
from kithgraph.local import using_prefect
from kithgraph_core.config import Config
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.run import RunRecord

if TYPE_CHECKING:
    from kithgraph.client import Client

commands = typer.Typer()

_BEFORE = 20  # more runs are read, among which to find those that the last ones differ from


@commands.command(epilog=example("runs --target salary"))
def runs(
    target: Target = None,
    labels: Labels = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the runs, the newest first, and what differed between them."""
    from kithgraph_cypher.read.runs import list_runs
    from kithgraph_flows.report import plain

    with connected(config=Config()) as client:
        history = client.runs(target, label=labels, limit=limit + _BEFORE)
        found = history[:limit]
        standing = {run.id for run in list_runs(client.db, current=True)}
    if as_json:
        say(json.dumps([run.for_programs() | {"current": run.id in standing} for run in found]))
    elif not found:
        say("There are no runs. Start with `kithgraph run --target NAME`.")
    else:
        with_labels = len({run.selection.labels for run in found}) > 1
        rows = [_row(run, run.id in standing, with_labels) for run in found]
        console.table(("Run (UTC)", "Target", "Kind", "Status", "Score"), rows)
        for at, run in enumerate(found):
            if told := " ".join(filter(None, (_differences(run, history[at + 1 :]), run.reason))):
                say(f"{run.id}: {told}")
        for run in (run for run in found if run.id in standing):
            if track_record := plain.track_record(run):
                say(f"{run.selection.target}: {track_record}", "yellow" * plain.is_widened(run))
            if run.outlook and (question := run.selection.forecast):
                show_closed(f"Forecasts of {run.selection.target}, against what happened", question, run.outlook.closed)


@commands.command(epilog=example("rollback --target salary"))
def rollback(
    run: Annotated[str | None, typer.Argument(help="A run's id. By default, the model before the current one.")] = None,
    target: Target = None,
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier model, and write its predictions."""
    with connected(labels) as client:
        show_runs(client, [client.rollback(target, run)], as_json)


@commands.command(epilog=example("clear --target salary"))
def clear(
    targets: Annotated[
        list[str] | None, typer.Option("--target", metavar="NAME", help="By default, the config's; with none, all.")
    ] = None,
    labels: Labels = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every target and label, whatever the config says.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove predictions, runs, saved models and Prefect's artifacts. Your own data stays."""
    from kithgraph_cypher.read.names import StoredNames
    from kithgraph_cypher.read.runs import as_target
    from kithgraph_cypher.write.clear import written_targets
    from kithgraph_flows.clearing import Clearing
    from kithgraph_flows.runtime.claim import Scope, claiming

    if everything and (targets or labels):
        raise ConfigError(
            "--all clears every target and label, so it takes no --target or --label. Drop one or the other."
        )
    with connected(labels) as client:
        config, known = StoredNames(client.db).in_config(client.config), written_targets(client.db)
        named = [as_target(client.db, name, known) for name in targets or ()]
        wanted, who = ((), ()) if everything else (tuple(named or config.targets), config.graph.label)
        scope = Scope(role="clear", targets=wanted, labels=who)
        with claiming(client.db, scope, config.serve.lock_seconds):
            pass  # A refusal comes before the question, and no run is kept out while that waits for an answer.
        shared = [] if yes else Clearing(client.db, config).shared(wanted or known, who)
    if unknown := [name for name in named if name not in known]:
        raise ConfigError(f"Nothing has been written for '{unknown[0]}'. {near_miss(unknown[0], known)}")
    chosen = [name for name in known if name in (wanted or known)]
    if not chosen and not everything:
        say("There is nothing to clear." + " `--all` clears the targets that the config does not name." * bool(known))
        return
    if not yes:
        if not sys.stdin.isatty():
            raise ConfigError("Clearing cannot be undone, and there is no terminal to ask on. Add --yes.")
        whose = f", for {' and '.join(who)}" if who else ""
        say(f"This removes the predictions, runs and models of: {', '.join(chosen) or 'earlier targets'}{whose}.")
        if shared:
            say(
                f"Some of those models were saved from another address, in {', '.join(shared)}. If this database is a "
                "copy, its original loses them: answer no, and give the copy its own [store] first.",
                "yellow",
            )
        typer.confirm("Go on?", abort=True)
    with connected(labels) as client, claiming(client.db, scope, config.serve.lock_seconds):
        _clear(client, None if everything else chosen, who)
    if left := [name for name in known if name not in chosen]:
        say(f"Left as they are: {', '.join(left)}. `--all` clears everything.")


def _clear(client: "Client", targets: Sequence[str] | None, labels: tuple[str, ...]) -> None:
    """Clears `targets`, or with None all that the database has by now, and says what went."""
    from kithgraph_cypher.write.clear import written_targets
    from kithgraph_cypher.write.states import delete_orphans
    from kithgraph_flows.clearing import Clearing

    clearing, everything = Clearing(client.db, client.config), targets is None
    folders = clearing.folders() if targets is None else []
    with using_prefect(client.progress) as ui:
        artifacts = clearing.artifacts(targets, labels)
    targets = targets or written_targets(client.db)
    found = artifacts or targets or folders
    say(f"Removed the runs' artifacts ({artifacts:,}) from Prefect at {ui}." if found else "There is nothing to clear.")
    for name in targets:
        done = clearing.target(name, labels, client.progress)
        say(f"{name}: removed its predictions ({done.people:,}), runs ({done.runs:,}) and models ({done.models:,}).")
        if done.runs and not done.models:
            say(f"No model of it is in {clearing.files.url()}. Any in another store are still there.", "yellow")
    if everything and (orphans := delete_orphans(client.db)):
        say(f"Removed the history of people who have been deleted ({orphans:,} states).")
    for folder in folders:
        clearing.files.remove(folder)
    if folders:
        say(f"Removed all of this database's files from {clearing.files.url()}.")


def _row(run: RunRecord, current: bool, with_labels: bool) -> tuple[str, ...]:
    from kithgraph_flows.report import plain

    score = plain.score(run.evaluation).removesuffix(" on average") if run.evaluation else ""
    who = run.selection.target + (f" of {' and '.join(run.selection.labels)}" if with_labels else "")
    return run.id, who, run.kind, "current" if current else run.status, score


def _differences(run: RunRecord, earlier: list[RunRecord]) -> str | None:
    """From the run whose predictions stood before it."""
    from kithgraph_flows.report import plain

    alike = (
        it
        for it in earlier
        if (it.selection.target, it.selection.labels) == (run.selection.target, run.selection.labels)
    )
    if not (previous := next((each for each in alike if each.status == "complete"), None)):
        return None
    found = [f"back to the model of {run.model_id}"] * (run.kind == "rollback") + plain.differences(run, previous)
    if not found and run.kind == "train" and run.status != "failed":
        found = ["nothing differed" if run.fingerprint == previous.fingerprint else "some values or ties differed"]
    return f"{'; '.join(found)}." if found else None
