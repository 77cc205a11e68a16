"""A small firm, and the flows on it with a model that trains in a moment."""

import random
from pathlib import Path

from kithgraph import Client
from kithgraph_core.config import Config
from kithgraph_cypher.read.runs import list_runs
from kithgraph_flows.spec import plan

SIZE = 120
QUICK = {"preset": "paper", "epochs": 5}
QUICK_TOML = "[targets.pay.model]\npreset = 'paper'\nepochs = 5\n"


def found_firm(db):
    draw = random.Random(0)
    levels = [draw.randint(1, 6) for _ in range(SIZE)]
    staff = [
        {
            "id": key,
            "name": f"Person {key}",
            "level": level,
            "city": draw.choice(["Oslo", "Lima", "Pune"]),
            "pay": round(30_000 + 8_000 * level + draw.gauss(0, 5_000), 2) if key % 6 else None,
            "team": "ABC"[key % 3] if key % 5 else None,
        }
        for key, level in enumerate(levels)
    ]
    db.write("UNWIND $staff AS person CREATE (p:Person) SET p = person", staff=staff)
    db.write("MATCH (a:Person), (b:Person) WHERE b.id - a.id IN [3, 9] CREATE (a)-[:KNOWS]->(b)")


def config(target="pay", *, graph=None, serve=None, store=None, model=None, **wanted):
    targets = {target: {"model": model or QUICK, **wanted}}
    return Config(graph=graph or {}, targets=targets, serve=serve or {}, store=store or {})


def run(db, flow="train", settings=None, **options):
    settings = settings or config()
    (record,) = Client(db, settings).run_jobs(flow, [plan(db, settings)], **options)
    return record


def values(db, name="pay_predicted"):
    return dict(map(tuple, db.read("MATCH (p) WHERE p[$name] IS NOT NULL RETURN p.id, p[$name]", name=name)))


def history(db):
    """The oldest first."""
    return [(record.kind, record.status) for record in reversed(list_runs(db, "pay"))]


def user_data(db):
    """Every node and relationship that is not ours, without our properties."""
    nodes = db.read("MATCH (n) WHERE NOT n:KithRun|KithTarget RETURN elementId(n), labels(n), n {.*}")
    ties = db.read("MATCH (a)-[r]->(b) RETURN elementId(a), type(r), elementId(b)")
    own = {at: (labels, {k: v for k, v in held.items() if "_predicted" not in k}) for at, labels, held in nodes}
    return own, sorted(map(tuple, ties))


def files_with(marker, *folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if marker.encode() in path.read_bytes()]
