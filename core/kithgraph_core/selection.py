"""What one target reads from the graph, and what it leaves out."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

IDENTIFIER, GIVEAWAY, PROXY = "an identifier", "gives the target away", "a trait under another name"
"""How those reasons for leaving something out begin."""
_INPUTS = ("features", "relations")


class Relation(NamedTuple):
    """`(:source)-[:type]->(:target)`. At least one end is a label of people; the other may be context."""

    source: str
    type: str
    target: str

    def context(self, labels: tuple[str, ...]) -> str | None:
        """The end that is none of the people's `labels`, if there is one."""
        return next((end for end in (self.source, self.target) if end not in labels), None)

    def names(self, labels: tuple[str, ...]) -> set[str]:
        """What a user may call it: its type, its context label, or both."""
        return {self.type, self.context(labels) or self.type, self.spelled(labels)}

    def spelled(self, labels: tuple[str, ...]) -> str:
        """`KNOWS`, or with context `WORKS_AT:Company`."""
        context = self.context(labels)
        return f"{self.type}:{context}" if context else self.type

    def __str__(self) -> str:
        return f"(:{self.source})-[:{self.type}]->(:{self.target})"


class LeftOut(BaseModel, frozen=True):
    """`name` is a property's name, or `str(relation)`. `reason` holds no one's value."""

    kind: Literal["property", "relationship"]
    name: str
    reason: str


class Values(BaseModel, frozen=True):
    """Some values of the property `name`, as `matching.spelled` spells them."""

    name: str
    values: tuple[str, ...]


class Selection(BaseModel, frozen=True):
    labels: tuple[str, ...]
    key: str
    target: str
    features: tuple[str, ...] = ()
    relations: tuple[Relation, ...] = ()
    weight: str | None = None
    """The relationship property that holds a tie's weight."""
    split: str | None = None
    audit: tuple[str, ...] = ()
    """Properties by which errors are compared. They are never inputs."""
    people_query: str | None = None
    relationships_query: str | None = None
    named: tuple[str, ...] = ()
    """Properties, relationship types and context labels that the user asked for: no screen drops them."""
    left_out: tuple[LeftOut, ...] = ()
    where: tuple[Values, ...] = ()
    """What the people whom the target is about all have. The others are only their neighbours."""
    missing: tuple[Values, ...] = ()
    """The codes that training read as "unknown"."""

    @property
    def properties(self) -> tuple[str, ...]:
        """Every property of people that is read, beside the key."""
        names = self.target, *self.features, *self.audit, *([self.split] if self.split else [])
        return tuple(dict.fromkeys((*names, *(each.name for each in self.where))))

    def codes(self, name: str) -> tuple[str, ...]:
        return next((each.values for each in self.missing if each.name == name), ())

    def covers(self, part: Self) -> bool:
        """Whether a graph that was read for this selection holds all that `part` reads."""
        return self.including(part) == self and self._but_inputs() == part._but_inputs()

    def including(self, other: Self) -> Self:
        """This selection with the inputs of `other` too, if the two are otherwise read alike."""
        if self._but_inputs() != other._but_inputs():
            return self
        features, relations = (dict.fromkeys(getattr(self, name) + getattr(other, name)) for name in _INPUTS)
        return self.model_copy(update={"features": tuple(features), "relations": tuple(relations)})

    def _but_inputs(self) -> dict[str, object]:
        return self.model_dump(exclude={*_INPUTS, "named", "left_out", "missing"})

    def without(self, dropped: Iterable[LeftOut]) -> Self:
        """This selection less `dropped`, which is remembered with its reasons."""
        new = tuple(item for item in dropped if item not in self.left_out)
        gone = {(item.kind, item.name) for item in new}
        return self.model_copy(
            update={
                "features": tuple(name for name in self.features if ("property", name) not in gone),
                "relations": tuple(tie for tie in self.relations if ("relationship", str(tie)) not in gone),
                "left_out": self.left_out + new,
            }
        )

    def without_lasting(self, dropped: Iterable[LeftOut]) -> Self:
        """Less those of `dropped` that no mending would bring back. The others are watched, so that it is noticed."""
        return self.without(item for item in dropped if item.reason.startswith((IDENTIFIER, GIVEAWAY, PROXY)))
