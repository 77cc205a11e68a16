"""The values of a what-if: read as the model reads their properties, and checked against what people have."""

import re
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, as_known, closest, near_miss
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import is_list, spelled
from kithgraph_core.model import Model
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.find import Node
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.schema import stored_values

if TYPE_CHECKING:
    from kithgraph_gcn.features.encoding import Feature

_MISSPELT = 0.75  # of difflib's likeness: Olso has that with Oslo, and Dublin less with Berlin
_EXAMPLES = {"number": "a number, such as 52000", "boolean": "true or false", "date": "a date, such as 2026-01-31"}


class Value(NamedTuple):
    name: str
    given: Any
    """As it is typed or as it is stored. Nothing, or empty text, is a gap."""
    sign: int = 0
    """1 or −1 if it is to be added to today's value, or taken from it."""

    @classmethod
    def parse(cls, typed: str) -> "Value":
        if not (found := re.fullmatch(r"(.+?)\s*([-+]?)=\s*(.*)", typed, re.DOTALL)):
            raise ConfigError(f"--set takes PROPERTY=VALUE, such as level=4 or level+=1, not '{typed}'.")
        return cls(found[1], found[3], {"+": 1, "-": -1, "": 0}[found[2]])


def read_values(
    db: Database, model: Model, graph: GraphData, given: list[Value], today: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """By property, its new value; and the properties that are given a category which no one has."""
    from kithgraph_gcn import pipeline

    selection, names, values, unheard_of = model.selection, StoredNames(db), {}, []
    features = {name: each for name, each in pipeline.features(model).items() if name not in selection.people_dates}
    for each in given:
        feature = features[name := _feature_name(as_known(names(each.name), features), selection, [*features])]
        if name in values:
            raise ConfigError(f"--set names '{name}' twice. Give it once.")
        values[name] = _read(each, feature, today.get(name))
        if values[name] is not None and feature.kind in ("category", "tags"):
            held = _held(db, selection, graph, name)
            items = [
                _as_held(item, held, feature) for item in (values[name] if feature.kind == "tags" else [values[name]])
            ]
            values[name] = items if feature.kind == "tags" else items[0]
            unheard_of += [name] * (not feature.is_embedded and held.keys().isdisjoint(map(spelled, items)))
    return values, unheard_of


def with_values(graph: GraphData, person: Node, values: dict[str, Any]) -> GraphData:
    people = graph.nodes[person.label].copy()
    for name, value in values.items():
        cells = people[name].to_numpy(object, copy=True)
        cells[people.index.get_loc(person.key)] = value
        people[name] = pd.Series(cells, people.index, object)
    return replace(graph, nodes=graph.nodes | {person.label: people})


def with_row(graph: GraphData, person: Node, values: dict[str, Any], as_of: date) -> GraphData:
    """Gives the person a dated row with `values` on the eve of a forecast, so that they count as a fresh change."""
    history, place = (
        graph.dated_rows(),
        graph.first_row(person.label) + graph.nodes[person.label].index.get_loc(person.key),
    )
    cells = {name: pd.Series([value], dtype=object) for name, value in values.items() if name in history.cells}
    return (
        replace(graph, history=history.with_rows(np.array([place]), as_of.toordinal() - 1, cells)) if cells else graph
    )


def _feature_name(name: str, selection: Selection, features: list[str]) -> str:
    if name in features:
        return name
    if name == selection.target:
        raise ConfigError(f"'{name}' is what is predicted, and no one's own value is read. Set another property.")
    if reason := next((each.reason for each in selection.left_out if each.name == name), None):
        raise ConfigError(f"The model does not read '{name}', so it would change nothing: {reason.rstrip('.')}.")
    for tie in selection.relations:
        if spelled(name) in map(spelled, tie.names(selection.labels)):
            raise ConfigError(f"The model has '{name}' as ties. Give it as --tie {tie.type}:KEY.")
    raise ConfigError(f"The model reads no property '{name}'. {near_miss(name, features)}")


def _read(value: Value, feature: "Feature", today: Any) -> Any:
    name, given, sign = feature.name, value.given, value.sign
    if sign and feature.kind != "number":
        raise ConfigError(f"+= and -= change a number, which '{name}' is not. Give the value with =.")
    if sign and (start := _scalar(today, feature)) is None:
        raise ConfigError(f"This person has no '{name}' to add to or take from. Give the value with =.")
    if not sign and not is_list(given) and (pd.isna(given) or not str(given).strip()):
        return None
    if feature.kind in ("category", "text"):
        return given
    if feature.kind in ("tags", "vector") and isinstance(given, str):
        given = [item.strip() for item in re.split("[;,]", given.strip("[]")) if item.strip()]
    if feature.kind == "tags":
        return list(given) if is_list(given) else [given]
    if feature.kind == "number" and not sign and str(given).startswith("+"):
        raise ConfigError(f"'{name}' is given with a plus sign. Leave it out, or add to today's value with {name}+=1.")
    if (read := _scalar(given, feature)) is None:
        raise DataError(
            f"'{name}' takes {_EXAMPLES.get(feature.kind, f'a {feature.kind}')}.", f"It was given {given!r}."
        )
    return start + sign * read if sign else read


def _scalar(given: Any, feature: "Feature") -> Any:
    """None if the model could not read it."""
    from kithgraph_gcn.features.columns import read_column

    cells = pd.Series(np.fromiter([given], object, 1))
    column = read_column(cells, feature.name, feature.kind, feature.spelling)
    if not column.present[0]:
        return None
    number = np.asarray(column.numbers)[0]
    if feature.kind == "number":
        return int(number) if number.is_integer() else float(number)
    if feature.kind == "date" and isinstance(given, str):
        return date.fromordinal(int(number))
    return bool(number) if feature.kind == "boolean" else number.tolist() if feature.kind == "vector" else given


def _held(db: Database, selection: Selection, graph: GraphData, name: str) -> dict[str, Any]:
    """The values that people have, by their plain spelling."""
    if selection.people_query:
        values = pd.concat([graph.nodes[label][name].astype(object) for label in graph.labels]).explode().dropna()
    else:
        values = stored_values(db, selection.labels, name)
    return {spelled(value): value for value in values}


def _as_held(given: Any, held: dict[str, Any], feature: "Feature") -> Any:
    """One that is new stays, unless it is so like another that it must be misspelt. Numbers are never that."""
    if (text := spelled(given)) in held or feature.is_embedded:
        return held.get(text, given)
    digits = re.findall("[0-9]", text)
    if near := closest(text, [each for each in held if re.findall("[0-9]", each) == digits], _MISSPELT):
        raise DataError(f"No one has that '{feature.name}'.", f"It was given {given!r}. Did you mean '{held[near]}'?")
    return given
