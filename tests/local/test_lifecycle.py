"""One home, taken through the commands and through every mishap that `up` must get over."""

import json
import os
import socket
import stat
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import neo4j
import psutil
import pytest

import kithgraph
from kithgraph.cli import start
from kithgraph.local import Neo4jServer, PrefectServer, processes, using_prefect
from kithgraph_core.connection import find_connection
from kithgraph_core.errors import KithError, UnreachableError
from kithgraph_cypher.database import Database
from tests.servers import KITHGRAPH


class Home:
    def __init__(self, folder):
        self.folder = folder
        self.neo4j, self.prefect = self.servers = Neo4jServer(folder), PrefectServer(folder)

    def begin(self, *arguments):
        environment = {**os.environ, "KITHGRAPH_HOME": str(self.folder)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*KITHGRAPH, *arguments], env=environment, encoding="utf-8", **pipes)

    def run(self, *arguments):
        return output_of(self.begin(*arguments))

    def ask_prefect(self, method, path, **options):
        auth = tuple(self.prefect.password().split(":"))
        return httpx.request(method, f"{self.prefect.url}/api/{path}", auth=auth, **options).raise_for_status().json()

    def keep(self, value):
        with Database(self.neo4j.connection()) as db:
            db.write("MERGE (n:Kept) SET n.value = $value", value=value)
        self.ask_prefect("POST", "variables/", json={"name": value, "value": value})

    def has_kept(self, value):
        with Database(self.neo4j.connection()) as db:
            in_neo4j = [row[0] for row in db.read("MATCH (n:Kept) RETURN n.value")]
        return in_neo4j == [value] and self.ask_prefect("GET", f"variables/name/{value}")["value"] == value


def output_of(command):
    output, _ = command.communicate(timeout=600)
    assert command.returncode == 0, output
    return output


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """The first `up` is killed, servers and all, with the stores half made. Then two run at once."""
    ours = Home(tmp_path_factory.mktemp("lifecycle") / "Zoë's home")
    try:
        with ours.begin("up") as first:
            while first.poll() is None and not (ours.neo4j.folder / "data/databases/neo4j/neostore").exists():
                time.sleep(0.01)
            first.kill()
        for server in ours.servers:
            server.kill()
        for command in [ours.begin("up"), ours.begin("up")]:
            output_of(command)
        yield ours
    finally:
        for server in ours.servers:
            server.kill()


@pytest.fixture
def local(started, monkeypatch):
    monkeypatch.setenv("KITHGRAPH_HOME", str(started.folder))
    return started


def test_two_ups_at_once_start_one_of_each(local):
    assert [len(server.processes()) for server in local.servers] == [1, 1]


def test_status_tells_a_script_all_it_needs_to_connect(local):
    status = json.loads(local.run("status", "--json"))
    auth = (status["neo4j_username"], Path(status["neo4j_password_file"]).read_text())
    with neo4j.GraphDatabase.driver(status["neo4j_uri"], auth=auth) as driver:
        assert driver.execute_query("RETURN 7").records[0][0] == 7
    assert "Neo4j Browser" in httpx.get(status["browser_url"]).text
    assert "Prefect" in httpx.get(status["prefect_url"], follow_redirects=True).text
    assert find_connection() == local.neo4j.connection()


def test_status_imports_nothing_heavy(local):
    script = "import sys; from kithgraph.cli import app; app(['status'], standalone_mode=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert local.neo4j.uri in output
    assert not {"torch", "pandas", "prefect"} & set(output.split())


def test_servers_listen_on_loopback_alone(local):
    for server in local.servers:
        held = server.processes()[0].net_connections("inet")
        listening = {tuple(one.laddr) for one in held if one.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)}
        assert listening == {("127.0.0.1", port) for port in server.ports().values()}


def test_passwords_are_needed_and_private(local):
    assert httpx.post(f"{local.prefect.url}/api/flow_runs/filter").status_code == 401
    with neo4j.GraphDatabase.driver(local.neo4j.uri) as driver, pytest.raises(neo4j.exceptions.AuthError):
        driver.verify_connectivity()
    printed = local.run("status") + local.run("status", "--json")
    for server in local.servers:
        password = server.password().removeprefix("admin:")
        assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
        assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700
        assert password not in printed + " ".join(server.processes()[0].cmdline())
        files = [file for file in local.folder.rglob("*") if file.is_file()]
        assert [file for file in files if password.encode() in file.read_bytes()] == [server.password_file]


def test_neo4j_reports_nothing_and_cannot_read_its_own_folder(local):
    with Database(local.neo4j.connection()) as db:
        conf = dict(db.read("SHOW SETTINGS YIELD name, value"))
        for name in ("dbms.usage_report.enabled", "client.allow_telemetry", "server.bolt.telemetry.enabled"):
            assert conf[name] == "false"
        with pytest.raises(KithError, match="load the external resource"):
            db.read("LOAD CSV FROM 'file:///password' AS row RETURN row")
    policy = httpx.get(local.neo4j.browser_url).headers["content-security-policy"]
    assert policy.startswith("default-src 'self';")
    assert policy.endswith(f"connect-src 'self' {local.neo4j.uri.replace('bolt', 'ws')}")


def test_prefect_reports_nothing_and_keeps_to_its_folder(local):
    server = local.ask_prefect("GET", "admin/settings")["server"]
    assert server["analytics_enabled"] is False
    assert server["concurrency"]["lease_storage"].endswith(".filesystem")
    assert (local.prefect.folder / "prefect.db").is_file()
    assert any((local.prefect.folder / "ui").rglob("index.html"))


def test_browser_link_carries_any_query(local):
    query = "MATCH (p:`R&D #1`) WHERE p.x + 1 > 50 % 7 RETURN 'é'"
    link = local.neo4j.browser_link(query)
    assert link.startswith(f"{local.neo4j.browser_url}?")
    assert parse_qs(urlsplit(link).query) == {
        "dbms": [f"bolt://neo4j@127.0.0.1:{local.neo4j.ports()['bolt']}"],
        "cmd": ["edit"],
        "arg": [query],
    }


def test_a_client_reuses_the_running_servers_and_exports_no_secret(local, monkeypatch):
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("no_proxy", "intranet")
    steps = []
    with (
        temporary_settings({PREFECT_API_URL: None}),
        kithgraph.connect(progress=steps.append) as client,
        using_prefect(steps.append) as url,
        get_client(sync_client=True) as prefect,
    ):
        assert (client.db.connection, url) == (local.neo4j.connection(), local.prefect.url)
        assert (str(prefect.api_url), prefect.read_flows()) == (f"{local.prefect.url}/api/", [])
        assert {local.neo4j.password(), local.prefect.password()}.isdisjoint(os.environ.values())
    assert steps == []
    assert os.environ["no_proxy"] == "intranet,127.0.0.1"
    assert find_connection() == local.neo4j.connection()


def test_the_demo_loads_into_the_local_neo4j_whatever_the_user_has(local, prefect_server, monkeypatch):
    def load(db, *_, **__):
        raise KithError(db.connection.uri)

    Path(".env").write_text("NEO4J_URI=nonsense://theirs\nNEO4J_USERNAME=them\nNEO4J_PASSWORD=theirs\n")
    with pytest.raises(KithError, match="nonsense://theirs"):
        kithgraph.connect()
    monkeypatch.setattr("kithgraph_cypher.write.load.load", load)
    with pytest.raises(KithError, match=local.neo4j.uri):
        start.demo()


def test_a_password_file_saved_by_an_editor_keeps_its_password(local):
    password = local.neo4j.password()
    local.neo4j.password_file.write_bytes(f"{password}\r\n".encode("utf-8-sig"))
    local.neo4j.start()
    assert local.neo4j.password_file.read_bytes() == password.encode()


def test_the_images_health_check_needs_the_right_password(local):
    check = [sys.executable, str(Path(__file__).parents[2] / "docker" / "healthcheck.py")]
    environment = os.environ | local.prefect.client_environment() | local.neo4j.connection().environment()
    assert subprocess.run(check, env=environment, check=False).returncode == 0
    assert subprocess.run(check, env=environment | {"PREFECT_API_AUTH_STRING": "admin:x"}, check=False).returncode == 1


def test_up_gets_over_killed_servers_taken_ports_and_lost_passwords(local):
    local.keep("mishaps")
    before = {server: (server.ports(), server.password()) for server in local.servers}
    for server in local.servers:
        processes.end(server.processes(), patience=0)
    local.neo4j.password_file.write_text("no-longer-the-password")
    local.prefect.password_file.unlink()
    assert json.loads(local.run("status", "--json"))["neo4j_uri"] is None

    with ExitStack() as stack:
        taken = [local.neo4j.ports()["bolt"], local.prefect.ports()["http"]]
        squatters = [stack.enter_context(socket.create_server(("127.0.0.1", port))) for port in taken]
        local.run("up")
        for squatter in squatters:
            squatter.setblocking(False)
            with pytest.raises(BlockingIOError):
                squatter.accept()

    assert local.has_kept("mishaps")
    assert local.neo4j.ports()["http"] == before[local.neo4j][0]["http"]
    assert all(server.password() != password for server, (_, password) in before.items())
    assert find_connection() == local.neo4j.connection()


def test_down_keeps_data_ports_and_passwords_and_spares_another_home(local, db, prefect_server):
    local.keep("down")
    before = local.run("status", "--json"), local.neo4j.password(), local.prefect.password()

    assert "Stopped Neo4j and Prefect" in local.run("down")
    assert not any(server.processes() for server in local.servers)
    assert "No local server is running" in local.run("down")
    assert db.read("MATCH (n:Kept) RETURN count(n)")[0][0] == 0
    assert prefect_server.running()
    del os.environ["NEO4J_URI"]
    with pytest.raises(UnreachableError, match="kithgraph up"):
        find_connection()

    local.run("up")
    assert local.has_kept("down")
    assert (local.run("status", "--json"), local.neo4j.password(), local.prefect.password()) == before
