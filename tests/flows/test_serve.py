"""`kithgraph serve` as a process of its own, with Prefect's runner and with a real worker."""

import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import psutil
import pytest
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.states import Pending
from pydantic import SecretStr

from kithgraph.local.processes import _alive
from kithgraph_core.errors import ConfigError, LockError
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.lock import Lock
from kithgraph_flows.runtime import claim
from kithgraph_flows.serving import events
from kithgraph_flows.serving.deployment import Deployment
from tests.flows.support import QUICK_TOML, config, history, run, values
from tests.servers import KITHGRAPH

EAGER = "[serve]\nname = '{name}'\npoll_seconds = 0.5\nquiet_seconds = 2\ncheck_seconds = 2\n"


@contextmanager
def running(log, *command):
    with Path(log).open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                    each.kill()
            sys.stdout.write(Path(log).read_text())


@pytest.fixture
def name(client):
    yield uuid.uuid4().hex
    for deployment in client.read_deployments():
        client.delete_deployment(deployment.id)


@pytest.fixture
def logged(eventually):
    def wait(process, text):
        log = Path("serve.log")
        eventually(
            lambda: process.poll() is not None or any(end in log.read_text() for end in (text, "Failed", "Crash"))
        )
        assert text in log.read_text()

    return wait


def started_runs(client, name):
    deployment = client.read_deployment_by_name(f"kithgraph-refresh/{name}")
    wanted = FlowRunFilter(deployment_id={"any_": [deployment.id]}, start_time={"is_null_": False})
    return client.read_flow_runs(flow_run_filter=wanted)


def demand(client, name, **parameters):
    """This starts a run as Prefect's form does."""
    deployment = client.read_deployment_by_name(f"kithgraph-refresh/{name}")
    return client.create_flow_run_from_deployment(deployment.id, parameters=parameters).id


@pytest.fixture
def ended(client, eventually):
    def wait(run_id):
        eventually(lambda: client.read_flow_run(run_id).state.is_final())
        return client.read_flow_run(run_id).state

    return wait


@pytest.fixture
def held_up(firm, client, eventually):
    """Within the block, a run of the deployment is under way, and waits for the lock of `pay`."""

    @contextmanager
    def hold(name):
        with Lock(firm, "pay"):
            run_id = demand(client, name)
            its_log = LogFilter(flow_run_id={"any_": [run_id]})
            eventually(lambda: any("Waiting for another run" in it.message for it in client.read_logs(its_log)))
            yield run_id

    return hold


@pytest.mark.heavy
def test_serve_scores_a_newcomer_and_follows_the_config(firm, client, name, logged):
    run(firm)
    settings = QUICK_TOML + EAGER.format(name=name)
    Path("kithgraph.toml").write_text(settings)
    # A run that was started in this folder would import it.
    Path("kithgraph_flows.py").write_text("raise SystemExit('the wrong package')")
    with running("serve.log", *KITHGRAPH, "serve") as serve:
        logged(serve, "Serving")
        firm.write("MATCH (p:Person {id: 1}) CREATE (p)-[:KNOWS]->(:Person {id: 500, level: 4})")
        logged(serve, "Completed. pay: scored with the current model")
        assert 500 in values(firm)
        assert history(firm) == [("train", "complete"), ("predict", "complete")]
        assert [found.parameters["cause"] for found in started_runs(client, name)] == ["change"]

        second = subprocess.run([*KITHGRAPH, "serve"], capture_output=True, text=True, timeout=120, check=False)
        assert second.returncode == 1
        assert f"(process {serve.pid} on " in second.stderr
        assert "already serves 'pay'" in second.stderr
        assert not client.read_deployment_by_name(f"kithgraph-refresh/{name}").paused

        Path("kithgraph.toml").write_text(settings + "cron = '0 2 29 2 *'\ntimezone = 'Europe/Oslo'\n")
        logged(serve, "Europe/Oslo")
        (nightly,) = client.read_deployment_by_name(f"kithgraph-refresh/{name}").schedules
        assert (nightly.schedule.timezone, nightly.parameters) == ("Europe/Oslo", {"cause": "schedule"})
        serve.terminate()
        assert serve.wait(120) == 0


@pytest.mark.heavy
def test_runs_keep_to_what_is_served_and_end_with_a_serve_that_is_killed(
    firm, client, name, typed, logged, ended, held_up, eventually
):
    run(firm)
    run(firm, settings=config("team"))
    Path("kithgraph.toml").write_text(f"[serve]\nname = '{name}'\nretrain_on_change = false\n")
    with running("serve.log", *KITHGRAPH, "serve", "--target", "pay") as serve:
        logged(serve, "Serving")
        assert ended(demand(client, name, targets=[])).message == "pay: retrained, because it was asked for."
        assert "'team' is not served" in ended(demand(client, name, targets=["team"])).message

        refusal = typed("clear --all --yes", status=1)
        assert f"(process {serve.pid} on " in refusal
        assert "serves 'pay'" in refusal
        typed("clear --target team --yes")

        with held_up(name) as run_id:
            children = psutil.Process(serve.pid).children(recursive=True)
            serve.kill()
            assert ended(run_id).is_crashed()
            eventually(lambda: not any(map(_alive, children)))
    typed("clear --all --yes")
    assert (history(firm), values(firm)) == ([], {})


@pytest.mark.heavy
def test_a_worker_runs_what_a_notification_asks_for_and_only_while_serve_does(
    firm, client, name, typed, logged, ended, held_up, monkeypatch
):
    monkeypatch.setenv("PREFECT_WORKER_QUERY_SECONDS", "1")
    client.create_work_pool(WorkPoolCreate(name=name, type="process"))
    Path("kithgraph.toml").write_text(
        QUICK_TOML + EAGER.format(name=name) + "retrain_on_change = false\nlock_seconds = 6\n"
    )
    worker = (sys.executable, "-m", "prefect", "worker", "start", "--pool", name)
    with running("serve.log", *KITHGRAPH, "serve", "--work-pool", name) as serve, running("worker.log", *worker):
        logged(serve, "Serving")
        assert "serves 'pay'" in typed("clear --yes", status=1), "It is served, though it has no run yet."
        for _ in range(3):
            events.notify(firm.identity())
        logged(serve, "Completed. pay: retrained")
        assert history(firm) == [("train", "complete")]
        assert [found.work_pool_name for found in started_runs(client, name)] == [name]
        with held_up(name) as run_id:
            serve.terminate()
            assert serve.wait(120) == 0
            queued = demand(client, name)
            assert ended(run_id).is_crashed()
        assert "No `kithgraph serve` is running" in ended(queued).message
        assert history(firm) == [("train", "complete")]


def test_a_schedule_and_a_pool_that_are_dropped_from_the_config_are_dropped_in_prefect(client, name):
    def register(pool, **serve):
        Deployment(client, "any", config(serve={"name": name, **serve}), ()).register(pool)
        found = client.read_deployment_by_name(f"kithgraph-refresh/{name}")
        return found.work_pool_name, len(found.schedules)

    client.create_work_pool(WorkPoolCreate(name=name, type="process"))
    assert register(name, cron="0 2 29 2 *") == (name, 1)
    assert register(None) == (None, 0)
    with pytest.raises(ConfigError, match="must be a cron line"):
        register(None, cron="nightly")
    with pytest.raises(ConfigError, match="a day that never comes"):
        register(None, cron="0 2 30 2 *")
    with pytest.raises(ConfigError, match=f"no work pool.*Did you mean '{name}'"):
        register(name[1:])


def test_the_form_of_a_run_asks_only_for_targets_and_the_run_gets_the_config(client, name):
    deployment = Deployment(client, "any", config(serve={"name": name}), ())
    deployment.register(None)
    form = client.read_deployment(deployment.id).parameter_openapi_schema
    assert ([*form["properties"]], form.get("required", [])) == (["targets"], [])
    run = client.create_flow_run_from_deployment(deployment.id, parameters={"targets": ["pay"]}, state=Pending())
    client.delete_flow_run(run.id)
    assert run.parameters["config"]["serve"] == {"name": name}


def test_notifications_are_looked_for_no_further_back_than_prefect_cloud_allows(client, monkeypatch):
    asked, read_events = [], client.read_events
    monkeypatch.setattr(client, "read_events", lambda wanted, limit: asked.append(wanted) or read_events(wanted, limit))
    assert Deployment(client, "any", config(), ()).last_notification() is None
    assert asked[0].occurred.until - asked[0].occurred.since < timedelta(days=14)


@pytest.mark.parametrize(
    ("targets", "labels", "deployment", "refusal"),
    [
        (["Pay"], [], "other", "already serves 'pay'"),
        ([], ["Person"], "other", "already serves 'pay'"),
        (["team"], [], "first", "has this deployment's name"),
        (["team"], [], "other", None),
        (["pay"], ["Agent"], "other", None),
    ],
)
def test_a_claim_writes_nothing_and_keeps_out_only_a_serve_that_would_clash(
    db, monkeypatch, targets, labels, deployment, refusal
):
    version, first, second = db.version(), claim.Claim(db, 30), claim.Claim(db, 30)
    wanted = claim.Scope(targets=targets, labels=labels, deployment=deployment)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(claim.socket, "gethostname", lambda: "laptop")
        first.take(claim.Scope(targets=["pay"], labels=["Person"], deployment="first"))
    time.sleep(0.01)
    with pytest.raises(LockError, match=f"on laptop.*{refusal}") if refusal else nullcontext():
        second.take(wanted)
    first.renew()
    first.release()
    second.take(wanted)
    second.release()
    assert db.version() == version


def test_after_a_password_change_serve_stops_and_the_new_one_works(own_neo4j, prefect_server, client, name, logged):
    server = own_neo4j()
    os.environ.update(server.connection().environment())
    Path("kithgraph.toml").write_text(EAGER.format(name=name))
    with running("serve.log", *KITHGRAPH, "serve") as serve:
        logged(serve, "Serving")
        with Database(server.connection()) as db:
            theirs = db.read("CALL dbms.listConnections() YIELD connectionId")
            db.write("ALTER CURRENT USER SET PASSWORD FROM $old TO 'the new password'", old=server.password())
        renewed = server.connection().model_copy(update={"password": SecretStr("the new password")})
        with Database(renewed) as db:
            for (connection,) in theirs:  # As an idle connection is dropped sooner or later.
                db.read("CALL dbms.killConnection($id)", id=connection)
        assert serve.wait(120) == 1
    assert "refused the password of 'neo4j'" in Path("serve.log").read_text()
    with Database(renewed) as db:
        assert db.read("RETURN 1") == [(1,)]
