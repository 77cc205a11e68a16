"""Forecasts of leaving in simulated companies, whose next year is known: `python -m benchmarks.companies`."""

from datetime import date
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.harness import show
from kithgraph_core.choose import Surroundings, choose
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_core.graph import GraphData
from kithgraph_core.history import ROW, Cells, History, day_numbers
from kithgraph_gcn import pipeline

AS_OF = date(2025, 1, 1)
MONTHS = [date(year, month, 1) for year in range(2012, 2026) for month in range(1, 13)]
DATED = ["level", "salary", "allowance"]


def main(
    companies: Annotated[int, typer.Option(help="How many with random leavers, and half as many with causes.")] = 100,
    first: Annotated[int, typer.Option(help="The first seed. The method was settled on those before 1000.")] = 1000,
) -> None:
    cases = [(seed, 0.0) for seed in range(companies)] + [(companies + seed, 1.0) for seed in range(companies // 2)]
    found = pd.DataFrame([measure(first + seed, strength, with_history=bool(seed % 2)) for seed, strength in cases])
    lines = [
        [
            *case,
            str(len(its)),
            f"{its.stated.mean():.3f}",
            f"{its.true.mean():.3f}",
            f"{its.held.mean():.0%}",
            str(its.claims.sum()),
        ]
        for case, its in found.groupby(["leaving", "data"])
    ]
    show(["Leaving", "Data", "Companies", "Stated AUC", "True AUC", "Ranges held", "Claim skill"], lines)


def company(seed: int, strength: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives everyone with their true exit date, and a row for each hire, raise and promotion.

    Pay rises each April, an allowance each January, and a level now and then. With a `strength` of 0, none of it has
    to do with leaving. Otherwise overtime and a low level do. A third of the companies lose more people each spring,
    and half have purged their earlier leavers.
    """
    rng = np.random.default_rng(seed)
    size, rate, peak = int(rng.integers(700, 1500)), rng.uniform(0.008, 0.018), rng.choice([1, 1, 2.5])
    hired = rng.integers(len(MONTHS), size=size)
    overtime, level = rng.normal(size=size).round(2), rng.choice([1, 2, 3], size, p=[0.5, 0.3, 0.2])
    own, left, rows = rng.normal(0, rng.uniform(0.02, 0.15), size), np.full(size, None), []
    days = np.array([MONTHS[month].replace(day=int(rng.integers(1, 29))) for month in hired])
    for month, day in enumerate(MONTHS):
        here = (hired < month) & pd.isna(left)
        promoted = here & (level < 6) & (rng.random(size) < 0.01)
        level = level + promoted
        pay = 40_000 * np.exp(own + 0.18 * level + 0.035 * (day.year - 2012 - (day.month < 4)))
        values = {"level": level, "salary": pay.round(-2), "allowance": 500 + 50 * (day.year - 2012)}
        changed = promoted | (hired == month) | (here & (day.month in (1, 4)))
        rows.append(pd.DataFrame({"id": range(size), "day": np.where(here, day, days), **values})[changed])
        risk = rate * (peak if day.month <= 3 else 1) * np.exp(strength * (0.6 * overtime - 0.3 * (level - 2)))
        for person in np.flatnonzero(here & (rng.random(size) < risk)):
            left[person] = day.replace(day=int(rng.integers(2, 29)))
    people = pd.DataFrame({"hire_date": days, "exit_date": left, "overtime": overtime}).rename_axis("id")
    people["department"] = rng.choice(["Sales", "Support", "Research", "Legal"], size)
    purged = pd.to_datetime(people.exit_date) < pd.Timestamp(rng.choice(["2000", "2019"]))
    people = people[(people.hire_date < AS_OF) & ~(purged & (rng.random(size) > 0.01))]
    rows = pd.concat(rows, ignore_index=True)
    return people, rows[(rows.day < AS_OF) & rows.id.isin(people.index)]


def measure(seed: int, strength: float, *, with_history: bool) -> dict[str, object]:
    people, rows = company(seed, strength)
    exits = pd.to_datetime(people.exit_date)
    roster = people.assign(exit_date=people.exit_date.where(exits < pd.Timestamp(AS_OF), None))
    roster = roster.join(rows.groupby("id")[DATED].last())
    cells = {name: Cells.of(rows[name]) for name in DATED}
    dated = History.in_order(
        {"P": roster.index}, roster.index.get_indexer(rows.id), day_numbers(rows.day, ""), ROW, cells
    )
    graph = GraphData("id", ("P",), {"P": roster}, {}, history=dated if with_history else None)
    config = TargetConfig(event="exit_date", within=("90d", "180d", "365d")[seed % 3], as_of=AS_OF)
    around = Surroundings(has_states=with_history)
    selection = choose(graph.labels, "id", "leaves", {"id", *roster}, (), GraphConfig(), config, around)
    model = pipeline.fit(graph, selection, config)
    written = pipeline.predict(model, graph)
    said, outlook = written.frames["P"].leaves_predicted_probability, written.forecast.outlook
    left = exits[said.index] < pd.Timestamp(outlook.until)
    return {
        "leaving": "has causes" if strength else "is random",
        "data": "history" if with_history else "roster",
        "stated": model.evaluation.scores["model"].metrics["auc"],
        "true": roc_auc_score(left, said),
        "held": outlook.total.low <= left.sum() <= outlook.total.high,
        "claims": "do not rely" not in model.evaluation.verdict,
        "left out": [each.name for each in model.selection.left_out],
    }


if __name__ == "__main__":
    typer.run(main)
