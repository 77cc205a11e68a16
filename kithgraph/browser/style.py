"""The style sheet. Browser reads a `.grass` file as JSON too, and only in that form can a name hold a space."""

import json
from itertools import cycle

from kithgraph_core.naming import output_name
from kithgraph_core.selection import Selection

_PEOPLE = ("#1F63B5", "#1B7F72", "#7A4FB0")
_TIES = ("#9AA7B8", "#D9822B", "#2E9E8F", "#9A6FD0", "#D0577B")


def style_sheet(selection: Selection, caption: str) -> str:
    """People show their prediction and the property `caption`, and each type of tie has its colour."""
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
    predicted = output_name(selection.target, "_probability" if selection.forecast else "")
    shown = f"≈{{{predicted}}} {{{caption}}}"  # Browser cuts a long caption at its end.
    for label, colour in zip(selection.labels, cycle(_PEOPLE)):
        rules[_selector("node", label)] = {"diameter": "68px", **_fill(colour), **text, "caption": shown}
    for kind, colour in zip(sorted({tie.type for tie in selection.relations}), cycle(_TIES)):
        rules[_selector("relationship", kind)] = {"color": colour, "shaft-width": "2px"}
    return json.dumps(rules, indent=2) + "\n"


def _fill(colour: str) -> dict[str, str]:
    return {"color": colour, "border-color": colour}


def _selector(kind: str, name: str) -> str:
    return kind + "." + name.replace(".", "\\.")
