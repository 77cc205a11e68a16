"""Turns the properties of context nodes and of ties into columns of the people who reach them.

These columns are then encoded, shuffled, blanked and explained by the same code as a person's own. Each node or tie
is read and encoded once, however many people reach it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Detail, Relation, Selection
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.examples import without_codes
from kithgraph_gcn.features.columns import Column, is_named_as_code, read_column
from kithgraph_gcn.features.encoding import Feature
from kithgraph_gcn.features.kinds import SCALAR, Kind, Spelling
from kithgraph_gcn.graph.routes import Pooling, Reach, Route, routes, routes_among

_ONE_EACH = 0.9  # of the people who reach a value must reach only one, for the property to count as single-valued
_SHORT = 100  # letters, on average: a longer category costs too much to copy to each person
_SUMMARY_WIDTH = 32  # columns for a node's text or vector: few, since several labels may each have several


def stored_values(graph: GraphData, detail: Detail, relations: Iterable[Relation]) -> pd.DataFrame:
    """Gives the detail's raw values as one column, with a row for each of its nodes or each tie of `relations`."""
    if detail.of == "node":
        frames = [graph.nodes[detail.owner]] if detail.owner in graph.nodes else []
    else:
        found = (graph.edges[tie] for tie in relations if tie in graph.edges and detail.is_on(tie))
        frames = [pd.DataFrame(index=range(len(it.source))) if it.details is None else it.details for it in found]
    parts = [frame[detail.name] if detail.name in frame else pd.Series(None, frame.index, object) for frame in frames]
    values = pd.concat(parts, ignore_index=True) if parts else pd.Series([], dtype=object)
    return values.to_frame(str(detail))


def read_detail(
    graph: GraphData,
    selection: Selection,
    detail: Detail,
    relations: Iterable[Relation],
    kind: Kind | None = None,
    spelling: Spelling | None = None,
) -> Column:
    """Reads a detail into a column with a row for each node or tie. Without a `kind`, the values decide the kind."""
    values = without_codes(stored_values(graph, detail, relations), str(detail), selection)
    column = read_column(values, str(detail), kind, spelling)
    is_code = not kind and column.kind == "number" and is_named_as_code(detail.name)
    return read_column(values, str(detail), "category") if is_code else column


@dataclass(frozen=True)
class Source:
    """How one column of people is derived from a property of context nodes or of ties."""

    name: str
    detail: Detail
    route: Route
    kind: Kind
    spelling: Spelling
    pooling: Pooling
    summary: Feature | None = None
    """How each node or tie is encoded before averaging. It is None for a scalar, or for one short category."""

    def column(self, reached: "Reached") -> Column:
        values, reach = reached.values, reached.reach
        if self.summary:
            return _summarised(self.name, self.summary, values, reach)
        return replace(reached.pooled(self.pooling), name=self.name, strays=values.strays)


@dataclass(frozen=True)
class Reached:
    """A property of context nodes or ties, with the matrices by which people reach it along one route."""

    detail: Detail
    route: Route
    values: Column
    reach: Reach

    def pooled(self, pooling: Pooling) -> Column:
        """Pools the numbers or categories that each person reaches. Categories are ordered alphabetically."""
        people, values = self.reach.matrices[0].shape[0], self.values
        if values.numbers is not None:
            return replace(values, size=people, numbers=self.reach.pooled(values.numbers.astype(np.float64), pooling))
        codes, different = self._categories
        chosen = pd.Series(self.reach.pooled(codes, pooling)).dropna()
        return replace(values, size=people, texts=pd.Series(different.take(chosen.to_numpy(np.intp)), chosen.index))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the values are scalars, or categories short enough to copy to each person."""
        values = self.values
        return values.kind in SCALAR or (values.kind == "category" and values.strings.str.len().mean() <= _SHORT)

    @cached_property
    def is_single(self) -> bool:
        """Whether nearly everyone who reaches a value reaches only one, or only one distinct category."""
        counts = self.reach.sums(1.0 * self.values.present)
        alone = counts == 1
        if self.values.kind == "category":
            alone |= np.equal(*(self.reach.pooled(self._categories[0], end) for end in ("lowest", "highest")))
        return bool(alone.sum() >= _ONE_EACH * (counts > 0).sum())

    @cached_property
    def _categories(self) -> tuple[np.ndarray, pd.Index]:
        found, different = pd.factorize(self.values.strings, sort=True)
        codes = np.full(self.values.size, np.nan)
        codes[self.values.strings.index] = found
        return codes, different

    def sources(self, name: str, embed_model: str | None) -> Iterator[Source]:
        values = self.values

        def source(pooling: Pooling, suffix: str = "", summary: Feature | None = None) -> Source:
            shown = f"{name}, {suffix}" if suffix else name
            return Source(shown, self.detail, self.route, values.kind, values.spelling, pooling, summary)

        if not self.is_plain or (values.kind == "category" and not self.is_single):
            yield source(
                "mean", summary=Feature.fit(values, plain=False, embed_model=embed_model, width=_SUMMARY_WIDTH)
            )
        elif self.is_single:
            yield source("highest" if values.kind == "category" else "mean")
        else:
            yield source("mean", "mean")
            if values.kind == "date" or (values.kind == "number" and values.is_year):
                yield from (source("lowest", "earliest"), source("highest", "latest"))
            elif values.kind != "time":
                yield source("total", "total")


def reached_by_routes(graph: GraphData, selection: Selection, detail: Detail) -> list[Reached]:
    """Reads a detail along each route that ends at its nodes or ties."""
    labels, ties = graph.labels, [tie for tie in selection.relations if tie in graph.edges]
    if detail.of == "node":
        found = [route for route in routes(labels, ties) if route[-1].ends[1] == detail.owner]
    else:
        found = [route for route in routes(labels, ties) if route[-1].type == detail.owner]
        found += routes_among(labels, ties, detail.owner)
    ends = {route[-1].relations for route in found}
    values = {relations: read_detail(graph, selection, detail, relations) for relations in ends}
    return [
        Reached(detail, route, values[route[-1].relations], Reach.of(route, graph, to_ties=detail.of == "tie"))
        for route in found
    ]


def columns_of(sources: Iterable[Source], graph: GraphData, selection: Selection) -> dict[str, Column]:
    """Builds the derived columns for a graph, with the routes, kinds and spellings that training chose."""
    columns, reached = {}, None
    for each in sources:
        if not (reached and (reached.detail, reached.route) == (each.detail, each.route)):
            values = read_detail(graph, selection, each.detail, each.route[-1].relations, each.kind, each.spelling)
            reached = Reached(
                each.detail, each.route, values, Reach.of(each.route, graph, to_ties=each.detail.of == "tie")
            )
        columns[each.name] = each.column(reached)
    return columns


def _summarised(name: str, summary: Feature, values: Column, reach: Reach) -> Column:
    present, last = values.present, reach.matrices[-1]
    if values.kind == "category":  # Each distinct category is encoded once: a million ties have few roles.
        codes, different = pd.factorize(values.strings)
        last = last @ _flags(values.strings.index.to_numpy(), codes, (values.size, len(different)))
        values = replace(values, size=len(different), texts=pd.Series(different))
    encoded = summary.encoder.dense(values) * values.present[:, None]
    totals, counts = Reach((*reach.matrices[:-1], last)).sums(encoded), reach.sums(present.astype(np.float32))
    return Column(name, "vector", len(counts), totals / np.where(counts > 0, counts, np.float32(np.nan))[:, None])


def _flags(rows: Rows, columns: Rows, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
