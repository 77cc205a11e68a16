"""A closer look at a model's held-out errors. Every figure is an average over at least `SMALLEST_BIN` people."""

from typing import Literal

from pydantic import BaseModel, Field

SMALLEST_BIN = 10  # people: a figure on fewer would describe them
MEASURES = ("error", "bias", "coverage", "adjusted_gap")
"""What an audit gives for each group."""


class Bin(BaseModel, frozen=True):
    """Held-out people with a similar prediction or confidence, or a similar number of ties."""

    people: int
    x: float
    """Their typical prediction, mean confidence, or mean degree."""
    y: float
    """Their typical true value, share predicted right, or error (the MAE, or the share predicted wrong)."""
    low: float | None = None
    high: float | None = None
    """For true values: one standard deviation to each side."""
    coverage: float | None


class Confusion(BaseModel, frozen=True):
    """`counts[true][predicted]`, None for 1 to 9 people. The last class pools the small ones if `pooled` > 0."""

    classes: tuple[str, ...]
    pooled: int
    people: tuple[int, ...]
    counts: tuple[tuple[int | None, ...], ...]


class Importance(BaseModel, frozen=True):
    kind: Literal["property", "relationship"]
    name: str
    gain: float
    """By what share the held-out squared error grows when it is shuffled among people."""


class Curve(BaseModel, frozen=True):
    """The first member of one GCN in training."""

    name: str
    epochs: tuple[int, ...]
    training: tuple[float, ...]
    stopping: tuple[float, ...]
    """The loss of the people who stop it. Empty if there are none."""


class Group(BaseModel, frozen=True):
    """Held-out people with one value of an input."""

    name: str
    people: int
    error: float
    """The MAE, or the share predicted wrong."""
    bias: float
    coverage: float | None


class Diagnostics(BaseModel, frozen=True):
    by_prediction: tuple[Bin, ...] = ()
    """A number: predicted against actual. Classes: confidence against accuracy."""
    by_degree: tuple[Bin, ...] = ()
    by_input: dict[str, tuple[Group, ...]] = Field(default_factory=dict)
    """For each input with few values, such as a level."""
    confusion: Confusion | None = None
    importance: tuple[Importance, ...] = ()
    curve: Curve | None = None
    compressed: bool = False
    """Whether a number is modelled on a log-like scale."""


class Estimate(BaseModel, frozen=True):
    """A group's mean with its 95% confidence interval. `flagged`: it differs from the rest by more than chance."""

    value: float
    low: float
    high: float
    flagged: bool


class AdjustedGap(Estimate, frozen=True):
    """How a group's known values differ from those of like people in the largest other group, `against`.

    For an amount it is a share, so −0.08 is 8% less. For two classes it is a difference in the positive one's share.
    """

    against: str


class AuditGroup(BaseModel, frozen=True):
    name: str
    people: int
    error: Estimate
    """The MAE, or the share predicted wrong."""
    bias: Estimate
    """Predicted less true: the amount, the probability of two classes, or else confidence less accuracy."""
    coverage: Estimate | None
    adjusted_gap: AdjustedGap | None = None
    """None for more than two classes, and where the group has no like people in the other."""


class Audit(BaseModel, frozen=True):
    property: str
    groups: tuple[AuditGroup, ...]
    """Empty if there are not two groups large enough to compare."""
    recovery: float | None
    """The AUC with which the model's inputs and ties tell a person's group: 0.5 is not at all."""
    adjusted_for: tuple[str, ...] = ()
    """What makes people alike, for the adjusted gaps."""
    not_adjusted_for: tuple[str, ...] = ()
    """The inputs that are derived from the target, such as a bonus. Adjusting for them would hide a gap."""

    def gaps(self) -> list[str]:
        """Each flagged figure, as `measure of group`."""
        found = ((name, group, getattr(group, name)) for group in self.groups for name in MEASURES)
        return [f"{name.replace('_', ' ')} of {group.name}" for name, group, it in found if it and it.flagged]
