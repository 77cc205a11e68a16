"""run, predict, runs, rollback and clear, as they are typed."""

import json
from pathlib import Path

import pytest

from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests import servers
from tests.flows.support import QUICK_TOML, SIZE, config, files_with, user_data, values

TWO_TARGETS = QUICK_TOML + QUICK_TOML.replace("pay", "team")


def test_run_needs_no_config_and_a_fault_in_the_flow_is_one_line(firm, cli):
    firm.write("CREATE (:Person {id: 7})")
    before = firm.version()
    done = cli("run", "--target", "pay")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[:-1] == ["Looking at the database", "pay: reading the graph"]
    assert done.stderr.endswith("name another key. One is 7.\n")
    assert firm.version() == before


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("run --target pay --target teem", "Did you mean 'team'?"),
        ("run --label Persn", "Did you mean 'Person'?"),
        ("run --exclude citty", "Did you mean 'city'?"),
        ("run --preset papr", "'thorough' or 'paper', not 'papr'"),
        ("run --key city", "must be unique"),
        ("run --target rare", "at least 10 people"),
        ("run --target level", "'level_predicted'"),
        ("predict", "Nothing has been predicted"),
        ("rollback", "Nothing has been predicted"),
        ("clear --target pay --yes", "Nothing has been written"),
        ("clear --all --target pay --yes", "takes no --target"),
        ("explain 1 --target pay --target team", "takes one --target, not 2"),
        ("notify", "Start `kithgraph serve`"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(firm, typed, client, home, line, complaint):
    for deployment in client.read_deployments():  # An earlier test's `serve` may have left one.
        client.delete_deployment(deployment.id)
    firm.write("MATCH (p:Person) WHERE p.id < 3 SET p.rare = p.id, p.level_predicted = 'mine'")
    before = firm.version()
    assert complaint in typed(line, status=1)
    assert firm.version() == before
    assert not list(home.rglob("*.safetensors"))


def test_a_dry_run_tells_all_and_writes_nothing(firm, typed):
    before = firm.version()
    said = typed("run --dry-run --target pay --target team --exclude city")
    for part in ("120 people", "(:Person)-[:KNOWS]->(:Person)", "city: excluded", "team_predicted_set", "constraint"):
        assert part in said
    (planned,) = json.loads(typed("run --dry-run --json"))
    assert firm.version() == before
    typed("run")
    assert {*planned["writes"]} == {key for key in firm.read("MATCH (p:Person) RETURN keys(p)")[0][0] if "_pred" in key}


def test_rollback_restores_the_predictions_and_stands_until_the_graph_changes(firm, typed):
    (first,) = json.loads(typed("run --json"))
    before = values(firm)
    firm.write("MATCH (p:Person) WHERE p.pay IS NOT NULL SET p.bonus = p.level * 7 % 5")
    (second,) = json.loads(typed("run --json --seed 1"))
    assert values(firm) != pytest.approx(before)
    typed("rollback")
    assert values(firm) == pytest.approx(before)
    listed = json.loads(typed("runs --json"))
    assert [(run["kind"], run["model_id"], run["current"]) for run in listed] == [
        ("rollback", first["id"], True),
        ("train", second["id"], False),
        ("train", first["id"], False),
    ]
    assert not any(assess(firm, plan(firm, config()), cause) for cause in ("schedule", "change"))
    firm.write("MATCH (p:Person {id: 1}) SET p.level = 9")
    assert assess(firm, plan(firm, config()), "schedule").train
    assert "No earlier model" in typed("rollback", status=1)
    assert json.loads(typed(f"rollback {second['id']} --json"))[0]["model_id"] == second["id"]


def test_without_a_config_run_and_predict_repeat_what_was_run(firm, typed):
    (first,) = json.loads(typed("run --json --exclude city"))
    Path("kithgraph.toml").unlink()
    for command in ("run", "predict"):
        (again,) = json.loads(typed(f"{command} --json"))
        assert (again["settings"], again["counts"]["written"]) == (first["settings"], SIZE)


def test_clear_removes_all_that_was_written_and_nothing_else(firm, typed, home):
    firm.write("CREATE (:Company {id: 'own', pay_predicted: 5, pay_predicted_run: 'Q3'})")
    before = user_data(firm)
    Path("kithgraph.toml").write_text(TWO_TARGETS)
    assert "team_predicted" in typed("run")
    assert typed("runs").count("current") == 2
    assert "--yes" in typed("clear", status=1)
    typed("clear --target team --yes")
    assert (len(values(firm)), len(values(firm, "team_predicted_set"))) == (SIZE + 1, 0)
    typed("clear --yes")
    left = firm.read("MATCH (n) UNWIND keys(n) AS key WITH n, key WHERE key CONTAINS 'predicted' RETURN DISTINCT n.id")
    assert [key for (key,) in left] == ["own"]
    assert user_data(firm) == before
    assert not firm.read("MATCH (n:KithRun|KithTarget) RETURN n")
    assert not firm.read("SHOW CONSTRAINTS")
    assert not list(home.rglob("*.safetensors"))


def test_clear_keeps_to_the_configs_targets_and_labels(firm, typed, home):
    firm.write("MATCH (p:Person) WHERE p.id >= 60 REMOVE p:Person SET p:Agent")
    Path("kithgraph.toml").write_text(TWO_TARGETS)
    typed("run --label Person")
    typed("run --label Agent --target pay")
    Path("kithgraph.toml").write_text("[graph]\nlabel = 'Person'\n" + QUICK_TOML)
    said = typed("clear --yes")
    assert "pay: removed its predictions (60), runs (1) and models (1).\nLeft as they are: team." in said
    assert (min(values(firm)), len(values(firm, "team_predicted")), len([*home.rglob("*.safetensors")])) == (60, 60, 2)
    typed("clear --all --yes")
    assert (values(firm), values(firm, "team_predicted"), [*(home / "models").iterdir()]) == ({}, {}, [])


def test_the_steps_that_erase_a_person(firm, typed, home, prefect_server):
    marker = "Erasable" + "Marker"
    firm.write("MATCH (p:Person {id: 1}) SET p.name = $it, p.city = $it, p.team = $it", it=marker)
    Path("kithgraph.toml").write_text(TWO_TARGETS)
    typed("run")
    assert files_with(marker, home)

    firm.write("MATCH (p:Person {id: 1}) DETACH DELETE p")
    Path("kithgraph.toml").write_text(QUICK_TOML)
    typed("clear --all --yes")
    typed("run")
    servers.drain_prefect_clients()
    assert not files_with(marker, home, prefect_server.folder, ".")
    assert marker not in str(firm.read("MATCH (n) RETURN n {.*}"))
    assert len(values(firm)) == SIZE - 1
