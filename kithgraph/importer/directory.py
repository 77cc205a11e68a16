"""Finding people as files name them: by key, by name, by e-mail address, or as `Name (1001)`."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph.importer.keys import Keyring
from kithgraph_core.person_names import aliases, plain

NO_ONE, SEVERAL = -1, -2
_TWO_PARTS = (r"^(.*?)\s*[(\[<]\s*#?([^()\[\]<>]+?)\s*[)\]>]$", r"^([0-9]+) [-–] (.+)$", r"^(.+) [-–] ([0-9]+)$")

Positions = NDArray[np.int32]


class Directory:
    def __init__(self, ring: Keyring, listed: pd.DataFrame, stored: Callable[[], pd.DataFrame]) -> None:
        """`listed` has the names of those who have a row, and `stored` gives everyone's in the database, by key."""
        self.ring, self._listed, self._stored = ring, listed, stored

    def positions(self, texts: pd.Series) -> Positions:
        """Where each of `texts` is in the ring, or `NO_ONE`, or `SEVERAL`."""
        found = self.ring.positions(texts)
        # A number that is no key is no name either, and most files have nothing else.
        worded = np.flatnonzero(found < 0)
        worded = worded[texts.iloc[worded].str.contains(r"[^0-9.]").to_numpy(bool)]
        if len(worded):
            codes, different = pd.factorize(texts.iloc[worded])
            found[worded] = self._by_name(pd.Series(different, dtype="str"))[codes]
        return found

    def _by_name(self, texts: pd.Series) -> Positions:
        """Beside a key or an address, a name decides nothing: someone who has left may have a namesake."""
        found = self._named(texts)
        for pattern in _TWO_PARTS:
            for _, part in texts.str.extract(pattern).iloc[:, ::-1].items():
                addressed = self._named(part.where(part.str.contains("@")))
                found = np.where(found >= 0, found, np.maximum(found, np.maximum(self.ring.positions(part), addressed)))
        return np.where((found < 0) & (self._named(texts) == SEVERAL), SEVERAL, found).astype(np.int32)

    def _named(self, texts: pd.Series) -> Positions:
        return np.asarray(plain(texts).map(self._by_alias).fillna(NO_ONE), np.int32)

    @cached_property
    def _by_alias(self) -> pd.Series:
        stored = self._stored().astype(object)
        stored = stored[~stored.index.duplicated()].reindex(pd.Index(self.ring.keys, object))
        known = pd.concat([aliases(self._listed), aliases(stored)]).rename("alias").rename_axis("place").reset_index()
        places = known.drop_duplicates().groupby("alias")["place"]
        return places.first().where(places.size() == 1, SEVERAL)
