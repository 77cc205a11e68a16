"""One encoder for each kind of column. Each can be stored as arrays and JSON, and none sees the target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Floats
from kithgraph_gcn.features.columns import Column

MAX_WORDS = 20_000  # each is a row of weights, and the rarer ones teach little
_SAMPLE = 50_000  # people: more would not move a quantile or a component
_CLIP = 4  # standard deviations, so that a typing error does not swamp a layer
_FEW_VALUES = 12  # distinct numbers, up to which each is also one-hot: the steps of levels and ratings are seldom even
_WINSOR_QUANTILES = (0.02, 0.98)  # values are clipped to these, so that outliers do not set the centre and spread
_KNOTS = 128  # quantiles, between which a value's rank is interpolated
_MOSTLY_FLAGGED = 0.8  # of people: if the commonest categories cover fewer, as job titles may, their words say more


def _sample(array: NDArray[Any]) -> NDArray[Any]:
    return array[:: max(1, len(array) // _SAMPLE)]


def _stack(columns: list[NDArray[Any]]) -> Floats:
    return np.hstack([each if each.ndim > 1 else each[:, None] for each in columns], dtype=np.float32)


_EXACT_COLUMNS = 1000  # up to which exact singular vectors take less time than importing the randomised method


@dataclass(frozen=True)
class NumberEncoder:
    """Encodes a number as its clipped standard score and its rank on a normal scale, and one-hot if values are few."""

    centre: float
    spread: float
    knots: NDArray[Any]
    ranks: NDArray[Any]
    levels: NDArray[Any]
    period: float | None

    @classmethod
    def fit(cls, column: Column, plain: bool) -> NumberEncoder:
        assert column.numbers is not None
        values = _sample(column.numbers[column.present])
        winsorised = np.clip(values, *np.quantile(values, _WINSOR_QUANTILES, method="nearest"))
        winsorised = winsorised if np.ptp(winsorised) else values
        levels = np.unique(values)
        shares = (np.arange(_KNOTS) + 0.5) / _KNOTS
        knots, which = np.unique(np.quantile(values, shares), return_inverse=True)
        ranks = ndtri(np.bincount(which, shares) / np.bincount(which))
        rich = not plain and len(levels) > 2
        return cls(
            float(winsorised.mean()),
            float(winsorised.std()) or 1.0,
            knots if rich else knots[:0],
            ranks if rich else ranks[:0],
            levels if rich and len(levels) <= _FEW_VALUES else levels[:0],
            1.0 if column.kind == "time" and not plain else None,
        )

    def dense(self, column: Column) -> Floats:
        values = column.numbers
        assert values is not None
        parts = [np.clip((values - self.centre) / self.spread, -_CLIP, _CLIP)]
        parts += [np.interp(values, self.knots, self.ranks)] if len(self.knots) else []
        parts += [values == level for level in self.levels]
        parts += [wave(2 * np.pi * values / self.period) for wave in (np.sin, np.cos)] if self.period else []
        return np.nan_to_num(_stack(parts), copy=False)


@dataclass(frozen=True)
class VectorEncoder:
    """Encodes a vector as standard scores, or as their principal components if it is too long for the graph's size."""

    centre: NDArray[Any]
    spread: NDArray[Any]
    basis: NDArray[Any] | None

    @classmethod
    def fit(cls, column: Column, width: int) -> VectorEncoder:
        assert column.numbers is not None
        values = pd.DataFrame(column.numbers[_sample(np.flatnonzero(column.present))])
        values = values.clip(values.quantile(0.001, interpolation="higher"), values.quantile(0.999), axis=1)
        centre, spread = values.mean().fillna(0), values.std().fillna(0).replace(0, 1)
        scores = ((values - centre) / spread).fillna(0).to_numpy(np.float32)
        basis = leading_basis(scores, width) if scores.shape[1] > width else None
        return cls(centre.to_numpy(np.float32), spread.to_numpy(np.float32), basis)

    def dense(self, column: Column) -> Floats:
        values = column.numbers
        assert values is not None
        if not values.shape[1]:
            values = np.full((column.size, len(self.centre)), np.nan, np.float32)
        if values.shape[1] != len(self.centre):
            raise DataError(
                f"The model knows '{column.name}' as vectors of length {len(self.centre)}, "
                f"but they now have length {values.shape[1]}. Train it again."
            )
        scores = np.nan_to_num(np.clip((values - self.centre) / self.spread, -_CLIP, _CLIP), copy=False)
        return np.asarray(scores if self.basis is None else scores @ self.basis, np.float32)


@dataclass(frozen=True)
class BagEncoder:
    """Encodes a category, tags or a text's words as a 0/1 flag for each token that at least two people have.

    Where tokens are many, the dense form flags only the commonest, and adds the leading components of all their
    TF-IDF weights.
    """

    vocabulary: tuple[str, ...]
    in_words: bool
    rarity: NDArray[Any]
    basis: NDArray[Any] | None
    centre: NDArray[Any] | None

    @classmethod
    def fit(cls, column: Column, width: int, plain: bool) -> BagEncoder:
        assert column.texts is not None
        single = column.kind == "category"
        flags = 4 * width if single else 2 * width
        in_words = column.kind == "text" or (single and _is_phrases(column.texts, flags))
        counts = _tokens(column, in_words).value_counts()
        counts = counts[counts >= 2].sort_index().sort_values(ascending=False, kind="stable")
        counts = counts.iloc[: flags if single and not in_words and not plain else MAX_WORDS]
        rarity = np.log(column.size / counts.to_numpy(np.float32)) + 1
        encoder = cls(tuple(counts.index), in_words, rarity, None, None)
        if plain or len(counts) <= flags:
            return encoder
        weighted = encoder._weighted(encoder.flags(column))[:: max(1, column.size // _SAMPLE)]
        basis = leading_basis(weighted, width)
        return cls(encoder.vocabulary, in_words, rarity, basis, (weighted @ basis).mean(axis=0))

    def flags(self, column: Column) -> csr_array:
        """Gives a sparse 0/1 matrix, [people, vocabulary]. Tokens that training did not see are ignored."""
        tokens = _tokens(column, self.in_words)
        codes, different = pd.factorize(tokens)
        places = pd.Index(self.vocabulary, dtype="str").get_indexer(different)[codes]
        cells = tokens.index.to_numpy(np.int32)[places >= 0], places[places >= 0].astype(np.int32)
        matrix = csr_array((np.ones(len(cells[0]), np.float32), cells), shape=(column.size, len(self.vocabulary)))
        matrix.data[:] = 1
        return matrix

    def dense(self, column: Column) -> Floats:
        flags = self.flags(column)
        parts = [flags.toarray() if self.basis is None else flags[:, : self.basis.shape[1] // 4].toarray()]
        parts += [] if self.basis is None else [self._weighted(flags) @ self.basis - self.centre]
        parts += [np.log1p(np.diff(flags.indptr)) - 1] if column.kind != "category" else []
        return _stack(parts)

    def _weighted(self, flags: csr_array) -> csr_array:
        weighted = (flags * self.rarity).tocsr()
        weighted.data /= np.repeat(np.sqrt(weighted.power(2).sum(axis=1)), np.diff(weighted.indptr))
        return weighted


def _is_phrases(texts: pd.Series, flags: int) -> bool:
    """Says whether a category is better read as words, as thousands of different job titles are."""
    counts = texts.value_counts()
    return bool(
        counts[counts >= 2].iloc[:flags].sum() < _MOSTLY_FLAGGED * len(texts) and texts.str.contains(" ").mean() > 0.5
    )


def _tokens(column: Column, in_words: bool) -> pd.Series:
    assert column.texts is not None
    if not in_words:
        return column.texts
    found = column.texts.astype(object).str.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
    return found.map(lambda words: list(dict.fromkeys(words))).explode().dropna().astype("str")


def leading_basis(matrix: csr_array | Floats, width: int) -> Floats:
    """Gives the leading right singular vectors, scaled so that the projections' mean variance is a half."""
    width = min(width, *matrix.shape)
    if matrix.shape[1] <= _EXACT_COLUMNS:
        gram = matrix.T @ matrix
        basis = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())[1][:, ::-1][:, :width]
        basis = basis * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(width)])
    else:
        from sklearn.utils.extmath import randomized_svd

        basis = randomized_svd(matrix, width, random_state=0)[2].T
    return np.asarray(basis / (np.sqrt(2 * (matrix @ basis).var(axis=0).mean()) or 1), np.float32)
