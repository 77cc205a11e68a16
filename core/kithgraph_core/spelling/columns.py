"""What the readers share: placeholders, a quick first look, and the refusals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.vocabulary import PLACEHOLDER

_PLAIN_FORMS = dict.fromkeys((0xA0, 0x2009, 0x202F), 0x20) | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
"""Fixed spaces, and full-width characters."""
_FIRST_LOOK = 200  # values: enough to rule a kind out without reading them all
MOSTLY = 0.8
"""With this share of one kind, the other values are mistakes, and not a sign that the column is text."""


class AmbiguousError(DataError):
    """The whole column can be read in two ways."""


class MixedError(DataError):
    """The column's values are not all of one kind, or not all in one unit."""


@dataclass(frozen=True)
class Spellings:
    """A column's different values, placeholders aside, so that each is read once."""

    texts: pd.Series
    codes: NDArray[np.intp]
    """For each row of the column, its position in `texts`, or -1."""
    index: pd.Index

    def spread(self, values: pd.Series) -> pd.Series:
        """`values`, one for each of `texts`, as a column."""
        return pd.Series(values.array.take(self.codes, allow_fill=True), self.index, values.dtype)

    def all_are(self, kind: str, fits: pd.Series, name: str) -> bool:
        """Whether every text `fits`. A few that don't are a mistake rather than a column of text."""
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
    """The values of `texts`, or None if there are none, or few of a sample match the pattern `shape`."""
    sample = _tidy(texts.iloc[:: max(1, len(texts) // _FIRST_LOOK)])
    if sample[~_is_placeholder(sample)].str.fullmatch(shape, case=False).mean() < 0.5:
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
    return (texts if texts.str.isascii().all() else texts.str.translate(_PLAIN_FORMS)).str.strip()


def _is_placeholder(texts: pd.Series) -> pd.Series:
    return texts.str.fullmatch(f"(?:{PLACEHOLDER})", case=False)
