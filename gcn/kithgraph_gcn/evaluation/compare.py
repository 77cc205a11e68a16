"""Whether one predictor is clearly better than another, on the same people."""

from kithgraph_gcn.arrays import Doubles, Floats
from kithgraph_gcn.evaluation.held_out import margin

TOLERANCE = 0.03
"""The share by which a new model's squared error may exceed the current one's, since it has learnt from newer data."""


def clear_gain(before: Floats | Doubles, after: Floats | Doubles, least: float) -> bool:
    """Says whether the paired losses fall by more than two standard errors, and by the share `least` of `before`."""
    gain = before - after
    return bool(gain.mean() > max(margin(gain), least * before.mean()))


def why_worse(new: Doubles, current: Doubles) -> str | None:
    """Says why a model with the squared errors `new` should not replace the `current` one, or gives None if it may."""
    if len(new) < 2 or not clear_gain(new, current, TOLERANCE):
        return None
    return (
        f"The new model's out-of-fold error is {new.mean():.2g} against the current model's {current.mean():.2g}, "
        f"on the same {len(new):,} people."
    )
