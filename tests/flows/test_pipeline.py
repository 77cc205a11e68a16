"""Training, scoring, promotion and rollback, on real servers."""

import stat
from dataclasses import replace
from datetime import timedelta

import fsspec
import pytest
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events.filters import EventFilter

from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import DataError
from kithgraph_cypher.read.runs import current_run, list_runs
from kithgraph_flows import publish
from kithgraph_gcn import pipeline
from kithgraph_gcn.problems.values.problem import ValueProblem
from tests.cypher.support import stamps
from tests.flows.support import QUICK, SIZE, config, history, run, user_data, values


def last_flow_run(client, record):
    runs = client.read_flow_runs(
        flow_run_filter=FlowRunFilter(start_time={"after_": record.started - timedelta(minutes=1)})
    )
    return next(found for found in runs if record.id in (found.state.message or ""))


@pytest.fixture
def next_model_is_bad(monkeypatch):
    """The next models' out-of-fold predictions are far off, as after training that diverged."""

    def spoil():
        package = pipeline.package

        def spoilt(trained, *more):
            return package(replace(trained, scored=replace(trained.scored, outputs=trained.outputs + 5)), *more)

        monkeypatch.setattr(pipeline, "package", spoilt)

    return spoil


def test_a_run_writes_predictions_a_run_node_and_a_private_model(firm, home, client, eventually):
    before = user_data(firm)
    record = run(firm)
    assert stamps(firm) == {record.id: SIZE}
    assert user_data(firm) == before
    assert record.selection.features == ("city", "level", "team")
    assert record.counts.items() >= {"people": SIZE, "known": 100, "written": SIZE, "missed": 0}.items()
    assert current_run(firm, None, ()) == disclosed(record)
    ((node,),) = firm.read("MATCH (r:KithRun) RETURN r {.id, .target, .status, .current, .mae}")
    mae = disclosed(record).evaluation.scores["model"].metrics["mae"]
    assert node == {"id": record.id, "target": "pay", "status": "complete", "current": True, "mae": mae}
    (model,) = home.rglob("*.safetensors")
    assert stat.S_IMODE(model.stat().st_mode) == 0o600
    ours = FlowRunFilter(id={"any_": [last_flow_run(client, record).id]})
    tasks = {"extract", "encode", "build_tensors", "train", "evaluate", "save", "write"}
    assert tasks <= record.seconds.keys()
    eventually(lambda: tasks <= {task.name.rpartition("-")[0] for task in client.read_task_runs(flow_run_filter=ours)})


def test_predict_scores_newcomers_and_clears_leavers(firm):
    trained, before = run(firm), values(firm)
    assert (run(firm, "predict").model_id, values(firm)) == (trained.id, pytest.approx(before))
    firm.write(
        "MATCH (p:Person {id: 0}) REMOVE p:Person CREATE (:Person {id: 500, city: 'Nowhere'}), (:Person {id: 501})"
    )
    firm.write("MATCH (p:Person) REMOVE p.team")
    record = run(firm, "predict")
    assert values(firm).keys() == {*range(1, SIZE), 500, 501}
    assert record.counts["cleared"] == 1
    assert firm.read("MATCH (p {id: 0}) RETURN [k IN keys(p) WHERE k CONTAINS 'predicted']")[0][0] == []


def test_an_empty_or_half_loaded_graph_clears_nothing(firm, monkeypatch):
    active = config(graph={"people_query": "MATCH (p:Person) WHERE p.away IS NULL RETURN p.id AS id, p.pay AS pay"})
    run(firm, settings=active)
    firm.write("MATCH (p:Person) SET p.away = true")
    with pytest.raises(DataError, match="no one to predict"):
        run(firm, "predict", active)
    firm.write("MATCH (p:Person) WHERE p.id < 60 REMOVE p.away")
    assert "half loaded" in run(firm, settings=active).reason
    assert len(values(firm)) == SIZE
    monkeypatch.setattr(publish, "GRACE", timedelta(0))
    assert run(firm, "predict", active).counts["cleared"] == 60


def test_labels_keep_their_own_predictions_until_a_run_covers_both(firm):
    firm.write("MATCH (p:Person) WHERE p.id >= 60 REMOVE p:Person SET p:Agent")
    staff, agents = (run(firm, settings=config(graph={"label": label})) for label in ("Person", "Agent"))
    assert {*values(firm, "pay_predicted_run").values()} == {staff.id, agents.id}
    both = run(firm, settings=config(graph={"label": ["Person", "Agent"]}))
    assert list_runs(firm, current=True) == [disclosed(both)]
    assert run(firm, settings=config(graph={"label": "Agent"})).counts["cleared"] == 60


def test_a_worse_model_is_refused_visibly_and_the_current_one_scores(firm, next_model_is_bad, client, eventually):
    first = run(firm)
    firm.write("CREATE (:Person {id: 500, level: 3})")
    next_model_is_bad()
    refused = run(firm)
    assert history(firm) == [("train", "complete"), ("train", "refused"), ("predict", "complete")]
    current = current_run(firm, "pay", ())
    assert (current.model_id, stamps(firm)) == (first.id, {current.id: SIZE + 1})
    assert current.baseline == refused.baseline
    state = last_flow_run(client, refused).state
    assert (state.name, refused.reason in state.message) == ("Refused", True)
    about = EventFilter(event={"name": ["kithgraph.model.refused"]}, resource={"id": [f"kithgraph.run.{refused.id}"]})
    assert eventually(lambda: client.read_events(about, limit=1).events)[0].payload == {"reason": refused.reason}


def test_a_model_that_cannot_be_compared_never_blocks_a_new_one(firm, home, next_model_is_bad):
    run(firm)
    next_model_is_bad()
    excluding = config(exclude=["city"])
    assert run(firm, settings=excluding).status == "complete"
    firm.write("MATCH (p:Person) REMOVE p.team")
    assert run(firm, settings=excluding).status == "complete"
    for model in home.rglob("*.safetensors"):
        model.write_bytes(b"damaged")
    assert run(firm, settings=excluding).status == "complete"
    firm.write("MATCH (p:Person) WHERE p.pay IS NOT NULL SET p.pay = ['low', 'high'][p.id % 2]")
    assert run(firm, settings=excluding).evaluation.task == "classification"
    assert {*values(firm).values()} <= {"low", "high"}
    assert not values(firm, "pay_predicted_low")


def test_workers_with_separate_disks_share_a_store_that_is_pruned(firm, tmp_path, monkeypatch):
    store = {"url": f"memory://{tmp_path.name}", "keep": 2}
    ids = [run(firm, settings=config(store=store, model=QUICK | {"seed": seed})).id for seed in range(3)]
    kept = fsspec.filesystem("memory").find(tmp_path.name)
    expected = [f"{each}.{ending}" for each in ids[1:] for ending in ("html", "safetensors")]
    expected.append(f"{ids[-1]}.estimates")
    assert sorted(path.rpartition("/")[2] for path in kept) == sorted(expected)
    monkeypatch.setenv("KITHGRAPH_HOME", str(tmp_path / "other"))
    assert run(firm, "predict", config(store=store)).model_id == ids[2]
    with pytest.raises(DataError, match=f"model of run {ids[2]} is not in"):
        run(firm, "predict")


def test_a_run_that_was_overtaken_reads_again(firm, monkeypatch):
    run(firm)
    encode, rivals = ValueProblem.encode, []

    def overtaken(dataset):
        if not rivals:
            firm.write("CREATE (:Person {id: 500})")
            rivals.append(run(firm, "predict"))
        return encode(dataset)

    monkeypatch.setattr(ValueProblem, "encode", overtaken)
    run(firm)
    assert stamps(firm) == {current_run(firm, "pay", ()).id: SIZE + 1}
