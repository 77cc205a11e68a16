"""A forecast from the command line to Neo4j and out again, and as the calendar moves on."""

import json
import re
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from kithgraph import Client
from kithgraph.browser import saved_queries
from kithgraph_core.config import load_config
from kithgraph_flows.report import as_markdown
from kithgraph_flows.serving.refresh import refresh
from kithgraph_flows.serving.rule import assess
from kithgraph_flows.spec import plan
from tests.flows.support import user_data, values
from tests.model.rosters import END, as_exported, chat, days, roster
from tests.model.test_questions import in_window, timesheets

LEAVES = "run --target leaves --event exit_date --within 180d --by department"


@pytest.fixture
def imported(typed, firm):
    def load(people, ties):
        firm.write("MATCH (p:Person) DETACH DELETE p")
        people.to_csv("people.csv", index=False)
        ties.to_csv("ties.csv", index=False)
        typed("import people.csv ties.csv")

    Path("kithgraph.toml").write_text('[graph]\naudit = "gender"\n[targets.leaves.model]\nepochs = 20\n')
    return load


def test_a_forecast_is_a_whole_product(firm, typed, imported, home):
    people, ties = roster(500)
    people = people.assign(gender=["f", "m"] * 250, status=people.exit_date.isna())
    people["department"] = people.department.replace("Legal", "<b>Legal").mask(people.id % 60 == 0, "Tax")
    imported(people, ties)
    before = user_data(firm)
    assert "add --as-of 2025-12-30" in typed(LEAVES, status=1)
    assert "leaves_predicted_until" in typed(f"{LEAVES} --as-of 2025-01-01 --dry-run")

    printed = " ".join(typed(f"{LEAVES} --as-of 2025-01-01").split())
    at_risk = people[(people.hire_date < END) & ~(people.exit_date < END)]
    assert f"Of the {len(at_risk)} people at risk on 1 January 2025" in printed
    for words in (
        "Left out status: gives",
        "of the tenth with the highest chances left",
        "better than going by",
        "all others",
        "Audit by gender",
    ):
        assert words in printed
    assert "Tax" not in printed
    found, client = values(firm, "leaves_predicted_probability"), Client(firm, load_config())
    assert found.keys() == values(firm, "leaves_predicted_run").keys() == {*at_risk.id}
    assert {each.to_native() for each in values(firm, "leaves_predicted_until").values()} == {date(2025, 6, 30)}

    key, record = at_risk.id.iloc[0], client.current()
    assert json.loads(typed(f"explain {key} --json"))["matches_written"]
    assert "that it happens before 2025-06-30" in typed(f"explain {key}")
    assert "Remembered: --event exit_date --within 180d" in typed("run --target leaves --as-of 2025-01-01 --dry-run")
    assert "With department Tax" in typed(f"what-if {key} --set department=Tax")
    assert "which a candidate lacks" in typed("what-if --set department=Tax", status=1)
    assert "has no forecast" in typed(f"explain {people.id[people.exit_date < END].iloc[0]}", status=1)
    assert all(map(firm.read, saved_queries(record).values()))
    typed("report --output report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert ("&lt;b&gt;Legal" in page, "<b>Legal" in page, "This is the backtest" in page) == (True, False, True)

    for name in ("out.csv", "out.xlsx"):
        typed(f"export {name}")
        typed(f"import {name} --update")
    assert user_data(firm) == before
    groups = pd.read_csv("out.csv").groupby("leaves_predicted_group")
    expected = {name: each.number for name, each in record.outlook.groups.items()}
    assert groups.leaves_predicted_probability.sum().to_dict() == pytest.approx(expected, abs=0.05)
    assert groups.leaves_predicted_group_expected.first().to_dict() == pytest.approx(expected, abs=0.05)

    departments = {str(key): name for key, name in values(firm, "department").items()}
    firm.write("MATCH (p:Person) SET p.department = 'Ama ' + replace(p.department, '<b>', '') + 'son'")
    firm.write("MATCH (p:Person {id: $key}) SET p.name = 'Ama Salesson'", key=int(key))
    assert "Ama Salesson" in typed("predict --as-of 2025-01-01")
    assert "Ama " not in typed("runs --json")
    typed("export named.csv")
    groups = pd.read_csv("named.csv").groupby("leaves_predicted_group")
    expected = groups.leaves_predicted_probability.sum().to_dict()
    assert groups.leaves_predicted_group_expected.first().to_dict() == pytest.approx(expected, abs=0.05)
    assert "Ama Salesson" in expected
    firm.write("MATCH (p:Person) REMOVE p.name SET p.department = $was[toString(p.id)]", was=departments)

    typed("predict --as-of 2025-01-01")
    assert values(firm, "leaves_predicted_probability") == pytest.approx(found, abs=2e-6)
    typed(f"{LEAVES} --as-of 2025-01-01 --seed 1")
    typed("rollback")
    assert values(firm, "leaves_predicted_probability") == pytest.approx(found, abs=2e-6)
    assert len([*home.rglob("*.forecast")]) == 1
    typed("clear --yes")
    assert not values(firm, "leaves_predicted_until")
    assert not [*home.rglob("*.forecast")]


def test_it_moves_on_with_the_calendar_and_is_scored_when_its_window_closes(firm, typed, imported, monkeypatch):
    people, ties = chat(250)
    imported(people, ties.assign(time=ties.time.dt.strftime("%Y-%m-%dT%H:%M:%S")))
    Path("kithgraph.toml").write_text('[targets.quiet]\nsilent = "MESSAGED"\nwithin = "30d"\nmodel.epochs = 20\n')
    config = load_config()

    def on(day):
        monkeypatch.setattr("kithgraph_core.forecast.today", lambda: (END + days(day)).date())
        state = refresh(config, cause="change", return_state=True)
        return state.name, Client(firm, config).current()

    state, first = on(0)
    written = pd.Series(values(firm, "quiet_predicted_probability"))
    assert (state, on(0)[0]) == ("Completed", "Unchanged")
    due = assess(firm, plan(firm, config), "change").due
    assert due == datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)

    _, later = on(10)
    assert (later.kind, later.outlook.until, later.outlook.closed) == ("predict", date(2025, 2, 10), ())
    assert {*values(firm, "quiet_predicted_run")} == {*ties.source[ties.time.between(END - days(20), END + days(10))]}

    (closed,) = on(30)[1].outlook.closed
    silent = ~written.index.isin(ties.source[ties.time.between(END, END + days(30))])
    assert (closed.run, closed.happened, closed.expected) == (first.id, silent.sum(), first.outlook.total)
    assert closed.auc == pytest.approx(roc_auc_score(silent, written), abs=0.005)
    assert closed.promised_auc == first.evaluation.scores["model"].metrics["auc"]
    assert [each.run for each in on(41)[1].outlook.closed] == [later.id, first.id]
    assert f"2025-01-01 {len(written)} {closed.expected.number:.1f}" in " ".join(typed("runs").split())
    typed("report --output report.html")
    assert "How earlier forecasts turned out" in Path("report.html").read_text(encoding="utf-8")

    state, standing = on(120)
    assert (state, standing.outlook.as_of) == ("Failed", date(2025, 2, 11)), "no forecast is made from stale data"


def test_later_data_in_neo4j_changes_nothing_and_a_moment_counts_on_its_own_clock(firm, typed, imported):
    people, ties = chat(200)
    Path("kithgraph.toml").write_text("[targets.quiet.model]\nepochs = 20\n")
    found = []
    for some, zone in ((ties, ""), (as_exported(people, ties)[1], "+09:00")):
        imported(people, some.assign(time=some.time.dt.strftime(f"%Y-%m-%dT%H:%M:%S{zone}")))
        typed("run --target quiet --silent MESSAGED --within 30d --as-of 2025-01-01")
        found.append(values(firm, "quiet_predicted_probability"))
    assert len(found[0]) > 30
    assert found[0] == found[1]


@pytest.mark.parametrize("question", ["sum(helped.Hours)", "any(HELPED.result=late)"])
def test_a_general_question_is_a_whole_product(firm, typed, imported, monkeypatch, question):
    people, ties = timesheets()
    people["gender"], is_amount = ["f", "m"] * 100, "sum" in question
    bosses = pd.DataFrame({"source": people.id[4:], "target": 1 + people.id[4:] % 3, "type": "REPORTS_TO"})
    imported(people, pd.concat([ties.assign(time=ties.time.dt.strftime("%Y-%m-%d")), bosses]))
    monkeypatch.setattr("kithgraph_core.forecast.today", END.date)
    before, run = user_data(firm), f"run --target leaves --forecast {question} --within 30d --by site --by REPORTS_TO"
    assert ("leaves_predicted_mean" in typed(f"{run} --dry-run")) == is_amount
    printed = " ".join(typed(run).split())
    assert ("expect sum(HELPED.hours) to add up to" if is_amount else "to have any(HELPED.result = late)") in printed
    assert ("turn out to have a HELPED tie" in printed, "Oslo / 1" in printed) == (not is_amount, True)
    assert "to leave" not in printed
    assert "Oslo / 1" not in typed("runs --json"), "A stored group is never named after a manager."
    assert "--by site --by REPORTS_TO" in typed("run --target leaves --dry-run")

    found = pd.Series(values(firm, "leaves_predicted_mean" if is_amount else "leaves_predicted_probability"))
    assert {*found.index} == {*people.id[people.exit_date.isna()]}
    everyone, *groups = json.loads(typed("totals --by site --json"))
    assert everyone["total"] == pytest.approx(sum(each["total"] for each in groups), abs=0.02)
    assert everyone["total"] == pytest.approx(found.sum(), rel=0.03)
    assert json.loads(typed("explain 1 --json"))["matches_written"]
    assert "With site" in typed("what-if 1 --set site=Lima")
    first = Client(firm, load_config()).current()
    assert all(map(firm.read, saved_queries(first).values()))
    assert "HELPED" not in re.sub("`.*`", "", as_markdown(first)), "The question's text stays text."
    assert not is_amount or first.outlook.total.number != pytest.approx(everyone["total"], abs=0.02)
    for name in ("out.csv", "out.xlsx"):
        typed(f"export {name}")
        typed(f"import {name} --update")
    assert user_data(firm) == before

    (later,) = json.loads(typed("predict --as-of 2025-01-31 --json"))
    (closed,), window = later["outlook"]["closed"], in_window(ties[ties.source.isin(found.index)], 0)
    truth = window.hours.sum() if is_amount else window.source[window.result == "Late"].nunique()
    assert closed["happened"] == pytest.approx(truth)
    assert closed["expected"]["number"] == pytest.approx(truth, rel=0.25)
    assert "Mean error" in typed("runs") or not is_amount
    typed("report --output report.html")
    assert "How earlier forecasts turned out" in Path("report.html").read_text(encoding="utf-8")
