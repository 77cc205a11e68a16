"""The main job: run and predict."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kithgraph.cli import console
from kithgraph.cli.console import say
from kithgraph_core.config import CONFIG_FILE, Config, load_config
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord

if TYPE_CHECKING:
    from kithgraph_cypher.database import Database
    from kithgraph_flows.job import Job
    from kithgraph_flows.preview import Preview

commands = typer.Typer()

Target = Annotated[str | None, typer.Option("--target", help="The predicted property, if there are several.")]
Targets = Annotated[list[str] | None, typer.Option("--target", help="A property to predict. May be repeated.")]
Labels = Annotated[list[str] | None, typer.Option("--label", help="The label of the people. May be repeated.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print a JSON list, for programs.")]


@commands.command()
def run(
    targets: Targets = None,
    labels: Labels = None,
    key: Annotated[str | None, typer.Option(help="The property that identifies a person.")] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="A property, relationship type or label to leave out. May be repeated.")
    ] = None,
    preset: Annotated[str | None, typer.Option(metavar="auto|paper", help="Which model to train.")] = None,
    split: Annotated[str | None, typer.Option(help="A property that holds train, validation or test.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same graph and seed give the same predictions.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be read and written.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train a model for each target, and write its predictions to Neo4j."""
    from kithgraph_flows.job import each_target, plan

    config = configured(labels)
    with console.progress() as progress, database(progress) as db:
        progress("Looking at the database")
        configs = each_target(db, config, targets or ())
        if not configs:
            raise ConfigError("Name a property to predict with --target, or write a config with `kithgraph init`.")
        jobs = [plan(db, _with_options(one, key, exclude or [], preset, split, seed)) for one in configs]
        previews = _preview(db, jobs, progress) if dry_run else []
    if not dry_run:
        show(_each("train", jobs), as_json)
    elif as_json:
        say(json.dumps([found.model_dump(mode="json") for found in previews]))
    else:
        for found in previews:
            _show_preview(found)
        say("This was a dry run: nothing was written.")


@commands.command()
def predict(targets: Targets = None, labels: Labels = None, as_json: AsJson = False) -> None:
    """Score today's graph with the current model, without training."""
    from kithgraph_cypher.read.runs import current_runs, own_first
    from kithgraph_flows.job import as_last_run

    config = configured(labels)
    with console.progress() as progress, database(progress) as db:
        names: list[str | None] = [*(targets or ())] or [None]
        runs = [run for name in names for run in own_first(current_runs(db, name, config.graph.label))]
        jobs = [scoring_job(db, as_last_run(config, run), run) for run in runs]
    show(_each("predict", jobs), as_json)


def run_targets(config: Config, progress: Progress) -> list[RunRecord]:
    """Train every target of `config`, on the Neo4j that the environment names, or else the local one."""
    from kithgraph_flows.job import each_job, each_target, plan

    with database(progress) as db:
        jobs = [plan(db, one) for one in each_target(db, config)]
    return list(each_job(lambda job: run_flow("train", job, progress), jobs))


def run_flow(name: str, job: Job, progress: Progress, **options: Any) -> RunRecord:
    quiet_prefect(progress)
    from kithgraph_flows import engine, pipeline

    return engine.call(getattr(pipeline, name), job, progress, **options)


def quiet_prefect(progress: Progress) -> str:
    """Make Prefect ready to be imported, with its logs going to its UI alone, and return the UI's URL."""
    from kithgraph.cli.connect import use_prefect

    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL", "CRITICAL")
    return use_prefect(progress)


@contextmanager
def database(progress: Progress) -> Iterator[Database]:
    from kithgraph.cli.connect import use_neo4j
    from kithgraph_cypher.database import Database

    with Database(use_neo4j(progress)) as db:
        yield db


def configured(labels: Sequence[str] | None, path: Path = CONFIG_FILE) -> Config:
    """The config file, if there is one, with `--label` in place of its own."""
    config = load_config(path)
    graph = config.graph.model_copy(update={"label": tuple(labels or config.graph.label)})
    url = config.store.url
    # A folder is relative to the config, wherever the flow then runs.
    if url and "://" not in url:
        url = str(path.absolute().parent / Path(url).expanduser())
    return config.model_copy(update={"graph": graph, "store": config.store.model_copy(update={"url": url})})


def scoring_job(db: Database, config: Config, run: RunRecord) -> Job:
    """A saved model can score a graph on which its settings would no longer run, as when a feature has vanished."""
    from kithgraph_flows.job import Job, plan

    try:
        return plan(db, config)
    except (ConfigError, DataError):
        return Job(config=config, selection=run.selection)


def show(records: Iterator[RunRecord], as_json: bool) -> None:
    """Each run as it ends, so that a later failure does not hide it."""
    if not as_json:
        from kithgraph.cli.summary import show_run

        for record in records:
            show_run(record)
        return
    done = []
    try:
        for record in records:
            done.append(record.for_programs())
    finally:
        if done:
            say(json.dumps(done))


def _each(flow: str, jobs: list[Job]) -> Iterator[RunRecord]:
    from kithgraph_flows.job import each_job

    with console.progress() as progress:
        quiet_prefect(progress)
        yield from each_job(lambda job: run_flow(flow, job, progress), jobs)


def _with_options(
    config: Config, key: str | None, exclude: list[str], preset: str | None, split: str | None, seed: int | None
) -> Config:
    def given(**options: object) -> dict[str, object]:
        return {name: value for name, value in options.items() if value is not None}

    tables = config.model_dump()
    (target,) = tables["targets"].values()
    tables["graph"] |= given(key=key)
    target |= given(split=split, exclude=list(dict.fromkeys([*target["exclude"], *exclude])))
    target["model"] |= given(preset=preset, seed=seed)
    return Config.checked(tables, "")


def _preview(db: Database, jobs: list[Job], progress: Progress) -> list[Preview]:
    from kithgraph_flows.preview import preview

    progress("Reading the graph")
    return [preview(db, job) for job in jobs]


def _show_preview(found: Preview) -> None:
    selection, counts = found.selection, found.counts
    say(f"{selection.target} of {' and '.join(selection.labels)}", "bold")
    say(f"  Task: {found.task} ({found.task_reason.rstrip('.')})")
    say(f"  Would read {counts['people']:,} people ({counts['known']:,} with a value) and {counts['ties']:,} ties")
    say(f"    key: {selection.key}")
    say(f"    properties: {', '.join(selection.properties)}")
    say(f"    relationships: {', '.join(map(str, selection.relations)) or 'none'}")
    for name in ("weight", "people_query", "relationships_query"):
        if value := getattr(selection, name):
            say(f"    {name}: {' '.join(value.split())}")
    for item in selection.left_out:
        say(f"  Would leave out {item.name}: {item.reason}")
    say(f"  Would write on each person: {', '.join(found.writes)}")
    for thing in found.creates:
        say(f"  Would create {thing}")
    say()
