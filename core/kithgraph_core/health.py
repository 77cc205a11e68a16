"""A graph's input counts and a model's score on it, which are compared to tell damaged data from a real change."""

from typing import Literal

from pydantic import BaseModel

InputKind = Literal["property", "relationship", "known"]

RELIED_ON = 0.1
"""Lost inputs matter once they would raise the squared error by this share. Noise stays well below it."""
KEPT = 2 / 3
"""An input is lacking if less than this share is left. Neither turnover nor a reorganisation removes a third."""
COLLAPSE = 1 / 5
"""A score has collapsed if it loses this share of its skill. Retraining after a real change loses far less."""
LEAST_COLLAPSE = 0.05
"""The least fall in skill that is a collapse, so that a model with hardly any skill is not said to have lost it."""
OTHER_UNIT = 3
"""The factor by which the typical amount must move to suggest a new unit, such as cents. No pay round does that."""


class Input(BaseModel, frozen=True):
    """A property, a kind of tie, or the target's known values."""

    kind: InputKind
    name: str
    count: int | None
    """The number of people with a usable value, or of ties. It is None in format 1, which did not count them."""
    strays: int = 0
    """The number of values that could not be read, and so count as gaps."""
    gain: float = 0
    """The importance: the relative rise in squared error without this input. Only training measures it."""

    def __str__(self) -> str:
        forms = {"property": "'{}'", "relationship": "{} ties", "known": "known values of '{}'"}
        return forms[self.kind].format(self.name)


class Fit(BaseModel, frozen=True):
    """The out-of-fold score on the people whose value is known."""

    metric: str
    score: float
    """The metric's value. For R², outliers are clipped to the model's range, so that one typo causes no collapse."""
    skill: float
    """The score on a scale from 0, for guessing, to 1."""
    margin: float = 0
    """Two standard errors of `skill`."""
    typical: float | None = None
    """The target's typical value, if the target is a positive amount."""


class Health(BaseModel, frozen=True):
    people: int
    inputs: tuple[Input, ...]
    fit: Fit | None
    """The model's score, or None if too few people have a value."""

    @property
    def strays(self) -> int:
        return sum(each.strays for each in self.inputs)

    def stray_note(self) -> str | None:
        listed = ", ".join(f"{each.name} {each.strays:,}" for each in self.inputs if each.strays)
        return f"Values that could not be read, and count as gaps: {listed}." if listed else None

    def lacks(self, now: "Health", kept: float = KEPT) -> str | None:
        """Names up to three inputs that the model relies on and that `now` has largely lost, or gives None.

        An input's count and its count per person must both have fallen, so that a graph may grow or shrink.
        """
        counts = {(each.kind, each.name): each.count or 0 for each in now.inputs}
        lost, harm = [], 0.0
        for each in sorted(self.inputs, key=lambda each: -each.gain):
            count = counts.get((each.kind, each.name), 0)
            if each.count is None:
                left = float(count > 0)
            else:
                left = count / each.count * max(1, self.people / now.people) if each.count else 1
            if left < kept and each.gain > 0:
                harm += each.gain * (1 - left)
                lost.append(f"{each} ({f'{left:.0%} left' if count else 'none left'})")
        return ", ".join(lost[:3]) if harm >= RELIED_ON else None

    def collapse(self, now: "Health") -> str | None:
        """Describes the fall in the score, if it is more than chance or a real change would explain."""
        before, after = self.fit, now.fit
        if not (before and after):
            return None
        if before.skill - after.skill <= max(COLLAPSE * before.skill, LEAST_COLLAPSE, before.margin, after.margin):
            return None
        other = "" if after.metric == before.metric else f"{after.metric} "
        return f"{before.metric} fell from {before.score:.2f} to {other}{after.score:.2f}"

    def other_unit(self, now: "Health") -> str | None:
        if not (self.fit and self.fit.typical and now.fit and now.fit.typical):
            return None
        factor = now.fit.typical / self.fit.typical
        return None if 1 / OTHER_UNIT < factor < OTHER_UNIT else f"the typical amount is {factor:.3g} times what it was"
