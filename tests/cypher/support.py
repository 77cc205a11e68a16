"""Predictions made by hand, for tests of writing."""

import numpy as np
import pandas as pd

from kithgraph_core.health import Health
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.read.extract import extract

PAY = Selection(labels=("Person",), key="id", target="pay")

UNMEASURED = Health(people=0, inputs=(), fit=None)


def hire(db, size):
    for start in range(0, size, 5_000):
        db.write("UNWIND range($a, $b - 1) AS i CREATE (:Person {id: i})", a=start, b=min(start + 5_000, size))
    return extract(db, PAY)


def run_id():
    return RunRecord(selection=PAY).id


def tenfold(graph, target="pay"):
    """Each person's prediction is ten times their key."""
    keys = graph.nodes["Person"].index
    values = 10.0 * np.asarray(keys)
    columns = {f"{target}_predicted{suffix}": values + step for suffix, step in (("", 0), ("_low", -1), ("_high", 1))}
    return Predictions(target, {"Person": pd.DataFrame(columns, index=keys)}, UNMEASURED)


def stamps(db, target="pay"):
    """How many people bear each run's id."""
    return dict(map(tuple, db.read("MATCH (p:Person) RETURN p[$name], count(*)", name=f"{target}_predicted_run")))


def people(db):
    return {found["id"]: found for (found,) in db.read("MATCH (p) WHERE p.id IS :: INTEGER NOT NULL RETURN p {.*}")}
