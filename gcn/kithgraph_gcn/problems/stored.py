"""The parts of the stored format that every family shares.

A name on the left of `=` is in users' files, so it never changes without a new format and a migration.
"""

from kithgraph_core.config import TargetConfig
from kithgraph_core.selection import Detail, Relation
from kithgraph_gcn.data.earlier import Earlier
from kithgraph_gcn.data.familiar import Familiar, Seen
from kithgraph_gcn.data.position import Position
from kithgraph_gcn.data.sources import Source
from kithgraph_gcn.data.strengths import Strength
from kithgraph_gcn.data.tensors import Preprocessor
from kithgraph_gcn.features.embedding import EmbeddingEncoder
from kithgraph_gcn.features.encoders import BagEncoder, NumberEncoder, VectorEncoder
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.features.kinds import SPELLING
from kithgraph_gcn.graph.edge_types import EdgeType
from kithgraph_gcn.graph.routes import Step
from kithgraph_gcn.records import Codec, many, one_of, optional, record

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
RELATIONS, DETAIL = many(Codec(list, Relation._make)), Codec(list, Detail._make)
_EDGE_TYPE = record(EdgeType, name="name", relations=("relations", RELATIONS), context="context",
                    direction="direction", typical_weight="typical_weight", weighed="weighed",
                    approach=("approach", many()))
_SOURCE = record(Source, name="name", detail=("detail", DETAIL), kind="kind", spelling=("spelling", SPELLING),
                 route=("route", many(record(Step, relations=("relations", RELATIONS), way="way"))),
                 pooling="pooling", summary=("summary", optional(_FEATURE)))
_STRENGTH = record(Strength, edge_type="edge_type", detail=("detail", optional(DETAIL)), kind="kind", cuts="cuts",
                   spelling=("spelling", SPELLING), categories=("categories", many()), factors="factors")
_EARLIER = record(Earlier, target="target", kind="kind", spelling=("spelling", SPELLING), today="today", waits="waits",
                  keep="keep", moving=("moving", many()), names=("names", many()))
PREPROCESSOR = record(Preprocessor, features=("features", many(_FEATURE)), edge_types=("edge_types", many(_EDGE_TYPE)),
                       steps="steps", degree_centre="degree_centre", degree_spread="degree_spread",
                       sources=("sources", many(_SOURCE)), strengths=("strengths", many(_STRENGTH)),
                       position=("position", optional(record(Position, keys="keys", vectors="vectors"))),
                       earlier=("earlier", optional(_EARLIER)))

CONFIG = Codec(lambda config: config.model_dump(mode="json"), TargetConfig.model_validate)
_SEEN = record(Seen, name="name", values="values", low="low", high="high")
FAMILIAR = record(Familiar, properties=("properties", many(_SEEN)), least_ties="least_ties",
                   all_have_properties="all_have_properties", least_known="least_known")
# fmt: on
