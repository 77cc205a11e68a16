"""A positional encoding: where someone is in the graph, by the leading eigenvectors of Â.

Eigenvectors rotate and flip when a graph changes, so those from training are kept, by key. Anyone's position is then
the weighted sum of their neighbours' entries (Nyström's extension), for people seen in training and newcomers alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.graph import GraphData
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.data.splits import label_and_key_hashes
from kithgraph_gcn.graph.adjacency import degrees, inverse_power
from kithgraph_gcn.graph.diffusion import mean_over
from kithgraph_gcn.graph.edge_types import Adjacency
from kithgraph_gcn.graph.kernel import times

_WIDTH, _LARGE_WIDTH = 128, 16  # eigenvectors: on a large graph each costs half a second, and a column of X
_PEOPLE_A_COLUMN = 40  # people for each eigenvector, so that a small graph's X is not mostly position
_TOLERANCE = 0.02  # of the eigenvalues: a mix of two eigenvectors that are this near is as good as either


@dataclass(frozen=True)
class Position:
    keys: NDArray[np.uint64]
    vectors: NDArray[np.float16]

    @classmethod
    def fit(cls, graph: GraphData, adjacency: Adjacency, *, large: bool) -> Self | None:
        """Computes the eigenvectors. Degrees are regularised (Qin and Rohe), or each small clique would take one."""
        from scipy.sparse.linalg import LinearOperator, eigsh

        ties, people = adjacency.together.maximum(adjacency.together.T), graph.people_count
        degree = degrees(ties)
        if (width := min(_LARGE_WIDTH if large else _WIDTH, int((degree[:people] > 0).sum()) // _PEOPLE_A_COLUMN)) < 2:
            return None
        scale = (degree + np.median(degree[degree > 0]) / 2) ** np.float32(-0.5)
        operator = LinearOperator(
            ties.shape, lambda vector: scale * (ties @ (scale * vector.ravel())), dtype=np.float32
        )
        start = np.random.default_rng(0).random(adjacency.size, np.float32)
        vectors = eigsh(operator, width, which="LA", v0=start, tol=_TOLERANCE)[1][:people] * scale[:people, None]
        return cls(label_and_key_hashes(graph), (vectors / np.abs(vectors).max()).astype(np.float16))

    def anchors(self, graph: GraphData, adjacency: Adjacency) -> Floats:
        """Gives [nodes, width]: each person's vector from training or 0, and for a context node its members' mean."""
        anchors, places = np.zeros((adjacency.size, self.vectors.shape[1]), np.float32), self._places(graph)
        anchors[np.flatnonzero(places >= 0)] = self.vectors[places[places >= 0]]
        anchors[len(places) :] = mean_over(adjacency.together[len(places) :], anchors)
        return anchors

    def _places(self, graph: GraphData) -> NDArray[np.intp]:
        known = pd.Series(np.arange(len(self.keys)), self.keys)
        return np.asarray(known[~known.index.duplicated()].reindex(label_and_key_hashes(graph), fill_value=-1))


def positions(anchors: Floats, adjacency: Adjacency) -> Floats:
    """Sums the neighbours' anchors, and scales each sum to the same length. Columns have a variance near ¼."""
    sums = times(adjacency.together, anchors)
    return np.asarray(sums * (inverse_power((sums**2).mean(axis=1), 0.5) / 2)[:, None])
