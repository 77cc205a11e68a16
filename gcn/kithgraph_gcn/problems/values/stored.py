"""The stored form of a model of values. A name on the left of `=` is in users' files, so it never changes."""

from kithgraph_gcn import tasks
from kithgraph_gcn.data.examples import Reading
from kithgraph_gcn.data.proportions import ProRata
from kithgraph_gcn.data.repeats import Repeats
from kithgraph_gcn.data.scales import Scales
from kithgraph_gcn.data.support import Support
from kithgraph_gcn.features.kinds import SPELLING
from kithgraph_gcn.forest import FOREST
from kithgraph_gcn.problems.stored import CONFIG, FAMILIAR
from kithgraph_gcn.problems.values.estimators.blend import Blend
from kithgraph_gcn.problems.values.estimators.ensemble import Ensemble
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.propagation import Propagation
from kithgraph_gcn.problems.values.estimators.ridge import Ridge
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.problems.values.gaps.categories import NewCategories
from kithgraph_gcn.problems.values.gaps.gate import Gate
from kithgraph_gcn.problems.values.gaps.mixture import Mixture, Router
from kithgraph_gcn.records import Codec, many, one_of, optional, record
from kithgraph_gcn.training.recipe import Recipe
from kithgraph_gcn.training.trained import TrainedNetwork

_MODULES = {"convolutions": "gcn", "norms": "gcn", "readout": "heads", "vote": "heads"}
"""Maps the start of a weight's stored name, such as `norms.0.bias`, to the part of the network that holds it."""

# fmt: off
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
_REPEATS = record(Repeats, later="later", first="first", known="known")
_SCALES = record(Scales, name="name", values=("values", many()), factors="factors", typical="typical", whole="whole",
                 places="places")
READING = record(Reading, config=("config", CONFIG), repeats=("repeats", optional(_REPEATS)),
                  scales=("scales", optional(_SCALES)),
                  pro_rata=("pro_rata", optional(record(ProRata, name="name", usual="usual"))))

_CATEGORIES = record(NewCategories, names=("names", many()), excess="excess", learnt="learnt", errors="errors")
_ROUTER = record(Router, kinds=("kinds", many()), support=("support", record(Support, rarity="rarity")),
                 gate=("gate", record(Gate, forest=("forest", FOREST), odds="odds")), familiar=("familiar", FAMILIAR),
                 categories=("categories", optional(_CATEGORIES)))

# fmt: on


def mixture_codec() -> Codec:
    """Builds the mixture's codec from each task's stored fields. It is built anew, since a program may add a task."""
    task = one_of({cls.name: (cls, record(cls, spelling=("spelling", SPELLING), **cls.stored)) for cls in tasks.TASKS})
    ensemble = record(
        Ensemble, task=("task", task), estimators=("estimators", many(_ESTIMATOR)), blend=("blend", _BLEND)
    )
    return record(Mixture, ensembles=("ensembles", many(ensemble)), router=("router", optional(_ROUTER)))
