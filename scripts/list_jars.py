"""Write the list of jars for one Neo4j version: `python scripts/list_jars.py 5.26.30`.

With a second version, it lists in their place what that release of Graph Data Science adds, for the benchmark.
"""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import jgo

from kithgraph.local.jars import Jar, listed, repository

BROWSER = "org.neo4j.client:neo4j-browser:5.24.0"
GDS = ("proc", "proc-sysinfo", "opengds-extension", "open-model-catalog", "open-write-services")
ROOT = Path(__file__).parents[1]


def line(client: httpx.Client, coordinates: str) -> str:
    """`SHA-256  coordinates`, once the jar agrees with the SHA-1 that its repository publishes."""
    url = f"{repository()}/{Jar(coordinates, '').path}"
    content = client.get(url).raise_for_status().content
    published = client.get(f"{url}.sha1").raise_for_status().text.split()[0]
    if hashlib.sha1(content).hexdigest() != published:
        sys.exit(f"{coordinates} does not match its published checksum.")
    return f"{hashlib.sha256(content).hexdigest()}  {coordinates}\n"


def main(version: str, gds: str | None = None) -> None:
    if gds:
        endpoint, file = "+".join(f"org.neo4j.gds:{each}:{gds}" for each in GDS), ROOT / "benchmarks" / "gds_jars.txt"
    else:
        endpoint = f"org.neo4j:neo4j:{version}+org.neo4j.app:neo4j-server:{version}+{BROWSER}"
        file = ROOT / "kithgraph" / "local" / "jar_lists" / f"{version}.txt"
    there = [jar.coordinates.split(":")[:2] for jar in listed(version)] if gds else []
    jars = {
        ":".join(filter(None, (found.groupId, found.artifactId, found.version, found.classifier)))
        for found in jgo.resolve(endpoint, {"central": repository()})
        if found.packaging != "pom" and [found.groupId, found.artifactId] not in there
    }
    with httpx.Client(follow_redirects=True, timeout=120) as client, ThreadPoolExecutor(8) as pool:
        text = "".join(pool.map(lambda coordinates: line(client, coordinates), sorted(jars)))
    file.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
