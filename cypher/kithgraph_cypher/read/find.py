"""Finding the one person, or the one context node, that the user has typed."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import UUID

import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, closest, near_miss
from kithgraph_core.matching import spelled
from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.person_names import aliases, names_of, naming_properties, plain
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read.people import read_people
from kithgraph_cypher.read.schema import property_tokens, rivals, stored_values
from kithgraph_cypher.read.surroundings import USUAL_NAMES
from kithgraph_cypher.read.values import plain_values

_NAMESAKES_SHOWN = 10
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Node(NamedTuple):
    label: str
    key: Any
    """By which the graph's frames know it: a context node goes by its id."""
    node: int
    name: str | None
    written: dict[str, Any]
    """The target's predicted properties, as they stand in Neo4j."""


def find_person(db: Database, selection: Selection, typed: str, labels: tuple[str, ...] = ()) -> Node:
    """The person whose key is `typed`, as a number or else as text; or else whose name or e-mail address is.

    In double quotes it can only be text.
    """
    among = tuple(label for label in selection.labels if label in labels) or selection.labels
    keys, naming = _readings(typed), naming_properties(property_tokens(db) - {selection.key})
    if not (found := _with_keys(db, selection, among, keys, naming)):
        label, key = _called(db, selection, among, naming, keys[0] if isinstance(keys[0], str) else typed)
        found = _with_keys(db, selection, (label,), keys := [key], naming)
    if len(having := sorted({person.label for person in found})) > 1:
        raise ConfigError(f"That '{selection.key}' is found under {' and '.join(having)}. Choose one with --label.")
    best = min((person.key for person in found), key=keys.index)
    first, *others = (person for person in found if person.key == best)
    if others:
        raise DataError(f"The key '{selection.key}' must be unique, but {1 + len(others):,} people have that one.")
    return first


def find_context(db: Database, label: str, key: str, typed: str) -> Node:
    """The node that has `typed` as its name, or under the people's `key`, or the like."""
    text = str(_readings(typed)[0]) if typed.startswith('"') else typed
    names = [*dict.fromkeys([*USUAL_NAMES, key])]
    if not (found := db.read(query("reach/named", label=label), names=names, text=text.strip().lower())):
        known = next(filter(None, (stored_values(db, (label,), name) for name in names)), [])
        raise DataError(f"No {label} has that name or key.", f"Looked for {text!r}. {near_miss(text, map(str, known))}")
    if found[1:]:
        raise DataError(f"Several {label} nodes have that name or key. Give one that only one has.")
    return Node(label, found[0]["id"], found[0]["id"], text, {})


def _with_keys(
    db: Database, selection: Selection, labels: tuple[str, ...], keys: list[Any], naming: list[str]
) -> list[Node]:
    outputs = [output_name(selection.target, suffix) for suffix in OUTPUT_SUFFIXES]
    names, found = [*outputs, *naming], []
    keys = [*keys, *(UUID(key) for key in keys if db.takes_uuids and _UUID.fullmatch(str(key)))]
    for label in labels:
        text, unless = query("reach/person", label=label, key=selection.key), rivals(db, label, selection.labels)
        for node, key, values in db.read(text, keys=keys, unless=unless, names=names):
            held = {name: plain_values(name, [it])[0] for name, it in zip(names, values, strict=True) if it is not None}
            name = next(iter(names_of(pd.DataFrame([held])).dropna()), None)
            written = {each: held[each] for each in outputs if each in held}
            found.append(Node(label, plain_values(selection.key, [key])[0], node, name, written))
    return found


def _called(
    db: Database, selection: Selection, labels: tuple[str, ...], naming: list[str], text: str
) -> tuple[str, Any]:
    """The label and the key of the one person who has that name or address."""
    people, wanted = pd.DataFrame(), plain(pd.Series([text]))[0]
    if naming and not spelled(text).isdigit():
        reading = Selection(labels=labels, key=selection.key, target=naming[0], features=tuple(naming))
        people = pd.concat({label: frame.astype(object) for label, (frame, _) in read_people(db, reading).items()})
    known = aliases(people)
    first, *others = people.index[known.index[known == wanted].unique()].tolist() or [None]
    if first is None:
        what = f"'{selection.key}'" + " or name" * bool(len(people))
        near = closest(text, names_of(people).dropna())
        advice = f" Did you mean '{near}'?" if near else ""
        raise DataError(f"No {' or '.join(labels)} has that {what}.", f"Looked for {text!r}.{advice}")
    if others:
        keys = ", ".join(str(key) for _, key in [first, *others][:_NAMESAKES_SHOWN])
        raise DataError(f"{1 + len(others):,} people have that name. Give the key of one.", f"They have {keys}.")
    return first[0], first[1]


def _readings(typed: str) -> list[Any]:
    with suppress(ValueError):
        value = json.loads(typed)
        if type(value) in (str, float) or (type(value) is int and -(2**63) <= value < 2**63):
            return [value, typed]
    return [typed]
