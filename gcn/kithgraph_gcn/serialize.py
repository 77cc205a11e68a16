"""The stored format of a model, spelled out, and the migration to it. Each task spells out its own, in `stored`.

A name on the left of `=` is in users' files: it never changes without a new format and a migration. The config, the
selection and the evaluation are stored under the names that the manual gives them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.model import Model
from kithgraph_core.selection import Detail, Relation, Selection
from kithgraph_gcn import tasks
from kithgraph_gcn.data.examples import Reading
from kithgraph_gcn.data.familiar import Familiar, Seen
from kithgraph_gcn.data.position import Position
from kithgraph_gcn.data.proportions import ProRata
from kithgraph_gcn.data.repeats import Repeats
from kithgraph_gcn.data.scales import Scales
from kithgraph_gcn.data.sources import Source
from kithgraph_gcn.data.strengths import Strength
from kithgraph_gcn.data.support import Support
from kithgraph_gcn.data.tensors import Preprocessor
from kithgraph_gcn.estimators.blend import Blend
from kithgraph_gcn.estimators.ensemble import Ensemble
from kithgraph_gcn.estimators.gate import Gate
from kithgraph_gcn.estimators.gcn import GCNEstimator
from kithgraph_gcn.estimators.mixture import Mixture, Router
from kithgraph_gcn.estimators.propagation import Propagation
from kithgraph_gcn.estimators.ridge import Ridge
from kithgraph_gcn.estimators.trees import Trees
from kithgraph_gcn.features.embedding import EmbeddingEncoder
from kithgraph_gcn.features.encoders import BagEncoder, NumberEncoder, VectorEncoder
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.features.kinds import SPELLING
from kithgraph_gcn.forecasts.dates import Calendar, Dated
from kithgraph_gcn.forecasts.forecaster import Forecaster
from kithgraph_gcn.forecasts.history import Side
from kithgraph_gcn.forecasts.learners import Layout, Member
from kithgraph_gcn.forecasts.model import ForecastModel
from kithgraph_gcn.forecasts.ranges import Ranges
from kithgraph_gcn.forest import FOREST
from kithgraph_gcn.graph.edge_types import EdgeType
from kithgraph_gcn.graph.routes import Step
from kithgraph_gcn.links.candidates import Search
from kithgraph_gcn.links.likeness import Likeness
from kithgraph_gcn.links.model import LinkModel
from kithgraph_gcn.links.paths import Limits
from kithgraph_gcn.links.ranker import Ranker
from kithgraph_gcn.records import Codec, many, one_of, optional, record
from kithgraph_gcn.tasks.link import Link, SingleLink
from kithgraph_gcn.training.recipe import Recipe
from kithgraph_gcn.training.trained import TrainedNetwork


@dataclass(frozen=True)
class Fitted:
    """All that scoring needs."""

    reading: Reading
    preprocessor: Preprocessor
    mixture: Mixture


AnyFitted = Fitted | LinkModel | ForecastModel

_MODULES = {"convolutions": "gcn", "norms": "gcn", "readout": "heads", "vote": "heads"}
"""For a weight's stored name, such as `norms.0.bias`, the part of the network that holds it."""

# fmt: off
_NUMBER = record(NumberEncoder, centre="centre", spread="spread", knots="knots", ranks="ranks", levels="levels",
                 period="period")
_VECTOR = record(VectorEncoder, centre="centre", spread="spread", basis="basis")
_BAG = record(BagEncoder, vocabulary=("vocabulary", many()), in_words="in_words", rarity="rarity", basis="basis",
              centre="centre")
_EMBEDDING = record(EmbeddingEncoder, model="model", probe="probe", centre="centre", basis="basis")
_ENCODER = one_of({"number": (NumberEncoder, _NUMBER), "vector": (VectorEncoder, _VECTOR), "bag": (BagEncoder, _BAG),
                   "embedding": (EmbeddingEncoder, _EMBEDDING)})
_FEATURE = record(Feature, name="name", kind="kind", encoder=("encoder", _ENCODER), gaps="gaps",
                  spelling=("spelling", SPELLING))
_RELATIONS, _DETAIL = many(Codec(list, Relation._make)), Codec(list, Detail._make)
_EDGE_TYPE = record(EdgeType, name="name", relations=("relations", _RELATIONS), context="context",
                    direction="direction", typical_weight="typical_weight", weighed="weighed",
                    approach=("approach", many()))
_SOURCE = record(Source, name="name", detail=("detail", _DETAIL), kind="kind", spelling=("spelling", SPELLING),
                 route=("route", many(record(Step, relations=("relations", _RELATIONS), way="way"))),
                 pooling="pooling", summary=("summary", optional(_FEATURE)))
_STRENGTH = record(Strength, edge_type="edge_type", detail=("detail", optional(_DETAIL)), kind="kind", cuts="cuts",
                   spelling=("spelling", SPELLING), categories=("categories", many()), factors="factors")
_PREPROCESSOR = record(Preprocessor, features=("features", many(_FEATURE)), edge_types=("edge_types", many(_EDGE_TYPE)),
                       steps="steps", degree_centre="degree_centre", degree_spread="degree_spread",
                       sources=("sources", many(_SOURCE)), strengths=("strengths", many(_STRENGTH)),
                       position=("position", optional(record(Position, keys="keys", vectors="vectors"))))

_RECIPE = record(Recipe, name="name", layers="layers", hidden="hidden", aggregation="aggregation",
                 self_weight="self_weight", residual="residual", relational="relational", by_direction="by_direction",
                 known_values="known_values", words="words", bias="bias", input_dropout="input_dropout")
_WEIGHTS = Codec(
    lambda member: {name.partition(".")[2]: array for name, array in member.weights.items()},
    lambda stored: TrainedNetwork({f"{_MODULES[name.split('.')[0]]}.{name}": array for name, array in stored.items()}),
)
_GCN = record(GCNEstimator, recipe=("recipe", _RECIPE), by_fold=("by_fold", many(_RECIPE)), device="device",
              members=("members", many(_WEIGHTS)), averaged="averaged")
_TREES = record(Trees, style="style", members=("members", many(FOREST)), averaged="averaged")
_PROPAGATION = record(Propagation, members=("members", many()), averaged="averaged")
_RIDGE = record(Ridge, members=("members", many()), averaged="averaged")
_ESTIMATOR = one_of({
    "gcn": (GCNEstimator, _GCN),
    "trees": (Trees, _TREES),
    "propagation": (Propagation, _PROPAGATION),
    "ridge": (Ridge, _RIDGE),
})
_BLEND = record(Blend, weights="weights", part_temperatures="part_temperatures", temperature="temperature")
_CONFIG = Codec(lambda config: config.model_dump(mode="json"), TargetConfig.model_validate)
_REPEATS = record(Repeats, later="later", first="first", known="known")
_SCALES = record(Scales, name="name", values=("values", many()), factors="factors", typical="typical", whole="whole",
                 places="places")
_READING = record(Reading, config=("config", _CONFIG), repeats=("repeats", optional(_REPEATS)),
                  scales=("scales", optional(_SCALES)),
                  pro_rata=("pro_rata", optional(record(ProRata, name="name", usual="usual"))))

_SEEN = record(Seen, name="name", values="values", low="low", high="high")
_FAMILIAR = record(Familiar, properties=("properties", many(_SEEN)), least_ties="least_ties",
                   all_have_properties="all_have_properties", least_known="least_known")
_ROUTER = record(Router, kinds=("kinds", many()), support=("support", record(Support, rarity="rarity")),
                 gate=("gate", record(Gate, forest=("forest", FOREST), odds="odds")), familiar=("familiar", _FAMILIAR))

_LINK_TASK = one_of({"link": (Link, record(Link)), "single link": (SingleLink, record(SingleLink, least="least"))})
_LIMITS = record(Limits, fan_out="fan_out", similar="similar", types=("types", many()))
_LIKENESS = record(Likeness, centre="centre", variance="variance", slopes="slopes", left="left")
_SEARCH = record(Search, limits=("limits", _LIMITS), likeness=("likeness", _LIKENESS), width="width",
                 thorough="thorough", mutual="mutual")
_RANKER = record(Ranker, centre="centre", spread="spread", members=("members", many()))
_LINKS = record(LinkModel, config=("config", _CONFIG), preprocessor=("preprocessor", _PREPROCESSOR),
                task=("task", _LINK_TASK), search=("search", _SEARCH), ranker=("ranker", _RANKER),
                familiar=("familiar", _FAMILIAR))

_DATED = record(Dated, name="name", unit="unit", spelling=("spelling", SPELLING), detail=("detail", optional(_DETAIL)))
_CALENDAR = record(Calendar, event=("event", optional(_DATED)), start=("start", optional(_DATED)),
                   beginnings=("beginnings", many(_DATED)), ends=("ends", many(_DATED)))
_SIDE = record(Side, kind="kind", name="name", relations=("relations", _RELATIONS), end="end", dated="dated",
               ending="ending", amounts=("amounts", many(_DETAIL)))
_MEMBER = record(Member, weights="weights", boosted=("boosted", FOREST), bagged=("bagged", FOREST), slopes="slopes")
_FORECASTER = record(Forecaster, members=("members", many(_MEMBER)), blend="blend", slope="slope", level="level",
                     layout=("layout", record(Layout, types="types", amounts=("amounts", many()))))
_FORECAST = record(ForecastModel, config=("config", _CONFIG), trained_on="trained_on", calendar=("calendar", _CALENDAR),
                   tenure="tenure", sides=("sides", many(_SIDE)), preprocessor=("preprocessor", _PREPROCESSOR),
                   types=("types", many()), forecaster=("forecaster", _FORECASTER), familiar=("familiar", _FAMILIAR),
                   ranges=("ranges", record(Ranges, of_all="of_all", of_groups="of_groups")))
# fmt: on


def _format() -> Codec:
    task = one_of({cls.name: (cls, record(cls, spelling=("spelling", SPELLING), **cls.stored)) for cls in tasks.TASKS})
    ensemble = record(
        Ensemble, task=("task", task), estimators=("estimators", many(_ESTIMATOR)), blend=("blend", _BLEND)
    )
    mixture = record(Mixture, ensembles=("ensembles", many(ensemble)), router=("router", optional(_ROUTER)))
    return record(
        Fitted,
        reading=("reading", _READING),
        preprocessor=("preprocessor", _PREPROCESSOR),
        mixture=("mixture", mixture),
    )


def to_model(fitted: AnyFitted, selection: Selection, evaluation: Evaluation) -> Model:
    """An array stands in the JSON as `{"array": name}`. One that several ensembles share is stored once."""
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}

    def put(leaf: Any) -> Any:
        if not isinstance(leaf, np.ndarray):
            return leaf
        if (name := names.setdefault(id(leaf), str(len(names)))) not in arrays:
            arrays[name] = np.array(leaf, order="C")
        return {"array": name}

    codec = {LinkModel: _LINKS, ForecastModel: _FORECAST}.get(type(fitted)) or _format()
    return Model(selection, evaluation, _mapped(codec.dump(fitted), put), arrays)


def from_model(model: Model) -> AnyFitted:
    try:
        state = _from_format_1(model.state) if model.format == 1 else model.state
        arrays = {name: array.copy() for name, array in model.arrays.items()}
        tree = _mapped(state, lambda leaf: arrays[leaf["array"]] if isinstance(leaf, dict) else leaf)
        codec = _LINKS if "ranker" in tree else _FORECAST if "forecaster" in tree else _format()
        fitted: AnyFitted = codec.load(tree)
    except (KeyError, IndexError, TypeError, ValueError):
        raise DataError("The model's file is damaged. Train the model again.") from None
    return fitted


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, list):
        return [_mapped(item, change) for item in tree]
    if isinstance(tree, dict) and tree.keys() != {"array"}:
        return {name: _mapped(item, change) for name, item in tree.items()}
    return change(tree)


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 was a dump of its release's dataclasses, with an array's bare name in the place of each."""
    spelling = {"decimal": None, "day_first": None, "last_year": 2036}  # as it was in 2026, when they were trained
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
