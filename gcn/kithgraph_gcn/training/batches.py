"""Loading a network's inputs from a graph, in full batches or in sampled mini-batches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import CHUNK, Floats, Rows, chunks
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.tensors import GraphTensors
from kithgraph_gcn.graph.kernel import Sparse, times
from kithgraph_gcn.graph.operator import Operator
from kithgraph_gcn.graph.sampling import cut, read_by
from kithgraph_gcn.nn.conv import Blocks
from kithgraph_gcn.nn.gcn import GCNStack
from kithgraph_gcn.nn.network import Batch
from kithgraph_gcn.ops import side_by_side
from kithgraph_gcn.training.recipe import Recipe

_FEW_NODES = 0.1  # share of the graph, past which a set's neighbours are nearly everyone and not worth looking for
_KEPT_CELLS = 25_000_000  # of ÂX, which take 100 MB. A larger graph's nodes are seldom read twice


@dataclass(frozen=True)
class Loader:
    tensors: GraphTensors
    labels: VisibleLabels
    recipe: Recipe
    times: Callable[[csr_array, Floats], Floats] = times
    for_many_batches: bool = False
    """Whether each node will be read many times, so that ÂX is worth keeping."""

    @property
    def x(self) -> csr_array | Floats:
        return self.tensors.words if self.recipe.words else self.tensors.x

    @property
    def operators(self) -> list[Operator]:
        recipe, both = self.recipe, any(each.direction == "both" for each in self.tensors.adjacency.types)
        apart = recipe.relational or (recipe.by_direction and both)
        return self.tensors.operators(recipe.aggregation, recipe.self_weight, apart=apart)

    def initial_weights(self, seed: int = 0) -> dict[str, Floats]:
        task, channels = self.labels.examples.task, len(self.labels.channels)
        return self.recipe.initial_weights(task, self.x.shape[1], len(self.operators), channels, seed)

    def batch(self, fold: int | None, rows: Rows, random: np.random.Generator | None = None) -> Batch:
        """Builds the batch for `rows`, from the last layer back. With `random`, each node samples its ties."""
        a_hat: list[Blocks] = []
        nodes: Rows | None = rows
        for _ in range(self.recipe.layers - self._gathers_once):
            blocks, nodes = cut(self.operators, nodes, random, self.recipe.fanout)
            a_hat.insert(0, blocks)
        if self._gathers_once:
            return Batch(self._gathered(nodes), [None, *a_hat], self.known(fold, rows))
        return Batch(_matrix(self.x if nodes is None else self.x[nodes]), a_hat, self.known(fold, rows))

    def known(self, fold: int | None, rows: Rows) -> Floats | None:
        return self.labels.known_value_means(fold, rows) if self.recipe.known_values else None

    def states(self, gcn: GCNStack, rows: Rows) -> Floats:
        """Gives the last layer's output for `rows` without sampling, computed layer by layer and in chunks."""
        operators, size, needed = self.operators, len(self.tensors.x), [rows]
        while len(needed) < self.recipe.layers:
            few = len(needed[0]) < _FEW_NODES * size
            read = read_by(needed[0], [each.matrix[needed[0]] for each in operators]) if few else np.ones(size, bool)
            needed.insert(0, np.flatnonzero(read))
        h = self.x
        for depth, nodes in enumerate(needed):
            last, states = depth == len(needed) - 1, None  # Earlier layers' states are indexed by node.
            for chunk in chunks(len(nodes), CHUNK if isinstance(h, np.ndarray) else len(nodes)):
                part = nodes[chunk]
                if not depth and self._can_gather:
                    state = gcn.layer(depth, self._gathered(part), None)
                else:
                    blocks = [each.block(each.matrix[part], part, None, part) for each in operators]
                    state = gcn.layer(depth, _matrix(h), blocks)
                if states is None:
                    states = self.tensors.space.zeros((len(rows) if last else size, state.shape[1]))
                states[chunk if last else part] = state
            h = states
        return h

    @property
    def _gathers_once(self) -> bool:
        """Says whether ÂX is the same in every epoch, so that it can be computed once."""
        return self._can_gather and (self.recipe.gathers_first or not self.recipe.input_dropout)

    @property
    def _can_gather(self) -> bool:
        return self.recipe.self_weight != "learned" and isinstance(self.x, np.ndarray)

    @cached_property
    def _kept(self) -> Floats | None:
        fits = not self.tensors.space.mapped and self.x.size * (len(self.operators) + 1) <= _KEPT_CELLS
        return self._gathered(None) if self.for_many_batches and fits else None

    def _gathered(self, nodes: Rows | None) -> Floats:
        """Gives the rows `nodes` of [Â₁X | Â₂X | … | X], or all rows for None."""
        if nodes is not None and self._kept is not None:
            return self._kept[nodes]
        parts = [self.times(each.matrix if nodes is None else each.matrix[nodes], self.x) for each in self.operators]
        parts += [self.x if nodes is None else self.x[nodes]] if self.recipe.relational else []
        return np.asarray(side_by_side(parts))


def _matrix(x: csr_array | Floats) -> Floats | Sparse:
    return x if isinstance(x, np.ndarray) else Sparse(x)
