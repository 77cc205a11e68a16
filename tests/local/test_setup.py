"""Settings, refusals and the choice of a Prefect API: all that needs no running server."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from prefect.context import root_settings_context
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph.local import Neo4jServer, PrefectServer, has_own_prefect, neo4j_conf, processes, using_prefect
from kithgraph_core.errors import ConfigError, ServerError

GIB = 2**30
URL = "http://theirs.invalid/api"


def test_status_and_down_make_nothing_in_a_new_home(home):
    status = json.loads(CliRunner().invoke(app, ["status", "--json"]).stdout)
    assert (status["neo4j_uri"], status["browser_url"], status["prefect_url"]) == (None, None, None)
    assert CliRunner().invoke(app, ["down"]).exit_code == 0
    assert list(home.iterdir()) == []


def test_stop_ends_only_the_process_that_is_marked_as_ours(home):
    """A bystander may have a dead server's pid, or name its folder; the mark is what counts."""
    server = PrefectServer(home)
    wait = ["-c", "input()"]
    with (
        subprocess.Popen([sys.executable, server._mark, *wait], stdin=subprocess.PIPE) as ours,
        subprocess.Popen([sys.executable, *wait, server._mark], stdin=subprocess.PIPE) as bystander,
        subprocess.Popen([sys.executable, f"{server._mark}2", *wait], stdin=subprocess.PIPE) as other_home,
    ):
        assert server.stop()
        assert [child.poll() is None for child in (ours, bystander, other_home)] == [False, True, True]
        bystander.kill()
        other_home.kill()


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"bolt": "x"}'])
def test_a_damaged_ports_file_is_replaced(home, damage):
    server = Neo4jServer(home)
    server.choose_ports()
    (server.folder / "ports.json").write_bytes(damage)
    server.choose_ports()
    assert len(set(filter(processes.is_free, server.ports().values()))) == 2


@pytest.mark.parametrize(("memory", "heap", "cache"), [(2, 0.5, 0.25), (12, 2, 1.5), (24, 4, 3), (512, 4, 4)])
def test_memory_follows_the_machine(memory, heap, cache):
    assert neo4j_conf.heap_bytes(memory * GIB) == heap * GIB
    assert neo4j_conf.page_cache_bytes(memory * GIB) == cache * GIB


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("KITHGRAPH_NEO4J_HEAP", "lots", "KITHGRAPH_NEO4J_HEAP is 'lots'.*such as 2GiB"),
        ("KITHGRAPH_NEO4J_HEAP", "4", "KITHGRAPH_NEO4J_HEAP is '4'.*such as 2GiB"),
        ("KITHGRAPH_JAVA", "no/such/java", "no Java program at no/such/java"),
    ],
)
def test_a_bad_setting_is_named(home, monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=message):
        Neo4jServer(home).start()


def test_a_store_is_not_opened_by_another_series(home, monkeypatch):
    (home / "neo4j").mkdir()
    (home / "neo4j" / "version").write_text("5.26.30")
    monkeypatch.setenv("KITHGRAPH_NEO4J_VERSION", "2026.08.1")
    with pytest.raises(ConfigError, match=r"belongs to Neo4j 5\.26\.30"):
        Neo4jServer(home).start()


@pytest.mark.slow
def test_a_failed_start_gives_neo4js_reason(home):
    with pytest.raises(ServerError, match=r"did not start.*No declared setting with name: db\.nonsense"):
        Neo4jServer(home, {"db.nonsense": "1"}).start()


def test_a_home_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ServerError, match=r"Cannot write to .*KITHGRAPH_HOME"):
        PrefectServer(tmp_path / "file").start()


@pytest.fixture
def no_prefect(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PREFECT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("file", "text", "configured"),
    [
        (".env", f"PREFECT_API_URL={URL}", True),
        (".env", f"# PREFECT_API_URL={URL}", False),
        ("prefect.toml", f"api.url = '{URL}'", True),
        ("pyproject.toml", f"[tool.prefect]\napi.url = '{URL}'", True),
        ("pyproject.toml", "[project]\ndependencies = ['prefect']", False),
        ("profiles.toml", f"active = 'work'\n[profiles.work]\nPREFECT_API_URL = '{URL}'", True),
        ("profiles.toml", f"active = 'play'\n[profiles.play]\n[profiles.work]\nPREFECT_API_URL = '{URL}'", False),
    ],
)
def test_the_users_prefect_is_found_wherever_prefect_finds_it(no_prefect, file, text, configured):
    Path(file).write_text(text)
    with root_settings_context():  # as when Prefect is imported
        assert has_own_prefect() is configured


def test_a_configured_prefect_is_used_as_it_is(prefect_server, home):
    before = dict(os.environ)
    with using_prefect(print) as url:
        assert url == prefect_server.url
    assert dict(os.environ) == before
    assert list(home.iterdir()) == []
