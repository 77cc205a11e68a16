"""What the parsers share: placeholders, a quick check of a sample, and their errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.vocabulary import PLACEHOLDER

_TO_ASCII = dict.fromkeys((0xA0, 0x2009, 0x202F), 0x20) | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
"""A translation table from no-break and thin spaces, and from full-width characters, to ASCII."""
_SAMPLE_SIZE = 200  # values: enough to rule a kind out without reading them all
MOSTLY = 0.8
"""If this share of a column is of one kind, the other values are mistakes, and not a sign that it is text."""


class AmbiguousError(DataError):
    """The whole column can be read in two ways."""


class MixedError(DataError):
    """The column's values are not all of one kind, or not all in one unit."""


@dataclass(frozen=True)
class Spellings:
    """A column's distinct values, apart from placeholders, so that each is parsed only once."""

    texts: pd.Series
    codes: NDArray[np.intp]
    """Each row's position in `texts`, or -1 for a placeholder."""
    index: pd.Index

    def spread(self, values: pd.Series) -> pd.Series:
        """Expands `values`, which has one value for each of `texts`, to the rows of the whole column."""
        return pd.Series(values.array.take(self.codes, allow_fill=True), self.index, values.dtype)

    def all_are(self, kind: str, fits: pd.Series, name: str) -> bool:
        """Says whether every text `fits`. If most rows do, the rest are mistakes, and it raises `MixedError`."""
        if fits.all():
            return True
        rows = fits.to_numpy(bool)[self.codes[self.codes >= 0]]
        if rows.mean() < MOSTLY:
            return False
        raise MixedError(
            f"'{name}' holds {kind}, but {int((~rows).sum()):,} of its {len(rows):,} values are something else. "
            "Correct or empty those.",
            private=f"One is {self.texts[~fits].iloc[0][:60]!r}.",
        )


def spellings(texts: pd.Series, shape: str) -> Spellings | None:
    """Finds the distinct values. It gives None if there are none, or if under half of a sample match `shape`."""
    sample = _tidy(texts.iloc[:: max(1, len(texts) // _SAMPLE_SIZE)])
    if _matches(sample[~_is_placeholder(sample)], shape).mean() < 0.5:
        return None
    tidy = _tidy(texts)
    codes, different = pd.factorize(tidy.mask(_is_placeholder(tidy)))
    return Spellings(pd.Series(different), codes, texts.index) if len(different) else None


def without_placeholders(texts: pd.Series) -> pd.Series:
    tidy = _tidy(texts)
    return tidy[~_is_placeholder(tidy)]


def are_placeholders(texts: pd.Series) -> bool:
    return not len(without_placeholders(texts))


def _tidy(texts: pd.Series) -> pd.Series:
    texts = texts.astype("str")
    return (texts if texts.str.isascii().all() else texts.str.translate(_TO_ASCII)).str.strip()


def _is_placeholder(texts: pd.Series) -> pd.Series:
    return _matches(texts, PLACEHOLDER)


def _matches(texts: pd.Series, pattern: str) -> pd.Series:
    """Matches whole texts in any case. pandas would first parse the long pattern in Python, which takes far longer."""
    found = pc.match_substring_regex(pa.array(texts), f"^(?:{pattern})$", ignore_case=True)
    return pd.Series(found.fill_null(False).to_numpy(zero_copy_only=False), texts.index)
