"""The prediction for someone with other values or ties, or for a candidate. The graph is changed in memory alone."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from kithgraph.explanation import Explanation, around, case_of, explained, is_same, prediction_of, values_of
from kithgraph.what_if.ties import find_ends, with_ties
from kithgraph.what_if.values import Value, read_values, with_row, with_values
from kithgraph_core.errors import ConfigError
from kithgraph_core.graph import GraphData
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.find import Node, find_person
from kithgraph_flows.store.models import ModelStore

__all__ = ["Question", "Value", "WhatIf", "what_if"]

CAUTION = "This shows what is usual for such a person. It is not what the change would cause."
_CANDIDATE = "\uffffcandidate"
"""A key that no one has."""


class Scenario(NamedTuple):
    """People and context nodes are named as they are typed."""

    person: str | None
    values: list[Value]
    ties: list[tuple[str, str]]
    """A type and the other end."""


@dataclass(frozen=True)
class WhatIf(Explanation):
    """What `what-if --json` prints: an explanation of the changed person. A candidate has no `key`."""

    today: dict[str, Any] | None
    """The `prediction` with nothing changed, which `matches_written` is about."""
    changes: list[dict[str, Any]]
    """Each has a `name`, and what it is `from` and `to`."""
    ties: list[dict[str, Any]]
    """Each has a `type`, the other end's `label` and `name`, and whether it `replaces` the person's own."""
    new_values: list[str]
    """The properties in which the person would be unlike everyone whose value is known."""
    caution: str = CAUTION


def what_if(
    db: Database, store: ModelStore, run: RunRecord, question: Scenario, labels: tuple[str, ...], progress: Progress
) -> WhatIf:
    selection = run.selection
    if not (question.values or question.ties):
        raise ConfigError("Say what to change, with --set PROPERTY=VALUE or --tie TYPE:KEY.")
    known = None if question.person is None else find_person(db, selection, question.person, labels)
    person = known or _candidate(selection, labels)
    ends = find_ends(db, selection, person, question.ties)
    model, graph = around(db, store, run, [*filter(None, [known]), *(end.node for end in ends)], progress)
    today = prediction_of(case_of(run, model, graph, known)) if known else None
    graph = graph if known else _with_candidate(graph, person, selection)
    before = values_of(graph, person)
    values, unheard_of = read_values(db, model, graph, question.values, before)
    graph, replaced = with_ties(with_values(graph, person, values), person, ends)
    graph = with_row(graph, person, values, run.outlook.as_of) if run.outlook else graph
    case = case_of(run, model, graph.canonical(), person)
    found, new = explained(run, graph, person, case, progress), [*dict.fromkeys([*unheard_of, *case.new_values])]
    changed: dict[str, Any] = {
        "key": known and known.key,
        "prediction": found.prediction | {"unfamiliar": bool(new or found.prediction.get("unfamiliar"))},
        "matches_written": bool(today and is_same(today, found.written or {})),
    }
    return WhatIf(
        **vars(found) | changed,
        today=today,
        changes=[{"name": name, "from": before.get(name), "to": value} for name, value in values.items()],
        ties=[
            {"type": tie.type, "label": node.label, "name": node.name or node.key, "replaces": tie in replaced}
            for tie, node in ends
        ],
        new_values=new,
    )


def _candidate(selection: Selection, labels: tuple[str, ...]) -> Node:
    if selection.forecast:
        raise ConfigError("A forecast is made from someone's history, which a candidate lacks. Give a person's key.")
    first, *others = [label for label in selection.labels if label in labels] or selection.labels
    if others:
        raise ConfigError(f"A candidate may be {' or '.join([first, *others])}. Choose one with --label.")
    return Node(first, _CANDIDATE, -1, None, {})


def _with_candidate(graph: GraphData, person: Node, selection: Selection) -> GraphData:
    """They are one of those whom the target is about."""
    people = graph.nodes[person.label]
    keys = pd.Index([*people.index.tolist(), person.key], object, name=people.index.name)
    people = people.astype(dict.fromkeys(people.select_dtypes(["int64", "bool"]), object))
    people = people.reset_index(drop=True).reindex(range(len(keys))).set_axis(keys)
    graph = replace(graph, nodes=graph.nodes | {person.label: people}, element_ids={})
    return with_values(graph, person, {each.name: each.values[0] or None for each in selection.where})
