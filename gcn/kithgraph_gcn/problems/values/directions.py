"""Choosing whether each direction of a type of tie gets its own weights."""

import numpy as np
from scipy.sparse import csr_array

from kithgraph_core.config import Direction
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.graph.adjacency import degrees, inverse_power, oriented
from kithgraph_gcn.graph.edge_types import Adjacency
from kithgraph_gcn.graph.kernel import times

_ROWS, _COLUMNS, _CLASSES = 4000, 32, 12  # most of each, so that the regression takes a fraction of a second
_SURE, _WORTH = 3.0, 0.02  # least gain, in standard errors and as a share of the error: `both` doubles the cost
_RIDGE = 30  # the L2 penalty, which pulls the slopes towards 0 as hard as this many people


def choose_directions(ties: Adjacency, blocks: list[Floats], examples: Examples) -> list[Direction]:
    """Chooses `both` for a type if that clearly lowers the leave-one-out error of a one-hop ridge regression."""
    split, values = examples.split, examples.values
    rows = split.sample(np.flatnonzero(split.train), _ROWS)
    known = values[:, np.argsort(-values[rows].sum(axis=0), kind="stable")[:_CLASSES]] * split.train[:, None]
    x = np.column_stack([known, split.train, *(block[:, : max(2, _COLUMNS // len(blocks))] for block in blocks)])
    x = np.pad(x, ((0, ties.size - len(x)), (0, 0)))

    def one_hop(matrix: csr_array) -> Floats:
        degree = degrees(matrix[rows])[:, None]
        return np.hstack([times(matrix[rows], x) * inverse_power(degree, 1), np.log1p(degree)])

    base = np.hstack([x[rows, known.shape[1] :], *map(one_hop, ties.undirected)])
    errors = _loo_errors(base, known[rows])
    directions: list[Direction] = []
    for kind, matrix in zip(ties.types, ties.stored, strict=True):
        helps = False
        if not kind.context:
            gain = errors - _loo_errors(np.hstack([base, *map(one_hop, oriented(matrix, "both"))]), known[rows])
            helps = gain.mean() > max(_SURE * gain.std() / np.sqrt(len(gain)), _WORTH * errors.mean())
        directions.append("both" if helps else "undirected")
    return directions


def _loo_errors(inputs: Floats, values: Floats) -> Floats:
    x, y = (array.astype(np.float64) - array.mean(axis=0) for array in (inputs, values))
    x /= np.maximum(x.std(axis=0), 0.05)
    solved = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T)
    leverage = (x * solved.T).sum(axis=1, keepdims=True) + 1 / len(x)
    return np.asarray((((y - x @ (solved @ y)) / (1 - leverage)) ** 2).sum(axis=1))
