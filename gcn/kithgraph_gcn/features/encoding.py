"""Chooses an encoder for each of people's columns, and so turns them into columns of X."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.embedding import EmbeddingEncoder
from kithgraph_gcn.features.encoders import BagEncoder, NumberEncoder, VectorEncoder
from kithgraph_gcn.features.kinds import SCALAR, Kind, Spelling

_NARROW = 64  # columns, up to which a dense product is quicker than a sparse one
_EMBEDDED = 32  # components: enough to keep what titles mean, and few enough to learn from some hundred people
_LARGE = 50_000  # people, past which each bag gets fewer columns so that X stays small
_VECTOR_CELLS = 30_000_000  # people times columns for one vector: 120 MB


Encoder = NumberEncoder | VectorEncoder | BagEncoder | EmbeddingEncoder


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    encoder: Encoder
    gaps: bool
    """Whether an extra 0/1 column marks the people who lack the value."""
    spelling: Spelling

    @classmethod
    def fit(cls, column: Column, plain: bool, embed_model: str | None = None, width: int | None = None) -> Feature:
        """Fits the encoder that suits the column. `plain` keeps to the paper's inputs: standard scores and words."""
        encoder: Encoder
        if embed_model and column.texts is not None:
            encoder = EmbeddingEncoder.fit(column, width or _EMBEDDED, embed_model)
        elif column.kind in SCALAR:
            encoder = NumberEncoder.fit(column, plain)
        elif column.texts is None:
            encoder = VectorEncoder.fit(column, width or max(64, _VECTOR_CELLS // column.size))
        else:
            encoder = BagEncoder.fit(column, min(width or 64, 64 if column.size <= _LARGE else 16), plain)
        return cls(column.name, column.kind, encoder, not plain and not column.present.all(), column.spelling)

    @property
    def is_embedded(self) -> bool:
        return isinstance(self.encoder, EmbeddingEncoder)

    def usable(self, column: Column) -> int:
        """Counts the people who have a value that the model can tell from a gap."""
        if isinstance(self.encoder, BagEncoder) and not self.encoder.in_words and column.texts is not None:
            return int(column.texts.index[column.texts.isin(self.encoder.vocabulary)].nunique())
        return int(column.present.sum())

    def dense(self, column: Column) -> Floats:
        encoded = self.encoder.dense(column)
        return np.column_stack([encoded, ~column.present]) if self.gaps else encoded


def bag_of_words(
    features: Sequence[Feature], columns: dict[str, Column], dense: dict[str, Floats], size: int
) -> csr_array | Floats:
    """Builds X with a column for each word, tag and category. A person's tokens in each property add up to 1.
    Other properties keep their columns from `dense`."""
    blocks: list[csr_array | Floats] = []
    for feature in features:
        if isinstance(feature.encoder, BagEncoder):
            flags = feature.encoder.flags(columns[feature.name])
            counts = np.diff(flags.indptr)
            flags.data /= np.repeat(counts, counts)
            blocks.append(flags)
        else:
            blocks.append(dense[feature.name])
    width = sum(block.shape[1] for block in blocks)
    if not width:
        return np.ones((size, 1), np.float32)
    if width <= _NARROW or all(isinstance(block, np.ndarray) for block in blocks):
        return np.hstack([block if isinstance(block, np.ndarray) else block.toarray() for block in blocks])
    return hstack([csr_array(block) for block in blocks], format="csr")
