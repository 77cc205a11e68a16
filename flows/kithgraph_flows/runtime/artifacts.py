"""Each run leaves its summary in Prefect as an artifact, which `clear` removes."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import ArtifactFilter, ArtifactFilterKey
from prefect.client.schemas.objects import Artifact
from prefect.client.schemas.sorting import ArtifactSort
from prefect.exceptions import ObjectNotFound

from kithgraph_core.run import RUN_ID
from kithgraph_flows.runtime import contact

_PREFIX = "kithgraph-"


def artifact_key(target: str) -> str:
    """Gives the title under which Prefect lists a target's artifacts. It takes only a to z, digits and dashes."""
    letters = unicodedata.normalize("NFKD", target).encode("ascii", "ignore").decode().lower()
    return _PREFIX + ("-".join(re.findall("[a-z0-9]+", letters)) or "run")


def remove_artifacts(run_ids: Collection[str], folders: Collection[str]) -> int:
    """Removes and counts the artifacts of these runs, and those whose report was saved in one of `folders`.

    The folder finds an artifact whose run Neo4j no longer has, as after a restore.
    """
    ours, runs = ArtifactFilter(key=ArtifactFilterKey(like_=f"{_PREFIX}%")), {*run_ids}
    found: list[Artifact] = []
    with contact.answering(), contact.impatient(), get_client(sync_client=True) as client:
        while page := client.read_artifacts(artifact_filter=ours, sort=ArtifactSort.ID_DESC, offset=len(found)):
            found += page
        doomed = {
            it.id
            for it in found
            if runs & {*re.findall(RUN_ID, str(it.data))} or any(f"/{name}/" in str(it.data) for name in folders)
        }
        for artifact in doomed:
            with suppress(ObjectNotFound):
                client.delete_artifact(artifact)
    return len(doomed)
