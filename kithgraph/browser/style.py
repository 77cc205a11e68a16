"""The style sheet. Browser reads a `.grass` file as JSON too, and only in that form can a name hold a space."""

import json
import re
from itertools import cycle

from kithgraph_core.naming import output_name
from kithgraph_core.person_names import name_properties, naming_properties
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.read.schema import has_property, property_tokens, sample_texts

_PEOPLE = ("#1F63B5", "#1B7F72", "#7A4FB0")
_TIES = ("#9AA7B8", "#D9822B", "#2E9E8F", "#9A6FD0", "#D0577B")
_FONT, _LETTER, _MARGIN = 18, 10, 30  # pixels: of a caption, of a broad letter, and of a mark and the circle's curve
_SMALLEST, _LARGEST = 130, 360  # pixels across: Browser shrinks a circle to fit its frame, and the captions with it


def style_sheet(db: Database, run: RunRecord) -> str:
    """People show their name, their recorded value and their prediction, and each type of tie has its colour.

    A style can neither choose between two properties nor single out one node, and holds for every query. So it names
    its target. One that has nothing to show, as a forecast, keeps to another target of these people.
    """
    selection = run.selection
    naming = _naming(db, selection)
    shown = _values(run) or next(filter(None, map(_values, list_runs(db, labels=selection.labels, current=True))), {})
    parts = dict.fromkeys(naming, "") | shown
    diameter = _diameter(sample_texts(db, selection.labels, [*parts]), len(naming))
    text = {"font-size": f"{_FONT}px", "text-color-internal": "#FFFFFF"}
    rules = {
        "node": {"diameter": "90px", "border-width": "2px", **_fill("#7D8999"), **text},
        "relationship": {
            "color": _TIES[0],
            "shaft-width": "1px",
            "font-size": "10px",
            "padding": "3px",
            "text-color-external": "#000000",
            "text-color-internal": "#FFFFFF",
            "caption": "<type>",
        },
        "node.KithRun": {**_fill("#7D8999"), "caption": "{target} {kind}"},
    }
    caption = " ".join(f"{mark}{{{name}}}" for name, mark in parts.items())
    for label, colour in zip(selection.labels, cycle(_PEOPLE)):
        rules[_selector("node", label)] = {"diameter": f"{diameter}px", **_fill(colour), **text, "caption": caption}
    for kind, colour in zip(sorted({tie.type for tie in selection.relations}), cycle(_TIES)):
        rules[_selector("relationship", kind)] = {"color": colour, "shaft-width": "2px"}
    return json.dumps(rules, indent=2) + "\n"


def _naming(db: Database, selection: Selection) -> list[str]:
    known = naming_properties(property_tokens(db))
    held = [name for name in known if all(has_property(db, label, name) for label in selection.labels)]
    return name_properties(held) or [selection.key]


def _values(run: RunRecord) -> dict[str, str]:
    """Properties, each with what goes before it. A list would not fit, and someone's chances are not for a picture."""
    selection, task = run.selection, run.evaluation.task if run.evaluation else None
    if selection.forecast or task in ("multilabel", "link", "single link"):
        return {}
    title, predicted = re.sub(r"[{}<>]", "", selection.target) + ": ", output_name(selection.target)
    return {predicted: f"{title}≈"} if selection.link else {selection.target: title, predicted: "≈"}


def _diameter(captions: list[list[str]], naming: int) -> int:
    """Wide enough for a line with the first `naming` parts and one with the rest. Of more lines, Browser cuts some."""
    lines = [" ".join(parts) for each in captions for parts in (each[:naming], each[naming:])]
    return min(_LARGEST, max(_SMALLEST, _MARGIN + _LETTER * max(map(len, lines), default=0)))


def _fill(colour: str) -> dict[str, str]:
    return {"color": colour, "border-color": colour}


def _selector(kind: str, name: str) -> str:
    return kind + "." + name.replace(".", "\\.")
