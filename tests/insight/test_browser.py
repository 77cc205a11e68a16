import json
import re
import zipfile
from pathlib import Path

import pytest

from kithgraph.browser import gaps_query, saved_queries, style_sheet
from kithgraph_core.disclosure import disclosed
from kithgraph_core.forecast import Question
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import quote
from kithgraph_cypher.read.runs import ABANDONED
from kithgraph_cypher.read.schema import property_names
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.runs import save_run
from tests.insight.support import ODD, SIZE, command, predicted, ring

KEY, PAY, TEAM = (f"{name} {ODD}" for name in ("key", "pay", "team"))
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.querySelector('.filedrop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));
}"""


def odd_run(db, target, label=ODD):
    ring(db, label=label, key=KEY, **{target.split()[0]: target})
    return predicted(db, target, graph={"label": label, "key": KEY})


def change(db, key, **values):
    db.write(f"MATCH (p:{quote(ODD)}) WHERE p[$name] = $key SET p += $values", name=KEY, key=key, values=values)


def test_the_queries_for_a_number(db):
    run = odd_run(db, PAY)
    change(db, 1, **{PAY: float("nan")})
    change(db, 2, **{PAY: 5_000_000})
    change(db, 3, **{PAY: -1_000_000})
    change(db, 14, **{f"{PAY}_predicted_high": 9_000_000})
    db.write("CREATE (:KithRun {id: 'other', target: 'other'})")
    texts = list(saved_queries(run).values())
    circle, gaps, uncertain, outside, _, history = map(db.read, texts)
    assert {(row["p"][KEY], row["other"].get(KEY)) for row in circle} == {(0, 1), (0, 3)}, "Their club is tied to both."
    for chosen in ("17", "'17'", "'Name17x'"):
        found = db.read(texts[0].replace("null AS chosen", f"{chosen} AS chosen"))
        assert {(row["circle_of"], row["in_all"]) for row in found} == {("Name17x", 5)}
        assert {row["other"].get(KEY) for row in found} == {14, 16, 18, 20}
    assert [row["key"] for row in gaps] == sorted([1, *range(0, SIZE, 7)])
    assert all(row["low"] < row["predicted"] < row["high"] for row in gaps)
    assert uncertain[0]["key"] == 14
    assert [row["key"] for row in outside[:2]] == [2, 3]
    assert not any(row["low"] <= row["actual"] <= row["high"] for row in outside)
    assert [(row["run"], row["current"], row["people"]) for row in history] == [(run.id, True, SIZE)]


def test_the_queries_for_a_class(db):
    run = odd_run(db, TEAM)
    sure = {f"{TEAM}_predicted_set": ["A"], f"{TEAM}_predicted_confidence": 1.0}
    change(db, 1, **{TEAM: " "})
    change(db, 2, **{TEAM: " a ", **sure})
    change(db, 3, **{TEAM: "B", **sure})
    change(db, 15, **{f"{TEAM}_predicted_confidence": 0.01})
    circle, gaps, uncertain, outside, history = map(db.read, saved_queries(run).values())
    assert circle[0]["p"][f"{TEAM}_predicted"] in "ABC"
    assert [row["key"] for row in gaps] == sorted([1, *range(0, SIZE, 5)])
    assert all(row["predicted"] in row["candidates"] for row in gaps)
    assert uncertain[0]["key"] == 15
    assert outside[0]["key"] == 3
    assert not any(row["actual"].strip().upper() in ["", *row["candidates"]] for row in outside)
    assert history[0]["score"] == f"right for {disclosed(run).evaluation.scores['model'].metrics['accuracy']:.0%}"
    assert history[0].keys()[-1] == "reason"


def test_people_are_named_whatever_holds_their_name_and_a_forecast_keeps_the_other_style(db):
    ring(db)
    db.write("MATCH (p:Person) SET p.firstName = p.name, p.last_name = 'Ivel' REMOVE p.name")
    run = predicted(db)
    texts = saved_queries(run, property_names(db, ("Person",)))
    assert db.read(texts["Gaps now filled"])[0]["name"] == "Name0x Ivel"
    asked = run.selection.model_copy(update={"target": "leaves", "forecast": Question(event="left", days=90)})
    for each in (run, RunRecord(selection=asked)):
        caption = json.loads(style_sheet(db, each))["node.Person"]["caption"]
        assert caption == "{firstName} {last_name} pay: {pay} ≈{pay_predicted}"


def test_the_history_shows_a_killed_run_as_failed_and_says_why(db):
    run = odd_run(db, PAY)
    db.write(
        "UNWIND [['killed', 'running', null], ['broken', 'failed', 'No one is left.']] AS it "
        "CREATE (:KithRun {id: it[0], target: $target, status: it[1], reason: it[2], holder: 'gone'})",
        target=PAY,
    )
    with Lock(db, PAY) as lock:
        save_run(lock, living := RunRecord(selection=run.selection))
        db.write("MATCH (r:KithRun {id: 'killed'}) SET r.status = 'running', r.reason = null")
        found = {row["run"]: (row["status"], row["reason"]) for row in db.read(saved_queries(run)["Run history"])}
    assert found == {
        run.id: ("complete", None),
        living.id: ("running", None),
        "killed": ("failed", ABANDONED),
        "broken": ("failed", "No one is left."),
    }


def test_the_least_certain_are_not_the_highest_paid_and_a_cut_list_says_so(db):
    ring(db)
    db.write("MATCH (p:Person) SET p.pay = round(exp(p.pay / 15000.0))")
    run = predicted(db, features=["level"])
    db.write("MATCH (p:Person) REMOVE p.pay")
    db.write("MATCH (p:Person {id: 5}) SET p.pay_predicted = 10, p.pay_predicted_low = 0.1, p.pay_predicted_high = 30")
    text = saved_queries(run)["Least certain: label these next"]
    rows = db.read(text)
    assert (rows[0]["key"], len(rows), rows[0]["in_all"]) == (5, 100, SIZE)
    assert "stops at 100 rows" in text


def test_the_command_prints_and_writes_the_same_queries(db):
    texts = list(saved_queries(odd_run(db, PAY)).values())
    printed = command("queries", "--output", "out")
    assert all(f"{text};" in printed for text in texts)
    style, saved = sorted(Path("out").iterdir())
    with zipfile.ZipFile(saved) as archive:
        assert [archive.read(name).decode() for name in archive.namelist()] == texts
    assert f"{{name}} {PAY.replace('<i>', 'i')}: {{{PAY}}} ≈{{{PAY}_predicted}}" in [
        rule.get("caption") for rule in json.loads(style.read_text()).values()
    ]


@pytest.fixture
def served(chromium, own_neo4j, monkeypatch):
    """A local server, since the suite's own may be a container with no Browser port."""
    server = own_neo4j()
    for name, value in server.connection().environment().items():
        monkeypatch.setenv(name, value)
    return server


def test_browser_shows_a_prediction_and_imports_the_files(served, page):
    with Database(served.connection()) as db:
        run = odd_run(db, PAY, ODD.replace("\\", ""))  # Browser cannot style a label with a backslash.
        prediction = db.read(gaps_query(run))[0]["predicted"]
        rename = "MATCH (p {name: 'Name1x'}) SET p.name = 'Wilhelmina Featherstonehaugh-Mowbray' RETURN p[$pay]"
        ((recorded,),) = db.write(rename, pay=PAY)
    command("queries", "--output", "out")

    page.goto(served.browser_link(gaps_query(run)))
    page.get_by_test_id("password").fill(served.connection().password.get_secret_value())
    page.get_by_test_id("connect").click()
    page.get_by_test_id("password").wait_for(state="detached")
    page.get_by_test_id("editor-Run").click()
    page.get_by_role("cell", name=str(prediction), exact=True).first.wait_for()

    for path in Path("out").iterdir():
        page.evaluate(DROP, [path.name, list(path.read_bytes())])
    page.get_by_test_id("navigationFavorites").click()
    page.locator('[data-testid^="expandFolder-kithgraph"]').click()
    for title in saved_queries(run):
        page.get_by_test_id(f"scriptTitle-{title}").wait_for()
    page.get_by_test_id("scriptTitle-A person and their circle").click()
    page.get_by_test_id("currentlyEditing").wait_for()
    page.get_by_test_id("editor-Run").click()
    person = page.locator("g.node", has_text="Name0x")
    assert str(prediction) in person.text_content()
    assert person.locator("circle.b-outline").get_attribute("fill") == "#1F63B5"
    caption = page.locator("g.node", has_text="Wilh").text_content()
    assert re.search(rf"Featherstonehaugh-Mowbray.*{recorded} ?≈", caption)
    assert person.locator("text").first.get_attribute("font-size") == "18px"
