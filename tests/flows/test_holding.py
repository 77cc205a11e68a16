"""An unattended run never replaces good predictions with bad ones, and lets real changes through."""

import shlex

import pytest
from prefect.events.filters import EventFilter
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.errors import DataError
from kithgraph_cypher.read.runs import current_run, list_runs
from kithgraph_flows.serving.refresh import refresh
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests.flows.support import SIZE, config, run, values

GOOD = {"epochs": 30, "hidden": 16, "layers": 1, "blend": False}
SETTINGS = config(model=GOOD, exclude=["city"])
BAD_JOIN = (
    "MATCH (p:Person), (q:Person) WHERE q.id = (p.id + 6) % 120 WITH collect([p, q.pay]) AS pairs "
    "UNWIND pairs AS pair WITH pair[0] AS p, pair[1] AS pay SET p.pay = pay"
)


@pytest.fixture
def served(firm):
    run(firm, settings=SETTINGS)
    return firm


def refreshed(cause="change"):
    return refresh(SETTINGS, cause=cause, return_state=True)


def score(db):
    return current_run(db, "pay", ()).evaluation.scores["model"].metrics["r2"]


def restore(db, people):
    db.write("UNWIND $rows AS row MATCH (p:Person {id: row.id}) SET p.pay = row.pay, p.level = row.level", rows=people)


def test_one_stray_value_costs_only_that_person(served):
    before = score(served)
    served.write("MATCH (p:Person {id: 1}) SET p.level = 'see HR'")
    scored = refreshed()
    assert "scored with the current model" in scored.message
    for state in (scored, refreshed("schedule")):
        assert state.is_completed()
        assert "could not be read, and count as gaps: 1." in state.message
    assert "level" in current_run(served, "pay", ()).selection.features
    assert score(served) > before - 0.05 > 0.7


def test_damage_is_held_back_with_its_cause_until_it_is_mended(served, client, eventually):
    good, people = values(served), [row for (row,) in served.read("MATCH (p:Person) RETURN p {.id, .pay, .level}")]
    for damage, cause in [
        (BAD_JOIN, "the score has collapsed: R² fell from 0.7"),
        ("MATCH (p:Person) REMOVE p.level", "'level' (none left)"),
        ("MATCH (p:Person) WHERE p.id % 4 > 0 SET p.level = 'n/a'", "'level' (25% left)"),
        ("MATCH (p:Person) SET p.pay = p.pay / 12", "the typical amount is 0.083"),
        ("MATCH (p:Person) WHERE p.pay IS NOT NULL SET p.pay = ['A', 'B'][p.id % 2]", "read for classification"),
    ]:
        served.write(damage)
        state = refreshed()
        assert (state.name, values(served)) == ("Failed", good)
        assert cause in state.message
        assert "accept the change with `kithgraph run --target pay --exclude city`" in state.message
        restore(served, people)
        assert refreshed().name == "Unchanged"
    (held,) = list_runs(served, limit=1)
    about = EventFilter(event={"name": ["kithgraph.run.held"]}, resource={"id": [f"kithgraph.run.{held.id}"]})
    assert eventually(lambda: client.read_events(about, limit=1).events)[0].payload == {"reason": held.reason}


def test_damage_is_not_scored_either_and_is_held_back_without_the_models_file(served, home):
    good = values(served)
    served.write(f"{BAD_JOIN} WITH count(*) AS done CREATE (:Person {{id: 500, level: 3}})")
    with pytest.raises(DataError, match="no longer fit the model"):
        run(served, "predict", SETTINGS)
    (model,) = home.rglob("*.safetensors")
    model.unlink()
    assert "collapsed" in refreshed().message
    assert values(served) == good


def test_the_command_that_is_named_accepts_the_change_and_a_later_mending_is_noticed(served, tmp_path):
    people = [row for (row,) in served.read("MATCH (p:Person) RETURN p {.id, .pay, .level}")]
    served.write("MATCH (p:Person) SET p.level = 1")
    command = refreshed().message.split("`")[-2]
    (tmp_path / "kithgraph.toml").write_text("[targets.pay.model]\nepochs = 30\nhidden = 16\nlayers = 1\nblend = false")
    assert "`kithgraph rollback` goes back" in CliRunner().invoke(app, shlex.split(command)[1:]).stdout
    assert score(served) < 0.3
    assert not assess(served, plan(served, SETTINGS), "change")
    restore(served, people)
    assert "retrained" in refreshed().message
    assert score(served) > 0.75


def test_a_pay_round_and_a_reorganisation_go_through(served):
    before = values(served)
    served.write("MATCH (p:Person) SET p.pay = p.pay * 1.3 WITH count(*) AS done CREATE (:Person {id: 500, level: 3})")
    assert refreshed().name == "Completed"
    after = values(served)
    assert sum(after[key] / before[key] for key in before) / SIZE == pytest.approx(1.3, abs=0.05)
    assert 500 in after
    served.write("MATCH ()-[r:KNOWS]->() DELETE r")
    served.write("MATCH (a:Person), (b:Person) WHERE b.id - a.id IN [1, 4] CREATE (a)-[:KNOWS]->(b)")
    served.write("MATCH (p:Person) WHERE p.team IS NOT NULL SET p.team = 'New ' + toString(p.id % 4)")
    assert "retrained" in refreshed().message
    assert current_run(served, "pay", ()).kind == "train"
