"""The envelope of a stored model: which kind it is, where its arrays go, and the migrations from earlier formats.

Each `Fitted` spells out its own stored form. The file's header and checksum are in `kithgraph_core.model`.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.model import Model
from kithgraph_core.selection import Selection
from kithgraph_gcn.problems.base import Fitted


def to_model(fitted: Fitted, selection: Selection, evaluation: Evaluation) -> Model:
    """Packs `fitted` for storing. An array stands in the JSON as `{"array": name}`, and is stored only once."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}

    def put(leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        if (name := names.setdefault(id(leaf), str(len(names)))) not in arrays:
            arrays[name] = np.array(leaf, order="C")
        return {"array": name}

    return Model(fitted.kind, selection, evaluation, _map_leaves(fitted.codec().dump(fitted), put), arrays)


def from_model(model: Model, kinds: Iterable[type[Fitted]]) -> Fitted:
    """Rebuilds a stored model as the one of `kinds` that it says it is."""
    try:
        state = _from_format_1(model.state) if model.format == 1 else model.state
        arrays = {name: array.copy() for name, array in model.arrays.items()}
        tree = _map_leaves(state, lambda leaf: arrays[leaf["array"]] if isinstance(leaf, dict) else leaf)
        kind = model.kind or _kind_before_format_3(tree)
        fitted: Fitted = {each.kind: each for each in kinds}[kind].codec().load(tree)
    except (KeyError, IndexError, TypeError, ValueError):
        raise DataError("The model's file is damaged. Train the model again.") from None
    return fitted


def _map_leaves(tree: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, list):
        return [_map_leaves(item, change) for item in tree]
    if isinstance(tree, dict) and tree.keys() != {"array"}:
        return {name: _map_leaves(item, change) for name, item in tree.items()}
    return change(tree)


def _kind_before_format_3(state: dict[str, Any]) -> str:
    return "links" if "ranker" in state else "forecast" if "forecaster" in state else "values"


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Migrates a state from format 1, which was a dump of dataclasses with each array replaced by its bare name."""
    spelling = {"decimal": None, "day_first": None, "last_year": 2036}  # Format 1 models were trained in 2026.
    layout, target, calibration, blend = old["layout"], old["target"], old["uncertainty"], old["blend"]

    def arrays(table: dict[str, Any], *names: str) -> dict[str, Any]:
        return table | {name: {"array": table[name]} for name in names if isinstance(table.get(name), str)}

    def forest(table: dict[str, Any]) -> dict[str, Any]:
        return arrays(table, "roots", "feature", "threshold", "children", "value", "base")

    def feature(table: dict[str, Any]) -> dict[str, Any]:
        encoder = arrays(table["encoder"], "centre", "spread", "knots", "ranks", "levels", "basis", "rarity")
        return table | {"encoder": encoder, "spelling": spelling}

    def estimator(members: list[dict[str, Any]]) -> dict[str, Any]:
        if "forest" in members[0]:
            return {"type": "trees", "style": members[0]["style"], "members": [forest(m["forest"]) for m in members]}
        if "recipe" not in members[0]:
            return {"type": "propagation", "members": [None] * len(members)}
        recipe = members[0]["recipe"]
        return {
            "type": "gcn",
            "recipe": recipe | {"relational": recipe["own"], "by_direction": recipe["name"] == "paper"},
            "device": old["wanted"]["model"]["device"],
            "members": [arrays(member["weights"], *member["weights"]) for member in members],
        }

    if target["task"] == "regression":
        task = target | {"intervals": calibration | {"forests": list(map(forest, calibration["forests"]))}}
    else:
        task = target | {"classes": target["values"], "shares": target["prior"]} | arrays(calibration, "favour")
        task["least_if_unsure"] = task["least"]
    blend = blend | {"part_temperatures": blend["part_sharpness"], "temperature": blend["sharpness"]}
    ensemble = {
        "task": task | {"type": target["task"], "spelling": spelling},
        "estimators": [estimator(part["members"]) | {"averaged": old["averaged"]} for part in old["parts"]],
        "blend": arrays(blend, "weights", "part_temperatures"),
    }
    return {
        "reading": {"config": old["wanted"], "repeats": None, "scales": None},
        "preprocessor": arrays(layout, "degree_centre", "degree_spread")
        | {"features": list(map(feature, layout["features"])), "edge_types": layout["kinds"]},
        "mixture": {"ensembles": [ensemble], "router": None},
    }
