"""Neighbours' known values, as inputs.

Each known value is sent along the ties, with a 1 beside it that counts it. What arrives by one route is a
channel: one hop or two by each kind of tie, and a diffusion over all ties. All of it is linear, so the values
of any group of people can be left out exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows
from kithgraph_gcn.graph.adjacency import degrees, inverse_power
from kithgraph_gcn.graph.edge_types import Adjacency
from kithgraph_gcn.graph.kernel import times

MAX_STEPS = 12  # hops: by then the decay has left under a tenth
_DECAY = 0.8  # at each step, so that near values count for more
_PRIOR_MASS = 0.25  # of one neighbour: the prior's weight in an average, so that one neighbour's value is never copied
_FEW = 0.2  # of the nodes: with fewer senders, following their ties is quicker than a product over all ties
_NEARLY_ALL, _MOST = 0.99, 0.9  # of all nodes, at which the search stops; of those it reached, for steps to cover


def mean_over(ties: csr_array, x: Floats) -> Floats:
    """Gives the neighbours' mean D⁻¹AX for some rows of A, and 0 for a row with no tie."""
    return np.asarray(times(ties, x) * inverse_power(degrees(ties), 1)[:, None])


def steps_needed(ties: Adjacency, known: NDArray[np.bool_]) -> int:
    """Gives the hops of diffusion that reach most people: 2 where many values are known, and more where few are."""
    reached = np.zeros((ties.size, 1), np.float32)
    reached[: len(known), 0] = known
    counts = []
    for _ in range(MAX_STEPS // 2):
        reached = np.minimum(reached + (times(ties.together, reached) > 0), 1)
        counts.append(int(reached.sum()))
        if counts[-1] >= _NEARLY_ALL * ties.size:
            break
    return 2 * (1 + int(np.argmax(np.array(counts) >= _MOST * counts[-1])))


@dataclass(frozen=True)
class Channels:
    ties: Adjacency
    steps: int

    def __len__(self) -> int:
        return sum(not kind.context for kind, _ in self.ties.apart) + len(self._paths) + 1

    @cached_property
    def _paths(self) -> list[list[tuple[csr_array, Floats]]]:
        """For each edge type, the hops out to a shared neighbour: each one's matrix, and 1 / degree of its far end.

        Values come back the same way. A path is one hop, except for ties among context, as from a team to its division.
        """
        ties = self.ties
        views = ties.apart if ties.one_way else list(zip(ties.types, ties.undirected, strict=True))
        hops = [(view, inverse_power(degrees(view), 1)[:, None]) for _, view in views]
        by_name = {kind.name: hop for (kind, _), hop in zip(views, hops, strict=True)}
        return [[*(by_name[name] for name in kind.approach), hop] for (kind, _), hop in zip(views, hops, strict=True)]

    @cached_property
    def _scale(self) -> Floats:
        return np.asarray((degrees(self.ties.together)[:, None] + 1) ** -0.5)

    def send(self, messages: Floats, rows: Rows | None = None) -> Iterator[Floats]:
        """Yields the sums that arrive by each channel at `rows`, or at every node. The diffusion comes last."""
        senders = np.flatnonzero(messages[:, -1])
        few = len(senders) < _FEW * len(messages) and all(it.direction == "undirected" for it in self.ties.types)

        def first_hop(view: csr_array, sent: Floats) -> Floats:
            return np.asarray(view[senders].T @ sent[senders]) if few else times(view, sent)

        def last_hop(view: csr_array, wave: Floats) -> Floats:
            return times(view if rows is None else view[rows], wave)

        wanted = slice(None) if rows is None else rows
        arrived = {id(view): first_hop(view, messages) for (view, _), *onward in self._paths if not onward}
        for kind, view in self.ties.apart:
            if not kind.context:
                yield arrived[id(view)][wanted] if id(view) in arrived else last_hop(view, messages)
        for (first, share), *onward in self._paths:
            wave = (first_hop(first, messages) if onward else arrived.pop(id(first))) * share
            for view, share in onward:
                wave = times(view, wave) * share
            for view, _ in onward[::-1]:
                wave = times(view, wave)
            yield last_hop(first, wave)
        wave, total, together = messages * self._scale, np.zeros_like(messages[wanted]), self.ties.together
        for step in range(self.steps - 1):
            wave = times(together, wave) if step else first_hop(together, wave)
            total += wave[wanted]
            wave *= _DECAY * self._scale**2
        yield (total + last_hop(together, wave)) * np.float32(3)


def shares(sums: Floats, prior: Floats) -> Floats:
    """Turns sums [people, channels, outputs + 1] into averages shrunk towards `prior`, with log(1 + count) last.

    The prior keeps an average of one neighbour from being a copy of that neighbour's value.
    """
    mass = np.maximum(sums[..., -1:], 0)
    average = (sums[..., :-1] + _PRIOR_MASS * prior) / (mass + _PRIOR_MASS)
    return np.concatenate([average, np.log1p(mass)], axis=-1, dtype=np.float32)
