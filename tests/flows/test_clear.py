"""`clear` keeps clear of runs, and takes their artifacts out of Prefect."""

import socket

import pytest
from prefect.client.schemas.actions import ArtifactCreate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from kithgraph_core.errors import LockError
from kithgraph_flows import clearing
from kithgraph_gcn import pipeline
from tests.flows.support import config, history, run, values


def test_clear_and_a_run_keep_each_other_out(firm, typed, monkeypatch):
    def prepare(*arguments, real=pipeline.prepare):
        refusals.append(typed("clear --all --yes", status=1))  # The run has read the graph, and has no lock yet.
        return real(*arguments)

    def forget(*arguments, real=clearing.forget):
        with pytest.raises(LockError, match="is clearing 'pay'"):
            run(firm)
        real(*arguments)

    refusals = []
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "prepare", prepare)
        run(firm)
    assert "is at work on 'pay'. Wait until it ends" in refusals[0]
    monkeypatch.setattr(clearing, "forget", forget)
    typed("clear --yes")
    assert (history(firm), values(firm)) == ([], {})


def test_clear_removes_the_artifacts_of_its_targets_or_else_nothing(firm, typed, client, home):
    def shown():
        wanted = ArtifactFilter(key={"any_": ["kithgraph-pay", "kithgraph-team", f"kithgraph-{foreign}"]})
        found = [it.data for it in client.read_artifacts(artifact_filter=wanted, sort="CREATED_DESC")]
        return {name: data for data in found for name in (pay, lost, team, foreign) if f"Run {name} (" in data}

    pay, lost, team = run(firm).id, run(firm, "predict").id, run(firm, settings=config("team")).id
    foreign = "20260101-000000-abcdef"
    theirs = shown()[pay].replace(firm.identity(), "neo4j-another").replace(pay, foreign)
    client.create_artifact(ArtifactCreate(key=f"kithgraph-{foreign}", type="markdown", data=theirs))
    firm.write("MATCH (r:KithRun {id: $id}) DELETE r", id=lost)
    before = firm.version()

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        with temporary_settings({PREFECT_API_URL: away, PREFECT_CLIENT_MAX_RETRIES: 0}):
            assert "Nothing was cleared" in typed("clear --yes", status=1)
    assert (firm.version(), len([*home.rglob("*.safetensors")])) == (before, 2)

    typed("clear --target pay --yes")
    assert shown().keys() == {team, foreign}
    firm.write("MATCH (r:KithRun) DELETE r")
    typed("clear --all --yes")
    assert shown().keys() == {foreign}
