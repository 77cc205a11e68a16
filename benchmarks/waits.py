"""How long each command and each kind of target takes: `python -m benchmarks.waits`.

The graph is not the sample company, on which the defaults were chosen: it has units of very different sizes, ties that
favour a few hubs, and a job history.
"""

import json
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

import kithgraph
from benchmarks.harness import KITHGRAPH, execute, machine, servers, show

TODAY = pd.Timestamp("2026-01-01")
_FORECAST = "--within 180d --as-of 2026-01-01"
COMMANDS = {
    "`import`, with 8 ties a person": "import staff.csv calls.csv --type CALLED --link boss:REPORTS_TO",
    "`import` of memberships": "import sites.csv --via Site --type BASED_AT",
    "`init`": "init --target pay",
    "`run --dry-run`": "run --target pay --dry-run",
    "`run`, an amount": "run --target pay",
    "`predict`": "predict",
    "`totals`": "totals --by unit",
    "`explain`": "explain 17",
    "`what-if`": "what-if 17 --set grade+=1",
    "`export`, as CSV": "export pay.csv",
    "`report`": "report --output pay.html",
    "`queries`": "queries --output browser",
    "`runs`": "runs",
    "`run`, a class": "run --target unit",
    "`run`, a list": "run --target tools",
    "`run`, a membership": "run --target BASED_AT",
    "`run`, a missing manager": "run --target REPORTS_TO",
    "`run`, missing ties": "run --target CALLED",
    "`run`, a forecast of leaving": f"run --target leaves --event exit_date {_FORECAST}",
    "`run`, a forecast of an amount": f"run --target minutes --forecast sum(CALLED.minutes) {_FORECAST}",
    "`import --dated`, 3 rows a person": "import jobs.csv --dated effective_date",
    "`run`, an amount with history": "run --target pay",
    "`rollback`": "rollback --target pay",
    "`clear`": "clear --all --yes",
}


def main(
    people: Annotated[list[int] | None, typer.Option(help="By default, 300, 3,000 and 100,000.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder in which to leave the databases.")] = None,
) -> None:
    columns = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size in people or (300, 3000, 100_000):
            with servers((keep or Path(scratch)).resolve() / f"waits-{size}"):
                columns[f"{size:,}"] = dict(measure(size))
    print(f"Seconds, on {machine()}:\n")
    show(["People", *columns], [[name, *its] for name, its in pd.DataFrame(columns).map("{:.1f}".format).iterrows()])


def measure(size: int) -> Iterator[tuple[str, float]]:
    for name, frame in generated(size).items():
        frame.to_csv(f"{name}.csv", index=False)
    for name, line in COMMANDS.items():
        done = execute(*KITHGRAPH, *shlex.split(line), *["--json"] * name.startswith("`run`,"))
        Path("kithgraph.toml").unlink(missing_ok=True)
        stages = json.loads(done.output)[0]["seconds"] if name.startswith("`run`,") else ""
        print(f"{size:,}: {name}: {done.seconds:.1f} s, {done.peak_gb:.1f} GB {stages}", file=sys.stderr)
        yield name, done.seconds
    # In a process of its own, which ends while its Prefect server is still there to take its last events.
    script = f"from benchmarks.waits import from_python; from_python({size})"
    yield from json.loads(
        execute("env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-c", script).output
    )


def from_python(size: int) -> None:
    files, found = generated(size), []
    staff, calls = files["staff"].drop(columns=["boss", "tools:string[]"]), files["calls"]
    with kithgraph.connect() as client:
        kithgraph.fit(staff[:100], target="pay")  # A notebook has loaded its libraries by then.
        calls_of_python = {
            "`client.run`, an amount": lambda: client.run("pay"),
            "`client.predict`": client.predict,
            "`client.totals`": lambda: client.totals(by="unit"),
            "`kithgraph.fit` and `predict`": lambda: kithgraph.fit(staff, calls, target="pay").predict(staff, calls),
        }
        for name, call in calls_of_python.items():
            started = time.perf_counter()
            call()
            found.append((name, time.perf_counter() - started))
    print(json.dumps(found))


def generated(size: int) -> dict[str, pd.DataFrame]:
    rng, ids = np.random.default_rng(29), np.arange(size)
    unit = np.sort(rng.choice(12, size, p=(shares := 1 / np.arange(1, 13)) / shares.sum()))
    grade, site = rng.binomial(6, 0.3, size) + 1, (unit + rng.geometric(0.6, size)) % 9
    pay = (30_000 * np.exp(0.15 * grade + 0.03 * unit + np.sin(ids / 9) / 10 + rng.normal(0, 0.1, size))).round(-2)
    hired = TODAY - pd.to_timedelta(rng.integers(90, 3000, size), "D")
    left = hired + pd.to_timedelta(rng.exponential(1500 * grade).astype(int) + 60, "D")
    days = (np.minimum(left, TODAY) - hired).days.to_numpy()

    def sometimes(values, share: float) -> pd.Series:
        return pd.Series(values).convert_dtypes().where(rng.random(size) < share)

    staff = {
        "id": ids,
        "unit": sometimes([f"Unit {chr(65 + each)}" for each in unit], 0.7),
        "grade": grade,
        "pay": sometimes(pay, 0.75),
        "tools:string[]": sometimes([";".join(f"tool {it + n}" for n in {*rng.choice(8, 3)}) for it in 2 * unit], 0.8),
        "boss": sometimes(ids // 7 * 7 - 7 * (ids % 7 == 0), 0.9).where(ids > 0),
        "hire_date": hired.date,
        "exit_date": pd.Series(left.date).where(left < TODAY),
    }
    source = rng.integers(size, size=8 * size)
    near, hub = (source + rng.integers(-20, 21, len(source))) % size, (size * rng.random(len(source)) ** 4).astype(int)
    calls = {
        "source": source,
        "target": np.where(rng.random(len(source)) < 0.8, near, hub),
        "time": (hired[source] + pd.to_timedelta((days[source] * rng.random(len(source))).astype(int), "D")).date,
        "minutes": rng.poisson(5 * grade[source]),
    }
    jobs = [
        {"id": ids, "effective_date": (hired + pd.to_timedelta(days * step // 3, "D")).date, "pay": pay * factor // 100}
        for step, factor in enumerate((90, 95, 100))
    ]
    jobs[-1]["pay"] = staff["pay"]
    sites = pd.DataFrame({"id": ids, "site": [f"Site {chr(65 + each)}" for each in site]})
    return {
        "staff": pd.DataFrame(staff),
        "calls": pd.DataFrame(calls).query("source != target"),
        "sites": sites[rng.random(size) < 0.8],
        "jobs": pd.concat(map(pd.DataFrame, jobs)),
    }


if __name__ == "__main__":
    typer.run(main)
