"""Generated histories: a roster with leavers, and a chat whose users fall silent."""

import numpy as np
import pandas as pd

import kithgraph
from kithgraph.frames import graph_of, surroundings
from kithgraph_core.choose import choose
from kithgraph_core.config import GraphConfig, TargetConfig
from kithgraph_gcn import pipeline

END = pd.Timestamp("2025-01-01")
LEAVES = {"target": "leaves", "event": "exit_date", "within": "180d", "as_of": END.date()}
QUIET = {"target": "quiet", "silent": "MESSAGED", "within": "30d", "as_of": END.date()}


def days(count):
    return pd.to_timedelta(count, "D")


def roster(size=900, seed=0, strength=1.0, contagion=0.0, years=4):
    """Hires come steadily, and each leaves sooner the more overtime they do. It goes on for a year past `END`."""
    rng, span = np.random.default_rng(seed), 365 * years
    hired, overtime = rng.integers(-span - 700, 365, size), rng.normal(size=size).round(2)
    temporary, team = rng.random(size) < 0.15, rng.integers(size // 15, size=size)
    left = np.full(size, np.nan)
    for day in range(-span, 365, 30):
        unsettled = np.bincount(team, (left >= day - 240), size)[team] > 0
        risk = 0.012 * np.exp(strength * (0.9 * overtime + 1.2 * temporary) + contagion * (unsettled - 0.8))
        leaves = (hired < day) & np.isnan(left) & (rng.random(size) < risk)
        left[leaves] = day + rng.integers(30, size=leaves.sum())
    people = pd.DataFrame(
        {
            "id": range(size),
            "hire_date": END + days(hired),
            "exit_date": END + days(left),
            "overtime": overtime,
            "contract": np.where(temporary, "temporary", "permanent"),
            "department": np.array(["Sales", "Support", "Research", "Legal"])[team % 4],
        }
    )
    source = np.repeat(people.id.to_numpy(), 4)
    target = [rng.choice(np.flatnonzero(team == team[person])) for person in source]
    return people, pd.DataFrame({"source": source, "target": target, "type": "WORKS_WITH"}).drop_duplicates()


def chat(size=400, seed=0):
    """Each user writes at a rate of their own, until they stop. It goes on for two months past `END`."""
    rng = np.random.default_rng(seed)
    joined, stays, rate = rng.integers(-300, 50, size), rng.exponential(120, size), rng.lognormal(-2, 1, size)
    source = np.repeat(np.arange(size), rng.poisson(rate * stays))
    time = END + days(joined[source] + rng.random(len(source)) * stays[source]).round("s")
    ties = pd.DataFrame({"source": source, "target": rng.integers(size, size=len(source)), "time": time})
    return pd.DataFrame({"id": range(size)}), ties[ties.time < END + days(60)].assign(type="MESSAGED")


def as_exported(people, ties, day=END):
    """What a database held on that day."""
    if "hire_date" in people:
        people = people[people.hire_date < day].assign(exit_date=people.exit_date.where(people.exit_date < day))
    ties = ties[
        ties.source.isin(people.id)
        & (ties.target.isin(people.id) | ties.get("target_label", pd.Series(index=ties.index)).notna())
    ]
    return people, ties[~(ties.time >= day)] if "time" in ties else ties


def forecast(people, ties, question=LEAVES, **settings):
    return kithgraph.fit(people, ties, **{"epochs": 40} | question | settings)


def dataset(people, ties, question=LEAVES, context=None, graph=None, **settings):
    settings, data = question | settings, graph_of(people, ties, "id", None, context=context)
    target, config = settings.pop("target"), TargetConfig(**settings)
    chosen = choose(
        data.labels, "id", target, [*people], data.edges, GraphConfig(**graph or {}), config, surroundings(data)
    )
    return pipeline.prepare(data, chosen, config)
