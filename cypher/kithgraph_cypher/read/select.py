"""From the config and the database's schema to a `Selection`."""

from collections.abc import Collection
from dataclasses import replace

from kithgraph_core.choose import Surroundings, choose
from kithgraph_core.choose_records import records_of
from kithgraph_core.config import Config, GraphConfig, TargetConfig
from kithgraph_core.date_names import names_a_beginning
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.imports import EarlierImport, earlier_imports
from kithgraph_core.name_screens import names_a_key
from kithgraph_core.naming import FORMERLY, SAMPLE_LABEL, USUAL_KEY, USUAL_LABEL
from kithgraph_core.person_names import naming_properties
from kithgraph_core.selection import Detail, Relation, Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read import own_cypher, schema
from kithgraph_cypher.read.history import has_states
from kithgraph_cypher.read.surroundings import surroundings


def select(db: Database, config: Config, target: str, remembered: Collection[str] = ()) -> Selection:
    """What `target` reads, judged by names alone. An exclusion that is only `remembered` may name what has gone."""
    graph, target_config = config.graph, config.targets.get(target, TargetConfig())
    labels = people_labels(db, graph, learnt_from := target_config.learnt_from(target))
    properties, relations = offered(db, labels, graph.people_query, graph.relationships_query)
    if graph.people_query:
        key = graph.key or _default_key(db, labels, properties, USUAL_KEY)
        own_cypher.columns(db, graph.people_query, "people_query", [key, *(["label"] if labels[1:] else [])])
    else:
        key = graph.key or _default_key(db, labels, properties)
    if graph.relationships_query:
        names = {*own_cypher.columns(db, graph.relationships_query, own_cypher.TIES)} - {*own_cypher.TIE_COLUMNS}
        around = Surroundings({Detail("tie", tie.type, name) for tie in relations for name in names})
    else:
        relations, around = _with_history(db, labels, relations, target, target_config, graph)
    if not (graph.people_query or learnt_from in {*properties, *(tie.type for tie in relations)}):
        records = records_of(learnt_from, labels, properties, relations, around.details, graph)
        properties, around = properties | {*(records.names if records else ())}, replace(around, records=records)
    if graph.people_query and learnt_from not in {tie.type for tie in relations}:
        own_cypher.columns(db, graph.people_query, "people_query", [learnt_from])
    return choose(labels, key, target, properties, relations, graph, target_config, around, remembered)


def _with_history(
    db: Database,
    labels: tuple[str, ...],
    relations: Collection[Relation],
    target: str,
    config: TargetConfig,
    graph: GraphConfig,
) -> tuple[Collection[Relation], Surroundings]:
    """Former ties are no kind of their own. For a forecast, they give the present kind its start and its end."""
    if not has_states(db, labels):
        return relations, surroundings(db, labels, relations, target)
    ended = {tie.type.removeprefix(FORMERLY) for tie in relations if tie.type.startswith(FORMERLY)}
    relations = [tie for tie in relations if not tie.type.startswith(FORMERLY)]
    around = surroundings(db, labels, relations, target)
    dates = {Detail("tie", kind, name) for kind in ended for name in ("since", "until") if config.within}
    return relations, replace(around, details={*around.details, *dates}, has_states=not graph.people_query)


def offered(
    db: Database, labels: tuple[str, ...], people_query: str | None, relationships_query: str | None
) -> tuple[set[str], Collection[Relation]]:
    """The people's properties and the kinds of tie that can be read, perhaps through the user's own queries."""
    if people_query:
        properties = set(own_cypher.columns(db, people_query, "people_query")) - ({"label"} if labels[1:] else set())
    else:
        properties = schema.property_names(db, labels)
    if relationships_query:
        return properties, set(own_cypher.tie_rows(db, relationships_query, labels)[1])
    return properties, schema.relations(db, labels)


def people_labels(
    db: Database, graph: GraphConfig, target: str = "", imported: Collection[str] = ()
) -> tuple[str, ...]:
    """The configured labels; else the one that has `target`, or Person; else the one that was `imported`.

    The sample's is the last choice.
    """
    known = list(schema.label_counts(db))
    if not known:
        raise DataError("The database holds no people. Load some with `kithgraph import`, or try `kithgraph demo`.")
    for label in graph.label:
        if label not in known:
            raise ConfigError(f"No node has the label '{label}'. {near_miss(label, known)}")
    if graph.label or not known[1:]:
        return tuple(sorted({*graph.label} or known))
    if USUAL_LABEL in known and schema.has_property(db, USUAL_LABEL, target):
        return (USUAL_LABEL,)
    having = [label for label in known if label != USUAL_LABEL and schema.has_property(db, label, target)]
    having = [label for label in having if USUAL_LABEL not in known or not _is_a_record(db, label)]
    if not having and target in schema.relationship_types(db):
        having = [label for label in known if db.read(query("schema/leaving", label=label, type=target))[0]["ties"]]
        # A type may as well lead to people, as EMPLOYS does.
        if USUAL_LABEL in known and db.read(query("extract/arriving", label=USUAL_LABEL, type=target))[0]["ties"]:
            having.append(USUAL_LABEL)
        having = [USUAL_LABEL] if USUAL_LABEL in having else having
    candidates = having or ([USUAL_LABEL] if USUAL_LABEL in known else known)
    candidates = [label for label in candidates if label != SAMPLE_LABEL] or candidates
    if candidates[1:] and len(own := [label for label in candidates if label in imported]) == 1:
        return (own[0],)
    if candidates[1:]:
        names = ", ".join(f"'{label}'" for label in candidates)
        clue = f"'{target}' is on {names}" if having else f"there is no '{USUAL_LABEL}', but there are {names}"
        raise ConfigError(f"It is not clear who the people are: {clue}. Name one or more with --label.")
    return (candidates[0],)


def _is_a_record(db: Database, label: str) -> bool:
    """Whether `label` is of dated nodes beside people, such as their employments, and not of people of its own."""
    is_beside = any(label in tie[::2] and USUAL_LABEL in tie[::2] for tie in schema.relations(db, (USUAL_LABEL,)))
    names = schema.property_names(db, (label,)) if is_beside else set()
    return (
        any(map(names_a_beginning, names))
        and not naming_properties(names)
        and not schema.has_property(db, label, USUAL_KEY)
    )


def standing_imports(db: Database) -> dict[str, EarlierImport]:
    """By label, what the imports of the people who are still there were told. The latest is last."""
    found = earlier_imports(db.identity())
    return {label: each for label, each in found.items() if schema.has_property(db, label, each.key)}


def _default_key(db: Database, labels: tuple[str, ...], properties: Collection[str], otherwise: str = "") -> str:
    if USUAL_KEY in properties:
        return USUAL_KEY
    if key := next((name for name in schema.unique_properties(db, labels) if name in properties), otherwise):
        return key
    if len(keys := [*filter(names_a_key, properties)]) == 1:
        return keys[0]
    raise ConfigError(
        f"People need a key, but {' or '.join(labels)} has no '{USUAL_KEY}' and no uniqueness constraint. "
        f"Name one with --key. {near_miss(USUAL_KEY, properties)}"
    )
