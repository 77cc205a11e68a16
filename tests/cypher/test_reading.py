"""Selecting and extracting, on a real Neo4j."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.config import Config
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import Point
from kithgraph_core.selection import Relation
from kithgraph_cypher import pages
from kithgraph_cypher.query import quote
from kithgraph_cypher.read import schema
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.select import select

KNOWS = Relation("Person", "KNOWS", "Person")
THREE = """CREATE (a:Person {id: 900, pay: 1}), (b:Person {id: 7, age: 30}), (c:Person {id: 41, pay: 3, age: 50}),
           (a)-[:KNOWS {w: 2}]->(b), (c)-[:KNOWS]->(a)"""


def read(db, target="pay", wanted=None, **graph):
    selection = select(db, Config(graph=graph, targets={target: wanted or {}}), target)
    return selection, extract(db, selection)


def pairs(graph, tie):
    edges = graph.edges[tie]
    return sorted(
        zip(graph.nodes[tie.source].index[edges.source], graph.nodes[tie.target].index[edges.target], strict=True)
    )


def test_people_are_sorted_by_key_and_gaps_stay_in_line(db):
    db.write(THREE + ", (a)-[:KNOWS]->(), ()-[:KNOWS]->(b)")
    _, graph = read(db)
    people = graph.nodes["Person"]
    assert people.index.tolist() == [7, 41, 900]
    assert people["pay"].tolist() == [pd.NA, 3, 1]
    assert people["age"].tolist() == [30, 50, pd.NA]
    assert pairs(graph, KNOWS) == [(41, 900), (900, 7)]
    assert graph.stray_ties == 2


def test_many_pages_read_as_one(db, monkeypatch):
    monkeypatch.setattr(pages, "IDS_AT_ONCE", 5000)
    size = 2 * pages.PAGE + 1
    db.write(
        """UNWIND range(0, $size - 1) AS i CREATE (p:Person {id: i, pay: 2 * i}) WITH collect(p) AS nodes
           UNWIND range(0, $size - 1, 7) AS i WITH nodes[i] AS a, nodes[(i * 31) % $size] AS b
           CREATE (a)-[:KNOWS]->(b)""",
        size=size,
    )
    _, graph = read(db)
    assert graph.nodes["Person"]["pay"].tolist() == list(range(0, 2 * size, 2))
    assert pairs(graph, KNOWS) == [(i, i * 31 % size) for i in range(0, size, 7)]


def test_every_property_type_becomes_a_plain_value(db):
    db.write("""CREATE (:Person {id: 'b'}), (:Person {id: 'a', pay: 1.5, ok: true, tags: ['x', 'y'],
        hired: date('2020-02-29'),
        seen: datetime('2020-01-01T10:00+02:00'), local: localdatetime('2020-01-01T10:00'), starts: localtime('09:30'),
        span: duration('P1DT2H'), home: point({latitude: 51.5, longitude: -0.1}), desk: point({x: 1, y: 2}),
        leave: [date('2021-01-01')], big: 123456789012345678, mixed: date('2020-01-01')}),
        (:Person {id: 'c', mixed: 'soon'})""")
    people = read(db)[1].nodes["Person"]
    assert people.loc["a"].to_dict() == {
        "pay": 1.5,
        "ok": True,
        "tags": ["x", "y"],
        "hired": date(2020, 2, 29),
        "seen": datetime(2020, 1, 1, 8, tzinfo=UTC),
        "local": datetime(2020, 1, 1, 10),
        "starts": time(9, 30),
        "span": timedelta(days=1, hours=2),
        "home": Point((-0.1, 51.5), geographic=True),
        "desk": Point((1.0, 2.0)),
        "leave": [date(2021, 1, 1)],
        "big": 123456789012345678,
        "mixed": date(2020, 1, 1),
    }
    assert people.loc["b"].isna().all()
    assert people.loc["c", "mixed"] == "soon"


def test_only_what_is_used_is_read(db):
    # No driver can read this year, so the run passes only if the property is never fetched.
    db.write("CREATE (:Person {id: 1, pay: 1, gender: datetime({year: 12000}), notes: datetime({year: 12000})})")
    selection, graph = read(db, wanted={"exclude": ["notes"]})
    assert list(graph.nodes["Person"]) == ["pay"]
    assert {item.name for item in selection.left_out} == {"gender", "notes"}


@pytest.mark.parametrize("name", ["two words", "back`tick", r"a\u0060) DETACH DELETE p //", "员工", "`<label>`"])
def test_a_name_is_only_a_name(db, name):
    label, pay = quote(name), quote(name + "!")
    db.write(f"CREATE (:{label} {{{label}: 1, {pay}: 5}})-[:{label} {{{label}: 2}}]->(:{label} {{{label}: 2}})")
    _, graph = read(db, name + "!", {"model": {"weight": name}}, key=name)
    assert graph.nodes[name][name + "!"].tolist() == [5, pd.NA]
    assert graph.edges[Relation(name, name, name)].weight.tolist() == [2]


def test_keys_keep_their_type(db):
    db.write("UNWIND ['1', 1, '007', 2.5] AS id CREATE (:Person {id: id, pay: 1})")
    assert read(db)[1].nodes["Person"].index.tolist() == [1, 2.5, "007", "1"]


@pytest.mark.parametrize(
    ("extra", "complaint"),
    [("{pay: 1}", "1 of 4 lack it"), ("{id: 7}", "must be unique"), ("{id: [1]}", "text or a number")],
)
def test_a_bad_key_is_refused(db, extra, complaint):
    db.write(f"{THREE}, (:Person {extra})")
    with pytest.raises(DataError, match=complaint):
        read(db)


def test_near_misses_are_named(db):
    db.write(THREE)
    with pytest.raises(ConfigError, match="Did you mean 'Person'"):
        read(db, label="Persn")
    with pytest.raises(ConfigError, match="Did you mean 'pay'"):
        read(db, "Pay")


def test_an_empty_database_says_what_to_do(db):
    with pytest.raises(DataError, match="kithgraph import"):
        read(db)


@pytest.mark.parametrize(
    ("having", "lacking", "chosen"),
    [
        (["Staff"], ["Person", "Company"], "Staff"),
        (["Person", "Staff"], [], "Person"),
        (["SamplePerson", "Staff"], [], "Staff"),
        (["SamplePerson"], ["Company"], "SamplePerson"),
    ],
)
def test_the_default_label_has_the_target(db, having, lacking, chosen):
    db.write(
        "CREATE " + ", ".join([f"(:{a} {{id: 1, pay: 1}})" for a in having] + [f"(:{b} {{id: 1}})" for b in lacking])
    )
    assert read(db)[0].labels == (chosen,)


def test_two_likely_labels_are_not_guessed_between(db):
    db.write("CREATE (:Staff {id: 1, pay: 1}), (:Agent {id: 1, pay: 1})")
    with pytest.raises(ConfigError, match="'pay' is on 'Agent', 'Staff'"):
        read(db)


def test_the_default_key_is_id_or_else_a_constrained_property(db):
    db.write("CREATE (:Person {badge: 1, pay: 1})")
    with pytest.raises(ConfigError, match="--key"):
        read(db)
    db.write("CREATE CONSTRAINT FOR (p:Person) REQUIRE p.badge IS UNIQUE")
    assert read(db)[0].key == "badge"


def test_several_labels_share_keys_and_count_a_person_once(db):
    db.write("""CREATE (e:Employee {id: 7, pay: 1}), (c:Contractor {id: 7, pay: 2}), (both:Employee:Contractor {id: 8}),
                (e)-[:KNOWS]->(c), (e)-[:KNOWS]->(both), (both)-[:KNOWS]->(e)""")
    _, graph = read(db, label=["Employee", "Contractor"])
    assert {label: frame.index.tolist() for label, frame in graph.nodes.items()} == {
        "Contractor": [7, 8],
        "Employee": [7],
    }
    assert {tie: pairs(graph, tie) for tie in graph.edges} == {
        Relation("Employee", "KNOWS", "Contractor"): [(7, 7), (7, 8)],
        Relation("Contractor", "KNOWS", "Employee"): [(8, 7)],
    }
    assert graph.stray_ties == 0


def test_other_nodes_are_context_in_either_direction(db):
    db.write("""CREATE (a:Person:Manager {id: 1, pay: 1}), (b:Person {id: 2}), (b)-[:KNOWS]->(a),
        (firm:Company:Org {name: 'x'}), (:Company), (a)-[:AT]->(firm), (b)-[:AT]->(firm), (b)-[:KNOWS]->(firm),
        (:Team)-[:HAS]->(a), (a)-[:AT]->(:Category:Religion), (a)-[:KNOWS]->(other:SamplePerson), (a)-[:IN]->(:KithRun),
        (firm)-[:OWNS]->(:Building), (other)-[:KNOWS {since: 2020}]->(:SamplePerson)""")
    selection, graph = read(db)
    assert {tie: len(edges.source) for tie, edges in graph.edges.items()} == {
        KNOWS: 1,
        Relation("Person", "AT", "Company"): 2,
        Relation("Person", "KNOWS", "Company"): 1,
        Relation("Team", "HAS", "Person"): 1,
        Relation("Company", "OWNS", "Building"): 1,
    }
    assert graph.nodes["Company"].shape == (1, 0)
    assert not selection.details
    assert graph.edges[Relation("Team", "HAS", "Person")].target.tolist() == [0]
    assert [item.name for item in selection.left_out] == ["(:Person)-[:AT]->(:Religion)", "Company.name"]
    assert graph.stray_ties == 1


def test_weights(db):
    db.write(THREE + ", (a)-[:AT {w: 0.5}]->(:Company)")
    weighted = {"model": {"weight": "w"}}
    graph = read(db, wanted=weighted)[1]
    np.testing.assert_array_equal(np.sort(graph.edges[KNOWS].weight), [2, np.nan])
    assert graph.edges[Relation("Person", "AT", "Company")].weight.tolist() == [0.5]
    with pytest.raises(ConfigError, match="No relationship has the weight 'v'"):
        read(db, wanted={"model": {"weight": "v"}})
    db.write("MATCH ()-[r {w: 2}]->() SET r.w = 'high'")
    with pytest.raises(DataError, match="must be a number") as caught:
        read(db, wanted=weighted)
    assert "high" in caught.value.private
    assert "high" not in caught.value.message


def test_describe(db):
    db.write(THREE + " SET a.mail = 'a', b.mail = 'b', c.mail = 'c', a.pay = 1.5")
    found = schema.describe(db, ("Person",))
    assert (found.people, found.keys, found.relations) == (3, ("id", "mail"), (KNOWS,))
    assert found.properties["pay"] == schema.Property("pay", ("FLOAT", "INTEGER"), 2, 2 / 3, 2)


PEOPLE = "MATCH (p:Person) WHERE p.id > 7 RETURN p.id AS id, p.pay * 12 AS pay, p.age > 40 AS senior"


def test_own_people_are_matched_with_their_nodes(db):
    db.write(THREE)
    selection, graph = read(db, people_query=PEOPLE)
    assert selection.features == ("senior",)
    assert graph.nodes["Person"]["pay"].to_dict() == {41: 36, 900: 12}
    assert (pairs(graph, KNOWS), graph.stray_ties) == ([(41, 900)], 1)
    keys = db.read("UNWIND $ids AS i MATCH (p) WHERE id(p) = i RETURN p.id", ids=graph.element_ids["Person"].tolist())
    assert [key for (key,) in keys] == [41, 900]


def test_own_relationships(db):
    db.write(THREE)
    text = """UNWIND [[7, 41, 'A'], [41, 900, 'B'], [7, 8, 'B']] AS t
              RETURN t[0] AS source, t[1] AS target, t[2] AS type, 3 AS w"""
    _, graph = read(db, wanted={"model": {"weight": "w"}}, relationships_query=text)
    assert {tie.type: pairs(graph, tie) for tie in graph.edges} == {"A": [(7, 41)], "B": [(41, 900)]}
    assert [edges.weight.tolist() for edges in graph.edges.values()] == [[3], [3]]
    assert graph.stray_ties == 1


@pytest.mark.parametrize(
    ("setting", "text", "complaint"),
    [
        ("people_query", "MATCH (p) SET p.pay = 0 RETURN p.id AS id, p.pay AS pay", "may only read"),
        ("people_query", "CALL { CREATE (:Person) } RETURN 1 AS id, 1 AS pay", "may only read"),
        ("people_query", "LOAD CSV FROM 'file:///people.csv' AS row RETURN row[0] AS id, 1 AS pay", "may only read"),
        ("people_query", "CALL db.labels() YIELD label RETURN label AS id, 1 AS pay", "may only read"),
        ("people_query", "MATCH (p) RETURN p.id, p.pay AS pay", "must return a column 'id'.*'p.id'"),
        ("people_query", "MATCH (p RETURN p", "refused people_query .SyntaxError"),
        ("people_query", "MATCH (p) RETURN toString(p.id) AS id, p.pay AS pay", "3 of 3 are not"),
        ("people_query", "MATCH (p) RETURN p.id AS id, p.pay AS pay, p AS whole", "'whole' must hold property values"),
        ("people_query", "MATCH (p), (q) RETURN p.id AS id, p.pay AS pay", "must be unique"),
        ("people_query", "MATCH (p:Nobody) RETURN p.id AS id, p.pay AS pay", "returns no rows"),
        ("relationships_query", "MATCH (a)-[r]->(b) DELETE r RETURN a.id AS source, b.id AS target", "may only read"),
        ("relationships_query", "MATCH (a)-->(b) RETURN a.id AS source, b.id AS targt", "column 'target'.*'targt'"),
    ],
)
def test_own_cypher_that_is_wrong_is_refused_and_writes_nothing(db, setting, text, complaint):
    db.write(THREE)
    before = db.version()
    with pytest.raises((ConfigError, DataError), match=complaint):
        read(db, **{setting: text})
    assert db.version() == before
