"""Totals by group, from what a run wrote or from frames. They are as confidential as the target, so none is stored."""

from collections.abc import Sequence

import pandas as pd

from kithgraph_core.errors import ConfigError
from kithgraph_core.graph import GraphData
from kithgraph_core.groups import Naming, group_names, other_ends, ties_named
from kithgraph_core.model import Model
from kithgraph_core.selection import Selection


def as_names(by: str | Sequence[str]) -> list[str]:
    return [by] if isinstance(by, str) else [*by]


def can_be_added(selection: Selection) -> bool:
    """Says whether a target has totals. Ties between people have none."""
    return not (selection.link and not selection.link.context)


def require_totals(selection: Selection) -> None:
    if not can_be_added(selection):
        raise ConfigError(
            f"Totals are of values, and '{selection.target}' is of ties between people. Name another target."
        )


def of_graph(model: Model, graph: GraphData, estimates: bytes, by: Sequence[str], naming: Naming) -> pd.DataFrame:
    from kithgraph_gcn import pipeline
    from kithgraph_gcn.problems.base import Grouping

    people = pd.concat(
        [graph.nodes[label].astype(object).rename_axis(graph.key).reset_index() for label in graph.labels]
    )
    selection, groupings = model.selection, []
    for name in dict.fromkeys(by):
        ties = ties_named(name, people.columns, graph.edges, graph.labels)
        groups = group_names(other_ends(graph, ties, name, naming) if ties else people[name])
        is_input = {*ties} <= {*selection.relations} if ties else name in selection.features
        # The target's own values, or its predictions, would sort people by their errors.
        groupings.append(Grouping(name, groups, is_input or name.startswith(selection.target)))
    found = pipeline.totals(model, graph, estimates, groupings)
    found.attrs |= {"target": selection.target, "by": [each.name for each in groupings]}
    return found
