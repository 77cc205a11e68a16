"""Fixtures for every test: real servers that the suite starts itself, and a home of the test's own."""

import gc
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kithgraph.local import Neo4jServer, PrefectServer
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import quote
from tests import servers

HEAVY_FIXTURES = {"own_neo4j", "strict", "local", "chromium", "cluster"}
SLOW_FIXTURES = HEAVY_FIXTURES | {"neo4j_server", "prefect_server", "salary_model", "team_model"}
_PREFECT = pytest.StashKey[PrefectServer]()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Prefect fixes its settings when a test module imports it, so its address is chosen before it starts."""
    folder = Path(tempfile.mkdtemp(prefix="kithgraph-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    for name in [name for name in os.environ if name.upper().startswith(("NEO4J_", "PREFECT_"))]:
        del os.environ[name]
    # These servers live for minutes, in which Java's second compiler costs more than it saves.
    os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
    prefect = config.stash[_PREFECT] = PrefectServer(folder / "shared")
    prefect.choose_ports()
    prefect.make_password()
    os.environ.update(prefect.client_environment(), KITHGRAPH_HOME=str(folder / "home"))


def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)
        if HEAVY_FIXTURES & {*item.fixturenames}:
            item.add_marker(pytest.mark.heavy)
    # Collecting has imported everything. The garbage collector need not walk those million objects again.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def pytest_report_header():
    return servers.describe_neo4j()


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_checkout(tmp_path_factory):
    """So that no fixture, of any scope, reads a developer's `.env` or kithgraph.toml."""
    with chdir(tmp_path_factory.mktemp("session")):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tmp_path, monkeypatch):
    """A new KITHGRAPH_HOME, with `tmp_path` as the working folder. What a test exports is undone."""
    before = dict(os.environ)
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KITHGRAPH_HOME", str(folder))
    monkeypatch.chdir(tmp_path)
    yield folder
    if any(folder.glob("*/ports.json")):
        Neo4jServer(folder).kill()
        PrefectServer(folder).kill()
    monkeypatch.undo()
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


@pytest.fixture(scope="session")
def neo4j_server(tmp_path_factory):
    """A Connection to the suite's one Neo4j."""
    if servers.uses_containers():
        server = servers.container_neo4j()
    else:
        server = servers.local_neo4j(tmp_path_factory.mktemp("neo4j"))
    with server as connection:
        yield connection


@pytest.fixture
def db(neo4j_server, home, monkeypatch):
    """The suite's Neo4j, emptied, and named in the environment so that flows in this process find it."""
    for name, value in neo4j_server.environment().items():
        monkeypatch.setenv(name, value)
    with Database(neo4j_server) as database:
        while database.write("MATCH (n) WITH n LIMIT 20000 DETACH DELETE n RETURN count(*)")[0][0]:
            pass
        for kind, plural in (("CONSTRAINT", "CONSTRAINTS"), ("INDEX", "INDEXES")):
            for name, labels in database.read(f"SHOW {plural} YIELD name, labelsOrTypes"):
                if labels and not labels[0].startswith("Kith"):
                    database.write(f"DROP {kind} {quote(name)}")
        yield database


@pytest.fixture(scope="session")
def prefect_server(pytestconfig):
    """The suite's one Prefect server, which flows in this process and in its children use."""
    server = pytestconfig.stash[_PREFECT]
    try:
        server.start()
        assert server.url == os.environ["PREFECT_UI_URL"], "Another program took the port chosen for Prefect."
        yield server
        servers.drain_prefect_clients()
    finally:
        server.kill()


@pytest.fixture
def cli(neo4j_server, prefect_server, home):
    """Run `kithgraph` against the suite's servers. `env` adds variables; other options go to `subprocess.run`."""

    def run(*arguments, env=None, timeout=600, **options):
        return subprocess.run(
            [*servers.KITHGRAPH, *map(str, arguments)],
            env={**os.environ, **neo4j_server.environment(), **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            check=False,
            **options,
        )

    return run


@pytest.fixture
def own_neo4j(tmp_path_factory):
    """Start a private Neo4jServer: `own_neo4j({"db.memory.transaction.max": "16m"})`.

    It has `connection()`, `stop()`, `kill()` and `start()`, and keeps its ports and its data between starts.
    """
    started = []

    def start(conf=None):
        started.append(Neo4jServer(tmp_path_factory.mktemp("own"), conf))
        started[-1].start()
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def eventually():
    """Wait for a condition. The limit only keeps a broken test from hanging."""

    def wait(condition):
        limit = time.monotonic() + 300
        while not (found := condition()):
            assert time.monotonic() < limit, "It never happened."
            time.sleep(0.5)
        return found

    return wait
