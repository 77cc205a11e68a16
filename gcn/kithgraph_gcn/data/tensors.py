"""The graph as estimators see it (features X, adjacency A, degrees D), and the preprocessor that builds it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from kithgraph_core.config import Aggregation
from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Selection
from kithgraph_gcn.arrays import Floats, Rows, Space
from kithgraph_gcn.data.earlier import Earlier
from kithgraph_gcn.data.examples import people_of, without_codes
from kithgraph_gcn.data.position import Position, positions
from kithgraph_gcn.data.sources import Source, columns_of
from kithgraph_gcn.data.strengths import Strength, tie_weights
from kithgraph_gcn.features.columns import Column, read_column
from kithgraph_gcn.features.encoders import BagEncoder
from kithgraph_gcn.features.encoding import Feature, bag_of_words
from kithgraph_gcn.graph.diffusion import mean_over
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType
from kithgraph_gcn.graph.operator import Operator, SelfWeight

_LEAST_SPREAD = 0.2  # of log degrees, so that where everyone has the same degree, one more tie is no outlier
_CLIP = 5  # standard deviations of a log degree, so that an extreme hub does not swamp a layer


@dataclass(frozen=True)
class Encoded:
    """People's properties as numbers: a block of columns for each feature."""

    features: tuple[Feature, ...]
    columns: dict[str, Column]
    blocks: list[Floats]

    @classmethod
    def of(cls, features: tuple[Feature, ...], columns: dict[str, Column], space: Space) -> Encoded:
        return cls(features, columns, [space.keep(feature.dense(columns[feature.name])) for feature in features])


@dataclass(frozen=True)
class Preprocessor:
    """The choices made in training, kept so that another day's graph gives tensors with the same meaning."""

    features: tuple[Feature, ...]
    edge_types: tuple[EdgeType, ...]
    steps: int
    """The number of hops over which known values are diffused."""
    degree_centre: Floats
    degree_spread: Floats
    sources: tuple[Source, ...] = ()
    """How the features that come from context nodes and from ties are made."""
    strengths: tuple[Strength, ...] = ()
    position: Position | None = None
    earlier: Earlier | None = None

    @classmethod
    def fit(cls, encoded: Encoded, adjacency: Adjacency, people: int, steps: int, **more: Any) -> Preprocessor:
        logs = np.log1p(adjacency.degrees()[:people])
        return cls(
            encoded.features,
            adjacency.types,
            steps,
            logs.mean(axis=0),
            np.maximum(logs.std(axis=0), _LEAST_SPREAD),
            **more,
        )

    def columns(self, graph: GraphData, selection: Selection) -> dict[str, Column]:
        people, derived = people_of(graph, selection.properties), columns_of(self.sources, graph, selection)
        own = {
            it.name: read_column(without_codes(people, it.name, selection), it.name, it.kind, it.spelling)
            for it in self.features
            if it.name in people
        }
        columns = own | derived | (self.earlier.of_graph(graph, selection, own) if self.earlier else {})
        return {it.name: columns[it.name] for it in self.features}

    def adjacency(self, graph: GraphData, selection: Selection) -> Adjacency:
        factors = tie_weights(self.strengths, graph, selection, self.edge_types)
        return Adjacency.of(graph, self.edge_types, selection.weight, factors)

    def transform(self, graph: GraphData, encoded: Encoded, adjacency: Adjacency, space: Space) -> GraphTensors:
        people, anchors = graph.people_count, self.position.anchors(graph, adjacency) if self.position else None
        ends = list(accumulate((block.shape[1] for block in encoded.blocks), initial=0))
        spans = {each.name: slice(*span) for each, span in zip(self.features, pairwise(ends), strict=True)}
        structure = self.structure(adjacency, anchors)
        x = space.zeros((adjacency.size, ends[-1] + structure.shape[1] + 1))
        for span, block in zip(spans.values(), encoded.blocks, strict=True):
            x[:people, span] = block
        x[:, ends[-1] : -1] = structure
        x[:people, -1] = 1
        return GraphTensors(self, x, adjacency, people, encoded.columns, spans, space, anchors)

    def structure(self, adjacency: Adjacency, anchors: Floats | None) -> Floats:
        """Gives the columns of X that depend on ties alone: standardised log degrees, and any positions."""
        scores: Floats = (np.log1p(adjacency.degrees()) - self.degree_centre) / self.degree_spread
        return np.hstack([scores.clip(-_CLIP, _CLIP), *([] if anchors is None else [positions(anchors, adjacency)])])


@dataclass(frozen=True)
class GraphTensors:
    preprocessor: Preprocessor
    x: Floats
    """[nodes, columns]: properties, degrees, perhaps position, and whether the node is a person. People come first."""
    adjacency: Adjacency
    people: int
    columns: dict[str, Column]
    spans: dict[str, slice]
    """Each property's columns in `x`."""
    space: Space
    anchors: Floats | None = None
    """Each node's eigenvector entries from training, from which positions are computed."""
    _operators: dict[Any, list[Operator]] = field(default_factory=dict, repr=False)
    """A cache of the last operators that were asked for. It keeps one set only, since each set is as large as A."""

    @property
    def property_width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=0)

    @property
    def own_width(self) -> int:
        """The number of columns for people's own properties, which come before those of context nodes and ties."""
        return min((self.spans[each.name].start for each in self.preprocessor.sources), default=self.property_width)

    @property
    def todays_columns(self) -> dict[str, Column]:
        """The columns that say who people are, without those that are made from their earlier values."""
        earlier = self.preprocessor.earlier
        return {name: it for name, it in self.columns.items() if not (earlier and name in earlier.names)}

    @property
    def reduced_bags(self) -> dict[str, BagEncoder]:
        """The encoders of properties that have too many tags or words for X to give each a column."""
        encoders = {each.name: each.encoder for each in self.preprocessor.features}
        return {name: it for name, it in encoders.items() if isinstance(it, BagEncoder) and it.basis is not None}

    @cached_property
    def words(self) -> csr_array | Floats:
        """X as a bag of words, with no degrees."""
        dense = {name: self.x[: self.people, span] for name, span in self.spans.items()}
        words = bag_of_words(self.preprocessor.features, self.columns, dense, self.people)
        context = len(self.x) - self.people
        if isinstance(words, np.ndarray):
            return self.space.keep(np.pad(words, ((0, context), (0, 0))) if context else words)
        return vstack([words, csr_array((context, words.shape[1]), dtype=np.float32)], format="csr")

    def operators(self, aggregation: Aggregation, self_weight: SelfWeight, *, apart: bool) -> list[Operator]:
        """Gives the normalised adjacency Â: one for all ties, or if `apart`, one for each type and direction."""
        key, adjacency = (aggregation, self_weight, apart), self.adjacency
        if (found := self._operators.get(key)) is None:
            self.release()
            views = [(view, kind.direction == "undirected") for kind, view in adjacency.apart] if apart else []
            found = self._operators[key] = [
                Operator.of(view, aggregation, self_weight, undirected=undirected)
                for view, undirected in views or [(adjacency.together, not adjacency.one_way)]
            ]
            for operator in found:
                self.space.keep_sparse(operator.matrix)
        return found

    def neighbour_means(self, rows: Rows) -> Floats:
        """Gives the weighted mean of `x` over the neighbours of each of `rows`."""
        return mean_over(self.adjacency.together[rows], self.x)

    def with_permuted(self, name: str, rows: Rows) -> GraphTensors:
        """Gives a copy in which person i has the `name` of person `rows[i]`, as permutation importance needs."""
        x = self._copy_of_x()
        x[: self.people, self.spans[name]] = self.x[rows, self.spans[name]]
        return replace(self, x=x, columns=self.columns | {name: self.columns[name].taken(rows)})

    def with_blanks(self, blanks: dict[str, Rows], *, shares_x: bool = False) -> GraphTensors:
        """Gives a copy in which each named property is blank at its rows. `shares_x` overwrites this one's `x`."""
        x, columns, one = self.x if shares_x else self._copy_of_x(), dict(self.columns), np.zeros(1, np.intp)
        for feature in (each for each in self.preprocessor.features if each.name in blanks):
            column, rows = columns[feature.name], blanks[feature.name]
            x[rows, self.spans[feature.name]] = feature.dense(column.taken(one).without(one))
            columns[feature.name] = column.without(rows)
        return replace(self, x=x, columns=columns)

    def with_ties(self, matrices: dict[int, csr_array]) -> GraphTensors:
        """Gives a copy with new adjacency matrices. `matrices` is keyed by the edge type's position."""
        adjacency, x = self.adjacency.changed(matrices), self._copy_of_x()
        x[:, self.property_width : -1] = self.preprocessor.structure(adjacency, self.anchors)
        return replace(self, x=x, adjacency=adjacency, _operators={})

    def with_fewer_ties(self, matrices: dict[int, csr_array], rows: Rows) -> GraphTensors:
        """Replaces ties like `with_ties`. Any of `rows` left with no tie of a type lose its derived features too."""
        changed, types = self.with_ties(matrices), self.adjacency.types
        places = {tie: at for at, kind in enumerate(types) for tie in kind.relations}
        cut_off = {at: rows[np.diff(ties.indptr)[rows] == 0] for at, ties in enumerate(changed.adjacency.undirected)}
        blanks = {each.name: cut_off[places[each.route[0].relations[0]]] for each in self.preprocessor.sources}
        return changed.with_blanks(blanks, shares_x=True) if blanks else changed

    def release(self) -> None:
        """Frees the cached operators, which are rebuilt when next needed."""
        self._operators.clear()

    def _copy_of_x(self) -> Floats:
        return self.space.keep(self.x) if self.space.mapped else self.x.copy()
