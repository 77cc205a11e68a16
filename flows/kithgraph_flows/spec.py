"""What a flow is asked to do. Prefect stores it in clear, so it holds names and settings only."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import date
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue

from kithgraph_core import forecast
from kithgraph_core.config import Config, GraphConfig, TargetConfig
from kithgraph_core.errors import ConfigError, DataError, as_known
from kithgraph_core.run import Baseline, RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.runs import list_runs, own_first
from kithgraph_cypher.read.select import select
from kithgraph_cypher.write.runs import note_failure
from kithgraph_flows.recall import recall

J = TypeVar("J")
T = TypeVar("T")


class Job(BaseModel, frozen=True):
    """One target. `config.targets` holds it alone."""

    config: Config
    selection: Selection
    seconds: float = 0
    """How long the selection took."""
    excluded: tuple[str, ...] = ()
    """Beside the config, now or earlier."""
    remembered: str | None = None
    """A sentence on what was taken from earlier commands."""

    @property
    def target(self) -> str:
        return self.selection.target

    @property
    def target_config(self) -> TargetConfig:
        return self.config.targets[self.target]

    @property
    def settings(self) -> dict[str, JsonValue]:
        """All that the user has said about the model. It is the same whether label and key were named or found,
        and on whichever day a forecast is made."""
        graph = self.config.graph.changed(label=self.selection.labels, key=self.selection.key)
        tables = {"graph": graph, "target": self.target_config}
        return {
            name: table.model_dump(mode="json", exclude_defaults=True, exclude={"as_of"})
            for name, table in tables.items()
        }

    @property
    def as_of(self) -> date:
        """The day of a forecast."""
        return self.target_config.as_of or forecast.today()

    def watched(self, baseline: Baseline | None) -> Selection:
        """What counts as a change: the selection, less what the last training found that it may never use."""
        same = baseline is not None and baseline.settings == self.settings
        return self.selection.without_lasting(baseline.left_out) if baseline and same else self.selection


def plan(db: Database, config: Config, settings: dict[str, Any] | None = None) -> Job:
    """The job for the one target in `config`, with more `settings` over it, and what is remembered under it."""
    started, names, settings = time.perf_counter(), StoredNames(db), settings or {}
    said = TargetConfig().updated({name: settings[name] for name in ("include", "exclude") if name in settings})
    said = said if config.graph.people_query else names.in_target(said)
    settings = settings | said.model_dump(include={"include", "exclude"})
    targets = {name: target.with_settings(settings) for name, target in names.in_config(config).targets.items()}
    config = names.in_config(config.changed(targets=targets))
    (target,) = config.targets
    found = recall(db, config, target)
    return Job(
        config=found.config,
        selection=select(db, found.config, target, found.excluded),
        seconds=time.perf_counter() - started,
        excluded=tuple(dict.fromkeys((*found.excluded, *said.exclude))),
        remembered=found.note(),
    )


@contextmanager
def noting_failure(db: Database, config: Config) -> Iterator[None]:
    """If the plan for the one target in `config` fails, that target's history says so."""
    try:
        yield
    except (ConfigError, DataError) as error:
        note_failure(db, next(iter(config.targets)), config.graph.label, error.message)
        raise


def plan_scoring(db: Database, config: Config, run: RunRecord) -> Job:
    """A saved model can score a graph on which its settings would no longer run, as when a feature has vanished."""
    try:
        return plan(db, config)
    except (ConfigError, DataError):
        return Job(config=config, selection=run.selection)


def plan_rollback(db: Database, config: Config, earlier: RunRecord) -> Job:
    """The rollback stands against the settings with which `serve` would next train."""
    target, config = earlier.selection.target, StoredNames(db).in_config(config)
    if target in config.targets:
        config = config.for_label(earlier.selection.labels).changed(targets={target: config.targets[target]})
    else:
        config = with_settings(config, target, earlier.settings)
    return plan_scoring(db, config, earlier)


def each_target(db: Database, config: Config, targets: Sequence[str] = (), *, as_last: bool = False) -> list[Config]:
    """A config for each of `targets`; or of the config's own; or of those predicted so far, as they were last run.

    With `as_last`, a named target that has no table in the config is also taken as it was last run.
    """
    stored = StoredNames(db)
    config = stored.in_config(config)
    typed = [name if config.graph.people_query else stored(name) for name in targets]
    names = list(dict.fromkeys([as_known(name, config.targets) for name in typed] or config.targets))
    if not names:
        runs = own_first(list_runs(db, labels=config.graph.label, current=True))
        return [as_last_run(config, run) for run in sorted(runs, key=lambda run: run.selection.target)]
    configs = []
    for name in names:
        runs = list_runs(db, name, config.graph.label, current=True) if as_last and name not in config.targets else []
        fresh = config.changed(targets={name: config.targets.get(name, TargetConfig())})
        configs += [as_last_run(config, run) for run in own_first(runs)] or [fresh]
    return configs


def as_last_run(config: Config, run: RunRecord) -> Config:
    """`config` for the target of `run`, with the settings of its last training where `[graph]` is silent."""
    settings = run.baseline.settings if run.baseline else run.settings
    given = config.graph.model_dump(exclude_defaults=True, exclude={"label"})
    return with_settings(config, run.selection.target, settings, given)


def with_settings(config: Config, target: str, settings: dict[str, Any], graph: dict[str, Any] | None = None) -> Config:
    return config.changed(
        graph=GraphConfig.model_validate(settings["graph"] | (graph or {})),
        targets={target: TargetConfig.model_validate(settings["target"])},
    )


def each_job(work: Callable[[J], T], jobs: Sequence[J], config: Config) -> Iterator[T]:
    """`work` on each job in turn; or, where a Dask cluster does the training, on all at once."""
    if not (jobs and config.compute.scheduler):
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(len(jobs)) as pool:
        for future in [pool.submit(copy_context().run, work, job) for job in jobs]:
            yield future.result()
