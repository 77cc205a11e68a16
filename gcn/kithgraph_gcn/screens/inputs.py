"""The inputs of a target of any kind: the columns that pass the screens."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.findings import UNUSABLE, Finding
from kithgraph_core.graph import GraphData
from kithgraph_core.matching import among, spelled, without_lists
from kithgraph_core.naming import LABEL_COLUMN
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Space
from kithgraph_gcn.data.examples import without_codes
from kithgraph_gcn.data.sources import Source, reached_by_routes
from kithgraph_gcn.data.splits import roles_of
from kithgraph_gcn.data.tensors import Encoded
from kithgraph_gcn.features.columns import Column, VectorError, is_named_as_code, read_column
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.codes import find_codes
from kithgraph_gcn.screens.details import Derived, derived_columns, embed_model, probes_of, unusable
from kithgraph_gcn.screens.evidence import Evidence
from kithgraph_gcn.screens.registry import findings
from kithgraph_gcn.screens.ties import tie_probes
from kithgraph_gcn.screens.traits import audited_columns


@dataclass(frozen=True)
class Inputs:
    graph: GraphData
    selection: Selection
    config: TargetConfig
    columns: dict[str, Column]
    """People's own columns, and then the columns that `sources` make from context nodes and ties."""
    sources: tuple[Source, ...] = ()
    warnings: tuple[str, ...] = ()
    """What the screens have found in the inputs that they kept."""

    @classmethod
    def readable(cls, graph: GraphData, people: pd.DataFrame, selection: Selection, config: TargetConfig) -> "Inputs":
        """Reads people's own columns, with codes for "unknown" as gaps, and leaves out those that are of no use."""
        _require_concerned(people, selection)
        codes = find_codes(graph, people, selection, config, roles_of(people, selection)["train"])
        selection, columns, found = selection.model_copy(update={"missing": codes}), {}, {}
        for name in (*selection.features, *({LABEL_COLUMN} & {*people.columns})):
            try:
                columns[name] = read_column(without_codes(people, name, selection), name)
                found[name] = unusable(columns[name])
            except DataError as error:
                if name in selection.named or isinstance(error, VectorError):
                    raise
                found[name] = Finding(UNUSABLE, error.message)
        return cls(graph, selection, config, columns).with_findings(found)

    def screened(self, people: pd.DataFrame, evidence: Evidence | None, needed: tuple[str, ...] = ()) -> "Inputs":
        """Leaves out what the screens find, unless it is asked for or `needed`, and adds the details that pass."""
        graph, selection = self.graph, self.selection
        context = ScreenContext(evidence, audited_columns(people, selection), ())
        asked = {*selection.named, *needed, LABEL_COLUMN}
        asked |= {str(tie) for tie in selection.relations if tie.is_named(graph.labels, selection.named)}
        inputs = self.with_findings(findings([*self.probes(), *tie_probes(graph, selection)], context, asked))
        columns = {
            name: read_column(without_codes(people, name, selection), name, "category")
            if column.kind == "number" and is_named_as_code(name)
            else column
            for name, column in inputs.columns.items()
        }
        inputs = replace(inputs, graph=graph.narrowed(inputs.selection.relations), columns=columns)
        return inputs._with_details(replace(context, kept=inputs.probes()))

    def with_findings(self, found: Mapping[str, Finding | None]) -> "Inputs":
        """Applies findings by input name: removes the inputs that they drop, and records the other warnings."""
        ties, said = {*map(str, self.selection.relations)}, sorted((name, it) for name, it in found.items() if it)
        dropped = {
            name: it.about("relationship" if name in ties else "property", name) for name, it in said if it.drops
        }
        selection = self.selection.without(dropped.values())
        gone = {*dropped, *(each.name for each in self.sources if each.detail not in selection.details)}
        return replace(
            self,
            selection=selection,
            columns={name: column for name, column in self.columns.items() if name not in gone},
            sources=tuple(each for each in self.sources if each.name not in gone),
            warnings=(*self.warnings, *(f"{name} {it.message}" for name, it in said if not it.drops)),
        )

    def probes(self) -> list[Probe]:
        return [Probe("property", name, column) for name, column in self.columns.items()]

    def _with_details(self, context: ScreenContext) -> "Inputs":
        found: dict[str, Finding] = {}
        probes: list[Probe] = []
        derived: list[Derived] = []
        for detail in self.selection.details:
            try:
                reached = reached_by_routes(self.graph, self.selection, detail)
                its = list(derived_columns(reached, self.config, self.columns))
            except DataError as error:
                if str(detail) in self.selection.named:
                    raise
                found[str(detail)] = Finding(UNUSABLE, error.message)
                continue
            found |= {} if its else {str(detail): Finding(UNUSABLE, "it tells no one apart")}
            probes += probes_of(reached, its) if its else ()
            derived += its
        columns = self.columns | {each.source.name: each.column for each in derived}
        whole = replace(self, columns=columns, sources=tuple(each.source for each in derived))
        return whole.with_findings(found | findings(probes, context, self.selection.named))

    def encoded(self, space: Space) -> Encoded:
        plain = self.config.model.preset == "paper"
        features = tuple(Feature.fit(self.columns[name], plain, model) for name, model in self.embed_models().items())
        return Encoded.of(features, self.columns, space)

    def embed_models(self) -> dict[str, str | None]:
        """Gives each column's sentence model, or None where the config asks for none."""
        sources, models = {each.name: each for each in self.sources}, {}
        for name, column in self.columns.items():
            if source := sources.get(name):
                asked = not {str(source.detail), source.detail.name}.isdisjoint(self.config.embed)
                models[name] = self.config.embed_model if asked else None
            else:
                models[name] = embed_model(column, name, self.config)
        return models


def _require_concerned(people: pd.DataFrame, selection: Selection) -> None:
    for each in selection.where:
        if not among(people[each.name], each.values).any():
            held = map(spelled, without_lists(people[each.name]).dropna().unique())
            raise ConfigError(
                f"`where` asks for a '{each.name}' of {' or '.join(map(repr, each.values))}, which no one has.",
                private=near_miss(each.values[0], held),
            )
