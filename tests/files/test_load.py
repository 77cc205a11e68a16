from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from kithgraph.sample import company
from kithgraph_core.errors import ConfigError, DataError, ServerError
from kithgraph_core.graph import Edges, GraphData, Point
from kithgraph_core.selection import Relation
from kithgraph_cypher.query import query, quote
from kithgraph_cypher.write.load import LoadCounts, load


def graph_of(people, label="Person", **ties):
    frame = pd.DataFrame(people).set_index("id")
    edges = {
        Relation(label, kind, label): Edges(
            *(frame.index.get_indexer(ends).astype(np.int32) for ends in zip(*pairs, strict=True))
        )
        for kind, pairs in ties.items()
    }
    return GraphData("id", (label,), {label: frame}, edges)


def people(db, label="Person"):
    return {row[0]["id"]: dict(row[0]) for row in db.read(f"MATCH (n:{quote(label)}) RETURN n")}


def ties(db):
    return sorted(tuple(row) for row in db.read("MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id"))


def expected_ties(graph):
    keys = graph.nodes[graph.labels[0]].index
    return sorted(
        (source, tie.type, target)
        for tie, edges in graph.edges.items()
        for source, target in zip(keys[edges.source], keys[edges.target], strict=True)
    )


def test_the_company_arrives_whole_and_a_second_load_commits_nothing(db):
    graph = company(600, label="Person")
    assert load(db, graph) == LoadCounts(people_created=600, ties_created=5999)
    assert ties(db) == expected_ties(graph)
    stored = people(db)
    for key, row in graph.nodes["Person"].astype(object).iterrows():
        assert stored[key] == {"id": key, **row.dropna()}
    assert {type(person.get("salary")) for person in stored.values()} == {int, type(None)}

    version = db.version()
    for update in (False, True):
        assert load(db, graph, update=update) == LoadCounts(people_kept=600, ties_kept=5999)
    assert db.version() == version
    assert not db.read("SHOW INDEXES YIELD labelsOrTypes WHERE 'Person' IN labelsOrTypes")


def test_a_load_cut_short_is_completed_by_the_next(db):
    graph = company(100, label="Person")

    def interrupt(step):
        if "WORKS_WITH" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(db, graph, progress=interrupt)
    db.write("MATCH (n:Person) WHERE n.id > 90 DETACH DELETE n")
    assert load(db, graph).people_created == 10
    assert ties(db) == expected_ties(graph)


def test_no_one_gets_the_ties_of_someone_deleted_meanwhile(db):
    def swap(step):
        if "KNOWS" in step:
            db.write("MATCH (n:Person {id: 2}) SET n.id = 99")

    with pytest.raises(ServerError, match="Run it again"):
        load(db, graph_of({"id": [1, 2]}, KNOWS=[(1, 2)]), progress=swap)
    assert ties(db) == []


def test_every_kind_of_value_and_any_name(db):
    label, name = "A `b` \\u0060 人", "x`}) DETACH DELETE n //"
    moment = datetime(2024, 3, 1, 9, 30, tzinfo=UTC)
    graph = graph_of(
        {
            "id": ["007", 7],
            name: [1.5, np.nan],
            "day": [date(2020, 1, 2), pd.NaT],
            "seen": pd.to_datetime([moment, None]),
            "place": [Point((13.4, 52.5), geographic=True), None],
            "tags": [[], None],
        },
        label,
        **{name: [("007", 7), ("007", 7), (7, 7)]},
    )
    assert load(db, graph) == LoadCounts(people_created=2, ties_created=2, ties_repeated=1)
    stored = people(db, label)
    assert stored[7] == {"id": 7}
    assert tuple(stored["007"].pop("place")) == (13.4, 52.5)
    assert stored["007"] == {"id": "007", name: 1.5, "day": date(2020, 1, 2), "seen": moment, "tags": []}
    assert load(db, graph) == LoadCounts(people_kept=2, ties_kept=2, ties_repeated=1)


def test_a_change_stops_everything_until_update(db):
    load(db, graph_of({"id": [1, 2, 3, 4], "pay": [10, 20, 30, 40]}, BOSS=[(2, 1), (3, 1), (4, 1)], KNOWS=[(4, 2)]))
    db.write("MATCH (n:Person {id: 2}) SET n.pay_predicted = 21, n.own = 'x' CREATE (n)-[:BOSS]->(:Robot {id: 0})")
    pay = pd.array([11, None, 30, 50], "Int64")
    later = graph_of({"id": [1, 2, 3, 5], "pay": pay, "pay_predicted": [0] * 4}, BOSS=[(2, 1), (3, 2), (5, 1)])

    version = db.version()
    with pytest.raises(DataError, match=r"change 1 .*'pay'.*remove 1 .*second BOSS tie to 1 .*--update"):
        load(db, later)
    assert db.version() == version

    counts = load(db, later, update=True)
    assert (counts.values_changed, counts.values_removed, counts.ties_removed, counts.absent) == (1, 1, 1, (4,))
    assert people(db) == {
        1: {"id": 1, "pay": 11},
        2: {"id": 2, "pay_predicted": 21, "own": "x"},
        3: {"id": 3, "pay": 30},
        4: {"id": 4, "pay": 40},
        5: {"id": 5, "pay": 50},
    }
    assert ties(db) == [(2, "BOSS", 0), (2, "BOSS", 1), (3, "BOSS", 2), (4, "BOSS", 1), (4, "KNOWS", 2), (5, "BOSS", 1)]


def test_filling_gaps_and_adding_ties_need_no_update(db):
    db.write("CREATE (:Person {name: 'keyless'}), (:Person {id: [1]}), (:Person {id: 8}), (:Person {id: 8})")
    load(db, graph_of({"id": [1, 2, 3, 4]}, KNOWS=[(1, 2), (1, 3)]))
    counts = load(db, graph_of({"id": [1, 4], "city": ["Oslo", None]}, KNOWS=[(1, 4)]))
    assert (counts.values_filled, counts.ties_created, counts.ties_removed) == (1, 1, 0)
    assert ties(db) == [(1, "KNOWS", 2), (1, "KNOWS", 3), (1, "KNOWS", 4)]


def test_updating_a_few_people_leaves_the_others_ties(db):
    load(db, graph_of({"id": range(1, 7)}, BOSS=[(key, 1) for key in range(2, 7)]))
    load(db, graph_of({"id": [2, 3]}, BOSS=[(2, 3)]), update=True)
    assert ties(db) == [(2, "BOSS", 3), (4, "BOSS", 1), (5, "BOSS", 1), (6, "BOSS", 1)]


@pytest.mark.parametrize("name", ["compare_nodes", "update_nodes", "ties", "create_ties", "update_ties", "delete_ties"])
def test_no_batch_scans_the_graph(db, name):
    """A plan that is made while the database is empty is still in use when it is full."""

    def operators(plan):
        return " ".join([plan["operatorType"], *map(operators, plan.get("children", ()))])

    text = "CYPHER replan=force EXPLAIN " + query(f"load/{name}", type="KNOWS", former="FORMERLY_KNOWS")
    found = operators(db.transaction(lambda tx: tx.run(text).consume().plan))
    assert "IdSeek" in found
    assert "Scan" not in found


def test_weights(db):
    graph = graph_of({"id": [1, 2]}, KNOWS=[(1, 2), (2, 1)])
    ((tie, edges),) = graph.edges.items()
    load(db, replace(graph, edges={tie: edges._replace(weight=np.array([0.5, np.nan], np.float32))}))
    assert db.read("MATCH (a)-[r]->() RETURN properties(r) ORDER BY a.id") == [({"weight": 0.5},), ({},)]


@pytest.mark.parametrize(
    ("graph", "error", "cause"),
    [
        (graph_of({"id": [1, 1]}), DataError, "must be unique"),
        (graph_of({"id": [1, None]}), DataError, "lack it"),
        (graph_of({"id": [1, 8]}), DataError, "several Person nodes"),
        (graph_of({"id": [1], "vector": [[0.5, np.nan]]}), DataError, "no gaps"),
        (graph_of({"id": [1]}, "KithRun"), ConfigError, "Kithgraph's own"),
    ],
)
def test_refusals_write_nothing(db, graph, error, cause):
    db.write("CREATE (:Person {id: 8}), (:Person {id: 8})")
    version = db.version()
    with pytest.raises(error, match=cause):
        load(db, graph)
    assert db.version() == version
