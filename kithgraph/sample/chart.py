"""The org chart, and what people inherit along it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kithgraph.sample.words import CITIES, DEPARTMENTS

Rows = NDArray[np.int64]


class Chart(NamedTuple):
    """A row a person, breadth first from the chief: those near each other in the chart are near in the rows."""

    manager: Rows
    """The chief, in row 0, is their own."""
    depth: Rows
    branch: Rows
    """The department under whose head the person sits."""
    city: Rows
    team_effect: NDArray[np.float64]
    """On log pay. No property shows it."""


def draw_chart(size: int, rng: np.random.Generator) -> Chart:
    spans = rng.integers(4, 11, size // 4 + 1)
    spans[0] = len(DEPARTMENTS)
    manager = np.concatenate([[0], np.repeat(np.arange(len(spans)), spans)[: size - 1]])
    depth, branch = np.zeros(size, np.int64), np.zeros(size, np.int64)
    city = rng.integers(len(CITIES), size=size)
    tier = np.arange(1, len(DEPARTMENTS) + 1)
    depth[tier], branch[tier] = 1, tier - 1
    while len(tier := np.flatnonzero((manager >= tier[0]) & (manager <= tier[-1]))):
        above = manager[tier]
        depth[tier], branch[tier] = depth[above] + 1, branch[above]
        city[tier] = np.where(rng.random(len(tier)) < 0.5, city[above], city[tier])
    generosity = rng.normal(size=size)
    return Chart(manager, depth, branch, city, 0.11 * generosity[manager] + 0.09 * generosity[manager[manager]])
