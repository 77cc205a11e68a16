"""`kithgraph.connect` and `kithgraph.flows`, as a notebook and a user's own flow call them."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import neo4j
import pandas as pd
import pytest
from prefect import flow
from prefect.client.schemas.filters import FlowRunFilter
from prefect.context import get_run_context
from prefect.runner import Runner
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, get_current_settings, temporary_settings

import kithgraph
from kithgraph import KithError
from kithgraph_cypher.database import Database
from kithgraph_flows.runtime import contact
from kithgraph_gcn import tasks
from kithgraph_gcn.evaluation.scorers import SCORERS
from tests import servers
from tests.flows.support import QUICK, QUICK_TOML, SIZE, files_with, found_firm, history, values
from tests.model.test_new_task import Tags, TagScorer


def test_prefects_client_gets_our_patience_only_where_the_user_has_set_none():
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 7}), contact.impatient():
        assert (get_current_settings().client.max_retries, get_current_settings().api.request_timeout) == (7, 15)
    assert get_current_settings().api.request_timeout == 60


def test_a_notebook_on_its_own_driver(firm, neo4j_server, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "nonsense://unused")
    auth = (neo4j_server.username, neo4j_server.password.get_secret_value())
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=auth) as driver:
        with kithgraph.connect(driver=driver) as client:
            first = client.run("pay", exclude="city", **QUICK)
            before = client.predictions("pay", columns=["name"])
            assert before.set_index("id").pay_predicted.to_dict() == values(firm)
            assert (before.pay.dtype, before.pay_status[0], before.name[7]) == (float, "estimated", "Person 7")
            assert (first.selection.features, first.counts["written"]) == (("level", "team"), SIZE)

            people, ties = client.graph("pay", exclude="city")
            model = kithgraph.fit(people, ties, target="pay", **QUICK)
            assert model.predict(people, ties).pay_predicted.tolist() == pytest.approx(before.pay_predicted.tolist())

            found = client.explain("pay", before.id[7])
            assert (found.key, found.model, found.matches_written) == (7, first.id, True)
            second = client.run("pay", seed=1, **QUICK)
            assert (client.predict().model_id, client.rollback("pay").model_id) == (second.id, first.id)
            assert [run.kind for run in client.runs("pay")] == ["rollback", "predict", "train", "train"]
            pd.testing.assert_frame_equal(client.predictions("pay", columns=["name"]), before)
        assert driver.execute_query("RETURN 1").records[0][0] == 1, "the driver is still the notebook's"


def test_two_clients_on_two_databases_at_once(firm, neo4j_server, own_neo4j):
    connections, before = (neo4j_server, own_neo4j().connection()), dict(os.environ)
    with Database(connections[1]) as other:
        found_firm(other)
        other.write("MATCH (p:Person) SET p.pay = -p.pay")

        def train(connection):
            with kithgraph.connect(connection.uri, (connection.username, connection.password.get_secret_value())) as it:
                return it.run("pay", **QUICK).id, [run.id for run in it.runs()]

        with ThreadPoolExecutor() as pool:
            for run, all_runs in pool.map(train, connections):
                assert all_runs == [run]
        assert max(values(other).values()) < 0 < min(values(firm).values())
    assert dict(os.environ) == before


def test_the_environments_password_goes_to_no_other_address(firm, neo4j_server):
    with pytest.raises(KithError, match="password"):
        kithgraph.connect(neo4j_server.uri)


@pytest.mark.parametrize(
    ("connection", "settings", "complaint"),
    [
        ({"config": "absent.toml"}, {}, "no config file at 'absent.toml'"),
        ({"config": {"grpah": {}}}, {}, "Did you mean 'graph'"),
        ({"uri": "bolt://me:secret@127.0.0.1"}, {}, "must not hold credentials"),
        ({"auth": "secret"}, {}, r"\(username, password\)"),
        ({}, {"exlude": "city"}, "Did you mean 'exclude'"),
        ({}, {"layers": 0}, "layers: .*not 0"),
    ],
)
def test_a_mistake_is_named(firm, connection, settings, complaint):
    with pytest.raises(KithError, match=complaint), kithgraph.connect(**connection) as client:
        client.run("pay", **settings)


def test_frames_hold_context_and_serve_a_stored_model(firm, home):
    firm.write("MATCH (p:Person) REMOVE p:Person SET p:Agent MERGE (c:Club {n: p.id % 7}) CREATE (p)-[:IN]->(c)")
    with kithgraph.connect() as client:
        people, ties = frames = client.graph("pay")
        client.run("pay", **QUICK)
    predicted = kithgraph.load(next(home.rglob("*.safetensors"))).predict(people, ties, context=frames.context)
    assert predicted.set_index("id").pay_predicted.to_dict() == pytest.approx(values(firm))


def test_a_loading_flow_ends_with_training_and_holds_damage_back(db, client, prefect_server):
    @flow
    def load():
        found_firm(db)
        return get_run_context().flow_run.id, kithgraph.flows.train(target="pay", preset="paper", epochs=150)

    parent, record = load()
    assert (record.status, len(values(db))) == ("complete", SIZE)
    (child,) = client.read_flow_runs(flow_run_filter=FlowRunFilter(parent_flow_run_id={"any_": [parent]}))
    assert (child.name, child.state.name) == ("pay", "Completed")
    assert kithgraph.flows.predict("pay").model_id == record.id

    good = values(db)
    db.write("MATCH (p:Person) REMOVE p.level")
    with pytest.raises(KithError, match="Held back"):
        kithgraph.flows.train("pay", preset="paper", epochs=150)
    assert values(db) == good
    assert kithgraph.flows.train("pay", accept=True, preset="paper", epochs=150).status == "complete"

    marker = "Zebulon" + "Twice"
    db.write("CREATE (:Person {id: $marker}), (:Person {id: $marker})", marker=marker)
    with pytest.raises(KithError, match="must be unique"):
        kithgraph.flows.train("pay")
    with kithgraph.connect() as own:
        with pytest.raises(KithError, match="must be unique"):
            flow(lambda: own.run("pay"), name="own")()
        with pytest.raises(KithError, match=marker):
            own.run("pay")
    servers.drain_prefect_clients()
    assert not files_with(marker, prefect_server.folder)


def test_the_flow_is_deployed_as_any_other(firm, client):
    Path("kithgraph.toml").write_text(QUICK_TOML)
    runner = Runner()
    deployment = runner.add_deployment(kithgraph.flows.train.to_deployment("nightly", parameters={"target": "pay"}))
    flow_run = client.create_flow_run_from_deployment(deployment)
    asyncio.run(runner.start(run_once=True))
    assert client.read_flow_run(flow_run.id).state.name == "Completed"
    assert history(firm) == [("train", "complete")]


def test_a_new_kind_of_target_is_written_back_and_explained(firm, monkeypatch):
    class Wider(Tags):
        def columns(self, scored):
            return super().columns(scored) | {"_high": scored.outputs.max(axis=1), "_confidence": scored.outputs[:, 0]}

    monkeypatch.setattr(tasks, "TASKS", [Wider, *tasks.TASKS])
    monkeypatch.setitem(SCORERS, Tags, TagScorer)
    firm.write("MATCH (p:Person) WHERE p.id % 4 > 0 SET p.tags = ['staff', ['junior', 'senior'][p.level / 4]]")
    with kithgraph.connect() as client:
        client.run("tags", epochs=30, hidden=8, features=["level"])
        assert set(values(firm, "tags_predicted")[4]) - {"junior", "senior"} == {"staff"}
        assert len(values(firm, "tags_predicted_high")) == len(values(firm, "tags_predicted_confidence")) == SIZE
        assert client.explain("tags", 4).properties[0]["name"] == "level"
