"""Write-back and the lock, on a real Neo4j."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kithgraph_core.errors import DataError
from kithgraph_core.predictions import Predictions
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.outputs import refuse_foreign, unpredicted
from kithgraph_cypher.write import predictions as writing
from kithgraph_cypher.write.lock import Lock, is_locked
from kithgraph_cypher.write.predictions import write_predictions
from tests.cypher.support import PAY, UNMEASURED, hire, people, run_id, stamps, tenfold


def write(db, graph, predictions, run=None):
    with Lock(db, predictions.target) as lock:
        return write_predictions(lock, graph, predictions, run or run_id())


def test_each_person_gets_their_own_prediction_and_no_index_is_made(db):
    db.write("UNWIND [900, 7, 41] AS id CREATE (:Person {id: id, pay: 1})")
    graph, run = extract(db, PAY), run_id()
    assert [write(db, graph, tenfold(graph), run) for _ in range(2)] == [3, 3]
    assert people(db)[41] == {
        "id": 41,
        "pay": 1,
        "pay_predicted": 410,
        "pay_predicted_low": 409,
        "pay_predicted_high": 411,
        "pay_predicted_run": run,
    }
    assert unpredicted(db, graph, PAY, [run]) == 0
    assert not db.read("SHOW INDEXES YIELD labelsOrTypes WHERE 'Person' IN labelsOrTypes")


def test_classes_replace_numbers_and_leave_no_interval_behind(db):
    graph, run = hire(db, 1), run_id()
    write(db, graph, tenfold(graph))
    columns = {"pay_predicted": [55], "pay_predicted_confidence": [0.5], "pay_predicted_set": [[55, 900]]}
    write(
        db, graph, Predictions("pay", {"Person": pd.DataFrame(columns, graph.nodes["Person"].index)}, UNMEASURED), run
    )
    assert people(db)[0] == {"id": 0, "pay_predicted_run": run} | {name: cell for name, (cell,) in columns.items()}
    assert type(people(db)[0]["pay_predicted"]) is int


def test_nan_is_never_written(db):
    graph = hire(db, 2)
    predictions = tenfold(graph)
    predictions.frames["Person"].loc[0, "pay_predicted"] = np.nan
    with pytest.raises(DataError, match="nothing was written"):
        write(db, graph, predictions)
    assert stamps(db) == {None: 2}
    predictions.frames["Person"].loc[0] = [1, np.nan, np.inf]
    write(db, graph, predictions)
    assert people(db)[0].keys() == {"id", "pay_predicted", "pay_predicted_run"}


def test_people_who_changed_after_the_read_are_missed_and_no_one_gets_anothers_prediction(db):
    graph = hire(db, 5)
    db.write("MATCH (p:Person {id: 0}) DELETE p")
    # To the write, these two look as a reused node id does.
    db.write("MATCH (p:Person {id: 1}), (q:Person {id: 2}) SET p.id = 99 REMOVE q:Person SET q:Company")
    db.write("CREATE (:Person {id: 100})")
    assert write(db, graph, tenfold(graph)) == 2
    found = {key: person.get("pay_predicted") for key, person in people(db).items()}
    assert found == {99: None, 2: None, 3: 30, 4: 40, 100: None}


def test_people_deleted_and_created_during_the_read(db, neo4j_server):
    db.write("UNWIND range(0, 2999) AS i CREATE (:Person {id: i, pay: 2 * i})")

    def churn():
        with Database(neo4j_server) as other:
            for start in range(0, 1500, 25):
                other.write(
                    """MATCH (p:Person) WHERE $start <= p.id < $start + 25
                       CREATE (:Person {id: p.id + 5000, pay: 2 * (p.id + 5000)}) DELETE p""",
                    start=start,
                )

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        while True:
            graph = extract(db, PAY)
            pay = graph.nodes["Person"]["pay"].dropna()
            assert (pay == 2 * pay.index).all()
            write(db, graph, tenfold(graph))
            if churning.done():
                break
        churning.result()
    everyone = people(db)
    assert everyone.keys() == {*range(1500, 3000), *range(5000, 6500)}
    assert all(person.get("pay_predicted", 10 * key) == 10 * key for key, person in everyone.items())


@pytest.mark.parametrize("own", ["pay_predicted: 5", "pay_predicted_high: 5", "pay_predicted_run: 'Q3'"])
def test_the_users_own_property_stops_a_run(db, own):
    db.write(f"CREATE (:Person {{id: 1, {own}}})")
    with pytest.raises(DataError, match=f"'{own.split(':')[0]}'.*did not write"):
        refuse_foreign(db, "pay", ("Person",))


def test_the_users_own_property_is_kept_even_if_it_appears_after_the_check(db):
    graph = hire(db, 2)
    db.write("MATCH (p:Person {id: 1}) SET p.pay_predicted = 'mine'")
    assert write(db, graph, tenfold(graph)) == 1
    assert people(db)[1] == {"id": 1, "pay_predicted": "mine"}


def test_writers_of_one_target_take_turns_and_two_targets_both_finish(db, monkeypatch):
    monkeypatch.setattr(writing, "PAGE", 20)
    graph = hire(db, 200)

    def turn(target):
        run = run_id()
        with Lock(db, target) as lock:
            write_predictions(lock, graph, tenfold(graph, target), run)
            return stamps(db, target) == {run: 200}

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(turn, ["pay", "bonus"] * 3))
    assert db.read("MATCH (t:KithTarget) RETURN count(t)")[0][0] == 2
    assert not is_locked(db, "pay")


PAUSING = """
import os, signal, sys
from kithgraph_core.connection import find_connection
from kithgraph_core.errors import LockError
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.lock import Lock

def pause(moment):
    if moment == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGSTOP)

def work(tx):
    tx.run("MATCH (p:Person) SET p.pay_predicted_run = '20000101-000000-000000'").consume()
    pause("inside a transaction")

with Database(find_connection()) as db, Lock(db, "pay", seconds=3) as lock:
    pause("between transactions")
    try:
        lock.transaction(work)
    except LockError:
        sys.exit(7)
"""


@pytest.mark.parametrize("moment", ["between transactions", "inside a transaction"])
def test_a_holder_that_is_paused_past_expiry_writes_nothing_when_resumed(db, moment):
    graph, run = hire(db, 10), run_id()
    Path("pausing.py").write_text(PAUSING)
    with subprocess.Popen([sys.executable, "pausing.py", moment]) as holder:
        try:
            assert os.WIFSTOPPED(os.waitpid(holder.pid, os.WUNTRACED)[1])
            with Lock(db, "pay") as lock:
                write_predictions(lock, graph, tenfold(graph), run)
                holder.send_signal(signal.SIGCONT)
                assert holder.wait(120) == 7
                assert is_locked(db, "pay")
        finally:
            holder.kill()
    assert stamps(db) == {run: 10}
