"""Counting the paths from some people to everyone, a few rows at a time, so that all pairs are never in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.graph.adjacency import inverse_power
from kithgraph_gcn.graph.edge_types import Adjacency
from kithgraph_gcn.problems.links.sparse import largest, ones, row_of, scaled

_PATHS = 40_000_000  # paths of one kind that are counted for everyone together: a few seconds' work
_FAN_OUTS = (2048, 1024, 512, 256, 128, 64, 32)
_SIMILAR = 16, 400  # the least and the most similar people through whom a person's three-hop paths are followed
_NEAREST = 20  # the ties of this many most similar people are also counted as a feature of their own
_OTHER_TYPES = 4  # only the largest other edge types are walked, since each adds three matrix products


class Count(NamedTuple):
    """One kind of path count, [rows, nodes], along the edge type at `position`."""

    position: int
    matrix: csr_array
    rule: bool = False
    """Whether the count is part of the baseline rule that the model is compared with."""


@dataclass(frozen=True)
class Limits:
    """Caps that keep a hub from costing its degree squared. A small graph does not reach them."""

    fan_out: int
    """A path goes on from a node to at most this many of its neighbours, the best connected."""
    similar: int
    types: tuple[int, ...]
    """The edge types that are walked beside the target's, which is the first."""

    @classmethod
    def fit(cls, adjacency: Adjacency, people: int) -> Self:
        degree = np.diff(adjacency.together.indptr).astype(np.int64)
        fan_out = next((most for most in _FAN_OUTS if degree @ np.minimum(degree, most) <= _PATHS), _FAN_OUTS[-1])
        own = np.diff(adjacency.undirected[0].indptr).astype(np.int64)
        onward = own @ np.minimum(own, fan_out) / max(1, own.sum())
        others = [at for at, kind in enumerate(adjacency.types) if at and not kind.onward]
        largest_first = sorted(others, key=lambda at: -adjacency.undirected[at].nnz)
        similar = int(np.clip(_PATHS / (people * max(1, onward)), *_SIMILAR))
        return cls(fan_out, similar, tuple(sorted(largest_first[:_OTHER_TYPES])))


@dataclass(frozen=True)
class Paths:
    """One graph's adjacency matrices, pruned to the `Limits`, from which paths are counted."""

    limits: Limits
    degrees: dict[int, Floats]
    onward: dict[int, csr_array]
    wanted: csr_array
    """The target's ties, from each person to their other ends."""
    members_wanted: dict[int, csr_array]
    """For a context node, the share of its members who are tied to each end."""
    mutual: bool
    """Whether the target joins equals, as KNOWS does, so that common neighbours are the simple rule."""

    @classmethod
    def of(cls, adjacency: Adjacency, wanted: csr_array, limits: Limits, *, mutual: bool) -> Self:
        ties = {at: ones(adjacency.undirected[at]) for at in (0, *limits.types)}
        degrees = {at: np.diff(each.indptr).astype(np.float32) for at, each in ties.items()}
        connected = np.sum([*degrees.values()], axis=0) + 1

        def pruned(matrix: csr_array) -> csr_array:
            within = np.diff(matrix.indptr).max(initial=0) <= limits.fan_out
            return matrix if within else largest(matrix, limits.fan_out, connected[matrix.indices])

        members_wanted = {
            at: largest(scaled(ties[at], inverse_power(degrees[at], 1)) @ ones(wanted), limits.fan_out)
            for at in limits.types
            if adjacency.types[at].context
        }
        onward = {at: pruned(each) for at, each in ties.items()}
        return cls(limits, degrees, onward, pruned(ones(wanted)), members_wanted, mutual)

    def __call__(self, adjacency: Adjacency, rows: Rows) -> Iterator[Count]:
        """Counts each kind of path from `rows`, always in the same order. Only the first hop reads `adjacency`."""
        own, degree, onward = ones(adjacency.undirected[0][rows]), self.degrees[0], self.onward[0]
        common = own @ onward
        common.data[common.indices == rows[row_of(common)]] = 0
        allocation = scaled(own, columns=inverse_power(degree, 1)) @ onward  # Zhou et al.'s resource allocation
        allocation.data[allocation.indices == rows[row_of(allocation)]] = 0
        yield Count(0, common)
        yield Count(0, allocation, rule=self.mutual)
        cosine = scaled(common, inverse_power(np.diff(own.indptr).astype(np.float32), 0.5), inverse_power(degree, 0.5))
        similar = largest(cosine, self.limits.similar)
        yield Count(0, similar.power(2) @ self.wanted, rule=not self.mutual)
        yield Count(0, largest(similar, _NEAREST).power(4) @ self.wanted)
        yield Count(0, largest(scaled(allocation, columns=inverse_power(degree, 1)), self.limits.similar) @ self.wanted)
        for at in self.limits.types:
            other = ones(adjacency.undirected[at][rows])
            mean = scaled(other, inverse_power(np.diff(other.indptr).astype(np.float32), 1))
            yield Count(
                at, scaled(other, columns=inverse_power(self.degrees[at], 1)) @ self.onward[at], rule=self.mutual
            )
            yield Count(at, mean @ self.members_wanted.get(at, self.wanted), rule=not self.mutual)
            if at not in self.members_wanted:
                yield Count(at, adjacency.undirected[at][rows])
                yield Count(at, scaled(own, columns=inverse_power(degree, 1)) @ self.onward[at])
