"""Gaps that have a history: `python -m benchmarks.history FOLDER`. docs/accuracy.md describes the method."""

import tempfile
from datetime import date
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import r2_score

from benchmarks.harness import KITHGRAPH, empty, execute, machine, servers, show, written
from kithgraph.sample import company_with_truth
from kithgraph_cypher.database import Database

ROWS_EACH = 10


def main(
    folder: Path,
    folds: Annotated[int, typer.Option(help="How many of the five folds of lahman-pay to run.")] = 5,
    year: Annotated[int, typer.Option(help="The year to predict. Choose settings on an earlier one.")] = 2016,
    people: Annotated[int, typer.Option(help="The size of the company that is timed, or 0 for none.")] = 100_000,
) -> None:
    payroll = pd.read_csv(folder / "lahman-pay" / "payroll.csv", dtype=str)
    with tempfile.TemporaryDirectory() as home, servers(Path(home)) as db:
        print(f"On {machine()}:\n")
        if folds:
            found = pd.DataFrame([scored(db, payroll[payroll.date < str(year + 1)], fold) for fold in range(folds)])
            show([*found], [[f"{it:.3f}" for it in row] for row in (*found.to_numpy(), found.mean())])
        if people:
            show(["File", "Import", "Its memory", "Run", "Its memory"], [*timed(db, people)])


def scored(db: Database, payroll: pd.DataFrame, fold: int) -> dict[str, float]:
    """Blanks the last salary of one fold, imports every year, and scores what a run writes."""
    hidden = (payroll.date == payroll.date.max()) & (payroll.id.astype(int) % 5 == fold)
    empty(db)
    payroll.assign(salary=payroll.salary.mask(hidden)).to_csv("payroll.csv", index=False)
    execute(*KITHGRAPH, "import", "payroll.csv", "--dated", "date")
    execute(*KITHGRAPH, "run", "--target", "salary")
    truth = payroll[hidden][["id", "salary"]].astype(int).set_index("id").salary
    found = written(db, "salary").loc[truth.index]
    return {
        "R² (log)": r2_score(np.log1p(truth), np.log1p(found.value)),
        "Coverage": truth.between(found.low, found.high).mean(),
    }


def timed(db: Database, size: int):
    """A company's roster, and then its yearly rows, in each of which pay rises and some change level or manager."""
    (graph, truth), rng = company_with_truth(size), np.random.default_rng(0)
    ties = next(edges for tie, edges in graph.edges.items() if tie.type == "REPORTS_TO")
    roster = graph.nodes[graph.labels[0]].drop(columns="skills")
    roster["manager_id"] = pd.Series(roster.index[ties.target], roster.index[ties.source], "Int64")
    rows, row = [roster.assign(day=date(2026, 1, 1))], roster.assign(salary=truth.salary)
    for year in range(2025, 2026 - ROWS_EACH, -1):
        promoted, moved = rng.random((2, size)) < 0.1
        row = row.assign(
            level=(row.level - promoted).clip(lower=1),
            salary=(row.salary / np.exp(rng.normal(0.03, 0.02, size) + 0.1 * promoted)).round().astype("Int64"),
            manager_id=row.manager_id.mask(moved, rng.permutation(row.manager_id.to_numpy(object))),
        )
        rows.append(row.assign(day=date(year, 1, 1)))
    for name, table, options in (("roster", roster, []), ("history", pd.concat(rows), ["--dated", "day"])):
        empty(db)
        table.to_csv(f"{name}.csv")
        steps = [
            execute(*KITHGRAPH, "import", f"{name}.csv", "--link", "manager_id:REPORTS_TO", *options),
            execute(*KITHGRAPH, "run", "--target", "salary"),
        ]
        yield [name, *(each for step in steps for each in (f"{step.seconds:.1f} s", f"{step.peak_gb:.1f} GB"))]


if __name__ == "__main__":
    typer.run(main)
