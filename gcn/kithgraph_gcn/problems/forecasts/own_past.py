"""A person's own past of the quantity that is forecast. It is an input, and the rule that the forecast has to beat."""

from collections.abc import Iterator

import numpy as np

from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.problems.forecasts.timeline import Timeline

_HALF_LIVES = (1 / 3, 1, 3, 6)  # in windows: from what is fresh to what is usual
_FRESH = (1 / 10, 1 / 4)  # A count or a sum may die down within one window, as messages do at the end of a term.
_PRIOR_TIES = 0.25  # A mean is shrunk to everyone's, with the weight of so many fresh ties.


def own_past(timeline: Timeline, day: float) -> Iterator[tuple[str, Doubles]]:
    """Gives several guesses at each person's quantity in the next window, each of which forgets at its own rate."""
    measure, window = timeline.measure, timeline.question.days
    past = timeline.occurrences.between(-np.inf, day)
    name, age = timeline.quantity, day - past.time
    if measure.needs_a_tie:
        for half_life in (round(share * window) or 1 for share in _HALF_LIVES):
            weights = np.exp2(-age / half_life)
            usual = _PRIOR_TIES * (weights @ past.value) / max(weights.sum(), 1e-300)
            means = (past.sums(weights * past.value) + usual) / (past.sums(weights) + _PRIOR_TIES)
            yield f"{name}, with a half-life of {half_life} days", means
        return
    yield f"{name}, last window", past.between(day - window, day).reduced(measure.function)
    yield (
        f"{name}, a year before",
        past.between(day - max(365, window), day - max(365, window) + window).reduced(measure.function),
    )
    values, first = 1.0 if measure.function == "count" else past.value, past.time.min(initial=day)
    for half_life in (round(share * window) or 1 for share in _FRESH):
        rate = past.sums(values * np.exp2(-age / half_life)) * np.log(2) / half_life
        yield f"{name}, with a half-life of {half_life} days", rate * window
    # These weigh whole windows, so that it does not matter where in a window a season's ties fall.
    windows = np.maximum(np.ceil((day - np.maximum(timeline.arrival, first)) / window), 1)
    for half_life in _HALF_LIVES[1:]:
        kept = 0.5 ** (1 / half_life)
        sums = past.sums(values * kept ** (np.ceil(age / window) - 1))
        yield f"{name}, with a half-life of {half_life * window} days", sums * (1 - kept) / (1 - kept**windows)
