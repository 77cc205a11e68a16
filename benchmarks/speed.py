"""Kithgraph beside the hand-written script: `python -m benchmarks.speed FOLDER`. The databases stay in FOLDER."""

import json
import os
import sys
import time
import tomllib
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.harness import KITHGRAPH, Finished, execute, machine, servers, show
from kithgraph.sample import company_with_truth
from kithgraph_core.choose import choose
from kithgraph_core.config import Config
from kithgraph_core.graph import GraphData
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.load import load
from kithgraph_gcn import pipeline
from kithgraph_gcn.problems.base import Problem

EPOCHS = 100
BLANK_SCRIPT_OUTPUT = """
MATCH (p:Person) WHERE p.script_value IS NULL WITH p LIMIT 200000
SET p.script_value = '', p.script_confidence = 0.0, p.script_set = [''], p.script_run = '' RETURN count(p)
"""
SAME_MODEL = f"""
[targets.department]
features = ["skills"]
split = "split"

[targets.department.model]
preset = "paper"
hidden = 64
input_dropout = 0
l2 = 0
epochs = {EPOCHS}
"""


def main(
    folder: Path,
    people: Annotated[list[int] | None, typer.Option(help="By default, 100,000 and 1,000,000.")] = None,
    script_epochs: Annotated[int, typer.Option(help="With fewer than 100, its time is scaled up.")] = EPOCHS,
    writes: Annotated[int, typer.Option(help="How often each side writes.")] = 5,
    load_only: bool = False,
) -> None:
    os.environ["PYTHONPATH"], folder = str(Path(__file__).parents[1]), folder.resolve()
    for size in people or (100_000, 1_000_000):
        with servers(folder / str(size)) as db:
            hidden = prepare(db, size)
            if not load_only:
                compare(db, size, hidden, script_epochs, writes)


def company(size: int) -> tuple[GraphData, pd.Series]:
    """The generated company with half of its departments hidden, and those departments."""
    graph, truth = company_with_truth(size, label="Person")
    draw = np.random.default_rng(0).random(size)
    split = np.where(draw >= 0.5, "test", np.where(draw < 0.005, "validation", "train"))
    people = graph.nodes["Person"].assign(department=truth.department.where(draw < 0.5), split=split)
    return replace(graph, nodes={"Person": people}), truth.department[draw >= 0.5]


def prepared(size: int, **settings: object) -> tuple[Problem, pd.Series]:
    """The script's model as a dataset in this process, with other `settings`, and the hidden departments."""
    (graph, hidden), tables = company(size), tomllib.loads(SAME_MODEL)
    tables["targets"]["department"]["model"] |= settings
    config, names = Config(**tables), ["id", *graph.nodes["Person"]]
    target = config.targets["department"]
    selection = choose(graph.labels, "id", "department", names, graph.edges, config.graph, target)
    return pipeline.prepare(graph, selection, target), hidden


def prepare(db: Database, size: int) -> pd.Series:
    graph, hidden = company(size)
    if not Path("loaded").exists():
        started = time.perf_counter()
        load(db, graph)
        typer.echo(f"Loaded {size:,} people in {time.perf_counter() - started:.0f} s.", err=True)
        db.write("CREATE INDEX person_id IF NOT EXISTS FOR (p:Person) ON (p.id)")
        db.read("CALL db.awaitIndexes(600)")
        Path("loaded").touch()
    return hidden


def warm_up() -> None:
    """A server that has just started compiles its queries and fills its cache, which neither side should pay for."""
    run("[targets.department.model]\npreset = 'paper'\nepochs = 1\n")


def run(config: str) -> tuple[Finished, dict[str, float]]:
    Path("kithgraph.toml").write_text(config)
    finished = execute(*KITHGRAPH, "run", "--json")
    return finished, json.loads(finished.output)[0]["seconds"]


def accuracy(db: Database, name: str, hidden: pd.Series) -> float:
    (found,) = db.read("MATCH (p:Person {split: 'test'}) RETURN collect(p.id), collect(p[$name])", name=name)
    return float((pd.Series(found[1], found[0])[hidden.index] == hidden).mean())


def compare(db: Database, size: int, hidden: pd.Series, script_epochs: int, writes: int) -> None:
    """On the same model, both sides overwrite properties that are there already, on a warm server."""
    while db.write(BLANK_SCRIPT_OUTPUT)[0][0]:
        pass
    warm_up()
    default, stages = run("[targets.department]")
    default_accuracy = accuracy(db, "department_predicted", hidden)
    typer.echo(f"Default run: {default.seconds:.0f} s, {default.peak_gb:.1f} GB, {default_accuracy:.3f}", err=True)
    same, ours = run(SAME_MODEL)
    again = (json.loads(execute(*KITHGRAPH, "predict", "--json").output)[0] for _ in range(1, writes))
    our_writes = [ours["write"], *(record["seconds"]["write"] for record in again)]
    same_accuracy = accuracy(db, "department_predicted", hidden)
    script = execute(sys.executable, "-m", "benchmarks.script", script_epochs, writes)
    theirs = json.loads(script.output)
    epoch = json.loads(execute(sys.executable, "-m", "benchmarks.epoch", size).output)
    their_epoch = theirs["epochs"] / script_epochs
    their_writes = [seconds for stage, seconds in theirs.items() if stage.startswith("write")]
    their_total = script.seconds - sum(their_writes[1:]) + their_epoch * (EPOCHS - script_epochs)

    def line(name: str, script_seconds: float, our_seconds: float) -> list[str]:
        return [name, f"{script_seconds:.4g} s", f"{our_seconds:.3g} s", f"{script_seconds / our_seconds:.1f}×"]

    scaled = "" if script_epochs == EPOCHS else f" The script ran {script_epochs} epochs; its total is scaled to 100."
    print(f"{size:,} people and {10 * size:,} ties, on {machine()}.{scaled}\n")
    show(
        ["", "Script", "Kithgraph", "Ratio"],
        [
            line("Read into arrays", theirs["read"], ours["extract"]),
            line("An epoch", their_epoch, epoch["seconds"]),
            line(f"Write back, the median of {writes}", median(their_writes), median(our_writes)),
            line("Whole job, same model", their_total, same.seconds),
            line("Whole job, default `run`", their_total, default.seconds),
            ["Peak memory, same model", f"{script.peak_gb:.1f} GB", f"{same.peak_gb:.1f} GB", ""],
            ["Peak memory, default `run`", "", f"{default.peak_gb:.1f} GB", ""],
            ["Accuracy, same model", f"{accuracy(db, 'script_value', hidden):.3f}", f"{same_accuracy:.3f}", ""],
            ["Accuracy, default `run`", "", f"{default_accuracy:.3f}", ""],
        ],
    )
    print(f"With the same weights, the outputs differ from PyG's by at most {epoch['difference']:.1e}.")
    print(f"Seconds by stage. Same model: {ours}. Default: {stages}. Script: {theirs}.\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
