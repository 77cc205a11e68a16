"""Totals from Neo4j: today's known values and groups, with the estimates that a run wrote."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from kithgraph.totals import of_graph, require_totals
from kithgraph_core.config import GraphConfig
from kithgraph_core.errors import DataError, require
from kithgraph_core.groups import ties_named
from kithgraph_core.matching import spelled
from kithgraph_core.naming import LABEL_COLUMN
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Detail, Values
from kithgraph_core.staff import Stays, currencies_among
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.extract import extract
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.select import offered
from kithgraph_cypher.read.surroundings import naming_of
from kithgraph_flows.store.models import ModelStore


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
    properties |= {*(selection.records.names if selection.records else ())}
    require(filter(None, [selection.end]), properties, f"No {' or '.join(selection.labels)} has a property")
    by = [name if name in properties else stored.of_input(name) for name in by]
    ties = {tie for name in by for tie in ties_named(name, properties, relations, selection.labels)}
    context = {label: tie.type for tie in ties if (label := tie.context(selection.labels))}
    names = {label: naming_of(db, label, kind) for label, kind in context.items()}
    wanted = *by, *model.evaluation.units, *Stays.among(properties, selection.end).names
    wanted += currencies_among(properties, selection.target)
    reading = {
        "features": tuple(name for name in dict.fromkeys(wanted) if name in properties - {selection.key}),
        "relations": tuple(sorted(ties)),
        "details": tuple(Detail("node", *each) for each in names.items()),
        "history": False,
        **dict.fromkeys(("audit", "stays", "dates", "measured"), ()),
        **dict.fromkeys(("split", "weight", "forecast", *["relationships_query"] * (not ties)), None),
    }
    graph = extract(db, selection.model_copy(update=reading))
    if config.label and selection.labels[1:]:  # Of a model for several labels, some may be asked for.
        only = Values(name=LABEL_COLUMN, values=tuple(map(spelled, config.label)))
        selection = selection.model_copy(update={"where": (*selection.where, only)})
    found = of_graph(replace(model, selection=selection), graph, estimates, by, names.__getitem__)
    if (record := run.track_record) and record.widening > 1:
        found.attrs["notes"].append("The ranges are widened, since earlier estimates did worse than was promised.")
    return found
