"""A person's support: the ties, properties and known neighbours to predict them from. It tells kinds of gap apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kithgraph_gcn.arrays import Floats, Mask, Rows
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.data.splits import GROUPS
from kithgraph_gcn.data.tensors import GraphTensors

TIES, BLANK, ODDLY_BLANK = range(3)
"""Support's first columns: log(1 + neighbours), the share of blank properties, and how unusual those blanks are."""
KNOWN = slice(3, None)
"""Support's other columns: for each channel, the share of people reached whose value is known. Diffusion is last."""


@dataclass(frozen=True)
class Support:
    rarity: Floats
    """For each property, the surprisal (−log probability) of a known person's lacking it."""

    @classmethod
    def fit(cls, tensors: GraphTensors, known: Mask) -> Self:
        lacking = blanks(tensors, np.flatnonzero(known))
        return cls(-np.log((lacking.sum(axis=0) + 1) / (len(lacking) + 1), dtype=np.float32))

    def __call__(self, tensors: GraphTensors, labels: VisibleLabels, rows: Rows) -> Floats:
        """Measures the support of `rows`. No one's own group counts as known, so known people and gaps compare."""
        split, lacking = labels.examples.split, blanks(tensors, rows)
        senders = np.zeros((tensors.adjacency.size, GROUPS + 1), np.float32)
        senders[np.flatnonzero(split.train), split.group[split.train]] = 1
        senders[: tensors.people, -1] = 1
        others = split.group[rows, None] != np.arange(GROUPS)
        arrivals = labels.channels.send(senders, rows)
        known = [(arrived[:, :-1] * others).sum(axis=1) / np.maximum(arrived[:, -1], 1e-9) for arrived in arrivals]
        ties = np.log1p(np.diff(tensors.adjacency.together.indptr)[rows])
        blank = lacking.sum(axis=1) / max(1, lacking.shape[1])
        return np.column_stack([ties, blank, np.log1p(lacking @ self.rarity), *known]).astype(np.float32)


def blanks(tensors: GraphTensors, rows: Rows) -> Mask:
    """Marks the properties that each of `rows` lacks, as [rows, properties]."""
    columns = [~column.present[rows] for column in tensors.columns.values()]
    return np.array(columns, bool).reshape(len(columns), len(rows)).T
