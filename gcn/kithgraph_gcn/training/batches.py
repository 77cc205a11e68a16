"""Cutting the operators down to what some people's predictions depend on, exactly or by sampling."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Floats, Rows, chunks
from kithgraph_gcn.graph.kernel import Sparse
from kithgraph_gcn.graph.operator import Block, Operator
from kithgraph_gcn.nn.network import Batch, Network
from kithgraph_gcn.training.recipes import Recipe
from kithgraph_gcn.training.scene import CHUNK, Scene

_FANOUT = 5


def make_batch(
    scene: Scene, recipe: Recipe, member: int | None, rows: Rows, random: np.random.Generator | None = None
) -> Batch:
    """From the last layer back to the first. With `random`, each node reads about `_FANOUT` ties of each kind."""
    once = scene.gathers_once(recipe)
    hops: list[list[Block]] = []
    nodes: Rows | None = rows
    for _ in range(recipe.layers - once):
        blocks, nodes = _cut(scene.operators(recipe), nodes, scene.device, random)
        hops.insert(0, blocks)
    x = scene.inputs(recipe)
    inputs = scene.gathered(recipe, nodes) if once else x if nodes is None else x[nodes]
    known = known_of(scene, recipe, member, rows)
    return Batch(_as_input(inputs, scene.device), [[]] * once + hops, known)


def known_of(scene: Scene, recipe: Recipe, member: int | None, rows: Rows) -> torch.Tensor | None:
    return as_tensor(scene.known(member, rows), scene.device) if recipe.known_values else None


def _cut(
    operators: list[Operator], rows: Rows | None, device: str, random: np.random.Generator | None
) -> tuple[list[Block], Rows | None]:
    """The blocks that give `rows`, and the nodes that they read. None stands for all nodes."""
    if rows is None:
        return [operator.whole(device) for operator in operators], None
    parts = [operator.matrix[rows] for operator in operators]
    parts = parts if random is None else [_sampled(part, random) for part in parts]
    read = _read_by(rows, parts)
    columns = np.flatnonzero(read) if random is not None or read.mean() < 0.8 else None
    places = rows
    if columns is not None:
        place = np.empty(len(read), np.int32)
        place[columns] = np.arange(len(columns))
        parts = [csr_array((p.data, place[p.indices], p.indptr), shape=(len(rows), len(columns))) for p in parts]
        places = place[rows].astype(np.intp)
    own = torch.from_numpy(places).to(device)
    return [op.block(part, rows, columns, own, device) for op, part in zip(operators, parts, strict=True)], columns


def _read_by(rows: Rows, parts: list[csr_array]) -> NDArray[np.bool_]:
    read = np.zeros(parts[0].shape[1], bool)
    for nodes in (rows, *(part.indices for part in parts)):
        read[nodes] = True
    return read


def _sampled(part: csr_array, random: np.random.Generator) -> csr_array:
    """Evenly spaced ties from a random start, weighted up so that the expected product is the exact one."""
    counts = np.diff(part.indptr)
    kept = np.minimum(counts, _FANOUT)
    starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    row = np.repeat(np.arange(len(kept)), kept)
    stride = counts[row] / kept[row]
    within = (np.arange(len(row)) - starts[row] + random.random(len(kept))[row]) * stride
    picked = part.indptr[row] + np.minimum(within.astype(np.int32), counts[row] - 1)
    return csr_array((part.data[picked] * stride.astype(np.float32), part.indices[picked], starts), shape=part.shape)


@torch.no_grad()
def last_states(scene: Scene, network: Network, rows: Rows) -> Floats:
    """The last layer's output, filled in for `rows` at least: exact, layer by layer, a chunk of nodes at a time."""
    recipe, device, size = network.recipe, scene.device, scene.ties.size
    operators, needed = scene.operators(recipe), [np.unique(rows)]
    while len(needed) < recipe.layers:
        few = len(needed[0]) < size / 10
        read = _read_by(needed[0], [each.matrix[needed[0]] for each in operators]) if few else np.ones(size, bool)
        needed.insert(0, np.flatnonzero(read))
    h = scene.inputs(recipe)
    for depth, (layer, nodes) in enumerate(zip(network.layers, needed, strict=True)):
        states = scene.space.zeros((size, layer.weight.shape[2]))
        whole = None if not depth and scene.gathers_once(recipe) else _as_input(h, device)
        for chunk in chunks(len(nodes), CHUNK if isinstance(h, np.ndarray) else len(nodes)):
            part = nodes[chunk]
            if whole is None:
                state = network.hop(depth, as_tensor(scene.gathered(recipe, part), device), [])
            else:
                own = torch.from_numpy(part).to(device)
                state = network.hop(
                    depth, whole, [op.block(op.matrix[part], part, None, own, device) for op in operators]
                )
            states[part] = state.cpu().numpy()
        h = states
    return h


def _as_input(x: csr_array | Floats, device: str) -> torch.Tensor | Sparse:
    return as_tensor(x, device) if isinstance(x, np.ndarray) else Sparse(x, device)


def as_tensor(array: Floats, device: str) -> torch.Tensor:
    return torch.from_numpy(array).to(device)
