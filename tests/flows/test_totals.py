"""Totals and the track record, through the commands and the client."""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest
from openpyxl import load_workbook

import kithgraph
from kithgraph.browser import saved_queries
from kithgraph_cypher.read.schema import property_names
from tests.flows.support import QUICK, config, files_with, run, values

IN_CYPHER = "MATCH (p:Person) WHERE p.exit_date IS NULL RETURN p.city, sum(coalesce(p.pay, p.pay_predicted_mean))"


def rows_of(typed, line):
    return {row["group"]: row for row in json.loads(typed(f"totals --json {line}"))}


def test_totals_agree_everywhere_and_are_stored_nowhere(typed, firm, home, client):
    typed("run --target pay")
    firm.write("MATCH (p:Person) WHERE p.id < 13 SET p.exit_date = $day", day=date(2020, 1, 1))
    firm.write("MATCH (p:Person) WHERE p.id >= 100 MATCH (b:Person {id: 50}) CREATE (p)-[:REPORTS_TO]->(b)")
    firm.write("CREATE (o:Office {name: '=1+1'}) WITH o MATCH (p:Person) WHERE p.id >= 110 CREATE (p)-[:SITS_IN]->(o)")
    before, flow_runs = firm.version(), len(client.read_flow_runs())

    rows = rows_of(typed, "--by City")
    assert [*rows[None]] == ["group", "people", "known", "total", "low", "high", "mean"]
    assert (rows[None]["people"], rows[None]["known"]) == (107, 90)
    assert {city: it["total"] for city, it in rows.items() if city} == pytest.approx(
        dict(map(tuple, firm.read(IN_CYPHER)))
    )
    assert rows_of(typed, "--by REPORTS_TO --by Office")["50 / =1+1"]["people"] == 10
    shown = typed("totals --by city")
    assert f"{rows[None]['total']:,.0f}" in shown
    assert "leavers are left out: 13, by exit_date" in shown
    with kithgraph.connect() as connected:
        assert connected.totals("pay", by=["city"]).to_dict("records") == [*rows.values()]
        queries = saved_queries(connected.current("pay"), property_names(firm, ("Person",)))
    (saved,) = firm.read(queries["The total, gaps included"])
    assert (saved["people"], saved["known"], saved["total"]) == (107, 90, pytest.approx(rows[None]["total"]))
    assert sorted(it["key"] for it in firm.read(queries["Least certain: label these next"])) == [*range(18, 120, 6)]

    typed("export pay.xlsx --column city --column name")
    header, *sheet = load_workbook("pay.xlsx")["Totals"].values
    assert {it[header.index("group")]: it[header.index("total")] for it in sheet} == pytest.approx(
        {city or "everyone": it["total"] for city, it in rows.items()}
    )
    assert (firm.version(), len(client.read_flow_runs())) == (before, flow_runs)
    assert not files_with(str(int(rows[None]["total"])), home)
    assert "120 already there" in typed("import pay.xlsx --update --dry-run")


def test_a_total_follows_the_graph_or_says_what_to_run(typed, firm, home):
    typed("run --target pay")
    before = rows_of(typed, "")[None]
    firm.write("MATCH (p:Person {id: 6}) SET p.pay = p.pay_predicted_mean + 1000")
    after = rows_of(typed, "")[None]
    assert (after["known"], after["total"]) == (101, pytest.approx(before["total"] + 1000))
    firm.write("CREATE (:Person {id: 500, level: 2})")
    assert "1 of the staff have neither. Run `kithgraph predict`" in typed("totals", status=1)
    typed("predict")
    assert rows_of(typed, "")[None]["people"] == 121
    shutil.rmtree(home / "models")
    assert "is not in" in typed("totals", status=1)
    typed("export pay.xlsx")
    assert "Totals" not in load_workbook("pay.xlsx").sheetnames


def test_a_where_a_class_and_a_membership(firm):
    firm.write("MATCH (p:Person) WHERE p.team IS NOT NULL MERGE (t:Team {name: p.team}) CREATE (p)-[:MEMBER_OF]->(t)")
    in_oslo = firm.read("MATCH (p:Person {city: 'Oslo'}) RETURN count(p)")[0][0]
    with kithgraph.connect() as client:
        client.run("team", where={"city": "Oslo"}, exclude=["MEMBER_OF"], **QUICK)
        assert client.totals("team").total.sum() == pytest.approx(in_oslo, abs=0.05)
        client.run("MEMBER_OF", exclude=["team"], **QUICK)
        totals = client.totals("MEMBER_OF").set_index("value")
    assert sorted(totals.index) == ["A", "B", "C"]
    assert ((totals.known == 96) & (totals.low >= 32) & (totals.total < 56)).all()


def test_a_poor_track_record_is_said_first_widens_and_is_cleared(typed, firm, home):
    firm.write("MATCH (p:Person) WHERE p.id % 6 = 1 REMOVE p.pay")
    typed("run --target pay")

    def width():
        return values(firm, "pay_predicted_high")[1] - values(firm, "pay_predicted_low")[1]

    usual = width()
    firm.write("MATCH (p:Person) WHERE p.id % 6 = 0 SET p.pay = p.pay_predicted_high + 500")
    said = typed("run --target pay").strip().splitlines()[1]
    assert said.startswith("The track record is worse than chance explains. 20 people")
    assert "held 0% (90% was promised)" in said
    assert width() > 2 * usual
    (record,) = json.loads(typed("predict --json"))
    assert (record["track_record"]["people"], record["track_record"]["coverage"]) == (20, 0)
    assert json.loads(typed("explain 1 --json"))["matches_written"]
    typed("report --output pay.html")
    assert all(said in each for each in (typed("runs"), Path("pay.html").read_text().replace("&#39;", "'")))
    assert "widened" in typed("totals")
    assert len([*home.rglob("*.estimates")]) == 1

    typed("clear --all --yes")
    assert not [*home.rglob("*.estimates")]
    assert run(firm, settings=config()).track_record is None
