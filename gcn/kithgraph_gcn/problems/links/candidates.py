"""Each person's candidates, and what the network is told of each pair."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.adjacency import inverse_power
from kithgraph_gcn.problems.links.likeness import Likeness
from kithgraph_gcn.problems.links.paths import Limits, Paths
from kithgraph_gcn.problems.links.sparse import CellLookup, largest, ones, padded, row_maxima, row_of, scaled
from kithgraph_gcn.problems.links.target import TargetTies
from kithgraph_gcn.problems.links.task import SUGGESTIONS

PEOPLE_AT_ONCE = 1024  # whose paths are some tens of megabytes
_FAINT = 1e-3  # added to a count before its logarithm is taken
_BY_LIKENESS = 4  # over its rank, a candidate's claim by likeness. The best by one kind of path has 1


@dataclass(frozen=True)
class CandidateSearch:
    """What training settled about finding candidates."""

    limits: Limits
    likeness: Likeness
    width: int
    """Candidates to a person."""
    thorough: bool
    """Whether likeness is searched for everyone, and not only where paths lead to too few."""
    mutual: bool


class Candidates(NamedTuple):
    rows: Rows
    ends: Rows
    """[rows, width], filled up with -1."""
    features: Floats


@dataclass(frozen=True)
class Finder:
    """A search in one graph."""

    search: CandidateSearch
    tensors: GraphTensors
    ends: Rows
    paths: Paths
    expected: Floats
    arriving: Floats
    """How many of the target's ties lead to each node."""

    @classmethod
    def of(cls, search: CandidateSearch, target: TargetTies, tensors: GraphTensors) -> Self:
        adjacency = tensors.adjacency
        wanted, ends = target.wanted(adjacency.stored[0]), np.arange(adjacency.size)[target.ends(adjacency)]
        paths = Paths.of(adjacency, wanted, search.limits, mutual=search.mutual)
        arriving = np.bincount(wanted.indices, minlength=adjacency.size).astype(np.float32)
        return cls(search, tensors, ends, paths, search.likeness.expected(tensors, wanted), arriving)

    def changed(self, tensors: GraphTensors) -> Self:
        """For one person with other ties or properties. The paths between all the others stay as they are."""
        return replace(self, tensors=tensors)

    @cached_property
    def gathered(self) -> Floats:
        """[ÂX | X], which the network's convolution reads."""
        return np.hstack([self.tensors.around(np.arange(len(self.tensors.x))), self.tensors.x])

    def __call__(self, rows: Rows, ends: Rows | None = None) -> Candidates:
        """With `ends`, those are the candidates."""
        parts = [self._some(rows[it], None if ends is None else ends[it]) for it in chunks(len(rows), PEOPLE_AT_ONCE)]
        return Candidates(*map(np.concatenate, zip(*parts, strict=True)))

    def by_rule(self, rows: Rows, width: int) -> Rows:
        """The best by common neighbours, or by the neighbours' vote, among everyone."""
        counts = ((rows[it], self.paths(self.tensors.adjacency, rows[it])) for it in chunks(len(rows), PEOPLE_AT_ONCE))
        totals = ((some, reduce(add, (each.matrix for each in found if each.rule))) for some, found in counts)
        return np.vstack([padded(largest(self._open(total, some), width), width) for some, total in totals])

    def by_degree(self, rows: Rows, width: int) -> Rows:
        """The best connected."""
        barred = self._barred(rows)
        most = width + int(np.quantile(np.diff(barred.indptr), 0.99))
        best = self.ends[np.argsort(-self.arriving[self.ends], kind="stable")[:most]]
        return padded(largest(self._open(self._by_rank(np.tile(best, (len(rows), 1))), rows), width), width)

    @property
    def inputs_of_features(self) -> list[str | int | None]:
        """For each feature, the property that it is made from, or the edge type's position."""
        counts = [each.position for each in self.paths(self.tensors.adjacency, np.zeros(1, np.intp)) for _ in range(2)]
        properties = [name for name in self.tensors.spans for _ in range(3)]
        return [*counts, *self._context_types, *properties, *[None] * (2 * self._degrees.shape[1])]

    def _some(self, rows: Rows, ends: Rows | None) -> Candidates:
        tensors = self.tensors
        counts = [self._open(each.matrix, rows) for each in self.paths(tensors.adjacency, rows)]
        maxima = [row_maxima(each) for each in counts]
        if ends is None:
            ends = self._chosen(
                rows, [scaled(it, inverse_power(top, 1)) for it, top in zip(counts, maxima, strict=True)]
            )
        cells, columns = CellLookup(ends, len(tensors.x)), []
        for values, top in zip(map(cells, counts), maxima, strict=True):
            columns += [np.log(values + np.float32(_FAINT)), values * inverse_power(top, 1)[:, None]]
        columns += [self._shared(at, rows, ends) for at in self._context_types]
        own = np.broadcast_to(self._degrees[rows, None], (*ends.shape, self._degrees.shape[1]))
        alike = self.search.likeness.features(tensors, self.expected, rows, ends)
        return Candidates(rows, ends, np.concatenate([np.stack(columns, -1), alike, own, self._degrees[ends]], -1))

    def _chosen(self, rows: Rows, claims: list[csr_array]) -> Rows:
        search, total = self.search, reduce(add, claims)
        few = np.flatnonzero((np.bincount(row_of(total), total.data > 0, len(rows)) < search.width) | search.thorough)
        alike = np.full((len(rows), search.width), -1)
        alike[few] = search.likeness.nearest(
            self.tensors, self.expected, self.arriving, self.ends, rows[few], self._barred(rows[few]), search.width
        )
        # With no properties, likeness is only being well connected, and comes after any path.
        weight = _BY_LIKENESS if self.tensors.spans else _FAINT
        total = total + weight * self._by_rank(alike)
        if search.mutual and len(untied := self.ends[self.arriving[self.ends] == 0]):
            # No path leads to someone with no such tie, yet they are the likeliest to lack one. Each person gets a few.
            turns = pd.util.hash_array(rows)[:, None] % np.uint64(len(untied))
            some = untied[(turns.astype(np.intp) + np.arange(min(SUGGESTIONS, len(untied)))) % len(untied)]
            total = total + _FAINT * self._open(ones(self._by_rank(some)), rows)
        return padded(largest(total, search.width), search.width)

    def _by_rank(self, ends: Rows) -> csr_array:
        row, rank = np.nonzero(ends >= 0)
        claims = (1 / (1 + rank)).astype(np.float32)
        return csr_array((claims, (row, ends[row, rank])), shape=(len(ends), len(self.tensors.x)))

    def _barred(self, rows: Rows) -> csr_array:
        """Oneself, and whomever one has such a tie with, in either direction."""
        return ones(self.tensors.adjacency.undirected[0][rows] + self._by_rank(rows[:, None]))

    def _open(self, matrix: csr_array, rows: Rows) -> csr_array:
        """`matrix`, with 0 for those who cannot be suggested."""
        values = matrix.data * ((matrix.indices >= self.ends[0]) & (matrix.indices <= self.ends[-1]))
        matrix = csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        return matrix - matrix.multiply(self._barred(rows))

    def _shared(self, at: int, rows: Rows, ends: Rows) -> Floats:
        """How many context nodes each pair shares. Paths miss most members of a large one."""
        ties = ones(self.tensors.adjacency.undirected[at])
        shared = ties[np.repeat(rows, ends.shape[1])].multiply(ties[np.maximum(ends, 0).ravel()]).sum(axis=1)
        return np.asarray(np.log1p(shared), np.float32).reshape(ends.shape)

    @property
    def _context_types(self) -> list[int]:
        return [] if self.tensors.adjacency.types[0].context else list(self.paths.members_wanted)

    @cached_property
    def _degrees(self) -> Floats:
        return np.column_stack([self.tensors.x[:, self.tensors.property_width : -1], np.log1p(self.arriving)])
