"""Forecasts of amounts and of ties' properties: `python -m benchmarks.questions FOLDER`. See docs/accuracy.md."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

import kithgraph
from benchmarks.forecasts import SETS
from benchmarks.harness import show

RACES = [f"{year}-{month:02}-01" for year in range(2010, 2014) for month in (5, 7, 9)]
QUESTIONS = [
    ("f1", "any(RACED.finished = false)", 30, lambda its: ~its.finished.all()),
    ("f1", "mean(RACED.position)", 60, lambda its: its.position.mean()),
    ("collegemsg", "count(MESSAGED)", 30, lambda its: its.size()),
    ("lahman", "sum(PLAYED_FOR.games)", 365, lambda its: its.games.sum()),
]


def main(
    folder: Path,
    row: Annotated[list[int] | None, typer.Option(help="A question's place in the table, from 0.")] = None,
    earlier: Annotated[int, typer.Option(help="Days by which all dates are moved back, to choose settings on.")] = 0,
) -> None:
    lines = []
    for name, text, window, answer in (QUESTIONS[at] for at in row or range(len(QUESTIONS))):
        (people, ties, context), parts, seconds = load(folder / name), [], []
        for day in pd.to_datetime(RACES if name == "f1" else SETS[name].dates) - pd.Timedelta(days=earlier):
            if name != "f1" or not parts:
                started, asked = time.perf_counter(), {"forecast": text, "within": f"{window}d", "as_of": day.date()}
                model = kithgraph.fit(people, ties, context=context, target="x", **asked)
                seconds.append(time.perf_counter() - started)
            found = model.predict(people, ties, context=context, as_of=day.date()).set_index("id")
            ages = (ties.time - day) / pd.Timedelta(days=1)
            active = ties.source[ages.between(-30 if name == "collegemsg" else -365, 0, inclusive="left")].unique()
            truth = answer(ties[ages.between(0, window, inclusive="left")].groupby("source"))
            truth = truth.reindex(active, fill_value=0) if name != "f1" else truth[truth.index.isin(active)].dropna()
            parts.append(found.loc[truth.index].assign(truth=truth))
        lines.append([name, text, *scores(pd.concat(parts)), f"{np.mean(seconds):.0f} s"])
    show(["Set", "Forecast", "Score", "Coverage", "Means added up / truth", "A fit"], lines)


def load(source: Path) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, pd.DataFrame] | None]:
    people = pd.read_csv(source / "people.csv")
    if source.name == "collegemsg":
        return people, pd.read_csv(source / "relationships.csv", parse_dates=["time"]), None
    file, label, kind = ("results", "Event", "RACED") if source.name == "f1" else ("seasons", "Team", "PLAYED_FOR")
    ties = pd.read_csv(source / f"{file}.csv", parse_dates=["time"]).rename(columns={"id": "source", label: "target"})
    nodes = pd.DataFrame({"id": ties.target.unique()}) if source.name == "f1" else pd.read_csv(source / "teams.csv")
    return people, ties.assign(type=kind, target_label=label), {label: nodes}


def scores(found: pd.DataFrame) -> list[str]:
    if "x_predicted_probability" in found:
        return [f"AUC {roc_auc_score(found.truth.astype(bool), found.x_predicted_probability):.3f}", "", ""]
    # Someone who had left by the day has no forecast, which is to say 0.
    value, low, high, mean = (
        found[f"x_predicted{it}"].astype(float).fillna(0) for it in ("", "_low", "_high", "_mean")
    )
    error, held = (value - found.truth).abs().mean(), found.truth.between(low, high).mean()
    asked = (value - found.truth)[found.x_predicted.notna()].abs().mean()
    return [
        f"mean error {error:.2f}, and {asked:.2f} for those who were asked",
        f"{held:.1%}",
        f"{mean.sum() / found.truth.sum():.2f}",
    ]


if __name__ == "__main__":
    typer.run(main)
