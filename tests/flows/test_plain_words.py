"""What `run`, `runs` and `rollback` say, and what Prefect shows of a run."""

import json
import logging
import re
from pathlib import Path

from prefect import flow
from prefect.client.schemas.filters import ArtifactFilter, LogFilter
from prefect.context import get_run_context

import kithgraph
from tests import servers
from tests.flows.support import QUICK, QUICK_TOML, files_with


def test_a_run_its_history_and_a_rollback_in_plain_words(firm, typed):
    first = typed("run")
    (record,) = json.loads(typed("runs --json"))
    evaluation = record["evaluation"]
    error, rule = (f"{evaluation['scores'][name]['metrics']['mae']:,.0f}" for name in ("model", "rule"))
    assert f"off by {error} on average, against {rule} for the best simple rule" in first
    assert "which is the average of people with the same level," in first
    assert f"A typical interval is {evaluation['for_gaps']['width']:,.0f} wide" in first
    assert not re.search("R²|GCN|MAE|Blend|replaces", first)

    firm.write("CREATE (:Person {id: 1000})")
    assert f"The one that it replaces was off by {error}" in typed("run --exclude city --seed 1")
    assert "without city; seed 1 (was the default); people +1." in typed("runs")
    assert f"Restored the model of run {record['id']}: with city; seed as by default (was 1)." in typed("rollback")
    assert f"back to the model of {record['id']}" in typed("runs")

    Path("kithgraph.toml").write_text(QUICK_TOML + "\n[targets.pay.where]\nlevel = [1, 2, 3]\n")
    assert "was about other people or another question, so their scores are not compared" in typed("run")


def test_a_run_that_fails_before_training_is_in_the_history_and_in_prefect(firm, typed, client, eventually):
    typed("run --target pya", status=1)
    assert not firm.read("MATCH (n:KithRun|KithTarget) RETURN n")
    typed("run --exclude city")
    typed("run --dry-run --exclude levle", status=1)
    typed("run --exclude levle", status=1)
    firm.write("MATCH (p:Person) WHERE p.id > 3 REMOVE p.pay")
    said = typed("run --exclude level", status=1)
    latest, misspelt, good = json.loads(typed("runs --json"))
    assert [(it["status"], it["current"]) for it in (latest, misspelt, good)] == [
        *[("failed", False)] * 2,
        ("complete", True),
    ]
    assert latest["reason"] in said
    assert "level" in misspelt["reason"]
    assert latest["excluded"] == ["city"], "What a failed run excluded is not remembered."
    (shown,) = (it for it in client.read_artifacts() if latest["id"] in it.data)
    assert (shown.key, latest["reason"] in shown.data) == ("kithgraph-pay", True)


def test_a_misspelt_target_is_one_error_in_prefect(firm, client, eventually):
    state = kithgraph.flows.train("pya", return_state=True)

    def log():
        return client.read_logs(LogFilter(flow_run_id={"any_": [state.state_details.flow_run_id]}))

    eventually(lambda: any("Finished in state" in it.message for it in log()))
    assert not any("Traceback" in it.message for it in log())
    assert [it.message for it in log() if it.level == logging.ERROR] == [
        "No Person has a property 'pya'. Did you mean 'pay'?"
    ]


def test_a_slip_is_named_to_the_user_alone_and_changes_nothing(firm, typed, home, prefect_server):
    firm.write("MATCH (p:Person {id: 7}) SET p.pay = 654321, p.level = 4")
    firm.write(
        "MATCH (p:Person) WHERE p.id IN [1, 2] SET p.city = 'Lisbon' WITH p WHERE p.id = 1 SET p.city = 'Lis-bon'"
    )
    said = typed("run")
    assert "pay 654,321 of id 7 may have an extra zero" in said
    assert re.search("city has 'Lis-?bon' .* beside 'Lis-?bon'", said)
    assert firm.read("MATCH (p:Person {id: 7}) RETURN p.pay") == [(654321,)]
    stored = firm.read("MATCH (r:KithRun) RETURN r.record")[0][0]
    assert "1 in pay, 1 in city" in stored
    servers.drain_prefect_clients()
    for private in ("654,321", "Lis-bon"):
        assert private not in stored
        assert not files_with(private, home, prefect_server.folder)


def test_the_flow_run_that_the_user_started_has_the_artifact_and_the_scores(firm, client, eventually):
    @flow
    def nightly():
        with kithgraph.connect() as own:
            return get_run_context().flow_run.id, own.run("pay", **QUICK)

    started, record = nightly()
    (artifact,) = client.read_artifacts(artifact_filter=ArtifactFilter(flow_run_id={"any_": [started]}))
    assert record.id in artifact.data

    def log():
        return " ".join(each.message for each in client.read_logs(LogFilter(flow_run_id={"any_": [started]})))

    eventually(lambda: f"{record.id}.html" in log())
    assert re.search(r"off by [\d,]+ on average.*Wrote pay_predicted for 120 people", log())
