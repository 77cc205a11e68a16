import json

import pytest

from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.selection import Relation, Selection
from kithgraph_cypher.query import quote
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.find import find_person
from kithgraph_cypher.read.reach import UNREAD, read_reach
from tests.insight.support import ODD, SIZE, command, predicted, ring

KNOWS = Relation("Person", "KNOWS", "Person")
PLAIN = Selection(labels=("Person",), key="id", target="pay", features=("level",), relations=(KNOWS,))
BLEND = {"model": {"weight": "hours", "epochs": 20}, "audit": "gender", "exclude": "team"}


def explained(key, *options):
    return json.loads(command("explain", key, "--json", *options))


def assert_as_written(found):
    assert found["matches_written"]
    for part, value in found["prediction"].items():
        slack = 1 if isinstance(value, int) else 1e-5
        assert value == pytest.approx(found["written"][part], abs=slack)


def test_the_reach_gives_the_prediction_of_the_whole_graph(db):
    ring(db)
    record = predicted(db, **BLEND)
    assert len(record.evaluation.blend) > 1
    for key in (0, 1, 147, 150, SIZE - 1):
        found = explained(key)
        assert_as_written(found)
    assert found["properties"][0]["name"] == "level"
    neighbours = {(each["label"], each["key"], *each["kinds"], each["degree"]) for each in found["neighbours"]}
    assert neighbours == {("Person", 298, "KNOWS", 4), ("Person", 296, "KNOWS", 5), ("Club", None, "MEMBER_OF:Club", 6)}


def test_a_name_is_taken_and_shown_with_the_recorded_value(db):
    ring(db)
    predicted(db, **BLEND)
    ((pay,),) = db.write("MATCH (p:Person {id: 150}) SET p.name = 'Ama Ivel', p.email = 'a@b.example' RETURN p.pay")
    assert [explained(typed)["key"] for typed in ("ama ivel", "IVEL, Ama", "A@b.example")] == [150] * 3
    assert f"pay of Person 150, Ama Ivel\nRecorded: {pay:,}." in command("explain", 150)
    assert (explained(147)["name"], explained(147)["recorded"]) == ("Name147x", None)
    with pytest.raises(DataError, match="Did you mean 'Ama Ivel'"):
        explained("Ama Ivell")
    db.write("MATCH (p:Person {id: 151}) SET p.name = 'Ama Ivel'")
    with pytest.raises(DataError, match=r"2 people have that name.*150, 151"):
        explained("Ama Ivel")


def test_no_neighbours_value_is_shown(db):
    ring(db)
    predicted(db, **BLEND)
    shown = command("explain", 147)
    assert "90% interval" in shown
    assert "Person 148" in shown
    assert "changed" not in shown
    shown += command("explain", 147, "--json")
    theirs = db.read("MATCH (:Person {id: 147})--(p:Person) RETURN p.pay, p.pay_predicted, p.name")
    assert len(theirs) == 4
    for pay, prediction, name in theirs:
        assert not [text for text in (str(pay), f"{pay:,}", str(prediction), f"{prediction:,}", name) if text in shown]


def test_a_changed_graph_and_a_newcomer_are_pointed_out(db):
    ring(db)
    predicted(db, **BLEND)
    db.write("MATCH (p:Person {id: 147}) SET p.level = CASE WHEN p.level > 3 THEN 1 ELSE 6 END")
    db.write("CREATE (:Person {id: 'new'})")
    assert not explained(147)["matches_written"]
    assert "The graph has changed" in command("explain", 147)
    shown = command("explain", "new")
    assert "No prediction is written" in shown
    assert "no tie" in shown


def test_a_class_with_odd_names_and_text_keys_is_explained_in_points(db):
    ring(db, label=ODD, key=f"key {ODD}", team=f"team {ODD}")
    name = quote(f"key {ODD}")
    db.write(f"MATCH (p) SET p.{name} = toString(p.{name})")
    predicted(db, f"team {ODD}", graph={"label": ODD, "key": f"key {ODD}"})
    assert_as_written(explained(45))
    shown = command("explain", 45)
    assert f'team {ODD} of {ODD} "45"' in shown
    assert " points" in shown


def test_the_users_own_cypher_is_read_whole(db):
    ring(db)
    people = "MATCH (p:Person) WHERE p.id < 200 RETURN p.id AS id, p.pay AS pay, p.level * 2 AS grade"
    predicted(db, graph={"people_query": people})
    found = explained(199)
    assert_as_written(found)
    assert [each["name"] for each in found["properties"]] == ["grade"]
    with pytest.raises(DataError, match="not among the people"):
        explained(250)


def test_nothing_is_read_beyond_the_reach(db):
    ring(db)
    selection = PLAIN.model_copy(update={"audit": ("gender",)})
    graph = read_reach(db, selection, [find_person(db, selection, "100")], 1)
    frame = graph.nodes["Person"]
    beyond = frame.index.astype(str).str.startswith(UNREAD)
    assert frame.index[~beyond].tolist() == [97, 99, 100, 101, 103]
    assert beyond.sum() == len([94, 96, 98, 102, 104, 106])
    assert frame[beyond].isna().all(axis=None)
    assert "gender" not in frame
    assert graph.tie_count == 16


def test_a_wide_reach_is_the_selected_graph(db):
    db.write(
        "CREATE (a:Person {id: 1, level: 1})-[:KNOWS {w: 2}]->(b:Person:Temp {id: 2}), (b)-[:KNOWS {w: 3}]->(a), "
        "(a)-[:KNOWS]->(a), (a)-[:KNOWS {w: 5}]->(b), (b)-[:KNOWS]->(c:Temp {id: 1}), (c)-[:KNOWS]->(a), "
        "(k:Club)-[:HAS {w: 4}]->(b), (k)-[:HAS]->(d:Person {id: 4}), (k)-[:HAS]->(:Club), (a)-[:KNOWS]->(:Pet), "
        "(a)-[:OWES]->(d)"
    )
    relations = (KNOWS, Relation("Person", "KNOWS", "Temp"), Relation("Club", "HAS", "Person"))
    selection = PLAIN.model_copy(update={"labels": ("Person", "Temp"), "relations": relations, "weight": "w"})

    def content(graph):
        ties = {tie: sorted(map(str, zip(*edges[:3], strict=True))) for tie, edges in graph.edges.items()}
        return ties, {label: frame.index.tolist() for label, frame in graph.nodes.items()}

    person = find_person(db, selection, "1", ("Person",))
    assert content(read_reach(db, selection, [person], 5)) == content(extract(db, selection))
    with pytest.raises(ConfigError, match=r"Person and Temp\. Choose one with --label"):
        find_person(db, selection, "1")


@pytest.mark.parametrize(
    ("typed", "key"),
    [("7", 7), ('"7"', "7"), ("007", "007"), ("8", "8"), ("1.5", 1.5), ("true", "true"), ("9" * 30, "9" * 30)],
)
def test_a_key_is_found_as_it_is_stored(db, typed, key):
    db.write("UNWIND $keys AS key CREATE (:Person {id: key})", keys=["7", 7, "007", "8", 1.5, 1, "true", "9" * 30])
    assert repr(find_person(db, PLAIN, typed).key) == repr(key)


def test_a_missing_or_repeated_key_is_refused(db):
    db.write("CREATE (:Person {id: 1}), (:Person {id: 1})")
    with pytest.raises(DataError, match=r"No Person has that 'id'.*Looked for 'x'"):
        find_person(db, PLAIN, "x")
    with pytest.raises(DataError, match="must be unique, but 2 people"):
        find_person(db, PLAIN, "1")
