"""What `explain` finds for one person, and how it is shown."""

import json
from dataclasses import asdict
from typing import Any

import pandas as pd

from kithgraph.cli.console import say, table
from kithgraph_core.config import Config
from kithgraph_core.naming import output_name
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.reach import find_person, read_reach
from kithgraph_cypher.read.runs import current_run
from kithgraph_flows.report.numbers import amount, signed
from kithgraph_flows.store.models import ModelStore

_NEIGHBOURS_SHOWN = 10
_ROUNDING = 1e-3
"""Sums in another order differ by far less than this share of an interval, or of a probability."""


def explain_person(db: Database, config: Config, target: str | None, typed: str, progress: Progress) -> dict[str, Any]:
    """What `--json` prints. It holds the person's own values, and no one else's."""
    run = current_run(db, target, config.graph.label)
    target = run.selection.target
    person = find_person(db, run.selection, typed, config.graph.label)
    progress("Loading the model")
    model = ModelStore(config.store, db, target, run.selection.labels).load(run.model_id or run.id)
    from kithgraph_gcn.analysis.explain import explain, reach

    progress("Reading the graph around the person")
    graph = read_reach(db, model.selection, person, reach(model))
    progress("Trying the prediction without each property and neighbour")
    found = explain(model, graph, person.label, person.key)
    frame = graph.nodes[person.label]
    (own,) = frame.iloc[[frame.index.get_loc(person.key)]].to_dict("records")
    now, written = _by_part(target, found.prediction), _by_part(target, person.written)
    return {
        "target": target,
        "task": model.evaluation.task,
        "label": person.label,
        "key": person.key,
        "model": run.model_id or run.id,
        "prediction": now,
        "written": written or None,
        "matches_written": _same(now, written),
        "properties": [
            {"name": name, "value": _held(own.get(name, person.label)), "effect": effect}
            for name, effect in found.properties.items()
        ],
        "neighbours": [asdict(neighbour) for neighbour in found.neighbours],
        "degree": found.degree,
        "all_ties": found.all_ties,
    }


def show(found: dict[str, Any]) -> None:
    numeric = found["task"] == "regression"

    def effect(value: float) -> str:
        return signed(amount(value)) if numeric else f"{signed(f'{100 * value:.1f}')} points"

    say(f"{found['target']} of {found['label']} {_key(found['key'])}", "bold")
    say(f"Predicted: {_described(found['prediction'])}.")
    if not found["written"]:
        say("No prediction is written for this person yet. `kithgraph predict` writes it.", "yellow")
    elif not found["matches_written"]:
        say(f"The graph has changed since Neo4j was given {_described(found['written'])}.", "yellow")
        say("This explains the prediction on today's graph, which `kithgraph predict` would write.", "yellow")
    if found["properties"]:
        say()
        rows = [[each["name"], _value(each["value"]), effect(each["effect"])] for each in found["properties"]]
        table(["Own property", "Value", "Effect"], rows, numeric=(2,))
    say()
    if neighbours := found["neighbours"][:_NEIGHBOURS_SHOWN]:
        rows = [
            [_who(each), ", ".join(each["kinds"]), f"{each['degree']:,}", effect(each["effect"])] for each in neighbours
        ]
        table(["Neighbour", "Tied by", "Degree", "Effect"], rows, numeric=(2, 3))
        say()
        some = f" (the strongest {len(neighbours)} are shown)" if len(neighbours) < found["degree"] else ""
        say(f"All ties together: {effect(found['all_ties'])}. Neighbours: {found['degree']:,}{some}.")
    else:
        say("The model reads no tie of this person.")
    what = "the prediction" if numeric else f"the probability of {_value(found['prediction']['value'])}"
    say(f"An effect is {what} less what it would be without that one thing. Effects overlap, so do not add up.", "dim")


def _by_part(target: str, properties: dict[str, Any]) -> dict[str, Any]:
    """`salary_predicted` as `value`, `salary_predicted_low` as `low`, and so on."""
    return {name.removeprefix(output_name(target))[1:] or "value": value for name, value in properties.items()}


def _same(now: dict[str, Any], written: dict[str, Any]) -> bool:
    if not now.keys() <= written.keys():
        return False
    if "set" in now:
        alike = now["value"] == written["value"] and {*now["set"]} == {*written["set"]}
        return bool(alike and abs(now["confidence"] - written["confidence"]) <= _ROUNDING)
    slack = _ROUNDING * (now["high"] - now["low"])
    return all(abs(now[part] - written[part]) <= slack for part in now)


def _described(prediction: dict[str, Any]) -> str:
    text = _value(prediction.get("value"))
    if {"low", "high"} <= prediction.keys():
        value, low, high = (amount(prediction.get(part, float("nan"))) for part in ("value", "low", "high"))
        return f"{value}, with a 90% interval of {low} to {high}"
    if {"confidence", "set"} <= prediction.keys():
        return f"{text}, with {prediction['confidence']:.1%} confidence and a 90% set of {_value(prediction['set'])}"
    return text


def _held(value: Any) -> Any:
    return None if pd.isna(value) is True else value


def _value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_value, value[:8])) + (f" and {len(value) - 8:,} more" if value[8:] else "")
    return str(value).lower() if isinstance(value, bool) else f"{value:.10g}" if type(value) is float else str(value)


def _key(key: Any) -> str:
    """Text in quotes, so that "17" is not taken for 17."""
    return json.dumps(key, ensure_ascii=False)


def _who(neighbour: dict[str, Any]) -> str:
    key = neighbour["key"]
    return f"one {neighbour['label']} node" if key is None else f"{neighbour['label']} {_key(key)}"
