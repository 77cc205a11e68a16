"""The style sheet. Browser reads a `.grass` file as JSON too, and only in that form can a name hold a space."""

import json
from itertools import cycle

from kithgraph_core.naming import output_name
from kithgraph_core.person_names import name_properties, naming_properties
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.schema import has_property, property_tokens, sample_texts

_PEOPLE = ("#1F63B5", "#1B7F72", "#7A4FB0")
_TIES = ("#9AA7B8", "#D9822B", "#2E9E8F", "#9A6FD0", "#D0577B")
_LETTER, _MARGIN = 6, 16  # pixels, of a broad letter; and of a mark, a space and the circle's curve
_SMALLEST, _LARGEST = 68, 200  # pixels across: past that, a circle of twenty cannot be read on one screen


def style_sheet(db: Database, run: RunRecord) -> str:
    """People show their name, their recorded value and their prediction, and each type of tie has its colour.

    A style can neither choose between two properties nor single out one node.
    """
    selection = run.selection
    naming = _naming(db, selection)
    parts = dict.fromkeys(naming, "") | _values(run)
    diameter = _diameter(sample_texts(db, selection.labels, [*parts]), len(naming))
    text = {"font-size": "10px", "text-color-internal": "#FFFFFF"}
    rules = {
        "node": {"diameter": "50px", "border-width": "2px", **_fill("#7D8999"), **text},
        "relationship": {
            "color": _TIES[0],
            "shaft-width": "1px",
            "font-size": "8px",
            "padding": "3px",
            "text-color-external": "#000000",
            "text-color-internal": "#FFFFFF",
            "caption": "<type>",
        },
        "node.KithRun": {**_fill("#7D8999"), "caption": "{target} {kind}"},
    }
    shown = " ".join(f"{mark}{{{name}}}" for name, mark in parts.items())
    for label, colour in zip(selection.labels, cycle(_PEOPLE)):
        rules[_selector("node", label)] = {"diameter": f"{diameter}px", **_fill(colour), **text, "caption": shown}
    for kind, colour in zip(sorted({tie.type for tie in selection.relations}), cycle(_TIES)):
        rules[_selector("relationship", kind)] = {"color": colour, "shaft-width": "2px"}
    return json.dumps(rules, indent=2) + "\n"


def _naming(db: Database, selection: Selection) -> list[str]:
    known = naming_properties(property_tokens(db))
    held = [name for name in known if all(has_property(db, label, name) for label in selection.labels)]
    return name_properties(held) or [selection.key]


def _values(run: RunRecord) -> dict[str, str]:
    """Properties, each with the mark that goes before it. A list would not fit."""
    selection, task = run.selection, run.evaluation.task if run.evaluation else None
    if selection.forecast:
        return {output_name(selection.target, "" if selection.forecast.is_amount else "_probability"): "≈"}
    if task in ("multilabel", "link", "single link"):
        return {}
    return ({} if selection.link else {selection.target: ""}) | {output_name(selection.target): "≈"}


def _diameter(captions: list[list[str]], naming: int) -> int:
    """Wide enough for a line with the first `naming` parts and one with the rest. Of more lines, Browser cuts some."""
    lines = [" ".join(parts) for each in captions for parts in (each[:naming], each[naming:])]
    return min(_LARGEST, max(_SMALLEST, _MARGIN + _LETTER * max(map(len, lines), default=0)))


def _fill(colour: str) -> dict[str, str]:
    return {"color": colour, "border-color": colour}


def _selector(kind: str, name: str) -> str:
    return kind + "." + name.replace(".", "\\.")
