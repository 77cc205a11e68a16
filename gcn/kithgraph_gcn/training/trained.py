"""A network's weights, once it is trained."""

from dataclasses import dataclass

import numpy as np

from kithgraph_gcn.arrays import Floats


@dataclass(frozen=True)
class TrainedNetwork:
    weights: dict[str, Floats]
    error: float = 0
    """The error on the early-stopping set, or the training loss if there was no such set."""
    curve: tuple[tuple[int, float, float | None], ...] = ()
    """The step, training loss and early-stopping error at each check."""
    first_error: float = 0
    """The early-stopping error before any training, which is about that of a constant guess."""


def member_seed(seed: int, member: int) -> int:
    return int(np.random.SeedSequence([seed, member]).generate_state(1)[0])
