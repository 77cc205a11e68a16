"""Lists, memberships and missing ties as whole products, from the command line to Neo4j and out again."""

import json
from pathlib import Path

import pandas as pd
import pytest

import kithgraph
from kithgraph import Client
from kithgraph.browser import saved_queries
from kithgraph_core.config import load_config
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests.flows.support import SIZE, config, history, run, user_data, values

TARGETS = {
    "skills": ("multilabel", {"", "_probabilities", "_new"}),
    "WORKS_IN": ("membership", {"", "_confidence", "_set"}),
    "MEMBER_OF": ("multilabel", {"", "_probabilities", "_new"}),
    "KNOWS": ("link", {"", "_probabilities"}),
    "REPORTS_TO": ("single link", {"", "_confidence", "_set"}),
}


@pytest.fixture
def shaped(firm):
    """Those whose key is a multiple of five lack all but their KNOWS ties."""
    firm.write("MATCH (p:Person) REMOVE p.team, p.pay")
    firm.write("UNWIND range(0, 2) AS n CREATE (:Unit {name: 'Unit <' + n + '>', floor: n}), (:Club {id: n})")
    firm.write(
        "MATCH (p:Person) WHERE p.id % 5 > 0 MATCH (unit:Unit {floor: p.id % 3}) CREATE (p)-[:WORKS_IN]->(unit) "
        "SET p.skills = [['sql', 'r'], ['tax', 'law'], ['ads', 'r']][p.id % 3][..1 + sign(p.id % 7)]"
    )
    firm.write(
        "MATCH (p:Person), (c:Club) WHERE p.id % 5 > 0 AND (p.id / 4 + c.id) % 3 > 0 CREATE (p)-[:MEMBER_OF]->(c)"
    )
    firm.write(
        "MATCH (p:Person), (boss:Person) WHERE p.id % 5 > 0 AND p.id <> boss.id AND boss.id = p.id - p.id % 12 "
        "CREATE (p)-[:REPORTS_TO]->(boss)"
    )
    return firm


@pytest.mark.parametrize("target", TARGETS)
def test_each_is_a_whole_product(shaped, typed, target):
    (task, suffixes), before = TARGETS[target], user_data(shaped)
    Path("kithgraph.toml").write_text(f"[targets.{target}.model]\nepochs = 20\nblend = false\nhidden = 8\n")
    (preview,) = json.loads(typed("run --dry-run --json"))
    assert preview["task"] == task
    assert {*preview["writes"]} == {f"{target}_predicted{each}" for each in (*suffixes, "_unfamiliar", "_run")}

    printed, client = " ".join(typed("run").split()), Client(shaped, load_config())
    first, predicted = client.current(target), values(shaped, f"{target}_predicted")
    assert (first.evaluation.finding or first.evaluation.verdict) in printed
    assert all(values(shaped, name) for name in preview["writes"])
    assert user_data(shaped) == before, "no relationship is created"
    lacking = {key for key in range(SIZE) if not key % 5 or not key % 12}
    assert predicted.keys() == (lacking if target == "REPORTS_TO" else {*range(SIZE)})
    assert not assess(shaped, plan(shaped, load_config()), "change")

    assert json.loads(typed("explain 35 --json"))["matches_written"]
    assert target in typed("explain 35")
    assert json.loads(typed("what-if 35 --set level=1 --tie KNOWS:7 --json"))["matches_written"]
    assert json.loads(typed("what-if --set level=1 --tie KNOWS:7 --json"))["prediction"]["value"] is not None
    for title, text in saved_queries(first).items():
        assert shaped.read(text) or title.startswith("Far outside"), title
    typed("report --output report.html")
    assert "Unit <" not in Path("report.html").read_text(encoding="utf-8")
    for name in ("out.csv", "out.xlsx", "out.parquet"):
        typed(f"export {name}")
        typed(f"import {name}")
    assert user_data(shaped) == before, "an export that is imported changes nothing"
    exported = pd.read_parquet("out.parquet").set_index("id")[f"{target}_predicted"]
    assert list(pd.Series(exported[35])) == list(pd.Series(predicted[35]))

    model = kithgraph.FittedModel(client.store(first).load(first.id))
    frames = client.graph(target)
    assert model.predict(*frames, context=frames.context).set_index("id")[f"{target}_predicted"][35] == predicted[35]

    shaped.write("MATCH (b:Person {id: 7}) CREATE (:Person {id: 500, level: 2, city: 'Oslo'})-[:KNOWS]->(b)")
    assert assess(shaped, plan(shaped, load_config()), "change")
    typed("predict")
    assert 500 in values(shaped, f"{target}_predicted")
    shaped.write("MATCH (p:Person {id: 500}) DETACH DELETE p")
    typed("run --seed 1")
    typed("rollback")
    assert values(shaped, f"{target}_predicted") == predicted
    typed(f"clear --target {target} --yes")
    assert not any(values(shaped, name) for name in preview["writes"])


def test_whoever_gets_their_manager_loses_the_prediction_and_a_worse_model_is_refused(shaped, monkeypatch):
    settings = config("REPORTS_TO", model={"epochs": 200})
    run(shaped, settings=settings)
    shaped.write("MATCH (p:Person {id: 35}), (boss:Person {id: 24}) CREATE (p)-[:REPORTS_TO]->(boss)")
    run(shaped, "predict", settings)
    assert 35 not in values(shaped, "REPORTS_TO_predicted") | values(shaped, "REPORTS_TO_predicted_set")
    assert Client(shaped, settings).predictions("REPORTS_TO").set_index("id").REPORTS_TO[35] == 24

    settings = config("KNOWS", model={"epochs": 200})
    run(shaped, settings=settings)
    monkeypatch.setattr("kithgraph_gcn.problems.links.ranker._LEARNING_RATE", 1e-9)
    assert run(shaped, settings=settings).status == "refused"


def test_facts_on_nodes_and_ties_are_read_watched_and_explained(firm, typed):
    firm.write(
        "UNWIND range(0, 29) AS n MERGE (s:Sector {margin: n % 5}) "
        "CREATE (:Firm {size: n * n, history: reduce(text = '', i IN range(1, 500) | text + 'long ago. ')})-[:IN]->(s)"
    )
    firm.write("CREATE (:Firm {size: 1})-[:IN]->(:Sector {margin: 9})")
    firm.write(
        "MATCH (p:Person), (f:Firm)-->(s) WHERE f.size = (p.id % 30) ^ 2 AND s.margin < 9 "
        "CREATE (p)-[:WORKS_AT {since: date({year: 2000 + p.id % 7}), monthly: p.pay / 12}]->(f)"
    )
    firm.write("MATCH (a)-[tie:KNOWS]->() SET tie.hours = a.id % 4")
    printed = " ".join(typed("run").split())
    assert "Firm.history: too long to read unasked" in printed
    assert "WORKS_AT.monthly: gives the target away" in printed
    client = Client(firm, load_config())
    assert {"Firm.size", "Sector.margin", "WORKS_AT.since", "KNOWS.hours"} <= {*client.current().selection.inputs}
    frames = client.graph("pay")
    assert {label: (len(frame), *frame) for label, frame in frames.context.items()} == {
        "Firm": (30, "id", "size"),
        "Sector": (5, "id", "margin"),
    }
    explained = client.explain("pay", 6)
    assert explained.matches_written
    assert "Sector.margin" in {each["name"] for each in explained.through_ties}

    def is_noticed(change):
        firm.write(change)
        return bool(assess(firm, plan(firm, load_config()), "change")) and bool(typed("predict"))

    assert not is_noticed("MATCH (f:Firm) SET f.history = f.history + '.'")
    assert not is_noticed("MATCH (s:Sector {margin: 9}) SET s.margin = 10")
    assert is_noticed("MATCH (s:Sector {margin: 4}) SET s.margin = 3")
    assert is_noticed("MATCH ({id: 1})-[tie:WORKS_AT]->() SET tie.since = date('1999-01-01')")
    assert history(firm)[-1] == ("predict", "complete")
