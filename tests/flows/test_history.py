"""History from the import to the commands, and dated records that a graph already has."""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from kithgraph.browser import saved_queries
from kithgraph_core.config import load_config
from kithgraph_cypher.read.runs import list_runs
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests.flows.support import SIZE, values
from tests.model.test_history import hidden, panel

TOML = "[targets.pay.model]\nepochs = 5\nhidden = 8\n"
RECORDS = {
    "nodes": "(p)-[:HAS]->(r:Employment)-[:AT]->(c)",
    "ties": "(p)-[r:EMPLOYED]->(c)",
}


def test_a_panel_fills_its_gaps_and_every_command_knows_of_it(firm, typed):
    firm.write("MATCH (n) DETACH DELETE n")
    rows, truth = hidden(panel(SIZE))
    rows = rows.assign(boss=(rows.id + rows.level) % 7)
    rows.to_csv("pay.csv", index=False)
    Path("kithgraph.toml").write_text(TOML)
    typed("import pay.csv --dated day --link boss:REPORTS_TO")
    assert "Gaps with an earlier 'pay', which the model reads: 30" in typed("run")
    (record,) = list_runs(firm, "pay")
    assert [tie.type for tie in record.selection.relations] == ["REPORTS_TO"]
    assert (pd.Series(values(firm))[truth.index] / truth - 1).abs().mean() < 0.05

    found = json.loads(typed("explain 4 --json"))
    assert found["matches_written"]
    last = rows[rows.id == 4].pay.dropna().iloc[-1]
    assert {each["name"]: each["value"] for each in found["properties"]}["pay, last known"] == last
    promoted = json.loads(typed("what-if 4 --set level+=1 --json"))
    assert promoted["prediction"]["value"] > promoted["today"]["value"]

    text = saved_queries(record)["One person's history"].replace("null AS chosen", "4 AS chosen")
    paid = [(row["day"].to_native(), row["value"]) for row in firm.read(text) if row["change"] == "pay"]
    assert paid == [*rows[rows.id == 4].dropna()[["day", "pay"]].itertuples(index=False)]

    typed("export out.csv")
    version = firm.version()
    typed("import out.csv --update")
    assert firm.version() == version

    assert not assess(firm, plan(firm, load_config()), "change")
    firm.write("MATCH (s:DatedState) SET s.pay = 2 * s.pay")
    assert assess(firm, plan(firm, load_config()), "change")


@pytest.mark.parametrize("shape", RECORDS)
def test_the_target_is_read_from_each_persons_current_record(firm, typed, shape):
    firm.write(
        f"""CREATE (c:Company {{name: 'Acme'}}) WITH c MATCH (p:Person) WITH p, c, p.pay AS pay REMOVE p.pay
        WITH p, c, pay UNWIND [2020, 2024, 2999] AS year CREATE {RECORDS[shape]}
        SET r.start_date = date({{year: year}}), r.pay = CASE year WHEN 2024 THEN pay ELSE 7000.0 * p.level END,
          r.end_date = CASE WHEN year = 2020 THEN date('2023-12-31') WHEN p.id < 12 THEN date('2025-01-01') END"""
    )
    typed("run")
    (record,) = list_runs(firm, "pay")
    assert (record.counts["known"], record.counts["gaps"], len(values(firm))) == (100, 20, SIZE)
    texts = saved_queries(record)
    assert [row["key"] for row in firm.read(texts["Gaps now filled"])] == [*range(0, SIZE, 6)]
    (everyone,), (total,) = json.loads(typed("totals --json")), firm.read(texts["The total, gaps included"])
    assert (everyone["people"], everyone["known"]) == (total["people"], total["known"]) == (SIZE - 12, 90)
    assert everyone["total"] == pytest.approx(total["total"], rel=1e-4)
    typed("export out.csv --column start_date")
    assert pd.read_csv("out.csv").pay.count() == 100
    assert firm.read("MATCH (p:Person) RETURN count(p.start_date) + count(p.pay)")[0][0] == 0
    assert date.fromisoformat(pd.read_csv("out.csv").start_date[0]).year == 2020, "It is when they arrived."
