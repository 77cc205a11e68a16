"""Totals against the truth: `python -m benchmarks.totals FOLDER`. docs/accuracy.md describes the protocol."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.stats import norm

import kithgraph
from benchmarks import gaps
from benchmarks.harness import show

SETS, GAPS = ("nba", "lahman-pay", "company"), ("random", "skewed", "teams")
HIDDEN = 0.4


def main(
    folder: Path,
    row: Annotated[list[str] | None, typer.Option(help="A set to run. By default, all.")] = None,
    gap: Annotated[list[str] | None, typer.Option(help="A kind of gap. By default, all.")] = None,
    draws: int = 30,
    first: Annotated[int, typer.Option(help="The first draw's seed. The method was settled on those before 30.")] = 30,
    save: Annotated[Path, typer.Option(help="Each draw is added to it. Those in it are not run again.")] = Path(
        "totals.jsonl"
    ),
) -> None:
    for draw in range(first, first + draws):
        for name in row or SETS:
            for kind in gap or GAPS:
                case = {"set": name, "gap": kind, "draw": draw}
                if not any(case.items() <= done.items() for done in gaps.saved(save)):
                    found = measure(*drawn(folder, name, kind, draw))
                    with save.open("a") as file:
                        print(json.dumps(case | found), file=file)
    report(pd.DataFrame(gaps.saved(save)))


def drawn(folder: Path, name: str, gap: str, draw: int, year: int = 2016):
    """Gives everyone, the people with two fifths of their salaries hidden, and the ties."""
    if name != "lahman-pay":
        everyone, ties = gaps.load(folder, f"{name}/salary", draw)
        return everyone, *gaps.hide(everyone, ties, "salary", gap, draw, HIDDEN)[1:]
    payroll = pd.read_csv(folder / name / "payroll.csv")
    everyone = payroll[payroll.date.str.startswith(str(year))].drop(columns="date").reset_index(drop=True)
    # The set has no ties. To hide whole teams, or to skew by degree, each player counts as reporting to their team.
    teams = pd.DataFrame({"source": everyone.id, "target": -1 - pd.factorize(everyone.team)[0], "type": "REPORTS_TO"})
    return everyone, gaps.hide(everyone, teams, "salary", gap, 2 * draw + 1, HIDDEN)[1], None


def measure(everyone: pd.DataFrame, people: pd.DataFrame, ties: pd.DataFrame | None, model=None) -> dict[str, float]:
    """Sets the total for the hidden people beside their true sum. Some people's salaries are not known at all."""
    model = model or kithgraph.fit(people, ties, target="salary")
    hidden, known = people.salary.isna() & everyone.salary.notna(), people.salary.dropna().astype(float)
    found = model.totals(people.assign(hidden=hidden), ties, by=["hidden"]).set_index("group").loc["true"]
    # With no model, the hidden people are taken to have the known people's mean.
    error = known.std() * hidden.sum() * np.sqrt(1 / hidden.sum() + 1 / len(known))
    return {
        "truth": float(everyone.salary[hidden].sum()),
        "added_up": float(model.predict(people, ties).salary_predicted[hidden].sum()),
        "no_model": 2 * norm.ppf(0.95) * error,
        **{name: float(found[name]) for name in ("total", "low", "high")},
    }


def report(draws: pd.DataFrame) -> None:
    figures = pd.DataFrame(
        {
            "added_up": draws.added_up / draws.truth - 1,
            "bias": draws.total / draws.truth - 1,
            "held": draws.truth.between(draws.low, draws.high),
            "width": (draws.high - draws.low) / draws.no_model,
        }
    ).groupby([draws["set"], draws.gap], sort=False)
    lines = [
        [
            *case,
            str(len(its)),
            *map("{:+.1%}".format, its[["added_up", "bias"]].mean()),
            f"±{its.bias.sem():.1%}",
            f"{its.held.mean():.0%}",
            f"{its.width.mean():.2f}",
        ]
        for case, its in figures
    ]
    headers = "Set", "Gap", "Draws", "Predictions added up", "Bias", "Its standard error", "Ranges held", "Width"
    show(headers, lines)


if __name__ == "__main__":
    typer.run(main)
