"""Forecasts, through the command line and Neo4j: `python -m benchmarks.forecasts FOLDER`."""

import tempfile
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.harness import KITHGRAPH, empty, execute, machine, servers, show, written


class Asked(NamedTuple):
    option: str
    name: str
    days: int
    dates: tuple[str, ...]


SETS = {
    "collegemsg": Asked("silent", "MESSAGED", 30, ("2004-07-01", "2004-08-01", "2004-09-01")),
    "bitcoin-otc": Asked("silent", "RATED", 90, ("2013-01-01", "2013-07-01", "2014-01-01")),
    "lahman": Asked("event", "end", 365, ("2005-12-01", "2010-12-01", "2015-12-01")),
}


def main(
    folder: Path,
    set: Annotated[list[str] | None, typer.Option(help="By default, all.")] = None,
    include: Annotated[str | None, typer.Option(help="A property to use although it is screened.")] = None,
) -> None:
    folder, rows = folder.resolve(), []
    with tempfile.TemporaryDirectory() as home, servers(Path(home)) as db:
        for name in set or SETS:
            asked, found = SETS[name], []
            for day in asked.dates:
                empty(db)
                import_until(folder / name, day)
                question = (f"--{asked.option}", asked.name, "--within", f"{asked.days}d", "--as-of", day)
                run = execute(
                    *KITHGRAPH, "run", "--target", "goes", *question, *(["--include", include] if include else [])
                )
                ours, truth = written(db, "goes").probability.dropna(), what_happened(folder / name, asked, day)
                assert {*ours.index} == {*truth.index}, "Other people were taken to be at risk."
                found.append((roc_auc_score(truth, ours[truth.index]), ours.sum(), truth.sum(), run.seconds))
            aucs, expected, happened, seconds = np.array(found).T
            counts = ", ".join(f"{ours:.0f} / {true:.0f}" for ours, true in zip(expected, happened, strict=True))
            each = ", ".join(f"{auc:.3f}" for auc in aucs)
            rows.append([name, f"{aucs.mean():.3f}", each, counts, f"{seconds.mean():.0f} s"])
    print(f"On {machine()}:\n")
    show(["Set", "AUC", "By date", "Expected / happened", "A run"], rows)


def import_until(source: Path, day: str) -> None:
    for path in source.glob("*.csv"):
        table = pd.read_csv(path, dtype=str)
        for name in {"time", "start"} & {*table}:
            table = table[table[name] < day]
        if "end" in table:
            table["end"] = table["end"].where(table["end"] < day)
        table.to_csv(path.name, index=False)
    if (source / "seasons.csv").exists():
        execute(*KITHGRAPH, "import", "teams.csv", "--label", "Team")
        execute(*KITHGRAPH, "import", "people.csv", "seasons.csv", "--via", "Team", "--type", "PLAYED_FOR")
    else:
        execute(*KITHGRAPH, "import", "people.csv", "relationships.csv")


def what_happened(source: Path, asked: Asked, day: str) -> pd.Series:
    """By the key of each who was at risk."""
    start, window = pd.Timestamp(day), pd.Timedelta(days=asked.days)
    if asked.option == "event":
        people = pd.read_csv(source / "people.csv", index_col="id", parse_dates=["start", "end"])
        return (people["end"] < start + window)[(people["start"] < start) & ~(people["end"] < start)]
    ties = pd.read_csv(source / "relationships.csv", parse_dates=["time"])
    before, after = (
        ties.source[ties.time.between(it, it + window, inclusive="left")] for it in (start - window, start)
    )
    return pd.Series(~np.isin(before.unique(), after), before.unique())


if __name__ == "__main__":
    typer.run(main)
