"""What may be read for a target, whatever kind it is: the columns that pass the screens."""

from dataclasses import dataclass

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import among, spelled, without_lists
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Space
from kithgraph_gcn.data import screens
from kithgraph_gcn.data.codes import find_codes
from kithgraph_gcn.data.details import DetailScreen
from kithgraph_gcn.data.evidence import Evidence
from kithgraph_gcn.data.sources import Source
from kithgraph_gcn.data.splits import roles_of
from kithgraph_gcn.data.tensors import Encoded
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.encoding import Feature


@dataclass(frozen=True)
class Inputs:
    graph: GraphData
    selection: Selection
    config: TargetConfig
    columns: dict[str, Column]
    """People's own, and then those that `sources` make."""
    sources: tuple[Source, ...] = ()

    @classmethod
    def readable(cls, graph: GraphData, people: pd.DataFrame, selection: Selection, config: TargetConfig) -> "Inputs":
        """People's own columns, with codes for "unknown" as gaps, before the screens."""
        _require_concerned(people, selection)
        codes = find_codes(graph, people, selection, config, roles_of(people, selection)["train"])
        selection, columns = screens.readable(people, selection.model_copy(update={"missing": codes}))
        return cls(graph, selection, config, columns)

    def screened(self, people: pd.DataFrame, evidence: Evidence | None, needed: tuple[str, ...] = ()) -> "Inputs":
        """Less what may not be read unless it is asked for or `needed`, and with the details that may."""
        named = self.selection.named
        selection = self.selection.model_copy(update={"named": (*named, *needed)})
        selection, columns = screens.screen(self.graph, people, selection, self.columns, evidence)
        graph, audited = self.graph.narrowed(selection.relations), screens.audited_columns(people, selection)
        selection, derived = DetailScreen(graph, selection, self.config, columns, audited, evidence)()
        columns = columns | {each.source.name: each.column for each in derived}
        sources = tuple(each.source for each in derived)
        return Inputs(graph, selection.model_copy(update={"named": named}), self.config, columns, sources)

    def encoded(self, space: Space) -> Encoded:
        plain = self.config.model.preset == "paper"
        features = tuple(Feature.fit(self.columns[name], plain, model) for name, model in self.embed_models().items())
        return Encoded.of(features, self.columns, space)

    def embed_models(self) -> dict[str, str | None]:
        """For each column, its sentence model, if the config asks for one."""
        sources, models = {each.name: each for each in self.sources}, {}
        for name, column in self.columns.items():
            if source := sources.get(name):
                asked = not {str(source.detail), source.detail.name}.isdisjoint(self.config.embed)
                models[name] = self.config.embed_model if asked else None
            else:
                models[name] = screens.embed_model(column, name, self.config)
        return models


def _require_concerned(people: pd.DataFrame, selection: Selection) -> None:
    for each in selection.where:
        if not among(people[each.name], each.values).any():
            held = map(spelled, without_lists(people[each.name]).dropna().unique())
            raise ConfigError(
                f"`where` asks for a '{each.name}' of {' or '.join(map(repr, each.values))}, which no one has.",
                private=near_miss(each.values[0], held),
            )
