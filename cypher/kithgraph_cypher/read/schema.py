"""What a database holds: labels, properties, keys and relations."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from kithgraph_core.name_screens import label_precedence
from kithgraph_core.naming import OWN_LABELS, SAMPLE_LABEL, STATE_LABEL, USUAL_LABEL
from kithgraph_core.selection import Relation, within_reach
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read.values import plain_values

DISTINCT_SAMPLE = 10_000  # people: enough to tell a category from a name


@dataclass(frozen=True)
class Property:
    name: str
    types: tuple[str, ...]
    """Cypher's names, the commonest first: `INTEGER`, `STRING`, `DATE`, `LIST<FLOAT>` and so on."""
    count: int
    """How many people have it."""
    fill: float
    distinct: int
    """How many different values the first `DISTINCT_SAMPLE` of them have."""


@dataclass(frozen=True)
class Schema:
    labels: tuple[str, ...]
    people: int
    properties: dict[str, Property]
    keys: tuple[str, ...]
    """Properties that could be the key: `id` first, then the constrained ones, then others that look unique."""
    relations: tuple[Relation, ...]


def describe(db: Database, labels: tuple[str, ...]) -> Schema:
    """All about the people with `labels`. It reads every value, which a run never needs to."""
    people = db.read(query("schema/people", labels=labels))[0]["people"]
    types: dict[str, Counter[str]] = {}
    for name, kind, count in db.read(query("schema/property_types", labels=labels)):
        types.setdefault(name, Counter())[kind.replace(" NOT NULL", "")] += count
    properties = {
        name: Property(name, tuple(kinds), kinds.total(), kinds.total() / people, _distinct(db, labels, name))
        for name, kinds in sorted(types.items())
    }
    constrained = unique_properties(db, labels)
    keys = [
        found.name
        for found in properties.values()
        if found.count == people
        and {*found.types} <= {"INTEGER", "STRING", "UUID"}
        and all(_distinct(db, (label,), found.name) == min(node_count(db, label), DISTINCT_SAMPLE) for label in labels)
    ]
    keys.sort(key=lambda name: (name != "id", name not in constrained))
    return Schema(labels, people, properties, tuple(keys), relations(db, labels))


def label_counts(db: Database) -> dict[str, int]:
    """How many nodes each label has, the product's own labels aside."""
    names = sorted(label for (label,) in db.read(query("schema/labels")) if label not in (*OWN_LABELS, STATE_LABEL))
    return {label: count for label in names if (count := node_count(db, label))}


def property_names(db: Database, labels: tuple[str, ...]) -> set[str]:
    return {name for (name,) in db.read(query("schema/property_names", labels=labels))}


def property_tokens(db: Database) -> set[str]:
    """Every property name that was ever stored. What is not among them need not be looked for."""
    return {name for (name,) in db.read(query("schema/property_tokens"))}


def relationship_types(db: Database) -> set[str]:
    return {name for (name,) in db.read(query("schema/types"))}


def has_property(db: Database, label: str, name: str) -> bool:
    return bool(name and db.read(query("schema/has_property", label=label, name=name)))


def stored_values(db: Database, labels: tuple[str, ...], name: str) -> list[Any]:
    """The different values of a property, or items of its lists: up to `DISTINCT_SAMPLE`."""
    return plain_values(name, db.read(query("schema/values", labels=labels, name=name), limit=DISTINCT_SAMPLE)[0][0])


def sample_texts(db: Database, labels: tuple[str, ...], names: list[str]) -> list[list[str]]:
    """The properties `names` of up to `DISTINCT_SAMPLE` people."""
    return list(db.read(query("schema/texts", labels=labels), names=names, limit=DISTINCT_SAMPLE)[0]["texts"])


def unique_properties(db: Database, labels: tuple[str, ...]) -> list[str]:
    """The properties that a constraint keeps unique under each of `labels`."""
    pairs = {(label, name) for label, name in db.read(query("schema/unique"))}
    return sorted({name for _, name in pairs if all((label, name) in pairs for label in labels)})


def rivals(db: Database, label: str, people: tuple[str, ...]) -> tuple[str, ...]:
    """The labels that take a node away from `label`, so that a node with several is counted once.

    A person belongs to the first of `people`. A context node belongs to its label that names a protected trait,
    so that it is screened by it, and else to its first in the alphabet. Our own nodes are never context, nor are
    sample people and the user's for each other.
    """
    if label in people:
        return people[: people.index(label)]
    beside = {other for (found,) in db.read(query("schema/label_sets", label=label)) for other in found}
    barred = {*people, *OWN_LABELS, USUAL_LABEL if SAMPLE_LABEL in people else SAMPLE_LABEL}
    return tuple(
        sorted(other for other in beside if other in barred or label_precedence(other) < label_precedence(label))
    )


def relations(db: Database, people: tuple[str, ...]) -> tuple[Relation, ...]:
    """The kinds of tie among `people`, and those that lead on through context. Mostly the count store answers."""
    (outline,) = db.read(query("schema/outline"))
    possible = {Relation(tie.start_node["name"], tie.type, tie.end_node["name"]) for tie in outline["relationships"]}
    possible = {tie for tie in possible if STATE_LABEL not in tie[::2]}
    unless = cache(lambda label: rivals(db, label, people))
    has_own_nodes = cache(lambda label: _has_own_nodes(db, label, unless(label)))

    def exists(tie: Relation) -> bool:
        ends = {tie.source, tie.target}
        if not all(map(has_own_nodes, ends)):
            return False
        alike = [other for other in possible if other.type == tie.type]
        certain = len({other.source for other in alike}) == 1 or len({other.target for other in alike}) == 1
        if certain and not any(map(unless, ends)):
            return True
        text = query("schema/has_relation", **tie._asdict())
        return bool(db.read(text, not_source=unless(tie.source), not_target=unless(tie.target)))

    return within_reach(people, [tie for tie in within_reach(people, sorted(possible)) if exists(tie)])


def _has_own_nodes(db: Database, label: str, unless: Collection[str]) -> bool:
    if label in unless:
        return False
    return not unless or any(
        {*found}.isdisjoint(unless) for (found,) in db.read(query("schema/label_sets", label=label))
    )


def _distinct(db: Database, labels: tuple[str, ...], name: str) -> int:
    return int(db.read(query("schema/distinct", labels=labels, name=name), limit=DISTINCT_SAMPLE)[0]["values"])
