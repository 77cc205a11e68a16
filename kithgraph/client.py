"""A connection and a config: what the command line, a notebook and a user's flow all call."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar

import neo4j
import pandas as pd

from kithgraph.explanation import Explanation, explain
from kithgraph.frames import Frames, frames_of
from kithgraph.local import local_neo4j, using_prefect
from kithgraph.totals import as_names
from kithgraph.totals.written import from_neo4j
from kithgraph.what_if import Scenario, Value, WhatIf, what_if
from kithgraph_core.config import Config, GraphConfig, TargetConfig, load_config
from kithgraph_core.connection import Connection, configured_connection
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.progress import Progress, silent
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.runs import as_target, current_run, current_runs, list_runs, own_first
from kithgraph_flows import spec
from kithgraph_flows.promotion import earlier_run
from kithgraph_flows.runtime.caller import Caller, redacted
from kithgraph_flows.store.models import ModelStore

P = ParamSpec("P")
T = TypeVar("T")
Label = str | Sequence[str] | None
Day = date | str | None
_OF_THE_GRAPH = GraphConfig.model_fields.keys() - TargetConfig.model_fields.keys()


def connect(
    uri: str | None = None,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
    driver: neo4j.Driver | None = None,
    config: Config | dict[str, Any] | str | os.PathLike[str] | None = None,
    *,
    progress: Progress = silent,
) -> "Client":
    """A client on `uri`, or on your own `driver`, or else as the command line connects.

    `config` is the path of a config file, or its tables as a dict. By default it is `kithgraph.toml`, if there is one.
    """
    config = _config(config)
    if driver and (uri or auth):
        raise ConfigError("A driver has its own address and password. Pass either `driver`, or `uri` and `auth`.")
    if driver:
        address = driver.address if isinstance(driver, neo4j.BoltDriver) else driver.initial_addresses[0]  # type: ignore[attr-defined]
        connection = Connection(uri=f"bolt://{address}")
    elif uri and "@" in uri:
        raise ConfigError("`uri` must not hold credentials. Pass them as auth=(username, password).")
    else:
        # The environment's password is for the environment's server, and is sent to no other.
        connection = Connection(uri=uri) if uri else configured_connection() or local_neo4j(progress)
    if auth and not (isinstance(auth, tuple | list) and len(auth) == 2):
        raise ConfigError("`auth` is (username, password). For any other kind, pass a `driver` of your own.")
    given = {"username": auth[0], "password": auth[1]} if auth else {}
    connection = Connection(**dict(connection) | given | {"database": database or connection.database})
    return Client(Database(connection, driver).__enter__(), config, progress)


def _discreet(method: Callable[P, T]) -> Callable[P, T]:
    """Prefect logs what a user's flow raises, so there an error may not quote a value or a key."""

    @wraps(method)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        context = sys.modules.get("prefect.context")
        work = partial(method, *arguments, **options)
        return redacted(work) if context and (context.FlowRunContext.get() or context.TaskRunContext.get()) else work()

    return call


@dataclass(repr=False)
class Client:
    """Close it, or use it in a `with` block. Where one target has been predicted, `target` may be left out."""

    db: Database
    config: Config
    progress: Progress = silent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @_discreet
    def run(self, target: str, *, accept: bool = True, **settings: Any) -> RunRecord:
        """Train a model and write its predictions. Without `accept`, data that looks damaged is held back."""
        (record,) = self.run_jobs("train", self.plan([target], to_train=True, **settings), unattended=not accept)
        return record

    @_discreet
    def predict(self, target: str | None = None, *, label: Label = None, as_of: Day = None) -> RunRecord:
        """Score today's graph with the current model. A forecast may be made `as_of` another day."""
        (record,) = self.run_jobs("predict", [self._scoring(self.current(target, label=label), as_of)])
        return record

    @_discreet
    def rollback(self, target: str | None = None, run: str | None = None, *, label: Label = None) -> RunRecord:
        """Go back to the model of `run`, or else to the one before the current, and write its predictions."""
        if named := run and next((it.selection for it in self.runs(target, limit=sys.maxsize) if it.id == run), None):
            target, label = named.target, named.labels
        current = self.current(target, label=label)
        earlier = earlier_run(self.db, self.store(current), current, run)
        (record,) = self.run_jobs("rollback", [spec.plan_rollback(self.db, self.config, earlier)], to=earlier.id)
        return record

    def runs(self, target: str | None = None, *, label: Label = None, limit: int = 20) -> list[RunRecord]:
        """The newest first."""
        labels = Config().for_label(label).graph.label
        found = list_runs(self.db, target, labels, limit=limit)
        if target is None or found or not (known := {run.selection.target for run in list_runs(self.db, current=True)}):
            return found
        if (stored := as_target(self.db, target, known)) not in known:
            raise ConfigError(f"'{target}' has no runs. {near_miss(target, known)}")
        return list_runs(self.db, stored, labels, limit=limit)

    def current(self, target: str | None = None, *, label: Label = None) -> RunRecord:
        """The run whose predictions stand."""
        return current_run(self.db, target, self.config.for_label(label).graph.label)

    @_discreet
    def explain(self, target: str | None, key: Any, *, label: Label = None) -> Explanation:
        """Which properties and neighbours moved one person's prediction. `17` and `"17"` are different keys.

        A name or an e-mail address does for a key.
        """
        return self.explain_typed(target, _typed(key), label=label)

    @_discreet
    def what_if(
        self,
        target: str | None = None,
        key: Any = None,
        *,
        set: Mapping[str, Any] | None = None,
        ties: Sequence[tuple[str, Any]] = (),
        label: Label = None,
    ) -> WhatIf:
        """The prediction for someone with other values and ties; or with no `key`, for a candidate. It writes nothing.

        `ties` are pairs of a type and the other end's key or name.
        """
        values = [Value(name, value) for name, value in (set or {}).items()]
        question = Scenario(None if key is None else _typed(key), values, [(kind, _typed(end)) for kind, end in ties])
        return self.answer(target, question, label=label)

    @_discreet
    def predictions(
        self, target: str | None = None, *, label: Label = None, columns: Sequence[str] = ()
    ) -> pd.DataFrame:
        """A row a person, as `kithgraph export` writes them, with any other `columns`."""
        from kithgraph import exporter

        run, labels = self.current(target, label=label), self.config.for_label(label).graph.label
        return exporter.table(self.db, [run], labels, columns)[0].infer_objects()

    @_discreet
    def totals(self, target: str | None = None, by: str | Sequence[str] = (), *, label: Label = None) -> pd.DataFrame:
        """The total of today's staff and of each group, with its 90% range. `attrs["notes"]` says who is left out."""
        return self.totals_of(self.current(target, label=label), as_names(by), label)

    @_discreet
    def graph(self, target: str, **settings: Any) -> Frames:
        """What a run would read, as the `people` and `ties` that `kithgraph.fit` takes, with its `context`."""
        selection = self.plan([target], **settings)[0].selection
        if selection.labels[1:]:
            raise ConfigError(
                f"A frame holds one label, not {' and '.join(selection.labels)}. Choose one with `label`."
            )
        return frames_of(extract(self.db, selection), selection)

    # What follows is for the command line, which takes several targets at once.

    def plan(self, targets: Sequence[str], *, to_train: bool = False, **settings: Any) -> list[spec.Job]:
        """A job for each of `targets`, or of the config's. A setting that is None is as good as not given.

        It writes nothing, unless it fails when it is `to_train`.
        """
        settings = {name: value for name, value in settings.items() if value is not None}
        graph = {name: settings.pop(name) for name in _OF_THE_GRAPH & settings.keys()}
        self.progress("Looking at the database")
        configs = spec.each_target(self.db, self.config.changed(graph=self.config.graph.updated(graph)), targets)
        if not configs:
            raise ConfigError("Name a property to predict with --target, or write a config with `kithgraph init`.")
        jobs = []
        for one in configs:
            with spec.noting_failure(self.db, one) if to_train else nullcontext():
                jobs.append(spec.plan(self.db, one, settings))
        return jobs

    def plan_scoring(self, targets: Sequence[str], as_of: Day = None) -> list[spec.Job]:
        """A job for each current model of `targets`, or of any."""
        names: Sequence[str | None] = targets or [None]
        found = (own_first(current_runs(self.db, name, self.config.graph.label)) for name in names)
        return [self._scoring(run, as_of) for runs in found for run in runs]

    def run_jobs(self, flow: str, jobs: Sequence[spec.Job], **options: Any) -> Iterator[RunRecord]:
        """Run the flow `train`, `predict` or `rollback` on each job."""

        def run(job: spec.Job) -> RunRecord:
            with using_prefect(self.progress):
                from kithgraph_flows import flows
                from kithgraph_flows.runtime.engine import call

                return call(getattr(flows, flow), Caller(self.db, self.progress), job, **options)

        return spec.each_job(run, jobs, self.config)

    def explain_typed(self, target: str | None, typed: str, *, label: Label = None) -> Explanation:
        run, labels = self.current(target, label=label), self.config.for_label(label).graph.label
        return explain(self.db, self.store(run), run, typed, labels, self.progress)

    def answer(self, target: str | None, question: Scenario, *, label: Label = None) -> WhatIf:
        run, labels = self.current(target, label=label), self.config.for_label(label).graph.label
        return what_if(self.db, self.store(run), run, question, labels, self.progress)

    def totals_of(self, run: RunRecord, by: Sequence[str], label: Label) -> pd.DataFrame:
        return from_neo4j(self.db, self.store(run), run, by, self.config.for_label(label).graph)

    def store(self, run: RunRecord) -> ModelStore:
        return ModelStore(self.config.store, self.db, run.selection.target, run.selection.labels)

    def _scoring(self, run: RunRecord, as_of: Day) -> spec.Job:
        config, target = spec.as_last_run(self.config, run), run.selection.target
        if run.selection.forecast:
            as_of = as_of or self.config.targets.get(target, TargetConfig()).as_of
            config = config.changed(targets={target: config.targets[target].updated({"as_of": as_of})})
        return spec.plan_scoring(self.db, config, run)


def _typed(key: Any) -> str:
    """As it would be typed, so that it keeps its type."""
    return json.dumps(pd.Series([key]).tolist()[0], ensure_ascii=False)


def _config(given: Config | dict[str, Any] | str | os.PathLike[str] | None) -> Config:
    if isinstance(given, Config):
        return given
    if isinstance(given, dict):
        return Config.checked(given, "config")
    if given is not None and not Path(given).is_file():
        raise ConfigError(f"There is no config file at '{given}'.")
    return load_config() if given is None else load_config(Path(given))
