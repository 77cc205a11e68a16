"""One target's predictions, ready to be written."""

from dataclasses import dataclass, field

import pandas as pd

from kithgraph_core.health import Health


@dataclass(frozen=True)
class Predictions:
    """`frames[label]` has the rows of `GraphData.nodes[label]` whom the target is about, indexed by key.

    Its columns are named as the written properties: `<target>_predicted`, then `_low` and `_high` for a
    number, or `_confidence`, `_set` (a list) and, with two classes, `_probability`; for a list, `_probabilities`
    and `_new`; and `_unfamiliar`.
    """

    target: str
    frames: dict[str, pd.DataFrame]
    health: Health
    """Of the graph that they were made on."""
    counts: dict[str, int] = field(default_factory=dict)
    """Its `known` values and `gaps`."""

    optional: bool = False
    """Whether some are meant to get no value, as those who have their one tie already are. They get the stamp."""

    def __len__(self) -> int:
        return sum(len(frame) for frame in self.frames.values())
