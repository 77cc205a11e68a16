"""Learns tie weights from tie properties: ties weigh more where the known values at their two ends agree more."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.graph import GraphData
from kithgraph_core.selection import Detail, Selection
from kithgraph_gcn.arrays import Doubles, Floats, Rows, chunks
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.data.sources import read_detail
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.kinds import SCALAR, Kind, Spelling
from kithgraph_gcn.graph.edge_types import Adjacency, EdgeType

Ends = NDArray[np.int32]
_BANDS, _CATEGORIES = 6, 12  # bands of ties at most: few, since each factor is learnt from everyone's value
_LEAST_TIES = 30  # between known people, for a band to get a factor of its own
_SIGNIFICANCE = 0.001  # the significance level: the probability of using a property that says nothing
_DEPENDENCE = 2  # times the variance that independent ties would have, since they share their ends
_WEAKEST = 0.03  # of the strongest band's weight, so that no tie is cut altogether


@dataclass(frozen=True)
class Strength:
    """A weight factor for each band of one tie property. The last band is for gaps and for rare categories."""

    edge_type: str
    detail: Detail | None
    """The property. None stands for the number of repeated ties between the same two nodes."""
    kind: Kind
    spelling: Spelling
    cuts: Doubles
    categories: tuple[str, ...]
    factors: Floats

    def bands(self, column: Column) -> Rows:
        bands = np.full(column.size, -1)
        if column.texts is None:
            bands[column.present] = np.searchsorted(self.cuts, np.asarray(column.numbers)[column.present])
        else:
            bands[column.texts.index] = pd.Index(self.categories, dtype="str").get_indexer(column.texts)
        return np.asarray(bands % len(self.factors))


def fit_strengths(graph: GraphData, selection: Selection, ties: Adjacency, examples: Examples) -> Iterator[Strength]:
    """Fits a `Strength` for each tie property whose bands clearly differ in how well the ties' ends agree."""
    for kind in (kind for kind in ties.types if not kind.onward):
        details = [each for each in selection.details if each.of == "tie" and any(map(each.is_on, kind.relations))]
        if not (details or kind.weighed):
            continue
        source, target = kind.ends(graph, ties.first)
        agreement, repeats = _agreement(source, target, kind, ties.size, examples), _repeats(source, target, ties.size)
        for detail in [*details, *([None] if kind.weighed else [])]:
            column = read_detail(graph, selection, detail, kind.relations) if detail else repeats
            if column.kind in (*SCALAR, "category") and column.present.any():
                banded = _banded(kind.name, detail, column)
                counted = 1 / np.asarray(repeats.numbers)  # Each pair counts once.
                if (factors := _factors(banded.bands(column), len(banded.factors), agreement, counted)) is not None:
                    yield replace(banded, factors=factors)


def tie_weights(
    strengths: Iterable[Strength], graph: GraphData, selection: Selection, types: Iterable[EdgeType]
) -> dict[str, Floats]:
    """Gives a weight factor for each tie, keyed by edge type. The factors of several properties multiply."""
    weights: dict[str, Floats] = {}
    by_name = {kind.name: kind for kind in types}
    first, size = Adjacency.layout(graph, by_name.values())
    for each in strengths:
        kind = by_name[each.edge_type]
        if each.detail:
            column = read_detail(graph, selection, each.detail, kind.relations, each.kind, each.spelling)
        else:
            column = _repeats(*kind.ends(graph, first), size)
        weights[kind.name] = weights.get(kind.name, np.float32(1)) * each.factors[each.bands(column)]
    return weights


def _repeats(source: Ends, target: Ends, size: int) -> Column:
    _, pair, counts = np.unique(source.astype(np.int64) * size + target, return_inverse=True, return_counts=True)
    return Column("ties", "number", len(pair), counts[pair].astype(np.float64))


def _banded(edge_type: str, detail: Detail | None, column: Column) -> Strength:
    cuts, categories = np.empty(0), ()
    if column.texts is None:
        numbers = np.asarray(column.numbers)[column.present]
        cuts = np.unique(np.quantile(numbers, np.arange(_BANDS) / _BANDS, method="lower"))
    else:
        counts = column.texts.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        categories = tuple(counts.index[counts >= _LEAST_TIES][:_CATEGORIES])
    factors = np.ones(len(cuts) + len(categories) + 2, np.float32)
    return Strength(edge_type, detail, column.kind, column.spelling, cuts, categories, factors)


def _agreement(source: Ends, target: Ends, kind: EdgeType, size: int, examples: Examples) -> Doubles:
    """Gives the product of the centred values at each tie's ends, or NaN. Context takes its other members' mean."""
    train = examples.split.train
    values, known = np.zeros((size, examples.values.shape[1]), np.float32), np.zeros(size, np.float32)
    values[np.flatnonzero(train)], known[: len(train)] = examples.values[train] - examples.values[train].mean(0), train
    if kind.context:
        source, target = np.minimum(source, target), np.maximum(source, target)
        people, nodes = np.divmod(np.unique(source.astype(np.int64) * size + target), size)
        np.add.at(values, nodes, values[people])
        np.add.at(known, nodes, known[people])
    others = known[target] - kind.context
    agreement, usable = (
        np.full(len(source), np.nan),
        np.flatnonzero((known[source] > 0) & (others > 0) & (source != target)),
    )
    for ties in (usable[chunk] for chunk in chunks(len(usable))):
        own = values[source[ties]]
        agreement[ties] = (own * (values[target[ties]] - own * kind.context)).sum(axis=1) / others[ties]
    return agreement


def _factors(bands: Rows, count: int, agreement: Doubles, counted: Doubles) -> Floats | None:
    """Gives each band's shrunken mean agreement, scaled to average 1, or None if a χ² test finds no difference."""
    from scipy.stats import chi2

    has = ~np.isnan(agreement)
    sizes, sums, squares = (np.bincount(bands[has], counted[has] * agreement[has] ** k, count) for k in range(3))
    if (large := sizes >= _LEAST_TIES).sum() < 2:
        return None
    means, overall = sums[large] / sizes[large], sums.sum() / sizes.sum()
    variances = _DEPENDENCE * (squares.sum() / sizes.sum() - overall**2 + 1e-9) / sizes[large]
    if chi2.sf(((means - overall) ** 2 / variances).sum(), large.sum() - 1) > _SIGNIFICANCE:
        return None
    factors = np.full(count, overall)
    factors[large] += (means - overall) * means.var() / (means.var() + variances)
    if factors.max() <= 0:
        return None
    factors = np.maximum(factors / factors.max(), _WEAKEST)
    return np.asarray(factors / factors[bands].mean(), np.float32)
