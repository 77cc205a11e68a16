"""What a model needs of a graph, and how well it does on one: enough to tell damaged data from a real change."""

from typing import Literal

from pydantic import BaseModel

InputKind = Literal["property", "relationship", "known"]

RELIED_ON = 0.1
"""A model relies on inputs without which its squared error grows by this share. Noise stays well below it."""
KEPT = 2 / 3
"""With less of an input left, it is lacking. Neither turnover nor a reorganisation takes a third of one."""
COLLAPSE = 1 / 5
"""Of a model's lead over guessing. Training again after a real change costs far less of it."""
LEAST_COLLAPSE = 0.05
"""So that a model with hardly any lead is not said to have lost it."""
OTHER_UNIT = 3
"""No pay round moves the typical amount by this factor, but months for years, or cents, do."""


class Input(BaseModel, frozen=True):
    """A property, a kind of tie, or the target's known values."""

    kind: InputKind
    name: str
    count: int | None
    """People with a usable value, or ties. None where a run of format 1 did not count them."""
    strays: int = 0
    """Values that could not be read, and are gaps."""
    gain: float = 0
    """By what share the squared error grows without it. Only training measures that."""

    def __str__(self) -> str:
        forms = {"property": "'{}'", "relationship": "{} ties", "known": "known values of '{}'"}
        return forms[self.kind].format(self.name)


class Fit(BaseModel, frozen=True):
    """How well the people with a known value are predicted, by members that never saw it."""

    metric: str
    score: float
    """For R², a wild value is held within the model's range, so that one typing error is no collapse."""
    skill: float
    """The score on a scale from 0, for guessing, to 1."""
    margin: float = 0
    """Two standard errors of `skill`."""
    typical: float | None = None
    """The target's typical amount, if it is a positive one."""


class Health(BaseModel, frozen=True):
    people: int
    inputs: tuple[Input, ...]
    fit: Fit | None
    """None if too few people have a value."""

    @property
    def strays(self) -> int:
        return sum(each.strays for each in self.inputs)

    def stray_note(self) -> str | None:
        listed = ", ".join(f"{each.name} {each.strays:,}" for each in self.inputs if each.strays)
        return f"Values that could not be read, and count as gaps: {listed}." if listed else None

    def lacks(self, now: "Health", kept: float = KEPT) -> str | None:
        """What `now` lacks of the inputs that this model relies on, if anything.

        Both an input's count and its share must have fallen, so that a graph may grow or shrink.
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
        """How the score has fallen, if it is by more than chance or a real change would explain."""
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
