"""Totals by group, from what a run wrote or from frames. They are as confidential as the target, so none is stored."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kithgraph_core.config import GraphConfig
from kithgraph_core.errors import ConfigError, DataError, require
from kithgraph_core.graph import GraphData
from kithgraph_core.groups import group_names
from kithgraph_core.matching import one_or_list, spelled
from kithgraph_core.model import Model
from kithgraph_core.naming import LABEL_COLUMN
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Detail, Relation, Selection, Values
from kithgraph_core.staff import Stays, currencies_among
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.select import offered
from kithgraph_cypher.read.surroundings import naming_of
from kithgraph_flows.store.models import ModelStore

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


def from_neo4j(db: Database, store: ModelStore, run: RunRecord, by: Sequence[str], config: GraphConfig) -> pd.DataFrame:
    """Reads today's known values and groups, and adds the estimates that `run` wrote."""
    require_totals(run.selection)
    model, estimates = store.load(run.model_id or run.id), store.load_estimates(run.id)
    if not estimates:
        raise DataError(
            f"The estimates of run {run.id} are not in {store.files.url()}. Run `kithgraph predict`, or set [store] "
            "url to where they were saved."
        )
    selection, stored = model.selection, StoredNames(db)
    if config.end is not None:
        selection = selection.model_copy(update={"end": config.end and stored(config.end)})
    properties, relations = offered(db, selection.labels, selection.people_query, selection.relationships_query)
    require(filter(None, [selection.end]), properties, f"No {' or '.join(selection.labels)} has a property")
    by = [name if name in properties else stored.of_input(name) for name in by]
    ties = {tie for name in by for tie in _ties_named(name, properties, relations, selection.labels)}
    context = {label: tie.type for tie in ties if (label := tie.context(selection.labels))}
    names = {label: naming_of(db, label, kind) for label, kind in context.items()}
    wanted = *by, *model.evaluation.units, *Stays.among(properties, selection.end).names
    wanted += currencies_among(properties, selection.target)
    reading = {
        "features": tuple(name for name in dict.fromkeys(wanted) if name in properties - {selection.key}),
        "relations": tuple(sorted(ties)),
        "details": tuple(Detail("node", *each) for each in names.items()),
        **dict.fromkeys(("audit", "stays"), ()),
        **dict.fromkeys(("split", "weight", *["relationships_query"] * (not ties)), None),
    }
    graph = extract(db, selection.model_copy(update=reading))
    if config.label and selection.labels[1:]:  # Of a model for several labels, some may be asked for.
        only = Values(name=LABEL_COLUMN, values=tuple(map(spelled, config.label)))
        selection = selection.model_copy(update={"where": (*selection.where, only)})
    found = of_graph(replace(model, selection=selection), graph, estimates, by, names.__getitem__)
    if (record := run.track_record) and record.widening > 1:
        found.attrs["notes"].append("The ranges are widened, since earlier estimates did worse than was promised.")
    return found


def of_graph(model: Model, graph: GraphData, estimates: bytes, by: Sequence[str], naming: Naming) -> pd.DataFrame:
    from kithgraph_gcn import pipeline
    from kithgraph_gcn.problems.base import Grouping

    people = pd.concat(
        [graph.nodes[label].astype(object).rename_axis(graph.key).reset_index() for label in graph.labels]
    )
    selection, groupings = model.selection, []
    for name in dict.fromkeys(by):
        ties = _ties_named(name, people.columns, graph.edges, graph.labels)
        groups = group_names(_other_ends(graph, ties, name, naming) if ties else people[name])
        is_input = {*ties} <= {*selection.relations} if ties else name in selection.features
        # The target's own values, or its predictions, would sort people by their errors.
        groupings.append(Grouping(name, groups, is_input or name.startswith(selection.target)))
    found = pipeline.totals(model, graph, estimates, groupings)
    found.attrs |= {"target": selection.target, "by": [each.name for each in groupings]}
    return found


def _ties_named(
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
