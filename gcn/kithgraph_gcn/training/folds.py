"""Who is fitted on, who stops the training, and who is held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Rows

GROUPS = 15
"""Folds are made of groups. In training, a person's inputs leave out the values of their own group."""
_STOP_SHARE = 0.15
_MAX_STOP = 2000


def key_hashes(keys: pd.Index, seed: int) -> NDArray[np.uint64]:
    """A hash of seed and key. 7, 7.0 and '7' hash alike, so a key's type does not move anyone."""
    if keys.dtype.kind in "iu":
        texts = np.array(list(map(str, keys.tolist())), object)
    else:
        texts = np.array([str(int(k) if isinstance(k, float) and k.is_integer() else k) for k in keys.tolist()], object)
    return np.asarray(pd.util.hash_array(texts, hash_key=f"{seed:016d}", categorize=False))


@dataclass(frozen=True)
class Folds:
    count: int
    """With 1, there is one member, and it sees every value that may be fitted on."""
    hashes: NDArray[np.uint64]
    fitted: NDArray[np.bool_]
    """People whose values may be a loss and an input."""
    validation: NDArray[np.bool_]

    @cached_property
    def group(self) -> NDArray[np.intp]:
        return (self.hashes % np.uint64(GROUPS)).astype(np.intp)

    @cached_property
    def fold(self) -> NDArray[np.intp]:
        return self.group % self.count

    @cached_property
    def judged(self) -> Rows:
        """People on whom the blend is chosen and calibrated."""
        return np.flatnonzero(self.validation if self.validation.any() else self.fitted)

    def seen_by(self, member: int) -> NDArray[np.bool_]:
        return self.fitted & (self.fold != member) if self.count > 1 else self.fitted

    def train_and_stop(self, member: int) -> tuple[Rows, Rows]:
        """The people in the member's loss, and those who tell it when to stop. Neither are of its fold."""
        rows = np.flatnonzero(self.seen_by(member))
        if self.validation.any():
            return rows, self.sample(np.flatnonzero(self.validation), _MAX_STOP)
        ring = np.roll(rows[np.argsort(self.hashes[rows], kind="stable")], member * len(rows) // self.count)
        cut = min(max(1, round(_STOP_SHARE * len(rows))), _MAX_STOP)
        return np.sort(ring[cut:]), np.sort(ring[:cut])

    def sample(self, rows: Rows, most: int) -> Rows:
        """At most `most` of `rows`, always the same ones."""
        return rows if len(rows) <= most else np.sort(rows[np.argpartition(self.hashes[rows], most)[:most]])
