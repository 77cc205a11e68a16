"""Keys. Files spell them and Neo4j types them, so they are matched by spelling and keep their stored type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph.importer.values import as_text
from kithgraph_core.errors import DataError

_WHOLE = "(?:0|-?[1-9][0-9]{0,17})"
_ROUNDED = r"[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+"
_SPREADSHEET_DIGITS = 1e15  # from here on, a spreadsheet has rounded the number


def key_texts(cells: pd.Series, name: str, file: str) -> pd.Series:
    """How `cells` spell keys. Keys that a spreadsheet has rounded are refused: they may be someone else's."""
    texts = as_text(cells)
    rounded = texts.str.fullmatch(_ROUNDED)
    if cells.dtype not in ("str", "Int64"):
        rounded |= cells.map(lambda cell: isinstance(cell, float) and abs(cell) >= _SPREADSHEET_DIGITS).astype(bool)
    if rounded.any():
        raise DataError(
            f"'{name}' in {file} holds long ids that were saved as numbers, which keep only 15 digits, first in row "
            f"{rounded.idxmax()}. Export it again with that column as text."
        )
    return texts.str.replace(r"\.0+$", "", regex=True) if texts.dropna().str.fullmatch(r"[0-9]+\.0+").all() else texts


def loose(texts: pd.Series) -> pd.Series:
    """What is left of a key once a spreadsheet or a typist has had it: `007`, `7` and `7.0` are alike."""
    return texts.str.lower().str.replace(r"^0*([0-9]+?)(?:[.,]0)?$", r"\1", regex=True)


class Keyring:
    """The keys that the files list, followed by the stored keys that they don't."""

    def __init__(self, listed: pd.Series, stored: Sequence[Any], *, as_strings: bool = False) -> None:
        """`listed` is text, with no gaps or repeats. With `as_strings`, new keys are text whatever they look like."""
        by_text = pd.Series(stored, as_text(pd.Series(stored, dtype=object)), object)
        by_text = by_text[~by_text.index.duplicated()]
        whole = listed.str.fullmatch(_WHOLE).to_numpy(bool)
        as_numbers = not as_strings and (any(not isinstance(key, str) for key in stored) if stored else whole.all())
        keys = listed.to_numpy(object)
        if as_numbers:
            keys[whole] = [int(text) for text in keys[whole]]
        place = by_text.index.get_indexer(listed)
        keys[place >= 0] = by_text.to_numpy()[place[place >= 0]]
        others = by_text[~by_text.index.isin(listed)]
        self.listed = len(listed)
        self.keys = np.concatenate([keys, others.to_numpy()])
        self._texts = pd.concat([listed, others.index.to_series()], ignore_index=True).astype("str")
        self._is_new = place < 0

    def lookalike(self) -> tuple[str, str] | None:
        """A new key, and the stored key that it is probably a damaged form of."""
        others = Keyring(self._texts.iloc[self.listed :], ())
        new = self._texts.iloc[: self.listed][self._is_new]
        found = others.positions(new)
        if not (found >= 0).any():
            return None
        return new[found >= 0].iloc[0], self._texts.iloc[self.listed + found[found >= 0][0]]

    def positions(self, texts: pd.Series) -> NDArray[np.int32]:
        """Where each of `texts` is in `keys`, or -1. One that is not there may match a single key loosely."""
        codes, different = pd.factorize(texts)
        found = pd.Index(self._texts).get_indexer(different)
        if (missing := found < 0).any():
            alike = loose(self._texts).drop_duplicates(keep=False)
            place = pd.Index(alike).get_indexer(loose(pd.Series(different[missing], dtype="str")))
            found[missing] = np.append(alike.index, -1)[place]
        return np.asarray(np.append(found, -1)[codes], np.int32)
