"""The one measure behind most screens: how well one column predicts another, out of sample.

Each person is predicted by the next one in the column's order. That is what a fully grown tree on the one column
predicts for someone whom it has not seen, and it needs only a sort. Chatterjee's correlation works in the same way.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_gcn.arrays import Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE, MIN_PER_CLASS
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.screens.evidence import SAMPLED


def explained_share(cause: Column, rows: Rows, effect: NDArray[Any], *, classes: bool) -> float:
    """Gives the share of the variation in `effect` that `cause` explains, among those of `rows` who have it.

    `effect` has a class or an amount for each of `rows`. For classes the result is Goodman and Kruskal's tau, and for
    amounts the R² of their ranks. It is 0 where there are too few people to tell.
    """
    places = np.random.default_rng(0).permutation(np.flatnonzero(cause.present[rows]))[:SAMPLED]
    if len(places) < MIN_PEOPLE or not cause.is_single:
        return 0.0
    values = (cause.codes if cause.numbers is None else cause.numbers)[rows[places]]
    order = np.argsort(values, kind="stable")
    effects, same = effect[places][order], np.diff(values[order]) == 0
    if classes:
        sizes = np.unique(effects, return_counts=True)[1]
        errors = 1.0 * (effects[1:] != effects[:-1])
        by_chance = 1 - sizes @ sizes / len(effects) ** 2 if len(effects) - sizes.max() >= MIN_PER_CLASS else 0
    else:
        ranks = pd.Series(effects).rank().to_numpy()
        errors, by_chance, sizes = np.diff(ranks) ** 2, 2 * ranks.var(), ranks[:1]
    if same.mean() >= 1 / 2:  # Most people share their value, so each value is a leaf, and its people are compared.
        error = errors[same].mean()
    elif cause.numbers is not None:  # Even a perfect order goes from each class to the next once.
        error = max(errors.sum() - len(sizes) + 1, 0) / len(errors)
    else:
        return 0.0
    return float(1 - error / by_chance) if by_chance else 0.0
