import gc
import json
import os
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kithgraph.local import neo4j_conf
from kithgraph.local.settings import settings
from kithgraph_core.connection import find_connection
from tests import servers


def test_the_suite_runs_on_the_version_in_its_header(db, neo4j_server):
    components = db.read("CALL dbms.components() YIELD name, versions, edition RETURN name, versions[0], edition")
    ((version, edition),) = (found[1:] for found in components if found[0] == "Neo4j Kernel")
    expected = settings().neo4j_version
    if servers.uses_containers():  # The image is the latest of its series.
        version, expected = (each.rpartition(".")[0] for each in (version, expected))
    assert (version, edition) == (expected, "community")
    assert find_connection() == neo4j_server


def test_the_server_speaks_the_cypher_that_it_is_shipped_with(db):
    plan = db.reading(lambda tx: tx.run("EXPLAIN RETURN 1").consume().plan)
    assert plan["args"].get("version", "5") == ("5" if settings().neo4j_version.startswith("5.") else "25")
    assert neo4j_conf.configuration(1, 2, 3, calendar_version=True)["db.query.default_language"] == "CYPHER_25"


def test_flows_run_on_the_suites_prefect_and_print_nothing(prefect_server, capfd):
    from prefect import flow, get_run_logger

    @flow
    def greet():
        get_run_logger().warning("hello")

    run = greet(return_state=True).state_details.flow_run_id
    auth = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
    stored = httpx.get(f"{prefect_server.url}/api/flow_runs/{run}", auth=auth).json()
    assert stored["state_type"] == "COMPLETED"
    assert capfd.readouterr() == ("", "")


def test_a_missing_docker_engine_is_noticed_without_a_warning(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    assert servers.docker_answers() is False
    gc.collect()


class Engine(BaseHTTPRequestHandler):
    """Enough of Docker's HTTP API to be asked for a container, which it takes down and refuses."""

    def do_GET(self):
        self.reply(200, "OK" if self.path.endswith("_ping") else {"ApiVersion": "1.44", "Id": "sha256:0"})

    def do_POST(self):
        self.server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        self.reply(500, {"message": "only a stand-in"})

    def reply(self, status, content):
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def engine(monkeypatch):
    from testcontainers.core.config import testcontainers_config

    with ThreadingHTTPServer(("127.0.0.1", 0), Engine) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if name.startswith("DOCKER_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(testcontainers_config, "tc_properties", {})  # They may name the developer's own engine.
        yield server
        server.shutdown()


def test_where_docker_answers_it_is_asked_for_neo4j_on_loopback_with_a_new_password(engine, monkeypatch):
    from docker.errors import APIError

    monkeypatch.setenv("KITHGRAPH_NEO4J_VERSION", "5.26.30")
    monkeypatch.setenv("NEO4J_PASSWORD", "the developer's own")
    assert servers.docker_answers()
    with pytest.raises(APIError, match="only a stand-in"), servers.container_neo4j():
        pass
    ((path, request),) = engine.posts
    assert path.endswith("/containers/create")
    assert request["Image"] == "neo4j:5.26-community"
    assert request["HostConfig"]["PortBindings"] == {"7687/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]}
    environment = dict(each.split("=", 1) for each in request["Env"])
    assert len(environment.pop("NEO4J_AUTH").removeprefix("neo4j/")) == 32
    assert environment == {"NEO4J_dbms_usage__report_enabled": "false", "NEO4J_server_bolt_telemetry_enabled": "false"}


def after_another_threads_draw(value):
    other = threading.Thread(target=random.random)
    other.start()
    other.join()
    return value


@given(st.integers(0, 3).map(after_another_threads_draw))
def test_a_thread_that_draws_random_numbers_as_prefects_keepalive_does_fails_no_property(value):
    assert 0 <= value <= 3
