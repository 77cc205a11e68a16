"""What people write by hand: the driver row by row into pandas, PyTorch Geometric's GCN, and a batched UNWIND back.

`python -m benchmarks.script EPOCHS [WRITES]` prints each stage's seconds as JSON. It expects an index on the key.
"""

import json
import os
import sys
import time

import neo4j
import numpy as np
import pandas as pd
import torch

from benchmarks import pyg

WRITE = """
UNWIND $rows AS row MATCH (p:Person {id: row.id})
SET p.script_value = row.value, p.script_confidence = row.confidence, p.script_set = row.set, p.script_run = $run
"""


def read(session):
    people = session.run(
        "MATCH (p:Person) RETURN p.id AS id, p.skills AS skills, p.department AS department, p.split AS split"
    ).to_df()
    ties = session.run("MATCH (a:Person)-->(b:Person) RETURN a.id AS source, b.id AS target").to_df()
    rows = pd.Index(people.id)
    return people, torch.tensor(np.stack([rows.get_indexer(ties.source), rows.get_indexer(ties.target)]))


def encode(people):
    skills = people.skills.explode().dropna()
    codes, names = pd.factorize(skills)
    x = np.zeros((len(people), len(names)), np.float32)
    x[skills.index, codes] = 1
    return torch.tensor(x / np.maximum(x.sum(axis=1, keepdims=True), 1))


def write(session, people, classes, probabilities):
    confidence, chosen = probabilities.max(1)
    rows = [
        {"id": key, "value": value, "confidence": sure, "set": [value]}
        for key, value, sure in zip(
            people.id.tolist(), classes[chosen.numpy()].tolist(), confidence.tolist(), strict=True
        )
    ]
    run = f"script-{time.time():.6f}"
    for start in range(0, len(rows), 10_000):
        batch = rows[start : start + 10_000]
        session.execute_write(lambda tx, batch=batch: tx.run(WRITE, rows=batch, run=run).consume())


def main(epochs, writes=1):
    marks = {"start": time.perf_counter()}
    auth = os.environ["NEO4J_USERNAME"], os.environ["NEO4J_PASSWORD"]
    with neo4j.GraphDatabase.driver(os.environ["NEO4J_URI"], auth=auth) as driver, driver.session() as session:
        people, edge_index = read(session)
        marks["read"] = time.perf_counter()
        x, adjacency = encode(people), pyg.sparse_adjacency(edge_index, len(people))
        codes, classes = pd.factorize(people.department)
        y, train = torch.tensor(codes), torch.tensor((people.split == "train").to_numpy() & (codes >= 0))
        torch.manual_seed(0)
        model = pyg.GCN(x.shape[1], 64, len(classes))
        optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
        marks["prepare"] = time.perf_counter()
        for _ in range(epochs):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(x, adjacency)[train], y[train]).backward()
            optimiser.step()
        marks["epochs"] = time.perf_counter()
        with torch.no_grad():
            probabilities = model.eval()(x, adjacency).softmax(1)
        marks["predict"] = time.perf_counter()
        write(session, people, classes, probabilities)
        marks["write"] = time.perf_counter()
        for again in range(1, writes):
            write(session, people, classes, probabilities)
            marks[f"write again {again}"] = time.perf_counter()
    print(json.dumps(dict(zip(list(marks)[1:], np.diff(list(marks.values())), strict=True))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
