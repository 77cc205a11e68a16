"""A network's weights, once it is trained."""

from dataclasses import dataclass

import numpy as np

from kithgraph_gcn.arrays import Floats


@dataclass(frozen=True)
class TrainedNetwork:
    weights: dict[str, Floats]
    error: float = 0
    """On the people who stopped it, if any did."""
    curve: tuple[tuple[int, float, float | None], ...] = ()
    """Step, training loss and stopping error."""
    first_error: float = 0
    """Before any training, which is about that of a constant guess."""


def member_seed(seed: int, member: int) -> int:
    return int(np.random.SeedSequence([seed, member]).generate_state(1)[0])
