"""`what-if` answers as the model would if the graph were so, and writes nothing."""

import json

import pytest

import kithgraph
from kithgraph_core.errors import KithError
from tests.insight.support import command, predicted, ring
from tests.insight.test_explain import BLEND, explained


@pytest.fixture
def firm(db):
    ring(db)
    db.write("MATCH (c:Club) SET c.name = 'Club ' + ['Ash', 'Birch'][c.number % 2] + c.number")
    db.write("MATCH (p:Person) SET p.`home city` = ['Oslo', 'Berlin', 'Lima'][p.id % 3]")
    db.write("MATCH (p:Person), (boss:Person {id: p.id / 10}) WHERE p <> boss CREATE (p)-[:REPORTS_TO]->(boss)")
    predicted(db, **BLEND)
    return db


def asked(*arguments):
    return json.loads(command("what-if", *arguments, "--json"))


def assert_alike(one, other):
    assert one["prediction"] == pytest.approx(other["prediction"], abs=1)
    assert [it["effect"] for it in one["properties"]] == pytest.approx(
        [it["effect"] for it in other["properties"]], abs=1
    )


@pytest.mark.parametrize("key", [147, 150], ids=["a gap", "known"])
@pytest.mark.parametrize(
    ("options", "change"),
    [
        (["--set", "level=1", "--set", "Home_City=lima"], "SET p.level = 1, p.`home city` = 'Lima'"),
        (["--set", "level="], "REMOVE p.level"),
        (["--tie", "KNOWS:Name20x"], "MATCH (o:Person {id: 20}) CREATE (p)-[:KNOWS]->(o)"),
        (
            ["--tie", "REPORTS_TO:3", "--tie", "MEMBER_OF:club ash2"],
            "MATCH (p)-[r:REPORTS_TO|MEMBER_OF]->() DELETE r WITH DISTINCT p "
            "MATCH (o:Person {id: 3}), (c:Club {number: 2}) CREATE (p)-[:REPORTS_TO]->(o), (p)-[:MEMBER_OF]->(c)",
        ),
    ],
    ids=["values", "a gap", "a further tie", "another manager and team"],
)
def test_the_answer_is_what_explain_says_once_the_graph_is_so(firm, key, options, change):
    before, version = explained(key), firm.version()
    found = asked(key, *options)
    assert firm.version() == version
    assert found["today"] == pytest.approx(before["prediction"], abs=1)
    assert found["prediction"]["value"] != found["today"]["value"]
    firm.write(f"MATCH (p:Person {{id: {key}}}) {change}")
    assert_alike(found, explained(key))


def test_a_candidate_is_as_a_newcomer_would_be(firm):
    found = asked("--set", "level=5", "--tie", "REPORTS_TO:3", "--tie", "Club:Club Ash2")
    assert (found["key"], found["today"], found["recorded"]) == (None, None, None)
    assert asked("--set", "level=1")["prediction"]["value"] < asked("--set", "level=6")["prediction"]["value"]
    firm.write(
        "MATCH (o:Person {id: 3}), (c:Club {number: 2}) "
        "CREATE (c)<-[:MEMBER_OF]-(:Person {id: 'new', level: 5})-[:REPORTS_TO]->(o)"
    )
    assert_alike(found, explained("new"))


def test_it_says_todays_value_what_is_unfamiliar_and_what_it_is_not(firm):
    ((pay, level),) = firm.read("MATCH (p:Person {id: 150}) RETURN p.pay, p.level")
    step = "level+=1" if level < 6 else "level-=1"
    shown = command("what-if", "Name150x", "--set", step)
    for part in (
        "Person 150, Name150x",
        f"Recorded: {pay:,}",
        f"(today {level})",
        "90% interval",
        "would cause",
        "Effect",
    ):
        assert part in shown
    assert "unfamiliar" not in shown
    assert "unfamiliar: it is unlike everyone whose value is known in level" in command(
        "what-if", 150, "--set", "level=30"
    )
    with kithgraph.connect() as client:
        found = client.what_if("pay", 150, set={"home city": "Dublin"}, ties=[("KNOWS", 20)])
    assert (found.prediction["unfamiliar"], found.new_values, found.recorded) == (True, ["home city"], pay)


def test_a_mistake_is_named(firm):
    for options, complaint in [
        (["--set", "levle=2"], "Did you mean 'level'"),
        (["--set", "home city=Olso"], "Did you mean 'Oslo'"),
        (["--set", "level=high"], "takes a number"),
        (["--set", "level=+1"], r"level\+=1"),
        (["--set", "home city+=1"], "change a number, which 'home city' is not"),
        (["--set", "level"], "PROPERTY=VALUE"),
        (["--set", "level=1", "--set", "LEVEL=2"], "twice"),
        (["--set", "pay=1"], "what is predicted"),
        (["--set", "gender=f"], "does not read 'gender'.*audited"),
        (["--set", "club=Ash"], "--tie MEMBER_OF:KEY"),
        (["--tie", "KNOW:3"], "Did you mean 'KNOWS'"),
        (["--tie", "KNOWS:9999"], "No Person has that"),
        (["--tie", "KNOWS:150"], "oneself"),
        (["--tie", "MEMBER_OF:Clob Ash2"], "Did you mean 'Club Ash2'"),
        ([], "Say what to change"),
    ]:
        with pytest.raises(KithError, match=complaint):
            command("what-if", 150, *options)
    with pytest.raises(KithError, match="has no 'level' to add to"):
        command("what-if", "--set", "level+=1")
