"""Totals by group, from what a run wrote or from frames. They are as confidential as the target, so none is stored."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd

from kithgraph_core.errors import ConfigError, require
from kithgraph_core.graph import GraphData
from kithgraph_core.groups import group_names
from kithgraph_core.matching import one_or_list
from kithgraph_core.model import Model
from kithgraph_core.selection import Relation, Selection

Naming = Callable[[str], str]
"""Gives the property that names the nodes of a context label."""
_SEVERAL = 0.5  # of the people with a tie to a person may have several: past that it leads to friends, not to a manager


def as_names(by: str | Sequence[str]) -> list[str]:
    return [by] if isinstance(by, str) else [*by]


def can_be_added(selection: Selection) -> bool:
    """Says whether a target has totals. Ties between people have none, and a forecast has its own expected numbers."""
    return not (selection.forecast or (selection.link and not selection.link.context))


def require_totals(selection: Selection) -> None:
    if selection.forecast:
        raise ConfigError(f"'{selection.target}' is a forecast. `kithgraph run --by` gives its expected numbers.")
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
        groups = group_names(_other_ends(graph, ties, name, naming) if ties else people[name])
        is_input = {*ties} <= {*selection.relations} if ties else name in selection.features
        # The target's own values, or its predictions, would sort people by their errors.
        groupings.append(Grouping(name, groups, is_input or name.startswith(selection.target)))
    found = pipeline.totals(model, graph, estimates, groupings)
    found.attrs |= {"target": selection.target, "by": [each.name for each in groupings]}
    return found


def ties_named(
    name: str, properties: Collection[str], relations: Collection[Relation], labels: tuple[str, ...]
) -> list[Relation]:
    """Gives the kinds of tie that `name` stands for, which are none if it is a property."""
    own = [tie for tie in relations if not tie.is_between_context(labels)]
    known = {*properties, *(each for tie in own for each in tie.names(labels))}
    require([name], known, f"No {' or '.join(labels)} has a property or relationship")
    return [] if name in properties else [tie for tie in own if name in tie.names(labels)]


def _other_ends(graph: GraphData, ties: list[Relation], name: str, naming: Naming) -> pd.Series:
    """Gives the name or key at each person's other end. Between people, that is the end they have one of."""
    ways = []
    for backwards in (False, True):
        parts = []
        for tie in ties:
            ends = [(tie.source, graph.edges[tie].source), (tie.target, graph.edges[tie].target)]
            is_turned = tie.source not in graph.labels or (backwards and tie.target in graph.labels)
            (label, rows), (other, others) = ends[::-1] if is_turned else ends
            nodes = graph.nodes[other]
            names = nodes.index if other in graph.labels or naming(other) not in nodes else nodes[naming(other)]
            parts.append(pd.DataFrame({"row": rows + graph.first_row(label), "end": names.to_numpy(object)[others]}))
        ways.append(pd.concat(parts).drop_duplicates().set_index("row")["end"])
    ends_of = min(ways, key=lambda each: each.index.duplicated().sum())
    several = ends_of.index.duplicated(keep=False)
    if (
        not any(tie.context(graph.labels) for tie in ties)
        and ends_of.index[several].nunique() > _SEVERAL * ends_of.index.nunique()
    ):
        raise ConfigError(
            f"A type groups people by the one person it leads to, such as a manager, but most have several {name} "
            "ties. Choose another --by."
        )
    lists = ends_of[several].groupby(level=0).agg(lambda its: one_or_list([*its]))
    return pd.concat([ends_of[~several], lists]).reindex(np.arange(graph.people_count))
