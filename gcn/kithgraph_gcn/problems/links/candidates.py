"""Finding each person's candidates for a missing tie, and the features of each person-candidate pair."""

from collections.abc import Iterator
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
from kithgraph_gcn.threads import in_threads

_PEOPLE_AT_ONCE = 512  # in each thread. Their path counts take up to 200 MB
_EPSILON = 1e-3  # added to a count before its logarithm is taken; also the score of a last-resort candidate
_BY_LIKENESS = 4  # a candidate found by likeness scores this over its rank. The best by one kind of path scores 1


@dataclass(frozen=True)
class CandidateSearch:
    """The settings for finding candidates, which are fixed in training and stored with the model."""

    limits: Limits
    likeness: Likeness
    width: int
    """The number of candidates for each person."""
    thorough: bool
    """Whether likeness is searched for everyone, and not only for people whose paths give too few candidates."""
    mutual: bool


class Candidates(NamedTuple):
    rows: Rows
    ends: Rows
    """[rows, width]: each person's candidate nodes, padded with -1."""
    features: Floats


@dataclass(frozen=True)
class Finder:
    """A `CandidateSearch` applied to one graph."""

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
        """Gives a finder for a graph in which one person has changed. The paths among all the others are reused."""
        return replace(self, tensors=tensors)

    @cached_property
    def gathered(self) -> Floats:
        """[ÂX | X], which the network's convolution reads."""
        return np.hstack([self.tensors.neighbour_means(np.arange(len(self.tensors.x))), self.tensors.x])

    def __call__(self, rows: Rows, ends: Rows | None = None) -> Candidates:
        """Finds the candidates of `rows`, or takes `ends` as the candidates, and computes each pair's features."""
        return Candidates(*map(np.concatenate, zip(*self.in_parts(rows, ends), strict=True)))

    def in_parts(self, rows: Rows, ends: Rows | None = None) -> Iterator[Candidates]:
        """Gives the same as a call does, for a few people at a time."""
        parts = chunks(len(rows), _PEOPLE_AT_ONCE)
        return in_threads(lambda part: self._chunk(rows[part], None if ends is None else ends[part]), parts)

    def by_rule(self, rows: Rows, width: int) -> Rows:
        """Gives a baseline's suggestions: the top nodes by common neighbours, or by the neighbours' vote."""

        def best(part: slice) -> Rows:
            total = reduce(add, (each.matrix for each in self.paths(self.tensors.adjacency, rows[part]) if each.rule))
            return padded(largest(self._eligible(total, rows[part]), width), width)

        return np.vstack([*in_threads(best, chunks(len(rows), _PEOPLE_AT_ONCE))])

    def by_degree(self, rows: Rows, width: int) -> Rows:
        """Gives a baseline's suggestions: the nodes to which the most ties of the target lead."""
        barred = self._barred(rows)
        most = width + int(np.quantile(np.diff(barred.indptr), 0.99))
        best = self.ends[np.argsort(-self.arriving[self.ends], kind="stable")[:most]]
        return padded(largest(self._eligible(self._by_rank(np.tile(best, (len(rows), 1))), rows), width), width)

    @property
    def inputs_of_features(self) -> list[str | int | None]:
        """The source of each pair feature: a property's name, an edge type's position, or None for a degree."""
        counts = [each.position for each in self.paths(self.tensors.adjacency, np.zeros(1, np.intp)) for _ in range(2)]
        properties = [name for name in self.tensors.spans for _ in range(3)]
        return [*counts, *self._context_types, *properties, *[None] * (2 * self._degrees.shape[1])]

    def _chunk(self, rows: Rows, ends: Rows | None) -> Candidates:
        tensors = self.tensors
        counts = [self._eligible(each.matrix, rows) for each in self.paths(tensors.adjacency, rows)]
        maxima = [row_maxima(each) for each in counts]
        if ends is None:
            ends = self._chosen(
                rows, [scaled(it, inverse_power(top, 1)) for it, top in zip(counts, maxima, strict=True)]
            )
        cells, columns = CellLookup(ends, len(tensors.x)), []
        for values, top in zip(map(cells, counts), maxima, strict=True):
            columns += [np.log(values + np.float32(_EPSILON)), values * inverse_power(top, 1)[:, None]]
        columns += [self._shared(at, rows, ends) for at in self._context_types]
        own = np.broadcast_to(self._degrees[rows, None], (*ends.shape, self._degrees.shape[1]))
        alike = self.search.likeness.features(tensors, self.expected, rows, ends)
        return Candidates(rows, ends, np.concatenate([np.stack(columns, -1), alike, own, self._degrees[ends]], -1))

    def _chosen(self, rows: Rows, scores: list[csr_array]) -> Rows:
        search, total = self.search, reduce(add, scores)
        few = np.flatnonzero((np.bincount(row_of(total), total.data > 0, len(rows)) < search.width) | search.thorough)
        alike = np.full((len(rows), search.width), -1)
        alike[few] = search.likeness.nearest(
            self.tensors, self.expected, self.arriving, self.ends, rows[few], self._barred(rows[few]), search.width
        )
        # With no properties, likeness is only being well connected, and comes after any path.
        weight = _BY_LIKENESS if self.tensors.spans else _EPSILON
        total = total + weight * self._by_rank(alike)
        if search.mutual and len(untied := self.ends[self.arriving[self.ends] == 0]):
            # No path leads to someone with no such tie, yet they are the likeliest to lack one. Each person gets a few.
            turns = pd.util.hash_array(rows)[:, None] % np.uint64(len(untied))
            some = untied[(turns.astype(np.intp) + np.arange(min(SUGGESTIONS, len(untied)))) % len(untied)]
            total = total + _EPSILON * self._eligible(ones(self._by_rank(some)), rows)
        return padded(largest(total, search.width), search.width)

    def _by_rank(self, ends: Rows) -> csr_array:
        row, rank = np.nonzero(ends >= 0)
        scores = (1 / (1 + rank)).astype(np.float32)
        return csr_array((scores, (row, ends[row, rank])), shape=(len(ends), len(self.tensors.x)))

    def _barred(self, rows: Rows) -> csr_array:
        """Marks the nodes that are never suggested: the person, and anyone already tied to them in either direction."""
        return ones(self.tensors.adjacency.undirected[0][rows] + self._by_rank(rows[:, None]))

    def _eligible(self, matrix: csr_array, rows: Rows) -> csr_array:
        """Gives `matrix` with zeros for the nodes that cannot be suggested."""
        values = matrix.data * ((matrix.indices >= self.ends[0]) & (matrix.indices <= self.ends[-1]))
        matrix = csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)
        return matrix - matrix.multiply(self._barred(rows))

    def _shared(self, at: int, rows: Rows, ends: Rows) -> Floats:
        """Counts the context nodes that each pair shares, as log(1 + n). Paths miss most members of a large node."""
        ties = ones(self.tensors.adjacency.undirected[at])
        shared = ties[np.repeat(rows, ends.shape[1])].multiply(ties[np.maximum(ends, 0).ravel()]).sum(axis=1)
        return np.asarray(np.log1p(shared), np.float32).reshape(ends.shape)

    @property
    def _context_types(self) -> list[int]:
        return [] if self.tensors.adjacency.types[0].context else list(self.paths.members_wanted)

    @cached_property
    def _degrees(self) -> Floats:
        return np.column_stack([self.tensors.x[:, self.tensors.property_width : -1], np.log1p(self.arriving)])
