"""Whether one predictor is clearly better than another, on the same people."""

import numpy as np
import pandas as pd

from kithgraph_core.graph import GraphData
from kithgraph_gcn.arrays import Doubles, Floats, Rows
from kithgraph_gcn.data.dataset import Dataset
from kithgraph_gcn.tasks.base import margin

TOLERANCE = 0.03
"""By this share a new model's squared error may exceed the current one's, since it has learnt from newer data."""
_PEOPLE = 50_000  # past which the margin is far below the tolerance


def clear_gain(before: Floats | Doubles, after: Floats | Doubles, least: float) -> bool:
    """A paired test: `after` is lower by two standard errors, and by the share `least` of `before`."""
    gain = before - after
    return bool(gain.mean() > max(margin(gain), least * before.mean()))


def shared_rows(dataset: Dataset, other: GraphData) -> tuple[Rows, Rows]:
    """Some of the calibration rows, and where the same people are in `other`."""
    split = dataset.examples.split
    rows = split.sample(split.calibration_rows, _PEOPLE)
    ours, theirs = (
        pd.concat({label: each.nodes[label][[]] for label in each.labels}).index for each in (dataset.graph, other)
    )
    places = np.asarray(theirs.get_indexer(ours[rows]))
    return rows[places >= 0], places[places >= 0]


def why_worse(new: Floats, current: Floats) -> str | None:
    """Why a model with the squared errors `new` should not replace one with `current`, if it should not."""
    if len(new) < 2 or not clear_gain(new, current, TOLERANCE):
        return None
    return (
        f"The new model's out-of-fold error is {new.mean():.2g} against the current model's {current.mean():.2g}, "
        f"on the same {len(new):,} people."
    )
