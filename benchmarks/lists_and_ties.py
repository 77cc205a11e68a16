"""Lists and missing ties, through the command line and Neo4j: `python -m benchmarks.lists_and_ties FOLDER`."""

import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.harness import KITHGRAPH, empty, execute, machine, servers, show, written
from kithgraph_cypher.database import Database

SETS = ("blogcatalog", "netscience", "polblogs", "facebook-ego")
SUGGESTIONS = 10


def main(folder: Path, set: Annotated[list[str] | None, typer.Option(help="By default, all.")] = None) -> None:
    folder, rows = folder.resolve(), []
    with tempfile.TemporaryDirectory() as home, servers(Path(home)) as db:
        for name in set or SETS:
            empty(db)
            metric, score, seconds = (of_lists if name == "blogcatalog" else of_ties)(db, folder / name)
            rows.append([name, metric, f"{score:.3f}", f"{seconds:.0f} s"])
    print(f"On {machine()}:\n")
    show(["Set", "Score", "Kithgraph", "A run"], rows)


def of_lists(db: Database, source: Path) -> tuple[str, float, float]:
    people, column = pd.read_csv(source / "people.csv", dtype=str), "interests:string[]"
    test = people.split == "test"
    people.assign(**{column: people[column].mask(test)}).to_csv("people.csv", index=False)
    execute(*KITHGRAPH, "import", "people.csv", source / "relationships.csv")
    run = execute(*KITHGRAPH, "run", "--target", "interests", "--split", "split")
    truth = people[column][test].str.split(";")
    ours = written(db, "interests").value.rename(index=str)[people.id[test]]
    right = sum(len({*map(str, some)} & {*held}) for some, held in zip(ours, truth, strict=True))
    return "micro-F1", 2 * right / (ours.map(len).sum() + truth.map(len).sum()), run.seconds


def of_ties(db: Database, source: Path) -> tuple[str, float, float]:
    ties = pd.read_csv(source / "relationships.csv")
    dropped = ties[ties.split == "test"]
    ties.drop(index=dropped.index, columns="split").to_csv("relationships.csv", index=False)
    execute(*KITHGRAPH, "import", source / "people.csv", "relationships.csv")
    run = execute(*KITHGRAPH, "run", "--target", "KNOWS")
    both_ways = pd.concat([dropped.set_index("source").target, dropped.set_index("target").source])
    ours = written(db, "KNOWS").value
    found = [
        len({*ours[person]} & {*others}) / min(SUGGESTIONS, others.nunique())
        for person, others in both_ways.groupby(level=0)
    ]
    return "recall at ten", float(np.mean(found)), run.seconds


if __name__ == "__main__":
    typer.run(main)
