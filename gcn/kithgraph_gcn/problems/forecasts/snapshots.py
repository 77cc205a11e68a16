"""Snapshots of the graph on any day as tensors, and the neighbours' means that a graph convolution reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kithgraph_core.config import TargetConfig
from kithgraph_gcn.arrays import Doubles, Floats, Rows, Space, chunks
from kithgraph_gcn.data.sources import Source, columns_of
from kithgraph_gcn.data.tensors import Encoded, GraphTensors, Preprocessor
from kithgraph_gcn.data.tracks import Track
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.encoders import NumberEncoder
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.graph.diffusion import mean_over
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType, edge_types
from kithgraph_gcn.problems.forecasts.history import Side, SideHistory, recency
from kithgraph_gcn.problems.forecasts.own_past import own_past
from kithgraph_gcn.problems.forecasts.rows import changes_before
from kithgraph_gcn.problems.forecasts.timeline import Timeline
from kithgraph_gcn.screens.details import embed_model, unusable

_READ_TYPES = 3  # neighbours are averaged over only the largest edge types, since each adds the width of X again
_AT_ONCE = 8192  # the rows of this many people take some tens of megabytes
_LEAST_SPREAD = 2.0  # on an arcsinh scale: four times that above the mean is a factor of 3,000
_LEAVERS = "who has left"


@dataclass(frozen=True)
class Snapshots:
    timeline: Timeline
    own: dict[str, Column]
    """People's properties on the day of the forecast."""
    tenure: str | None
    """The name under which the time since a person's arrival is an input, if it is one."""
    sources: tuple[Source, ...]
    sides: tuple[Side, ...]
    tracked: tuple[str, ...]
    """The properties that earlier days read from people's dated rows. The others are the same on every day."""

    @property
    def properties(self) -> set[str | None]:
        """The names of the columns that are read from a property, and not counted from ties."""
        return {*self.own, self.tenure, *(each.name for each in self.sources)}

    def columns(self, day: int) -> dict[str, Column]:
        """Gives every input column as it stood on `day`. A date becomes the number of days before `day`."""
        timeline, named = self.timeline, self.timeline.selection.named
        stood = self._tracks if day < timeline.complete_until else []
        own = self.own | {each.name: each.on(each.history.everyone, day - 1) for each in stood}
        columns = {name: it if name in named else known_on(day, it) for name, it in own.items()}
        columns |= columns_of(self.sources, timeline.as_it_stood(day)[0], timeline.selection)
        columns |= {
            name: replace(it, numbers=day - np.asarray(it.numbers)) for name, it in columns.items() if it.kind == "date"
        }
        if self.tenure:
            tenure = np.where(np.isfinite(timeline.arrival) & (timeline.arrival < day), day - timeline.arrival, np.nan)
            columns[self.tenure] = Column(self.tenure, "number", len(tenure), np.log1p(tenure))
        return columns | {name: Column(name, "number", len(values), values) for name, values in self._counted(day)}

    def encoded(self, config: TargetConfig, space: Space) -> Encoded:
        """Fits the encoders on the day of the forecast. Counts of ties are already on a log scale, so get no ranks."""
        columns, details = self.columns(self.timeline.complete_until), {it.name: it.detail.name for it in self.sources}
        features = []
        for name, column in ((name, it) for name, it in columns.items() if not unusable(it)):
            if name in self.properties or self.is_of_rows(name):
                model = (
                    None
                    if name in details and column.texts is None
                    else embed_model(column, details.get(name, name), config)
                )
                features.append(Feature.fit(column, False, model))
            else:
                feature = Feature.fit(column, plain=True)
                features.append(_unclipped(feature) if self.is_own_past(name) else feature)
        return Encoded.of(tuple(features), {each.name: columns[each.name] for each in features}, space)

    def first_tensors(self, encoded: Encoded, space: Space) -> GraphTensors:
        """Builds the tensors of the forecast's day, and fits the preprocessor with which every other day is read."""
        timeline, dated = self.timeline, {each.kind for each in self.sides if each.dated}
        types = edge_types(timeline.graph, timeline.selection)
        adjacency = self._adjacency(
            timeline.complete_until, tuple(replace(it, weighed=it.name in dated) for it in types)
        )
        preprocessor = Preprocessor.fit(encoded, adjacency, len(timeline.end), 0, sources=self.sources)
        return preprocessor.transform(timeline.graph, encoded, adjacency, space)

    def tensors(self, preprocessor: Preprocessor, day: int) -> GraphTensors:
        columns = self.columns(day)
        encoded = Encoded.of(
            preprocessor.features, {it.name: columns[it.name] for it in preprocessor.features}, Space()
        )
        return preprocessor.transform(
            self.timeline.graph, encoded, self._adjacency(day, preprocessor.edge_types), Space()
        )

    def is_own_past(self, name: str) -> bool:
        return name.rpartition(", ")[0] == self.timeline.quantity

    def is_of_rows(self, name: str) -> bool:
        """Says whether a column describes the changes of a tracked property."""
        return name.rpartition(", ")[0] in self.tracked

    def owner(self, name: str) -> str | None:
        """Gives the edge type that a column is counted from, or None for any other column."""
        return next((each.kind for each in self.sides if name.startswith(f"{each.name}, ")), None)

    def _counted(self, day: int) -> Iterator[tuple[str, Doubles]]:
        for track in self._tracks:
            yield from changes_before(day, track)
        for history in self._histories:
            yield from history(day)
        if self.timeline.question.measure or self.timeline.question.recurs:
            yield from ((name, np.arcsinh(values)) for name, values in own_past(self.timeline, day))
        if self.timeline.question.is_of_leaving:
            # It is 0 for all at risk, but the convolution reads it from their neighbours.
            yield _LEAVERS, recency(day - self.timeline.end, self.timeline.question.days, 0) * (self.timeline.end < day)

    @cached_property
    def _tracks(self) -> list[Track]:
        timeline, columns = self.timeline, map(self.own.__getitem__, self.tracked)
        return [Track.of(timeline.history, timeline.selection, it.name, it.kind, it.spelling) for it in columns]

    @cached_property
    def _histories(self) -> list[SideHistory]:
        return [SideHistory.of(side, self.timeline) for side in self.sides]

    def _adjacency(self, day: int, types: tuple[EdgeType, ...]) -> Adjacency:
        """Builds the adjacency on `day`, in which a dated tie weighs less as it ages."""
        graph, spans = self.timeline.as_it_stood(day)
        made = {
            it.name: np.concatenate([[], *(spans[tie].time for tie in it.relations if tie in spans)])
            for it in types
            if it.weighed
        }
        factors = {
            name: recency(day - days, self.timeline.question.days).astype(np.float32) for name, days in made.items()
        }
        return Adjacency.of(graph, types, self.timeline.selection.weight, factors)


def _unclipped(feature: Feature) -> Feature:
    """Widens a number's scale, so that the rule can read even the largest back from X."""
    assert isinstance(feature.encoder, NumberEncoder)
    return replace(feature, encoder=replace(feature.encoder, spread=max(feature.encoder.spread, _LEAST_SPREAD)))


def known_on(day: int, column: Column) -> Column:
    return column.without(np.flatnonzero(np.asarray(column.numbers) >= day)) if column.kind == "date" else column


def read_types(tensors: GraphTensors) -> tuple[int, ...]:
    """Gives the positions of the edge types that the convolution reads: the largest that touch people."""
    adjacency = tensors.adjacency
    direct = [at for at, kind in enumerate(adjacency.types) if not kind.onward]
    return tuple(sorted(sorted(direct, key=lambda at: -adjacency.undirected[at].nnz)[:_READ_TYPES]))


def in_chunks(
    score: Callable[[Floats], pd.DataFrame], tensors: GraphTensors, types: tuple[int, ...], rows: Rows
) -> pd.DataFrame:
    """Applies `score` to the `gathered` rows a chunk at a time, so that they are never all in memory."""
    scored = rows if len(rows) else np.zeros(1, np.intp)  # No rows still have the columns.
    parts = [score(gathered(tensors, types, scored[part])) for part in chunks(len(scored), _AT_ONCE)]
    return pd.concat(parts, ignore_index=True).iloc[: len(rows)]


def gathered(tensors: GraphTensors, types: tuple[int, ...], rows: Rows) -> Floats:
    """Gives [Â₁X | Â₂X | … | X] for `rows`. Each Â is a weighted mean, over neighbours or a context node's members."""
    blocks = []
    for at in types:
        ties, x = tensors.adjacency.undirected[at], tensors.x
        own = ties[rows]
        if tensors.adjacency.types[at].context:
            nodes, x = np.unique(own.indices), np.zeros_like(x)
            x[nodes] = mean_over(ties[nodes], tensors.x)
        blocks.append(mean_over(own, x))
    return np.hstack([*blocks, tensors.x[rows]])
