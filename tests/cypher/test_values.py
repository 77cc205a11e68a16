"""Values that the driver decodes in a way of its own, or cannot decode."""

from datetime import date, datetime, timedelta, timezone
from uuid import UUID

import pytest
from neo4j.types import UnsupportedType

from kithgraph_core.config import Config
from kithgraph_core.errors import DataError
from kithgraph_core.selection import Detail
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.find import find_person
from kithgraph_cypher.read.select import select
from kithgraph_cypher.read.values import plain_values
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.predictions import write_predictions
from tests.cypher.support import hire, run_id, tenfold
from tests.cypher.test_reading import KNOWS, read
from tests.files.test_import import run_import

BADGE = "0b9e2f6c-1d57-4c3a-8e11-5a7c9d40f2b8"
OWN = "MATCH (p:Person) RETURN p.id AS id, p.pay AS pay, p.until AS until"


@pytest.mark.parametrize("settings", [{}, {"people_query": OWN}])
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("9999-12-31T23:59:59-05:00", "9999-12-31T23:59:59-05:00"),
        ("9999-12-31T23:59:59[America/New_York]", "9999-12-31T23:59:59-05:00"),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00+01:00"),
    ],
)
def test_an_open_end_is_read_on_its_own_clock(db, stored, expected, settings):
    db.write("CREATE (:Person {id: 1, pay: 1, until: datetime($it)}), (:Person {id: 2, until: date()})", it=stored)
    assert read(db, **settings)[1].nodes["Person"].loc[1, "until"].isoformat() == expected


@pytest.mark.parametrize("settings", [{}, {"people_query": OWN}])
@pytest.mark.parametrize("value", ["datetime({year: 12000})", "[date({year: -5})]", "duration({years: 9000000})"])
def test_a_time_that_python_cannot_hold_is_refused_by_its_property(db, value, settings):
    db.write(f"CREATE (:Person {{id: 1, pay: 1, until: {value}}})")
    with pytest.raises(DataError, match=r"'until' .* years 1 to 9999"):
        read(db, **settings)


def test_a_tie_s_moments_keep_their_clock_beside_a_gap(db):
    moments = ["2024-03-01T00:00[Asia/Tokyo]", "9999-12-31T23:59:59-05:00", None]
    db.write(
        """CREATE (a:Person {id: 0, pay: 1}) WITH a UNWIND range(0, 2) AS i
           CREATE (a)-[:KNOWS {at: datetime($moments[i])}]->(:Person {id: i + 1})""",
        moments=moments,
    )
    selection = select(db, Config(), "pay").model_copy(update={"details": (Detail("tie", "KNOWS", "at"),)})
    days = [it.date() for it in extract(db, selection).edges[KNOWS].details["at"].dropna()]
    assert sorted(days) == [date(2024, 3, 1), date(9999, 12, 31)]


def test_an_open_end_is_imported_and_later_closed(db):
    run_import("id,until\n1,9999-12-31T23:59:59-05:00\n")
    assert db.read("MATCH (p:Person) RETURN toString(date(p.until))")[0][0] == "9999-12-31"
    db.write("MATCH (p:Person) SET p.until = datetime('9999-12-31T23:59:59-05:00')")
    run_import("id,until\n1,2025-06-30T17:00:00-05:00\n", options="--update")
    closed = datetime(2025, 6, 30, 17, tzinfo=timezone(timedelta(hours=-5)))
    assert db.read("MATCH (p:Person) RETURN p.until")[0][0].to_native() == closed


def test_a_uuid_is_its_text():
    assert plain_values("badge", [UUID(BADGE), None, [UUID(BADGE)]]) == [BADGE, None, [BADGE]]


def test_a_type_that_is_newer_than_the_driver_is_named():
    with pytest.raises(DataError, match=r"'badge' holds a UUID.*Upgrade"):
        plain_values("badge", [UnsupportedType._new("UUID", (6, 1), None)])


def test_a_key_that_is_read_as_text_still_takes_its_prediction(db):
    """Only the Enterprise edition stores a UUID. A date stands in, since it too is unequal to its own text."""
    graph = hire(db, 1)
    predictions = tenfold(graph)
    db.write("MATCH (p:Person) SET p.id = date('2024-03-01')")
    graph.nodes["Person"].index = predictions.frames["Person"].index = ["2024-03-01"]
    with Lock(db, "pay") as lock:
        assert write_predictions(lock, graph, predictions, run_id()) == 1


def test_uuids_in_the_user_s_own_queries(db):
    db.write("CREATE (a:Person {id: $badge, pay: 1})-[:KNOWS]->(a)", badge=BADGE)
    assert find_person(db, read(db)[0], BADGE).key == BADGE
    if not db.takes_uuids:
        pytest.skip("This server has no UUID type. `make test-newest` has one.")
    _, graph = read(
        db,
        people_query="MATCH (p:Person) RETURN uuid(p.id) AS id, p.pay AS pay, [uuid(p.id)] AS cards",
        relationships_query="MATCH (a)-[:KNOWS]->(b) RETURN uuid(a.id) AS source, uuid(b.id) AS target",
    )
    assert (graph.nodes["Person"].loc[BADGE, "cards"], graph.tie_count) == ([BADGE], 1)
