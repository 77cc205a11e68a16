"""Permutation importance: how far the held-out loss grows when one input is shuffled among the examples."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from kithgraph_core.diagnostics import Importance
from kithgraph_core.health import InputKind
from kithgraph_gcn.arrays import Floats

InputName = tuple[Literal["property", "relationship"], str]


def ranked(whole: float, losses: Iterable[tuple[InputName, float]]) -> tuple[Importance, ...]:
    """Ranks the inputs by their `losses` when shuffled, as a share more than the loss with none shuffled."""
    found = (Importance(kind=kind, name=name, gain=loss / whole - 1) for (kind, name), loss in losses)
    return tuple(sorted(found, key=lambda each: -each.gain))


def shuffled_by_input(x: Floats, owners: Sequence[InputName | None]) -> Iterator[tuple[InputName, Floats]]:
    """Gives `x` again for each input, with the columns that are made from it shuffled. Columns are its last axis."""
    flat = x.reshape(-1, x.shape[-1])
    mixed = flat[np.random.default_rng(0).permutation(len(flat))].reshape(x.shape)
    for owner in dict.fromkeys(filter(None, owners)):
        yield owner, np.where([each == owner for each in owners], mixed, x)


def gains_of(importance: Iterable[Importance]) -> dict[tuple[InputKind, str], float]:
    return {(each.kind, each.name): each.gain for each in importance}
