"""The dominance rule: a sum that is mostly one or two people's gives their values away, however many are in it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.diagnostics import SMALLEST_BIN

_MAX_TOP_ONE, _MAX_TOP_TWO = 0.5, 0.75  # the most of a sum that its largest part, and its largest two, may make up


def dominant(sizes: NDArray[np.float64], groupings: Iterable[NDArray[np.intp]] = ()) -> NDArray[np.bool_]:
    """Marks the people who dominate the sum of `sizes`, overall or in a group, and repeats without them until none do.

    Only someone larger than `SMALLEST_BIN` average people together can be marked. Smaller people hide each other.
    """
    found, everyone = np.zeros(len(sizes), bool), np.zeros(len(sizes), np.intp)
    large = sizes > SMALLEST_BIN * np.sort(sizes)[:-2].mean() if len(sizes) > 2 else found
    groupings, before = [everyone, *groupings], -1
    while large.any() and before < (before := found.sum()):
        for groups in groupings:
            pooled = np.where(np.bincount(groups, ~found)[groups] < SMALLEST_BIN, 0, groups + 1)
            rows = np.flatnonzero(large & ~found)
            shares = pd.Series(sizes[rows] / np.bincount(pooled, sizes * ~found)[pooled[rows]], rows).sort_values()
            with_next = shares + shares.groupby(pooled[shares.index]).shift(fill_value=0)
            found[shares.index[(shares > _MAX_TOP_ONE) | (with_next > _MAX_TOP_TWO)]] = True
    return found
