"""The one deployment of a config: on demand, on a schedule and on change."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import cast
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.events.filters import EventFilter
from prefect.exceptions import Abort, ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.schedules import Cron, Schedule
from prefect.server.schemas.schedules import CronSchedule
from prefect.states import Pending
from prefect.types.entrypoint import EntrypointType
from prefect.utilities.callables import ParameterSchema

from kithgraph_core.config import Config
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.serve_config import ServeConfig
from kithgraph_flows.runtime import contact
from kithgraph_flows.serving import events
from kithgraph_flows.serving.refresh import CHECKED, refresh
from kithgraph_flows.serving.rule import Checked

_EVENTS_BACK = timedelta(days=1)
"""Prefect Cloud refuses a query over more than 14 days. An older notification has been acted on."""
_FORM = ParameterSchema(
    properties={
        "targets": {
            "title": "Targets",
            "type": "array",
            "items": {"type": "string"},
            "description": "Which of the served targets to train. With none, all of them.",
        }
    }
)
"""What Prefect's UI asks of someone who starts a run. The config comes from its file, and is no matter for a form."""


class Deployment:
    """It has no concurrency limit, since a killed run would keep its slot. The lock in Neo4j makes runs take turns."""

    def __init__(self, client: SyncPrefectClient, identity: str, config: Config, targets: Sequence[str]) -> None:
        self._client, self._serve = client, config.serve
        self.identity = identity
        self._database = events.database_resource(identity)
        self.name = config.serve.name or identity
        self._resource = f"kithgraph.deployment.{self.name}"
        self._started = self._reported = datetime.now(UTC)
        self.id = UUID(int=0)
        trigger = DeploymentEventTrigger(
            name=f"kithgraph {self.name}: the graph changed",
            expect={events.CHANGED},
            match={"prefect.resource.id": self._resource},
            parameters={"cause": "change"},
        )
        self.definition = RunnerDeployment.from_flow(
            refresh,
            name=self.name,
            schedules=_schedules(config.serve),
            triggers=[trigger],
            parameters={"config": config.model_dump(mode="json", exclude_defaults=True), "targets": list(targets)},
            tags=[self._database],
            paused=False,
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        self.definition._parameter_openapi_schema = _FORM

    def register(self, work_pool: str | None) -> None:
        """Create or update it. Without a pool, it is for this process's runner."""
        with contact.answering():
            if work_pool:
                self._require_pool(work_pool)
            self.definition.work_pool_name, self.definition.work_queue_name = work_pool, None
            self.id = cast(UUID, self.definition.apply())
            if not self._serve.cron:  # Prefect keeps the schedules that an update does not replace.
                for schedule in self._client.read_deployment_schedules(self.id):
                    self._client.delete_deployment_schedule(self.id, schedule.id)

    def ask(self, reason: str) -> None:
        with contact.answering():
            events.send(self._client, events.CHANGED, self._resource, {"reason": reason})

    def score(self, checked: Sequence[Checked]) -> None:
        """A run of the deployment in this process, which is warm. Being pending, it is not the runner's to take."""
        with contact.answering():
            run = self._client.create_flow_run_from_deployment(self.id, parameters={"cause": "change"}, state=Pending())
        token = CHECKED.set(checked)
        try:
            with contact.impatient(), suppress(Abort):
                run_flow(refresh, run, run.parameters, return_type="state")
        finally:
            CHECKED.reset(token)

    def last_notification(self) -> UUID | None:
        wanted = {"event": {"name": [events.NOTIFIED]}, "resource": {"id": [self._database]}, "order": "DESC"}
        wanted["occurred"] = {"since": datetime.now(UTC) - _EVENTS_BACK}
        with contact.answering():
            found = self._client.read_events(EventFilter.model_validate(wanted), limit=1).events
        return found[0].id if found else None

    def under_way(self) -> bool:
        """Whether a run is due or running. A killed one says "Running" for ever, so only recent ones count."""
        now = datetime.now(UTC)
        since = max(self._started, now - timedelta(seconds=self._serve.longest_wait_seconds))
        return bool(
            self._runs(["SCHEDULED", "PENDING", "RUNNING"], expected_start_time={"after_": since, "before_": now})
        )

    def newly_ended(self) -> list[str]:
        """A line for each run that has ended since the last call."""
        runs = self._runs(["COMPLETED", "FAILED", "CRASHED", "CANCELLED"], end_time={"after_": self._reported})
        ended = sorted((run.end_time, run.state.name, run.state.message) for run in runs if run.end_time and run.state)
        if ended:
            self._reported = ended[-1][0] + timedelta(milliseconds=1)
        return [f"{name}. {message or ''}".strip() for _, name, message in ended]

    def _runs(self, states: list[str], **more: object) -> list[FlowRun]:
        wanted = {"deployment_id": {"any_": [self.id]}, "state": {"type": {"any_": states}}, **more}
        with contact.answering():
            return self._client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(wanted))

    def _require_pool(self, name: str) -> None:
        try:
            self._client.read_work_pool(name)
        except ObjectNotFound:
            known = (pool.name for pool in self._client.read_work_pools())
            raise ConfigError(f"Prefect has no work pool '{name}'. {near_miss(name, known)}") from None


def _schedules(serve: ServeConfig) -> list[Schedule] | None:
    if not serve.cron:
        return None
    try:
        schedule = Cron(serve.cron, timezone=serve.timezone, parameters={"cause": "schedule"})
    except ValueError:
        raise ConfigError(f"serve.cron must be a cron line, such as '0 2 * * *', not '{serve.cron}'.") from None
    with suppress(ValueError):  # What Prefect's scheduler raises when it finds no date.
        if asyncio.run(CronSchedule(cron=serve.cron, timezone=serve.timezone).get_dates(n=1)):
            return [schedule]
    raise ConfigError(f"serve.cron is '{serve.cron}', which names a day that never comes. Check its day and month.")
