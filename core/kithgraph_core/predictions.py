"""One target's predictions, ready to be written."""

from dataclasses import dataclass

import pandas as pd

from kithgraph_core.health import Health


@dataclass(frozen=True)
class Predictions:
    """`frames[label]` has the rows of `GraphData.nodes[label]`, in the same order and indexed by key.

    Its columns are named as the written properties: `<target>_predicted`, then `_low` and `_high` for a
    number, or `_confidence`, `_set` (a list) and, with two classes, `_probability`.
    """

    target: str
    frames: dict[str, pd.DataFrame]
    health: Health
    """Of the graph that they were made on."""

    def __len__(self) -> int:
        return sum(len(frame) for frame in self.frames.values())
