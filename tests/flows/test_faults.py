"""What must hold when a run goes wrong, on real servers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from prefect.client.orchestration import SyncPrefectClient

from kithgraph.local import PrefectServer
from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import KithError, UnreachableError
from kithgraph_cypher import database
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.runs import current_run, list_runs
from kithgraph_cypher.write import predictions
from kithgraph_cypher.write.lock import is_locked
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from kithgraph_gcn import pipeline
from tests import servers
from tests.cypher.support import stamps
from tests.flows.support import QUICK_TOML, SIZE, config, files_with, found_firm, history, run, user_data

KILLED_WHILE_WRITING = """
import os, signal
from kithgraph.cli import main
from kithgraph_cypher.write import predictions

def half(work, length, size):
    work(slice(0, length // 2))
    os.kill(os.getpid(), signal.SIGKILL)

predictions.in_pages = half
main()
"""


@pytest.mark.heavy
def test_kill_9_in_the_middle_of_the_write(firm):
    first, before = run(firm), user_data(firm)
    Path("kithgraph.toml").write_text(QUICK_TOML + "[serve]\nlock_seconds = 4\n")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, "run"], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert sorted(stamps(firm).values()) == [SIZE // 2] * 2
    assert history(firm)[1] in [("train", "running"), ("train", "failed")]
    assert current_run(firm, "pay", ()) == disclosed(first)
    assert assess(firm, plan(firm, config()), "change").score == "predictions are missing (60)"
    after = run(firm)
    assert stamps(firm) == {after.id: SIZE}
    assert history(firm) == [("train", "complete"), ("train", "failed"), ("train", "complete")]
    assert user_data(firm) == before


def test_neo4j_goes_down_in_the_middle_of_the_write(own_neo4j, prefect_server, monkeypatch):
    server = own_neo4j()
    os.environ.update(server.connection().environment())
    settings = config(serve={"lock_seconds": 10})

    def half(work, length, size):
        work(slice(0, length // 2))
        server.kill()
        return [work(slice(length // 2, length))]

    with Database(server.connection()) as db:
        found_firm(db)
        before = user_data(db)
        with monkeypatch.context() as patch:
            patch.setattr(predictions, "in_pages", half)
            patch.setattr(database, "RETRY_SECONDS", 0)
            with pytest.raises(UnreachableError):
                run(db, settings=settings)
        server.start()
        assert stamps(db)[None] == SIZE // 2
        assert not list_runs(db, current=True)
        after = run(db)
        assert stamps(db) == {after.id: SIZE}
        assert history(db) == [("train", "failed"), ("train", "complete")]
        assert user_data(db) == before


PREFECT_GOES_AWAY = """
import os, sys
from kithgraph.cli import main
from kithgraph_gcn import pipeline

process, sign, evaluate = int(sys.argv.pop()), int(sys.argv.pop()), pipeline.evaluate
pipeline.evaluate = lambda trained: os.kill(process, sign) or evaluate(trained)
main()
"""


@pytest.mark.heavy
def test_a_run_outlasts_a_prefect_that_freezes_or_dies_and_says_what_it_wrote(db, tmp_path):
    """The time limit is far above the seconds that it takes, and far below the minutes of Prefect's own retries."""
    found_firm(db)
    Path("kithgraph.toml").write_text(QUICK_TOML)
    server = PrefectServer(tmp_path / "own")
    try:
        server.start()
        (process,) = server.processes()
        options = {"env": os.environ | server.client_environment(), "capture_output": True, "text": True, "timeout": 90}
        for sign in (signal.SIGSTOP, signal.SIGKILL):
            command = [sys.executable, "-c", PREFECT_GOES_AWAY, "run", str(sign.value), str(process.pid)]
            done = subprocess.run(command, check=True, **options)
            assert (
                "Prefect stopped answering, and does not show the end of this run. The predictions were" in done.stdout
            )
            assert stamps(db) == {current_run(db, "pay", ()).id: SIZE}
            assert not is_locked(db, "pay")
            if sign == signal.SIGSTOP:
                process.resume()
        assert (
            "no predictions of 'pay' were written"
            in subprocess.run([*servers.KITHGRAPH, "run"], check=False, **options).stderr
        )
        assert history(db) == [("train", "complete")] * 2
    finally:
        server.kill()


def test_a_failed_artifact_fails_no_finished_run(firm, monkeypatch):
    def refuse(*_, **__):
        assert not is_locked(firm, "pay")
        refused.append(True)
        raise httpx.ReadTimeout("no answer")

    refused = []
    monkeypatch.setattr(SyncPrefectClient, "create_artifact", refuse)
    assert (run(firm).status, refused) == ("complete", [True])


def test_no_password_and_no_value_reaches_prefect_the_logs_or_a_run_node(
    firm, neo4j_server, prefect_server, home, monkeypatch, caplog, eventually
):
    marker, large_group = "Zebulon" + "Quux", "Xanadu" + "Quux"
    firm.write("MATCH (p:Person) WHERE p.id < 20 SET p.name = $marker", marker=marker)
    firm.write("MATCH (p:Person) WHERE p.id < 9 SET p.city = $marker", marker=marker)
    firm.write("MATCH (p:Person) WHERE p.id >= 90 SET p.city = $city", city=large_group)
    run(firm)

    def crash(*_):
        raise ZeroDivisionError(f"could not divide {marker}")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "evaluate", crash)
        with pytest.raises(KithError, match=f"Unexpected ZeroDivisionError at .* {marker}"):
            run(firm)
    firm.write("CREATE (:Person {id: $marker}), (:Person {id: $marker})", marker=marker)
    with pytest.raises(KithError, match=f"must be unique.*{marker}"):
        run(firm)

    servers.drain_prefect_clients()
    eventually(lambda: files_with("must be unique", prefect_server.folder) and "ZeroDivisionError" in caplog.text)
    assert history(firm) == [("train", "complete"), *[("train", "failed")] * 2]
    stored = str(firm.read("MATCH (n:KithRun|KithTarget) RETURN n {.*}"))
    assert "ZeroDivisionError" in stored
    for secret in (marker, neo4j_server.password.get_secret_value()):
        assert not files_with(secret, prefect_server.folder)
        assert secret not in caplog.text + stored
    # The report's error by group names a group of ten or more, so the run's node does. Prefect does not.
    assert large_group in stored
    assert large_group not in caplog.text
    assert not files_with(large_group, prefect_server.folder)
    assert not files_with(neo4j_server.password.get_secret_value(), home)
