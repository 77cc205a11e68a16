"""Past memory, on Linux: `python -m benchmarks.memory`.

One model is fitted three times: in full batches, in full batches under a cap, and left to itself under that cap.
"""

import os
import resource
import subprocess
import sys
import time

import typer

from benchmarks.harness import machine, show
from benchmarks.speed import prepared
from kithgraph_gcn import pipeline
from kithgraph_gcn.training.runners import Compute

MODEL = {"layers": 3, "hidden": 256, "residual": True, "epochs": 80}


def main(people: int = 100_000, cap_gb: float = 1.5, only: str = typer.Option("", hidden=True)) -> None:
    ways = {"Full batch": (False, 1e6), "Full batch, capped": (True, 1e6), "Default, capped": (True, None)}
    if only:
        capped, budget = ways[only]
        if capped:
            resource.setrlimit(resource.RLIMIT_DATA, (int(cap_gb * 1e9),) * 2)
        dataset, hidden = prepared(people, memory_gb=budget, **MODEL)
        trained = dataset.train(dataset.build_tensors(dataset.encode()), Compute())
        predictions = pipeline.package(trained, pipeline.evaluate(trained)).predictions
        right = predictions.frames["Person"].department_predicted[hidden.index] == hidden
        print(f"accuracy {right.mean():.3f}{', in mini-batches from files' * dataset.budget.space.mapped}")
        return
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")  # as the command does
    lines = []
    for name in ways:
        started, options = time.perf_counter(), [f"--people={people}", f"--cap-gb={cap_gb}", f"--only={name}"]
        done = subprocess.run([sys.executable, "-m", "benchmarks.memory", *options], capture_output=True, text=True)
        if done.returncode and "memory" not in done.stderr.lower().splitlines()[-1]:
            raise SystemExit(done.stderr)
        lines.append([name, done.stdout.strip() or "out of memory", f"{time.perf_counter() - started:.0f} s"])
    print(f"{people:,} people, {MODEL}, a cap of {cap_gb} GB, on {machine()}:\n")
    show(["", "Result", "Time"], lines)


if __name__ == "__main__":
    app = typer.Typer(pretty_exceptions_enable=False)
    app.command()(main)
    app()
