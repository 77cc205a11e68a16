"""The feature matrix X, from people's columns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, hstack

from kithgraph_gcn.arrays import Floats, Rows, Space
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.encoders import BagEncoder, NumberEncoder, VectorEncoder
from kithgraph_gcn.features.kinds import SCALAR, Kind, Spelling

_NARROW = 64
_LARGE = 50_000
_VECTOR_CELLS = 30_000_000


@dataclass(frozen=True)
class Feature:
    name: str
    kind: Kind
    encoder: Annotated[NumberEncoder | VectorEncoder | BagEncoder, Field(discriminator="type")]
    gaps: bool
    """Whether a flag says who lacks the value."""
    spelling: Spelling = field(default_factory=Spelling)

    @classmethod
    def fit(cls, column: Column, plain: bool) -> Feature:
        """`plain` is the paper's input: standard scores and words, with nothing derived from them."""
        encoder: NumberEncoder | VectorEncoder | BagEncoder
        if column.kind in SCALAR:
            encoder = NumberEncoder.fit(column, plain)
        elif column.texts is None:
            encoder = VectorEncoder.fit(column, max(64, _VECTOR_CELLS // column.size))
        else:
            encoder = BagEncoder.fit(column, 64 if column.size <= _LARGE else 16, plain)
        return cls(column.name, column.kind, encoder, not plain and not column.present.all(), column.spelling)

    def usable(self, column: Column) -> int:
        """How many people have a value that the model can tell from a gap."""
        if isinstance(self.encoder, BagEncoder) and not self.encoder.in_words and column.texts is not None:
            return int(column.texts.index[column.texts.isin(self.encoder.vocabulary)].nunique())
        return int(column.present.sum())

    def dense(self, column: Column) -> Floats:
        encoded = self.encoder.dense(column)
        return np.column_stack([encoded, ~column.present]) if self.gaps else encoded


@dataclass(frozen=True)
class Features:
    """X in its two forms, each made when first used."""

    features: tuple[Feature, ...]
    columns: dict[str, Column]
    size: int
    space: Space

    @cached_property
    def blocks(self) -> list[Floats]:
        """The dense form: a block of columns for each feature."""
        return [self.space.keep(feature.dense(self.columns[feature.name])) for feature in self.features]

    def copy(self) -> Features:
        copy = replace(self, columns=dict(self.columns))
        copy.__dict__["blocks"] = list(self.blocks)
        return copy

    def changed(self, name: str, rows: Rows) -> Features:
        """These features, with each person's value of `name` taken from the person at `rows`, or blank for -1."""
        changed, place = self.copy(), [feature.name for feature in self.features].index(name)
        changed.columns[name] = self.columns[name].taken(rows)
        changed.blocks[place] = self.features[place].dense(changed.columns[name])
        return changed

    @cached_property
    def words(self) -> csr_array | Floats:
        """The form with a column for each word, tag and category, a person's words adding up to 1."""
        blocks: list[csr_array | Floats] = []
        for feature in self.features:
            column = self.columns[feature.name]
            if isinstance(feature.encoder, BagEncoder):
                flags = feature.encoder.flags(column)
                counts = np.diff(flags.indptr)
                flags.data /= np.repeat(counts, counts)
                blocks.append(flags)
            else:
                blocks.append(feature.dense(column))
        width = sum(block.shape[1] for block in blocks)
        if not width:
            return np.ones((self.size, 1), np.float32)
        if width <= _NARROW or all(isinstance(block, np.ndarray) for block in blocks):
            return self.space.keep(np.hstack([b if isinstance(b, np.ndarray) else b.toarray() for b in blocks]))
        return hstack([csr_array(block) for block in blocks], format="csr")
