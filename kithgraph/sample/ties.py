"""Who reports to, works with and knows whom."""

from collections.abc import Callable

import numpy as np

from kithgraph.sample.chart import Chart, Rows

Partners = Callable[[Rows], Rows]
_HUBS = 5


def draw_ties(chart: Chart, rng: np.random.Generator) -> dict[str, tuple[Rows, Rows]]:
    """Sources and targets by type: one REPORTS_TO, four WORKS_WITH and five KNOWS a person."""
    size = len(chart.manager)
    hubs = rng.choice(size, _HUBS, replace=False)
    teammate, cousin = _among(chart.manager, rng), _among(chart.manager[chart.manager], rng)
    neighbour, anyone = _among(chart.city, rng), _among(np.zeros(size, np.int64), rng)

    def hub(people: Rows) -> Rows:
        return rng.choice(hubs, len(people))

    return {
        "KNOWS": _pairs(size, 5 * size, {neighbour: 0.45, anyone: 0.3, cousin: 0.17, hub: 0.08}, rng),
        "REPORTS_TO": (np.arange(1, size), chart.manager[1:]),
        "WORKS_WITH": _pairs(size, 4 * size, {teammate: 0.5, cousin: 0.3, anyone: 0.2}, rng),
    }


def _among(group: Rows, rng: np.random.Generator) -> Partners:
    """Draws, for each person given, someone of the same group."""
    members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    return lambda people: members[starts[group[people]] + rng.integers(sizes[group[people]])]


def _pairs(size: int, count: int, shares: dict[Partners, float], rng: np.random.Generator) -> tuple[Rows, Rows]:
    """`count` different pairs of two people, each in one direction."""
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        drawn = [pairs]
        for partners, share in shares.items():
            one = rng.integers(size, size=int(1.4 * share * max(count - len(pairs), size)))
            other = partners(one)
            drawn.append((np.minimum(one, other) * size + np.maximum(one, other))[one != other])
        pairs = np.sort(np.concatenate(drawn))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    low, high = np.divmod(rng.permutation(pairs)[:count], size)
    flip = rng.random(count) < 0.5
    return np.where(flip, high, low), np.where(flip, low, high)
