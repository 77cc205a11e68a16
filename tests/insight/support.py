"""A ring of people, so that a model's reach is a small part of the graph, and runs on it that need no Prefect."""

import random

from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.config import Config
from kithgraph_core.progress import silent
from kithgraph_core.run import RunRecord
from kithgraph_cypher.query import quote
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.select import select
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.predictions import write_predictions
from kithgraph_cypher.write.runs import save_run
from kithgraph_flows.store.models import ModelStore
from kithgraph_gcn import pipeline

SIZE = 300
QUICK = {"preset": "paper", "epochs": 10}
ODD = "a`b \\u0060 'c\" <i>[red]; é.x"
_models = {}


def ring(db, label="Person", key="id", pay="pay", team="team"):
    """Pay follows level and club. Every seventh pay and every fifth team is missing."""
    draw = random.Random(0)
    clubs = [draw.randint(0, 30_000) for _ in range(SIZE // 6)]
    staff = [
        {
            key: place,
            "name": f"Name{place}x",
            "level": (level := draw.randint(1, 6)),
            "gender": draw.choice("fm"),
            pay: 30_000 + 8_000 * level + clubs[place // 6] + draw.randint(0, 3_000) if place % 7 else None,
            team: "ABC"[place // 20 % 3] if place % 5 else None,
        }
        for place in range(SIZE)
    ]
    who, at = quote(label), quote(key)
    db.write(f"UNWIND $staff AS person CREATE (p:{who}) SET p = person", staff=staff)
    db.write(
        f"MATCH (a:{who}), (b:{who}) WHERE b.{at} - a.{at} IN [1, 3] "
        f"CREATE (a)-[:KNOWS {{hours: CASE WHEN a.{at} % 9 > 0 THEN 1 + a.{at} % 4 END}}]->(b)"
    )
    db.write(f"MATCH (p:{who}) MERGE (c:Club {{number: p.{at} / 6}}) CREATE (p)-[:MEMBER_OF]->(c)")


def predicted(db, target="pay", graph=None, **wanted):
    """Write predictions, model and record as a run does. Equal settings share one training."""
    config = Config(graph=graph or {}, targets={target: {"model": QUICK, **wanted}})
    selection = select(db, config, target)
    if (known := (config.model_dump_json(), selection)) not in _models:
        _models[known] = pipeline.fit(extract(db, selection), selection, config.targets[target])
    model = _models[known]
    whole = extract(db, model.selection)
    counts = {"people": whole.people_count, "ties": whole.tie_count}
    record = RunRecord(selection=model.selection, evaluation=model.evaluation, status="complete", counts=counts)
    record.model_id = record.id
    ModelStore(config.store, db, target, selection.labels).save(record.id, model)
    with Lock(db, target, 60, silent) as lock:
        write_predictions(lock, whole, pipeline.predict(model, whole), record.id)
        save_run(lock, record)
    return record


def command(*arguments):
    """The output of a command, run in this process. Its error is raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
