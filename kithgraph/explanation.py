"""What moved one person's prediction, on the graph that is in Neo4j now."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from kithgraph_core.graph import GraphData
from kithgraph_core.matching import spelled
from kithgraph_core.model import Model
from kithgraph_core.naming import LABEL_COLUMN, output_name
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.find import Node, find_person
from kithgraph_cypher.read.reach import read_reach
from kithgraph_flows.store.models import ModelStore

if TYPE_CHECKING:
    from kithgraph_gcn.evaluation.explain import Case

_ROUNDING = 1e-3
"""Sums in another order differ by far less than this share of an interval, or of a probability."""


@dataclass(frozen=True)
class Explanation:
    """What `explain --json` prints. It holds the person's own values, and no one else's."""

    target: str
    task: str
    label: str
    key: Any
    name: str | None
    recorded: Any
    """The value that the graph has for the target, if any."""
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
    person = find_person(db, run.selection, typed, labels)
    model, graph = around(db, store, run, [person], progress)
    return explained(run, graph, person, case_of(run, model, graph, person), progress)


def around(
    db: Database, store: ModelStore, run: RunRecord, nodes: list[Node], progress: Progress
) -> tuple[Model, GraphData]:
    """The run's model, and as much of today's graph as it reads around `nodes`."""
    progress("Loading the model")
    model = store.load(run.model_id or run.id)
    from kithgraph_gcn import pipeline

    progress("Reading the graph around the person")
    return model, read_reach(db, model.selection, nodes, pipeline.reach(model))


def case_of(run: RunRecord, model: Model, graph: GraphData, person: Node) -> "Case":
    from kithgraph_gcn import pipeline

    as_of, widening = run.outlook.as_of if run.outlook else None, run.track_record.widening if run.track_record else 1
    return pipeline.case(model, graph, person.label, person.key, as_of, widening)


def prediction_of(case: "Case") -> dict[str, Any]:
    return {suffix[1:] or "value": value for suffix, value in case.prediction.items()}


def values_of(graph: GraphData, person: Node) -> dict[str, Any]:
    """Those that the person has."""
    frame = graph.nodes[person.label]
    (own,) = frame.iloc[[frame.index.get_loc(person.key)]].to_dict("records")
    return {name: value for name, value in own.items() if pd.isna(value) is not True}


def explained(run: RunRecord, graph: GraphData, person: Node, case: "Case", progress: Progress) -> Explanation:
    from kithgraph_gcn.evaluation import explain as explaining

    progress("Trying the prediction without each property and neighbour")
    found, target = explaining.explain(case), run.selection.target
    own, now = values_of(graph, person) | {LABEL_COLUMN: person.label}, prediction_of(case)
    written = {name.removeprefix(output_name(target))[1:] or "value": value for name, value in person.written.items()}
    recorded = None if run.selection.forecast else own.get(target)
    assert run.evaluation
    return Explanation(
        target=target,
        task=run.evaluation.task,
        label=person.label,
        key=person.key,
        name=person.name,
        recorded=None if spelled(recorded) in run.selection.codes(target) else recorded,
        model=run.model_id or run.id,
        prediction=now,
        written=written or None,
        matches_written=is_same(now, written),
        properties=[
            {"name": name, "value": own[name] if name in own else case.value_of(name), "effect": effect}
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


def is_same(now: dict[str, Any], written: dict[str, Any]) -> bool:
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
