"""The servers that tests run on. Every one is started here, and thrown away afterwards."""

import gc
import os
import secrets
import sys
import sysconfig
import warnings
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from kithgraph.local import Neo4jServer
from kithgraph.local.processes import HOST
from kithgraph.local.settings import NEO4J_VERSION, settings
from kithgraph_core.connection import Connection

KITHGRAPH = [str(Path(sysconfig.get_path("scripts")) / "kithgraph")]


def image():
    """Docker's library has a tag for each series, such as 5.26, but not for each release that Maven has."""
    return f"neo4j:{settings().neo4j_version.rpartition('.')[0]}-community"


def docker_answers():
    import docker

    # The client leaves its socket open when it cannot connect, which would fail whichever test ran next.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        with suppress(docker.errors.DockerException, OSError), closing(docker.from_env(timeout=5)) as client:
            return client.ping()
        gc.collect()
    return False


@cache
def uses_containers():
    """`KITHGRAPH_TEST_NEO4J` is `container` or `local` to insist on one way."""
    way = os.environ.get("KITHGRAPH_TEST_NEO4J", "")
    if way not in ("", "container", "local"):
        raise ValueError(f"KITHGRAPH_TEST_NEO4J must be 'container' or 'local', not '{way}'.")
    return way == "container" if way else docker_answers()


def describe_neo4j():
    if uses_containers():
        return f"neo4j: {image()}, through Testcontainers"
    return f"neo4j: {settings().neo4j_version}, a throwaway local server (not Testcontainers)"


@contextmanager
def container_neo4j():
    from testcontainers.community.neo4j import Neo4jContainer
    from testcontainers.core.config import testcontainers_config

    # Ryuk, which removes what a killed suite leaves behind, would listen on every interface.
    testcontainers_config.ryuk_disabled = True
    # Unpinned, the image would be `latest` and the password the environment's.
    password = secrets.token_hex(16)
    container = Neo4jContainer(image(), username="neo4j", password=password)
    container.with_env("NEO4J_dbms_usage__report_enabled", "false")
    container.with_env("NEO4J_server_bolt_telemetry_enabled", "false")
    if settings().neo4j_version != NEO4J_VERSION:
        container.with_env("NEO4J_dbms_fleet__manager_enabled", "false")
        container.with_env("NEO4J_server_fleet__discovery_enabled", "false")
        container.with_env("NEO4J_db_query_default__language", "CYPHER_25")
    # `with_bind_ports` takes no address, but Docker's client, which is handed `ports`, does.
    container.ports = {str(container.port): (HOST, None)}
    with closing(container.get_docker_client().client), container:
        yield Connection(uri=f"bolt://{HOST}:{container.get_exposed_port(container.port)}", password=password)


@contextmanager
def local_neo4j(folder):
    server = Neo4jServer(folder)
    try:
        server.start()
        yield server.connection()
    finally:
        server.kill()


def drain_prefect_clients():
    """Send the logs and events still queued, which would otherwise be retried at exit against a stopped server."""
    if "prefect" in sys.modules:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=30)
        EventsWorker.drain_all(timeout=30)
