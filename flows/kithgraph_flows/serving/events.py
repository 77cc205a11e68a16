"""Events, sent so that the sender knows they were heard: Prefect's own `emit_event` says nothing when it fails."""

from typing import Any

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.events import Event, Resource

from kithgraph_core.errors import ServerError
from kithgraph_flows.runtime.contact import answering

CHANGED = "kithgraph.graph.changed"
"""From the watcher. It starts a run."""
NOTIFIED = "kithgraph.graph.notified"
"""From a loader. It makes the watcher look."""


def database_resource(identity: str) -> str:
    """What a notification is about, and the tag of the deployments that serve that database."""
    return f"kithgraph.database.{identity}"


def send(client: SyncPrefectClient, name: str, resource: str, payload: dict[str, Any]) -> None:
    event = Event(event=name, resource=Resource({"prefect.resource.id": resource}), payload=payload)
    client.request("POST", "/events", json=[event.model_dump(mode="json")]).raise_for_status()


def notify(identity: str) -> None:
    """Tell whichever `serve` watches this database, now or when it next starts, that the graph has changed."""
    resource = database_resource(identity)
    with answering(), get_client(sync_client=True) as client:
        served = DeploymentFilter(tags=DeploymentFilterTags(all_=[resource]))
        if not client.read_deployments(deployment_filter=served, limit=1):
            raise ServerError("Nothing serves this database on this Prefect server. Start `kithgraph serve` first.")
        send(client, NOTIFIED, resource, {})
