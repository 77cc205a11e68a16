"""Parses booleans that are written as text."""

import pandas as pd

from kithgraph_core.spelling.columns import spellings, without_placeholders
from kithgraph_core.vocabulary import AMBIGUOUS_BOOLEANS, FALSE_WORDS, TRUE_WORDS

_MEANING = dict.fromkeys(TRUE_WORDS, True) | dict.fromkeys(FALSE_WORDS, False)
_DIGITS = {"1": True, "0": False}


def read_booleans(texts: pd.Series, *, expected: bool = False) -> pd.Series | None:
    """Parses words such as `TRUE` and `no` into a `boolean` series.

    A column of `F` alone, or of `NO`, may be a gender or a country, and one of 1 and 0 is numbers: these are
    booleans only where booleans are `expected`.
    """
    meaning = _MEANING | (_DIGITS if expected else {})
    found = spellings(texts, f"(?:{'|'.join(meaning)})")
    if found is None:
        return None
    values = found.texts.str.lower().map(meaning)
    if values.isna().any() or (not expected and values.nunique() == 1 and {*found.texts} <= AMBIGUOUS_BOOLEANS):
        return None
    return found.spread(values.astype("boolean"))


def booleans_among(texts: pd.Series, *, digits: bool) -> pd.Series:
    """Parses the texts that are booleans, and drops the rest. With `digits`, 1 and 0 count as booleans."""
    meaning = _MEANING | (_DIGITS if digits else {})
    return without_placeholders(texts).str.lower().map(meaning).dropna().astype("boolean")
