"""How long one waits, at each size, beside another release: `python -m benchmarks.sizes FOLDER --before CHECKOUT`.

The databases stay in FOLDER, and are those of `benchmarks.speed`.
"""

import json
import subprocess
import time
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import r2_score

from benchmarks.harness import KITHGRAPH, execute, machine, release, servers, show
from benchmarks.speed import prepare, warm_up
from kithgraph.sample import company_with_history, company_with_truth
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.load import load

AS_OF = date(2026, 1, 1)
LEAVES = f"--label Employee --event exit_date --within 180d --as-of {AS_OF} --by department".split()
QUIET_SECONDS = 10
SERVE = f"[serve]\nquiet_seconds = {QUIET_SECONDS}\n"
GAPS = "MATCH (p:Person) WHERE p[$target] IS NULL RETURN collect(p.id), collect(p[$target + '_predicted'])"
NEWCOMER = """
MATCH (p:Person {id: $like}) CREATE (new:Person {id: $id, level: p.level, city: p.city})
WITH p, new MATCH (p)-[:WORKS_WITH]-(other) CREATE (new)-[:WORKS_WITH]->(other)
"""
_SMALL, _LARGE = 2000, 100_000  # people, at which the demo's forecast is timed too
_ROUNDS = 3  # for small graphs, the sides in turn: a slow spell of the machine can last a whole run
_SETTLE_SECONDS = 45  # for the check that `serve` makes at its start or after a run, and its rest

Measured = tuple[float, float | None]
"""Seconds, and a score."""


def main(
    folder: Path,
    before: Annotated[Path, typer.Option(help="A checkout of the release to compare with.")],
    people: Annotated[list[int] | None, typer.Option(help="By default, from 300 to 100,000.")] = None,
    serve: Annotated[bool, typer.Option(help="Also time newcomers under `serve`, at 100,000 people.")] = False,
) -> None:
    sides, folder, rows = (release(before), KITHGRAPH), folder.resolve(), []
    for size in people or (300, _SMALL, 3000, 10_000, _LARGE):
        with servers(folder / str(size)) as db:
            prepare(db, size)
            targets = ["salary", "department"] if size <= _SMALL else ["department"]
            if size in (_SMALL, _LARGE):
                load(db, company_with_history(AS_OF, size, label="Employee"), update=True)
                targets.append("leaves")
            warm_up()
            Path("kithgraph.toml").write_text(SERVE)
            for target in targets:
                rounds = range(_ROUNDS if size <= _SMALL else 1)
                theirs, ours = zip(*([measure(db, side, target, size) for side in sides] for _ in rounds), strict=True)
                rows += [row(name, size, middle(theirs, name), middle(ours, name)) for name in ours[0]]
                if serve and (size, target) == (_LARGE, "department"):
                    waits = ", ".join(f"{seconds:.1f} s" for seconds in newcomers_waits(db))
                    rows.append(["A newcomer under `serve`", f"{size:,}", "", waits, "", "", ""])
            execute(*KITHGRAPH, "clear", "--all", "--yes")
    print(f"On {machine()}:\n")
    show(["Work", "People", "Before", "Now", "Ratio", "Score before", "Score now"], rows)


def measure(db: Database, command: Sequence[str], target: str, size: int) -> dict[str, Measured]:
    """By piece of work. Each starts with no earlier model, and with Neo4j's plans of the queries before."""
    db.write("MATCH (run:KithRun) DELETE run")
    run = execute(*command, "run", "--target", target, "--json", *(LEAVES if target == "leaves" else ()))
    (record,) = json.loads(run.output)
    typer.echo(f"{size} {target}: {run.seconds:.1f} s, {record['seconds']}", err=True)
    ours = record["evaluation"]["scores"]["model"]["metrics"]["auc"] if target == "leaves" else score(db, target, size)
    found = {f"`run`, {target}": (run.seconds, ours)}
    if target == "department" and size == _SMALL:
        found["`predict`"] = execute(*command, "predict").seconds, None
        found["`explain`"] = execute(*command, "explain", 17).seconds, None
        found["`what-if`"] = execute(*command, "what-if", 17, "--set", "level=3").seconds, None
        found["`export`"] = execute(*command, "export", "export.csv").seconds, None
        Path("export.csv").unlink()
    return found


def middle(rounds: Sequence[dict[str, Measured]], name: str) -> Measured:
    return sorted(each[name] for each in rounds)[len(rounds) // 2]


def score(db: Database, target: str, size: int) -> float:
    """Among those whose value is missing: the accuracy, or R² of the logarithm."""
    ((keys, predicted),) = db.read(GAPS, target=target)
    truth = company_with_truth(size, label="Person")[1][target].loc[keys].to_numpy()
    if target == "department":
        return float((truth == np.array(predicted)).mean())
    return float(r2_score(np.log(truth.astype(float)), np.log(predicted)))


def row(name: str, size: int, theirs: Measured, ours: Measured) -> list[str]:
    scores = [f"{each[1]:.3f}" if each[1] else "" for each in (theirs, ours)]
    return [name, f"{size:,}", f"{theirs[0]:.1f} s", f"{ours[0]:.1f} s", f"{theirs[0] / ours[0]:.1f}×", *scores]


def newcomers_waits(db: Database) -> list[float]:
    """For three in turn: from the end of the quiet time after their arrival, until they have a prediction."""
    waits = []
    with Path("serve.log").open("w") as log, subprocess.Popen([*KITHGRAPH, "serve"], stdout=log, stderr=log) as serve:
        try:
            for key in (-1, -2, -3):
                time.sleep(_SETTLE_SECONDS)
                db.write(NEWCOMER, like=17, id=key)
                arrived = time.perf_counter()
                while not db.read("MATCH (p:Person {id: $id}) RETURN p.department_predicted", id=key)[0][0]:
                    if time.perf_counter() > arrived + 300:
                        raise SystemExit(Path("serve.log").read_text())
                    time.sleep(0.2)
                waits.append(time.perf_counter() - arrived - QUIET_SECONDS)
        finally:
            serve.terminate()
            db.write("MATCH (p:Person) WHERE p.id < 0 DETACH DELETE p")
    return waits


if __name__ == "__main__":
    typer.run(main)
