"""`where`, codes, unfamiliar people and the audit, from the command line to Neo4j and out again."""

import json
import re
from pathlib import Path

import pandas as pd

from kithgraph import Client
from kithgraph.browser import saved_queries
from kithgraph_core.config import load_config
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests.flows.support import QUICK_TOML, SIZE, config, run, values


def test_where_follows_people_in_and_out(firm, typed):
    firm.write("MATCH (p:Person) SET p.status = CASE WHEN p.id < 100 THEN 'Active' ELSE 'Left' END")
    typed("run")
    Path("kithgraph.toml").write_text('[targets.pay]\nwhere = { status = "Active" }\n' + QUICK_TOML)
    assert 'About those with status = "active".' in typed("run")
    assert sorted(values(firm)) == list(range(100))
    assert not assess(firm, plan(firm, load_config()), "change")
    assert "not about that Person" in typed("explain 110", status=1)
    assert json.loads(typed("explain 6 --json"))["matches_written"]

    firm.write("MATCH (p:Person) SET p.status = CASE WHEN p.id >= 50 THEN 'Active' ELSE 'Left' END")
    (record,) = json.loads(typed("predict --json"))
    assert sorted(values(firm)) == list(range(50, SIZE)), "so many leavers are no half-loaded graph"
    assert (record["counts"]["cleared"], record["counts"]["gaps"]) == (50, 11)
    typed("export out.csv")
    assert pd.read_csv("out.csv").id.tolist() == list(range(50, SIZE))


def test_codes_are_gaps_and_strangers_are_marked_in_the_export_and_the_queries(firm):
    firm.write("MATCH (p:Person) WHERE p.id % 12 = 1 SET p.pay = 99999.0")
    settings = config(features=["level", "city"])
    record = run(firm, settings=settings)
    assert "99999 in pay (10)" in " ".join(record.evaluation.notes)
    firm.write("MATCH (b:Person {id: 2}) CREATE (:Person {id: 500, level: 9, city: 'Oslo'})-[:KNOWS]->(b)")
    run(firm, "predict", settings)
    assert [key for key, marked in values(firm, "pay_predicted_unfamiliar").items() if marked] == [500]

    exported, gaps = (
        Client(firm, settings).predictions("pay").set_index("id"),
        [*range(0, SIZE, 6), *range(1, SIZE, 12)],
    )
    assert {*exported.index[exported.pay_status == "estimated"]} == {*gaps, 500}
    assert exported.index[exported.pay_predicted_unfamiliar].tolist() == [500]
    _, filled, uncertain, outside, *_ = map(firm.read, saved_queries(record).values())
    for rows in (filled, uncertain):
        assert {row["key"]: row["unfamiliar"] for row in rows} == dict.fromkeys(gaps, False) | {500: True}
    assert not any(row["actual"] == 99999 for row in outside)
    assert firm.read("MATCH (p:Person {pay: 99999.0}) RETURN count(p)")[0][0] == 10


def test_the_run_and_the_report_lead_with_the_gaps_and_give_the_pay_gap(firm, typed):
    firm.write(
        "MATCH (p:Person) WITH p, p.id % 4 < 2 AS woman "
        "SET p.gender = CASE WHEN woman THEN 'f' ELSE 'm' END, p.title = CASE WHEN woman THEN 'Ms' ELSE 'Mr' END, "
        "p.pay = p.pay * CASE WHEN woman THEN 0.8 ELSE 1 END"
    )
    Path("kithgraph.toml").write_text('[graph]\naudit = "gender"\n' + QUICK_TOML)
    printed = " ".join(typed("run").split())
    assert "Left out title: a trait under another name" in printed
    assert printed.index("For the 20 people with no value, expect") < printed.index("simple rule")
    assert re.search(r"Women are paid [\d.]+% less than comparable men", printed)
    typed("report --output report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert '<p class="lead">For the 20 people with no value' in page
    assert "adjusted for city, level, team and the teams that the ties show alone" in page
    assert "no legal finding" in page
    assert "title" in json.loads(typed("run --include title --dry-run --json"))[0]["selection"]["features"]
