"""Embeds text with a pretrained sentence model. The model runs in this process, so no text leaves the machine."""

import os
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kithgraph_core.errors import ConfigError
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.features.encoders import leading_basis

_PROBE = "The same sentence always has the same embedding."
_SAME = 0.999  # the least cosine between two embeddings of the probe by one model: other hardware moves it far less
_SAMPLE = 20_000  # different texts: more would not move a component


@dataclass(frozen=True)
class EmbeddingEncoder:
    """Encodes text as the principal components of its embedding. Several tags give their mean."""

    model: str
    probe: Floats
    """The model's embedding of `_PROBE`, which shows up a different model of the same name."""
    centre: Floats
    basis: Floats

    @classmethod
    def fit(cls, column: Column, width: int, model: str) -> Self:
        """Fits the components. Only training may download the sentence model, since that is what `embed` asks for."""
        sentences = _Sentences.named(model, download=True)
        embedded = sentences(sorted(column.strings.unique()))
        sample = embedded[:: 1 + len(embedded) // _SAMPLE]
        centre = sample.mean(axis=0)
        return cls(model, sentences([_PROBE])[0], centre, leading_basis(sample - centre, width))

    def dense(self, column: Column) -> Floats:
        codes, different = pd.factorize(column.strings)
        if not len(different):
            return np.zeros((column.size, self.basis.shape[1]), np.float32)
        sentences = _Sentences.named(self.model, download=False)
        if len(probe := sentences([_PROBE])[0]) != len(self.probe) or probe @ self.probe < _SAME:
            raise ConfigError(f"The sentence model '{self.model}' is not the one that training used. Train again.")
        rows = column.strings.index.to_numpy()
        shares = csr_array((1 / np.bincount(rows)[rows], (rows, codes)), shape=(column.size, len(different)))
        return np.asarray(shares @ ((sentences(different.tolist()) - self.centre) @ self.basis), np.float32)


@dataclass
class _Sentences:
    """A sentence model, with a cache of all that it has embedded in this process."""

    model: Any = None
    embedded: dict[str, Floats] = field(default_factory=dict)

    @staticmethod
    def named(name: str, *, download: bool) -> "_Sentences":
        found = _one_for(name)
        if found.model is None:
            found.model = _loaded(name, download)
        return found

    def __call__(self, texts: list[str]) -> Floats:
        if new := [text for text in texts if text not in self.embedded]:
            vectors = self.model.encode(new, normalize_embeddings=True, show_progress_bar=False)
            self.embedded.update(zip(new, vectors, strict=True))
        return np.array([self.embedded[text] for text in texts], np.float32)


@cache
def _one_for(name: str) -> _Sentences:
    return _Sentences()


def require_library() -> None:
    if not find_spec("sentence_transformers"):
        raise ConfigError("`embed` needs sentence-transformers. Install Kithgraph with its `embed` extra.")


def _loaded(name: str, download: bool) -> Any:
    for setting in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(setting, "1")
    require_library()
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name, device="cpu", local_files_only=not download)
    except (OSError, ValueError) as error:
        remedy = "Check `embed_model`, and the network" if download else "Only training downloads it: train here once"
        raise ConfigError(f"The sentence model '{name}' could not be loaded. {remedy}.", private=str(error)) from None
