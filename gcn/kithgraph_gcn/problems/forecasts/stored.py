"""The stored form of a forecast's parts. A name on the left of `=` is in users' files, so it never changes."""

from kithgraph_gcn.data.dated import Dated
from kithgraph_gcn.features.kinds import SPELLING
from kithgraph_gcn.forest import FOREST
from kithgraph_gcn.problems.forecasts.amounts import AmountForecaster, AmountMember
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.forecaster import Forecaster, Rule
from kithgraph_gcn.problems.forecasts.history import Side
from kithgraph_gcn.problems.forecasts.learners import Guide, Layout, Member
from kithgraph_gcn.problems.forecasts.ranges import Ranges
from kithgraph_gcn.problems.forecasts.seasons import Seasons
from kithgraph_gcn.problems.stored import DETAIL, RELATIONS
from kithgraph_gcn.records import Codec, many, optional, record
from kithgraph_gcn.tasks.regression import Regression

# fmt: off
_DATED = record(Dated, name="name", unit="unit", spelling=("spelling", SPELLING), detail=("detail", optional(DETAIL)))
CALENDAR = record(Calendar, event=("event", optional(_DATED)), start=("start", optional(_DATED)),
                  beginnings=("beginnings", many(_DATED)), ends=("ends", many(_DATED)),
                  exit=("exit", optional(_DATED)), returns=("returns", many(_DATED)))
SIDE = record(Side, kind="kind", name="name", relations=("relations", RELATIONS), end="end", dated="dated",
              ending="ending", amounts=("amounts", many(DETAIL)))
RANGES = record(Ranges, of_all="of_all", of_groups="of_groups")
_LAYOUT = record(Layout, types="types", amounts=("amounts", many()))
_MEMBER = record(Member, weights="weights", boosted=("boosted", FOREST), bagged=("bagged", FOREST), slopes="slopes")
_RULE = record(Rule, name="name", column="column", sign="sign", slope="slope", level="level")
_OF_EVENTS = record(Forecaster, members=("members", many(_MEMBER)), blend="blend", slope="slope", level="level",
                    layout=("layout", _LAYOUT), rule=("rule", optional(_RULE)),
                    seasons=("seasons", record(Seasons, days="days", offsets="offsets")))
_AMOUNT_MEMBER = record(AmountMember, weights="weights", boosted=("boosted", FOREST), bagged=("bagged", FOREST))
_TASK = record(Regression, spelling=("spelling", SPELLING), **Regression.stored)
_OF_AMOUNTS = record(AmountForecaster, members=("members", many(_AMOUNT_MEMBER)), layout=("layout", _LAYOUT),
                     blend="blend", task=("task", _TASK),
                     rule=("rule", record(Guide, name="name", column="column", centre="centre", spread="spread")))
# fmt: on
FORECASTER = Codec(
    lambda it: (_OF_AMOUNTS if isinstance(it, AmountForecaster) else _OF_EVENTS).dump(it),
    lambda tree: (_OF_AMOUNTS if "task" in tree else _OF_EVENTS).load(tree),
)
