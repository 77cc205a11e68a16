"""Cuts the operators down to the neighbourhood of a mini-batch, exactly or by neighbour sampling."""

import numpy as np
from scipy.sparse import csr_array

from kithgraph_gcn.arrays import Mask, Rows
from kithgraph_gcn.graph.operator import Block, Operator

_NEARLY_ALL = 0.8  # of the nodes: leaving out the rest saves less than renumbering costs


def cut(
    operators: list[Operator], rows: Rows | None, random: np.random.Generator | None, fanout: int
) -> tuple[list[Block], Rows | None]:
    """Gives the blocks that compute the states of `rows`, and the nodes that they read. None stands for all nodes."""
    if rows is None:
        return [operator.whole() for operator in operators], None
    parts = [operator.matrix[rows] for operator in operators]
    parts = parts if random is None else [sampled(part, random, fanout) for part in parts]
    read = read_by(rows, parts)
    columns = np.flatnonzero(read) if random is not None or read.mean() < _NEARLY_ALL else None
    places = rows
    if columns is not None:
        place = np.empty(len(read), np.int32)
        place[columns] = np.arange(len(columns))
        parts = [csr_array((p.data, place[p.indices], p.indptr), shape=(len(rows), len(columns))) for p in parts]
        places = place[rows].astype(np.intp)
    return [op.block(part, rows, columns, places) for op, part in zip(operators, parts, strict=True)], columns


def read_by(rows: Rows, parts: list[csr_array]) -> Mask:
    read = np.zeros(parts[0].shape[1], bool)
    for nodes in (rows, *(part.indices for part in parts)):
        read[nodes] = True
    return read


def sampled(part: csr_array, random: np.random.Generator, fanout: int) -> csr_array:
    """Keeps up to `fanout` ties a row by systematic sampling, weighted up so that the product is unbiased."""
    counts = np.diff(part.indptr)
    kept = np.minimum(counts, fanout)
    starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    row = np.repeat(np.arange(len(kept)), kept)
    stride = counts[row] / kept[row]
    within = (np.arange(len(row)) - starts[row] + random.random(len(kept))[row]) * stride
    picked = part.indptr[row] + np.minimum(within.astype(np.int32), counts[row] - 1)
    return csr_array((part.data[picked] * stride.astype(np.float32), part.indices[picked], starts), shape=part.shape)
