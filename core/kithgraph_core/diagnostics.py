"""Breakdowns of a model's held-out errors. Every figure is an average over at least `SMALLEST_BIN` people."""

from typing import Literal

from pydantic import BaseModel, Field

SMALLEST_BIN = 10  # people: a figure about fewer could disclose one person's value
MEASURES = ("error", "bias", "coverage", "adjusted_gap")
"""The fields of `AuditGroup` that an audit compares between groups."""


class Bin(BaseModel, frozen=True):
    """Held-out people with a similar prediction or confidence, or a similar number of ties."""

    people: int
    x: float
    """The bin's typical prediction, mean confidence, or mean degree."""
    y: float
    """The bin's typical true value, accuracy, or error (the MAE, or the share predicted wrong)."""
    low: float | None = None
    high: float | None = None
    """Where `y` is a true value, `low` and `high` lie one standard deviation to each side of it."""
    coverage: float | None


class Confusion(BaseModel, frozen=True):
    """A confusion matrix, `counts[true][predicted]`, with None for 1 to 9 people. Small classes are pooled last."""

    classes: tuple[str, ...]
    pooled: int
    people: tuple[int, ...]
    counts: tuple[tuple[int | None, ...], ...]


class Importance(BaseModel, frozen=True):
    kind: Literal["property", "relationship"]
    name: str
    gain: float
    """The permutation importance: the relative rise in held-out squared error when the input is shuffled."""


class Curve(BaseModel, frozen=True):
    """The learning curve of one GCN's first member."""

    name: str
    epochs: tuple[int, ...]
    training: tuple[float, ...]
    stopping: tuple[float, ...]
    """The validation loss that early stopping watches. It is empty if no one was set aside for that."""


class Group(BaseModel, frozen=True):
    """The held-out people who share one value of an input."""

    name: str
    people: int
    error: float
    """The MAE, or the share predicted wrong."""
    bias: float
    coverage: float | None


class Diagnostics(BaseModel, frozen=True):
    by_prediction: tuple[Bin, ...] = ()
    """The calibration bins: predicted against actual for a number, or confidence against accuracy for classes."""
    by_degree: tuple[Bin, ...] = ()
    by_input: dict[str, tuple[Group, ...]] = Field(default_factory=dict)
    """The errors by value, for each input that has few values, such as a level."""
    confusion: Confusion | None = None
    importance: tuple[Importance, ...] = ()
    curve: Curve | None = None
    compressed: bool = False
    """Whether the target is a number that is modelled on a log-like scale."""


class Estimate(BaseModel, frozen=True):
    """A group's mean with its 95% confidence interval. It is `flagged` if it differs significantly from the rest."""

    value: float
    low: float
    high: float
    flagged: bool


class AdjustedGap(Estimate, frozen=True):
    """How a group's known values differ from those of comparable people in the largest other group, `against`.

    For an amount the gap is relative, so −0.08 is 8% less. For two classes it is a difference in the positive rate.
    """

    against: str


class AuditGroup(BaseModel, frozen=True):
    name: str
    people: int
    error: Estimate
    """The MAE, or the share predicted wrong."""
    bias: Estimate
    """Predicted minus true, for an amount or a binary probability. With more classes, confidence minus accuracy."""
    coverage: Estimate | None
    adjusted_gap: AdjustedGap | None = None
    """This is None for more than two classes, or if the reference group has no comparable people."""
    against: str | None = None
    """The largest other group, with which the gaps below compare this one."""
    raw_gap: float | None = None
    median_gap: float | None = None
    """The differences of the known values' means and medians, as shares. Two classes have only the former."""
    explained: dict[str, float] = Field(default_factory=dict)
    """By input, the part of `raw_gap` that is due to the groups' differing in that input."""
    compared: int = Field(0, exclude=True, repr=False)
    spread: float = Field(0, exclude=True, repr=False)
    """The size of the smaller of the two groups and the values' relative spread, by which those gaps are rounded."""


class Audit(BaseModel, frozen=True):
    property: str
    groups: tuple[AuditGroup, ...]
    """The groups that are compared. There are none unless at least two are large enough."""
    recovery: float | None
    """The AUC with which a person's group can be predicted from the model's inputs and ties. Chance gives 0.5."""
    adjusted_for: tuple[str, ...] = ()
    """The inputs that the adjusted gaps control for."""
    not_adjusted_for: tuple[str, ...] = ()
    """The inputs that are derived from the target, such as a bonus. Adjusting for them would hide a gap."""
    leavers: int = 0
    """How many people with a known value are left out of the gaps, because they have left."""

    def flags(self) -> dict[str, list[str]]:
        """Gives, for each of the `MEASURES` that is flagged, the groups that it is flagged for."""
        found = (
            (name, [it.name for it in self.groups if getattr(getattr(it, name), "flagged", 0)]) for name in MEASURES
        )
        return {name: groups for name, groups in found if groups}
