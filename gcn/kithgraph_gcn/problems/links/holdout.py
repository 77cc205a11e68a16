"""Hiding a tenth of the target's ties, in both directions, so that a tie is not in the graph that scores it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Mask, Rows
from kithgraph_gcn.data.examples import people_of
from kithgraph_gcn.data.splits import Split, folds_of_all, key_hashes
from kithgraph_gcn.data.support import blanks
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.data.thinning import neighbours, subsampled_ties
from kithgraph_gcn.problems.links.sparse import row_of
from kithgraph_gcn.problems.links.target import TargetTies

FOLDS = 10
TESTED, LEARNT = (0, 1), range(2, FOLDS)
"""The folds whose ties are only ever scored, and those that are learnt from."""
_FAR_FEWER = 0.6  # a person is thinned if their matching gap has under this share of their ties; above it is chance
_LIKE_GAPS = 0.8  # the share of training people who are made like today's gaps. The rest stand for future gaps


class Hidden(NamedTuple):
    tensors: GraphTensors
    """The graph without the hidden ties."""
    rows: Rows
    ties: csr_array
    """The hidden ties, as a CSR matrix from each person to their other ends."""


@dataclass(frozen=True)
class Holdout:
    target: TargetTies
    tensors: GraphTensors
    about: Mask
    single: bool
    seed: int

    @cached_property
    def counts(self) -> Rows:
        """The number of the target's ties that each person has."""
        return np.asarray(np.diff(self.target.wanted(self.tensors.adjacency.stored[0]).indptr)[: len(self.about)])

    @cached_property
    def split(self) -> Split:
        return folds_of_all(people_of(self.target.graph, ()).index, self.about, self.seed, 1)

    @property
    def gaps(self) -> Rows:
        return np.flatnonzero(self.about & (self.counts == 0))

    def __call__(self, fold: int, most: int) -> Hidden:
        """Hides the ties of one fold, and samples up to `most` people to score in the graph that is left."""
        stored, hidden = self.tensors.adjacency.stored[0].copy(), self._folds == fold
        gone = stored.copy()
        stored.data[hidden], gone.data[~hidden] = 0, 0
        stored.eliminate_zeros()
        gone.eliminate_zeros()
        tensors, ties = self.tensors.with_ties({0: stored}), self.target.wanted(gone)
        lost = np.diff(ties.indptr)[: len(self.about)]
        scored = self.about & (lost > 0) & (lost == self.counts) if self.single else self.about
        rows = self.split.sample(np.flatnonzero(scored), most)
        if self.single and len(rows) and len(self.gaps):
            tensors = self._like_gaps(tensors, rows, fold)
        return Hidden(tensors, rows, ties)

    @cached_property
    def _folds(self) -> Rows:
        """Each tie's fold. It is a hash of the two ends' names, so a tie keeps its fold when others come and go."""
        adjacency, stored = self.tensors.adjacency, self.tensors.adjacency.stored[0]
        hashes, ends = np.zeros(adjacency.size, np.uint64), self.target.ends(adjacency)
        hashes[ends] = key_hashes(pd.Index(self.target.names(adjacency)[ends], object), self.seed + 1)
        hashes[: len(self.about)] = self.split.order
        return np.asarray(pd.util.hash_array(hashes[row_of(stored)] + hashes[stored.indices]) % FOLDS, np.intp)

    def _like_gaps(self, tensors: GraphTensors, rows: Rows, fold: int) -> GraphTensors:
        """Drops ties and properties of `rows` to match the real gaps, who may be newcomers or bare records."""
        random = np.random.default_rng([self.seed, fold])
        rows = rows if fold in TESTED else rows[random.random(len(rows)) < _LIKE_GAPS]
        copied, have = random.choice(self.gaps, len(rows)), neighbours(tensors, rows)
        theirs = np.take_along_axis(
            np.sort(neighbours(self.tensors, copied), axis=0), have.argsort(axis=0).argsort(axis=0), 0
        )
        kept = np.where(theirs < _FAR_FEWER * have, theirs, have)
        if (fewer := (kept < have).any(axis=1)).any():
            tensors = tensors.with_fewer_ties(subsampled_ties(tensors, rows[fewer], kept[fewer], random), rows[fewer])
        lacking, already = blanks(self.tensors, copied), blanks(tensors, rows).mean(axis=0) if len(rows) else 0
        lacking &= random.random(lacking.shape) * lacking.mean(axis=0) >= already  # only up to the gaps' own rate
        return tensors.with_blanks({name: rows[it] for name, it in zip(tensors.columns, lacking.T, strict=True)})
