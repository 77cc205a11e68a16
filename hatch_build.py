"""Puts the address of Maven Central, from which the local Neo4j is fetched, in the package's metadata."""

from hatchling.metadata.plugin.interface import MetadataHookInterface
from jgo.constants import MAVEN_CENTRAL_URL


class MavenUrl(MetadataHookInterface):
    def update(self, metadata: dict[str, object]) -> None:
        metadata["urls"] = {"Neo4j jars": MAVEN_CENTRAL_URL}
