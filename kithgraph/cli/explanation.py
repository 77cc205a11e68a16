"""An explanation, for people."""

import json
from typing import Any

from kithgraph.cli.console import say, table
from kithgraph.explanation import Explanation
from kithgraph.what_if import WhatIf
from kithgraph_flows.report.numbers import amount, signed

_NEIGHBOURS_SHOWN, _ITEMS_SHOWN = 10, 8  # so that it all fits a screen


def show(found: Explanation) -> None:
    say(_title(found), "bold")
    _show_recorded(found)
    say(f"Predicted: {_described(found.prediction)}.")
    if found.prediction.get("unfamiliar"):
        say("This person is unlike everyone whose value is known, so it may be further off than that says.", "yellow")
    if not found.written:
        say("No prediction is written for this person yet. `kithgraph predict` writes it.", "yellow")
    elif not found.matches_written:
        say(f"The graph has changed since Neo4j was given {_described(found.written)}.", "yellow")
        say("This explains the prediction on today's graph, which `kithgraph predict` would write.", "yellow")
    _show_effects(found)


def show_what_if(found: WhatIf) -> None:
    say(_title(found), "bold")
    changes = [
        f"{it['name']} {'unknown' if it['to'] is None else _value(it['to'])}"
        + ("" if it["from"] is None else f" (today {_value(it['from'])})")
        for it in found.changes
    ]
    changes += [f"{it['type']} {it['name']}" + " (in place of today's)" * it["replaces"] for it in found.ties]
    _show_recorded(found)
    if found.today:
        say(f"Predicted today: {_described(found.today)}.")
    say(f"With {', '.join(changes)}: {_described(found.prediction)}.", "bold")
    if found.today and "high" in found.today:
        say(f"The difference is {_difference(found.prediction['value'], found.today['value'])}.")
    if found.prediction["unfamiliar"]:
        why = f" in {' and '.join(found.new_values)}" if found.new_values else ""
        say(
            f"This case is unfamiliar: it is unlike everyone whose value is known{why}. "
            "It may be further off than that says.",
            "yellow",
        )
    say(found.caution)
    _show_effects(found)


def _title(found: Explanation) -> str:
    if found.key is None:
        return f"{found.target} of a candidate"
    return f"{found.target} of {found.label} {_key(found.key)}" + (f", {found.name}" if found.name else "")


def _show_recorded(found: Explanation) -> None:
    if found.recorded is not None:
        is_amount = "high" in found.prediction and type(found.recorded) in (int, float)
        say(f"Recorded: {f'{found.recorded:,.12g}' if is_amount else _value(found.recorded)}.")


def _difference(value: float, before: float) -> str:
    return signed(amount(value - before)) + (f" ({signed(f'{(value - before) / before:.1%}')})" if before > 0 else "")


def _show_effects(found: Explanation) -> None:
    numeric = "high" in found.prediction

    def effect(value: float) -> str:
        return signed(amount(value)) if numeric else f"{signed(f'{100 * value:.1f}')} points"

    if found.properties:
        say()
        rows = [[each["name"], _value(each["value"]), effect(each["effect"])] for each in found.properties]
        table(["Own property", "Value", "Effect"], rows, numeric=(2,))
    if strongest := found.through_ties[:_NEIGHBOURS_SHOWN]:
        say()
        table(["Of ties and context", "Effect"], [[it["name"], effect(it["effect"])] for it in strongest], (1,))
    say()
    if neighbours := found.neighbours[:_NEIGHBOURS_SHOWN]:
        rows = [
            [_who(each), ", ".join(each["kinds"]), f"{each['degree']:,}", effect(each["effect"])] for each in neighbours
        ]
        table(["Neighbour", "Tied by", "Their ties", "Effect"], rows, numeric=(2, 3))
        say()
        some = f" (the strongest {len(neighbours)} are shown)" if len(neighbours) < found.degree else ""
        say(f"All ties together: {effect(found.all_ties)}. Neighbours: {found.degree:,}{some}.")
    else:
        say("The model reads no tie of this person.")
    value = "the event" if "until" in found.prediction else found.prediction.get("value")
    what = (
        "the prediction" if numeric else f"the probability of {_value(value[:1] if isinstance(value, list) else value)}"
    )
    say(f"An effect is {what} less what it would be without that one thing. Effects overlap, so do not add up.", "dim")


def _described(prediction: dict[str, Any]) -> str:
    text = _value(prediction.get("value"))
    if {"low", "high"} <= prediction.keys():
        value, low, high = (amount(prediction.get(part, float("nan"))) for part in ("value", "low", "high"))
        return f"{value}, with a 90% interval of {low} to {high}"
    if "until" in prediction:
        return f"a probability of {prediction['probability']:.1%} that it happens before {prediction['until']}"
    if "probabilities" in prediction:
        pairs = zip(prediction["value"], prediction["probabilities"], strict=True)
        new = f". The known list lacks {_value(prediction['new'])}" if prediction.get("new") else ""
        return (", ".join(f"{_value(item)} ({chance:.0%})" for item, chance in pairs) or "no one") + new
    if {"confidence", "set"} <= prediction.keys():
        return f"{text}, with {prediction['confidence']:.1%} confidence and a 90% set of {_value(prediction['set'])}"
    return text


def _value(value: Any) -> str:
    if isinstance(value, list):
        rest = len(value) - _ITEMS_SHOWN
        return ", ".join(map(_value, value[:_ITEMS_SHOWN])) + (f" and {rest:,} more" if rest > 0 else "")
    return str(value).lower() if isinstance(value, bool) else f"{value:.10g}" if type(value) is float else str(value)


def _key(key: Any) -> str:
    """Text in quotes, so that "17" is not taken for 17."""
    return json.dumps(key, ensure_ascii=False)


def _who(neighbour: dict[str, Any]) -> str:
    key = neighbour["key"]
    return f"one {neighbour['label']} node" if key is None else f"{neighbour['label']} {_key(key)}"
