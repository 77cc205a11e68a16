"""Fingerprints and sketches."""

from dataclasses import replace

import numpy as np
import pytest

from kithgraph.sample import company
from kithgraph_core.config import Config
from kithgraph_core.graph import Edges
from kithgraph_core.selection import Selection
from kithgraph_cypher.read.change import changed_share, digest
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.select import select

NODES = [
    "(a:Person {id: 1, pay: 10, age: 20, city: 'x', tags: ['p', 'q'], vector: [1.0, 2.0], hired: date('2020-01-01')})",
    "(b:Person {id: 2, pay: 20, age: 30, city: 'y', tags: ['r'], vector: [3.0, 4.0], name: 'B'})",
    "(c:Person {id: 3})",
    "(d:Person {id: 4})",
    "(x:Company)",
    "(y:Company)",
]
TIES = [
    "(a)-[:KNOWS {w: 1}]->(b)",
    "(c)-[:KNOWS]->(d)",
    "(a)-[:AT]->(x)",
    "(b)-[:AT]->(x)",
    "(c)-[:AT]->(y)",
    "(d)-[:AT]->(y)",
]
FOUR = "MATCH (a {id: 1}), (b {id: 2}), (c {id: 3}), (d {id: 4}) "


def fingerprint(db):
    selection = select(db, Config(targets={"pay": {"model": {"weight": "w"}}}), "pay")
    return digest(extract(db, selection), selection).fingerprint


@pytest.mark.parametrize(
    ("edit", "noticed"),
    [
        ("SET a.pay = 20, b.pay = 10", True),
        ("SET a.age = 21, b.age = 29", True),
        ("SET a.city = 'y', b.city = 'x'", True),
        ("SET c.age = 0", True),
        ("SET a.tags = ['p'], b.tags = ['q', 'r']", True),
        ("SET c.tags = []", True),
        ("SET a.vector = [2.0, 1.0]", True),
        ("SET a.hired = date('2020-01-02')", True),
        ("SET d.id = 5", True),
        ("SET a.level = 3", True),
        ("CREATE (:Person {id: 5})", True),
        ("MATCH (a)-[r:KNOWS]->() SET r.w = 2", True),
        ("MATCH (c)-[r:KNOWS]->() DELETE r CREATE (d)-[:KNOWS]->(c)", True),
        ("MATCH (b)-[r:AT]->(x), (d)-[s:AT]->(y) DELETE r, s CREATE (b)-[:AT]->(y), (d)-[:AT]->(x)", True),
        ("SET a.name = 'A', a.pay_predicted = 3", False),
        ("MATCH (a)-[:AT]->(x) SET x.size = 9", True),
        ("MATCH (a)-[r:AT]->() SET r.since = 2020", True),
        ("MATCH (a)-[:AT]->(x) CREATE (x)-[:OWNS]->(:Building)", True),
        ("MATCH (a)-[:AT]->(x) SET x.name = 'X' CREATE (:Company)", False),
    ],
)
def test_only_an_edit_to_what_is_read_changes_the_fingerprint(db, edit, noticed):
    db.write("CREATE " + ", ".join(NODES + TIES))
    before = fingerprint(db)
    db.write(FOUR + edit)
    assert (fingerprint(db) != before) == noticed


def test_a_reload_in_another_order_keeps_the_fingerprint(db):
    db.write("CREATE " + ", ".join(NODES + TIES))
    before = fingerprint(db)
    db.write("MATCH (n) DETACH DELETE n")
    db.write("CREATE " + ", ".join(NODES[::-1] + TIES[::-1]))
    assert fingerprint(db) == before


@pytest.mark.parametrize("edited", [1, 100, 1000])
def test_the_sketch_tells_about_how_much_changed(edited):
    graph = company(2000, label="Person")
    people = graph.nodes["Person"]
    selection = Selection(
        labels=("Person",), key="id", target="salary", features=("city", "skills"), relations=tuple(graph.edges)
    )
    moved = people.assign(city=people["city"].where(np.arange(2000) >= edited, "Elsewhere"))
    tie, edges = max(graph.edges.items(), key=lambda item: len(item[1].source))
    fewer = graph.edges | {tie: Edges(edges.source[edited:], edges.target[edited:])}
    before, after = digest(graph, selection), digest(replace(graph, nodes={"Person": moved}, edges=fewer), selection)
    assert changed_share(before, after, "people") == pytest.approx(edited / 2000, rel=0.25)
    assert changed_share(before, after, "ties") == pytest.approx(edited / graph.tie_count, rel=0.25)
    assert changed_share(before, after, "known") == 0


@pytest.mark.parametrize("name", ["level", "pay", "tags", "id"])
@pytest.mark.parametrize("odd", ["4.5", "'see HR'"])
def test_one_odd_value_is_one_change(db, name, odd):
    db.write("UNWIND range(0, 199) AS i CREATE (:Person {id: i, level: i % 5, pay: 100 * i, tags: ['a', toString(i)]})")
    selection = select(db, Config(), "pay")
    before = digest(extract(db, selection), selection)
    db.write(f"MATCH (p {{id: 7}}) SET p.{name} = {odd}")
    assert 0 < changed_share(before, digest(extract(db, selection), selection), "people") <= 2 / 200
