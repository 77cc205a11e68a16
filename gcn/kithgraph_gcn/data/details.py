"""Choosing which properties of context nodes and ties become columns, and screening them as a person's own are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import GIVEAWAY, Detail, LeftOut, Selection
from kithgraph_gcn.data import screens
from kithgraph_gcn.data.evidence import Evidence
from kithgraph_gcn.data.giveaways import gives_away
from kithgraph_gcn.data.proxies import proxy_reason
from kithgraph_gcn.data.ratios import made_from_target
from kithgraph_gcn.data.sources import Reached, Source, reached_by_routes
from kithgraph_gcn.data.summaries import is_summary
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.routes import Pooling

_BOTH_WAYS = 0.3  # of the people with such a tie, who have it both leaving and entering: fewer make it one-sided


class Derived(NamedTuple):
    source: Source
    column: Column


@dataclass(frozen=True)
class DetailScreen:
    graph: GraphData
    selection: Selection
    config: TargetConfig
    own: dict[str, Column]
    """People's own columns, after their screens."""
    audited: list[Column]
    evidence: Evidence | None

    def __call__(self) -> tuple[Selection, list[Derived]]:
        """The selection less the details that may not be read unless they are asked for, and what the rest give."""
        kept: list[Derived] = []
        reasons: dict[Detail, str] = {}
        for detail in self.selection.details:
            asked = str(detail) in self.selection.named
            try:
                reached = reached_by_routes(self.graph, self.selection, detail)
                derived = list(self._derived(reached))
            except DataError as error:
                if asked:
                    raise
                reasons[detail] = error.message
                continue
            if not derived:
                reasons[detail] = "it tells no one apart"
            elif reason := None if asked else next(filter(None, map(self._reason, reached)), None):
                reasons[detail] = reason
            else:
                kept += derived
        reasons |= self._together([each for each in kept if str(each.source.detail) not in self.selection.named])
        left_out = [LeftOut(kind="property", name=str(detail), reason=why) for detail, why in sorted(reasons.items())]
        return self.selection.without(left_out), [each for each in kept if each.source.detail not in reasons]

    def _derived(self, reached: list[Reached]) -> Iterator[Derived]:
        used = [each for each in reached if each.values.present.any() and not _adds_nothing(each, reached)]
        for each in used:
            name, model = str(each.detail), screens.embed_model(each.values, each.detail.name, self.config)
            if len(used) > 1 or name in self.own:
                name += f" ({_told(each)})"
            for source in each.sources(name, model):
                if not screens.unusable(column := source.column(each)):
                    yield Derived(source, column)

    def _reason(self, reached: Reached) -> str | None:
        """Any way of pooling may give the target away, as the latest of several contracts does."""
        values, name = reached.values, reached.detail.name
        if reached.detail.of == "node" and (reason := screens.identifies(replace(values, name=name))):
            return reason
        if not reached.is_plain:
            return None
        poolings: list[Pooling] = ["highest"] if reached.is_single else ["highest", "lowest"]
        poolings += ["mean", "total"] if values.kind == "number" and not reached.is_single else []
        for probe in (replace(reached.pooled(pooling), name=name) for pooling in poolings):
            if reason := proxy_reason(probe, self.audited) or gives_away(probe, self.evidence):
                return reason
        if self.evidence and reached.detail.of == "node" and is_summary(values, reached.reach, self.evidence):
            return f"{GIVEAWAY}: it sums up the members' own values"
        return None

    def _together(self, derived: list[Derived]) -> dict[Detail, str]:
        """What shows only beside the other columns."""
        if not (self.evidence and derived):
            return {}
        details = {each.source.name: each.source.detail for each in derived}
        columns = self.own | {each.source.name: each.column for each in derived}
        reasons = screens.only_labelled({name: column.present for name, column in columns.items()}, self.evidence)
        for name in made_from_target([*columns.values()], self.evidence, among=details):
            reasons[name] = f"{GIVEAWAY}: it is worked out from the target"
        return {details[name]: reason for name, reason in reasons.items() if name in details}


def _adds_nothing(one: Reached, reached: list[Reached]) -> bool:
    """Ties among people are pooled all together; or if they are one-sided, as to a manager, each direction apart."""
    sides = {each.route[0].way: each for each in reached if each.route[0].relations == one.route[0].relations}
    if "both" not in sides:
        return False
    leaving, entering = (np.diff(sides[way].reach.matrices[0].indptr) > 0 for way in ("out", "in"))
    one_sided = sides["out"].is_single or (leaving & entering).sum() < _BOTH_WAYS * (leaving | entering).sum()
    return bool(one_sided) == (one is sides["both"])


def _told(reached: Reached) -> str:
    """The route, as in `WORKS_AT Company, ← OWNS Company`; or for a person's own ties to people, `in` or `out`."""
    first, *onward = reached.route
    if reached.detail.of == "tie" and not onward and first.ends[0] == first.ends[1]:
        return first.way
    return ", ".join(f"{'← ' * (step.way == 'in')}{step.type} {step.ends[1]}" for step in reached.route)
