"""Telling whether whole numbers that look like counts are codes for classes, such as numbered departments."""

from collections.abc import Iterable, Iterator

import numpy as np

from kithgraph_core.graph import GraphData
from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.features.columns import Column

_SURE = 5  # standard errors of excess equal pairs: high, since every type of tie and every property is tested
_CLEAR = 1.5  # equal pairs must be at least this many times as common as by chance
_NEAR = 0.2  # most excess of pairs that differ by 1, as a share of that of equal pairs: true counts have far more


def are_codes(graph: GraphData, columns: Iterable[Column], examples: Examples) -> bool:
    """Says whether tied or grouped people often have equal numbers, but consecutive ones no more than by chance."""
    known = examples.split.train
    levels, people = np.unique(examples.truth[known], return_counts=True)
    shares = people / people.sum()
    by_chance = shares @ shares, 2 * (shares[1:] * shares[:-1])[np.diff(levels) == 1].sum()
    for one, other in _pairs(graph, columns, np.flatnonzero(known)):
        steps = np.abs(examples.truth[one] - examples.truth[other])[known[one] & known[other] & (one != other)]
        same, next_to = ((steps == step).sum() / max(1, len(steps) * share) for step, share in enumerate(by_chance))
        sure = (same - 1) * np.sqrt(len(steps) * by_chance[0]) > _SURE
        if sure and same >= _CLEAR and next_to - 1 < _NEAR * (same - 1) and next_to < _CLEAR:
            return True
    return False


def _pairs(graph: GraphData, columns: Iterable[Column], known: Rows) -> Iterator[tuple[Rows, Rows]]:
    for tie, edges in graph.edges.items():
        if not tie.context(graph.labels):
            yield (
                edges.source + np.intp(graph.first_row(tie.source)),
                edges.target + np.intp(graph.first_row(tie.target)),
            )
    for column in (each for each in columns if each.kind == "category"):
        rows = known[np.argsort(column.codes[known], kind="stable")]
        together = (np.diff(column.codes[rows]) == 0) & column.present[rows[1:]]
        yield rows[:-1][together], rows[1:][together]
