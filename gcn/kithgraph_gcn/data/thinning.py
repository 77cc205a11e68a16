"""Known people made to look like newcomers or bare records, so that the errors for such gaps can be measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from kithgraph_gcn.arrays import Mask, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.support import blanks
from kithgraph_gcn.data.tensors import GraphTensors

_TIES_KEPT = (0, 1, 1, 1, 1, 2, 2, 3)  # mostly one, so that for those with more the intervals err on the wide side
_COPIED = 0.8  # of the thinned people imitate a real gap. The rest stand for people who are yet to arrive


class Graph(NamedTuple):
    """A graph, and the people who are scored in it."""

    tensors: GraphTensors
    labels: VisibleLabels
    rows: Rows


@dataclass(frozen=True)
class Thinning:
    """An iterable of graphs in which known people have lost ties or properties. Every pass gives the same graphs.

    Graphs are built one at a time. Each thins only one fold's people, so their neighbours stay much as they are.
    """

    whole: Graph
    ties: bool
    properties: bool
    gaps: Rows
    """The rows of the real gaps to imitate, if there are any."""
    rounds: int = 1

    def __iter__(self) -> Iterator[Graph]:
        tensors, labels, everyone = self.whole
        random, part = np.random.default_rng(0), labels.examples.split.part[everyone]
        for rows in [everyone[part == each] for each in np.unique(part)] * self.rounds:
            copies = np.flatnonzero(random.random(len(rows)) < _COPIED * bool(len(self.gaps)))
            copied, thinned = random.choice(self.gaps, len(copies)), tensors
            if self.ties:
                kept = _draw_tie_counts(tensors, rows, random)
                kept[copies] = neighbours(tensors, copied)
                thinned = thinned.with_fewer_ties(subsampled_ties(tensors, rows, kept, random), rows)
            if self.properties:
                lost = _draw_blanks(len(rows), len(tensors.columns), random)
                lost[copies] = blanks(tensors, copied)
                lacking = {name: rows[it] for name, it in zip(tensors.columns, lost.T, strict=True)}
                thinned = thinned.with_blanks(lacking, shares_x=self.ties)
            yield Graph(thinned, labels.over(thinned), rows)


def neighbours(tensors: GraphTensors, rows: Rows) -> Rows:
    """Counts the neighbours of each of `rows`, as [rows, edge types]."""
    return np.column_stack([np.diff(ties.indptr)[rows] for ties in tensors.adjacency.undirected]).astype(np.intp)


def _draw_tie_counts(tensors: GraphTensors, rows: Rows, random: np.random.Generator) -> Rows:
    """Draws how many ties of each type to keep, a few in all. Half of the people keep all their ties to context."""
    have = neighbours(tensors, rows)
    shares = (have + 1e-9) / (have + 1e-9).sum(axis=1, keepdims=True)
    context = np.array([each.context for each in tensors.adjacency.types]) & (random.random((len(rows), 1)) < 0.5)
    return np.where(context, have, random.multinomial(random.choice(_TIES_KEPT, len(rows)), shares))


def _draw_blanks(people: int, properties: int, random: np.random.Generator) -> Mask:
    """Draws which properties to blank. Half of the people keep two at most, and the others lose one or more."""
    most_kept = np.where(random.random((people, 1)) < 0.5, min(2, properties - 1), properties - 1)
    return random.random((people, properties)).argsort(axis=1) >= random.integers(0, most_kept + 1)


def subsampled_ties(tensors: GraphTensors, rows: Rows, kept: Rows, random: np.random.Generator) -> dict[int, csr_array]:
    """Gives each edge type's A, in which each of `rows` keeps `kept` random neighbours, none of them among `rows`."""
    adjacency, matrices = tensors.adjacency, {}
    untouched = np.ones(adjacency.size, np.float32)
    untouched[rows] = 0
    outside = diags_array(untouched, format="csr")
    for position, (stored, undirected) in enumerate(zip(adjacency.stored, adjacency.undirected, strict=True)):
        outside_ties = undirected[rows] @ outside
        outside_ties.sort_indices()
        owner = np.repeat(np.arange(len(rows)), np.diff(outside_ties.indptr))
        shuffled = outside_ties.indices[np.lexsort((random.random(len(owner)), owner))]
        chosen = np.arange(len(owner)) - outside_ties.indptr[owner] < kept[owner, position]
        cells = rows[owner[chosen]].astype(np.int32), shuffled[chosen]
        pairs = csr_array((np.ones(chosen.sum(), np.float32), cells), shape=stored.shape)
        among_others = np.repeat(untouched, np.diff(stored.indptr)) * untouched[stored.indices]
        others = csr_array((stored.data * among_others, stored.indices, stored.indptr), shape=stored.shape)
        matrices[position] = others + stored * (pairs + pairs.T)  # The sum drops the zeros.
    return matrices
