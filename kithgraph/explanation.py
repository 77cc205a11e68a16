"""What moved one person's prediction, on the graph that is in Neo4j now."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from kithgraph_core.naming import output_name
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.reach import find_person, read_reach
from kithgraph_flows.store.models import ModelStore

_ROUNDING = 1e-3
"""Sums in another order differ by far less than this share of an interval, or of a probability."""


@dataclass(frozen=True)
class Explanation:
    """What `explain --json` prints. It holds the person's own values, and no one else's."""

    target: str
    task: str
    label: str
    key: Any
    model: str
    prediction: dict[str, Any]
    """`value`, and `low` and `high` or the like."""
    written: dict[str, Any] | None
    matches_written: bool
    properties: list[dict[str, Any]]
    through_ties: list[dict[str, Any]]
    """Properties of context nodes and of ties. They may be someone else's, so their values are not given."""
    neighbours: list[dict[str, Any]]
    degree: int
    all_ties: float


def explain(
    db: Database, store: ModelStore, run: RunRecord, typed: str, labels: tuple[str, ...], progress: Progress
) -> Explanation:
    target, person = run.selection.target, find_person(db, run.selection, typed, labels)
    progress("Loading the model")
    model = store.load(run.model_id or run.id)
    from kithgraph_gcn import pipeline

    progress("Reading the graph around the person")
    graph = read_reach(db, model.selection, person, pipeline.reach(model))
    progress("Trying the prediction without each property and neighbour")
    found = pipeline.explain(model, graph, person.label, person.key, run.outlook.as_of if run.outlook else None)
    frame = graph.nodes[person.label]
    (own,) = frame.iloc[[frame.index.get_loc(person.key)]].to_dict("records")
    now = {suffix[1:] or "value": value for suffix, value in found.prediction.items()}
    written = {name.removeprefix(output_name(target))[1:] or "value": value for name, value in person.written.items()}
    return Explanation(
        target=target,
        task=model.evaluation.task,
        label=person.label,
        key=person.key,
        model=run.model_id or run.id,
        prediction=now,
        written=written or None,
        matches_written=_same(now, written),
        properties=[
            {"name": name, "value": _held(own.get(name, person.label)), "effect": effect}
            for name, effect in found.properties.items()
            if name not in found.through_ties
        ],
        through_ties=[
            {"name": name, "effect": effect} for name, effect in found.properties.items() if name in found.through_ties
        ],
        neighbours=[asdict(neighbour) for neighbour in found.neighbours],
        degree=found.degree,
        all_ties=found.all_ties,
    )


def _same(now: dict[str, Any], written: dict[str, Any]) -> bool:
    def alike(ours: Any, theirs: Any, slack: float) -> bool:
        if isinstance(ours, list) != isinstance(theirs, list):
            return False
        if isinstance(ours, list) and {*map(type, ours + theirs)} == {float}:
            return len(ours) == len(theirs) and all(abs(a - b) <= slack for a, b in zip(ours, theirs, strict=True))
        if isinstance(ours, list):
            return {*ours} == {*theirs}
        return bool(abs(ours - theirs) <= slack if slack and isinstance(ours, int | float) else ours == theirs)

    width = now["high"] - now["low"] if {"low", "high"} <= now.keys() else 0
    return now.keys() <= written.keys() and all(
        alike(value, written[part], _ROUNDING * (width or part != "value")) for part, value in now.items()
    )


def _held(value: Any) -> Any:
    return None if pd.isna(value) is True else value
