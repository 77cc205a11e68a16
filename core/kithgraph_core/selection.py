"""What one target reads from the graph, and what it leaves out."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from kithgraph_core.findings import LASTING, LeftOut
from kithgraph_core.forecast import Question

CONTEXT_HOPS = 3
"""How far from people context is read: as far as the deepest network reaches, as from a team to its division's firm."""
_INPUTS = ("features", "relations", "details", "people_dates", "dates")


class Relation(NamedTuple):
    """`(:source)-[:type]->(:target)`. An end that is no label of people is context."""

    source: str
    type: str
    target: str

    def context(self, labels: tuple[str, ...]) -> str | None:
        """The end that is none of the people's `labels`, if there is one. Of two, the one that it enters."""
        return next((end for end in (self.target, self.source) if end not in labels), None)

    def is_onward(self, labels: tuple[str, ...]) -> bool:
        """Whether it joins context to context, as a team to its division."""
        return self.source not in labels and self.target not in labels

    def names(self, labels: tuple[str, ...]) -> set[str]:
        """What a user may call it: its type, a context label, or both."""
        return {self.type, self.spelled(labels), *({self.source, self.target} - {*labels})}

    def is_named(self, labels: tuple[str, ...], named: Collection[str]) -> bool:
        """To name `Company` asks for people's ties to companies, and not for all that companies are tied to."""
        names = {self.type, self.spelled(labels)} if self.is_onward(labels) else self.names(labels)
        return not names.isdisjoint(named)

    def spelled(self, labels: tuple[str, ...]) -> str:
        """`KNOWS`; with context, `WORKS_AT:Company`; and onward, `Company:IN:Sector`."""
        if self.is_onward(labels):
            return ":".join(self)
        context = self.context(labels)
        return f"{self.type}:{context}" if context else self.type

    def __str__(self) -> str:
        return f"(:{self.source})-[:{self.type}]->(:{self.target})"


def hops_to(labels: tuple[str, ...], relations: Collection[Relation]) -> dict[str, int]:
    """The labels within `CONTEXT_HOPS` of the people's, nearest first, and how many ties away they are."""
    hops = dict.fromkeys(labels, 0)
    for count in range(1, CONTEXT_HOPS + 1):
        touched = {end for tie in relations if hops.keys() & tie[::2] for end in tie[::2]}
        hops |= dict.fromkeys(sorted(touched - hops.keys()), count)
    return hops


def within_reach(labels: tuple[str, ...], relations: Collection[Relation]) -> tuple[Relation, ...]:
    hops = hops_to(labels, relations)
    return tuple(tie for tie in relations if any(hops.get(end, CONTEXT_HOPS) < CONTEXT_HOPS for end in tie[::2]))


class Detail(NamedTuple):
    """A property of the context nodes with the label `owner`, or of the ties of the type `owner`."""

    of: Literal["node", "tie"]
    owner: str
    name: str

    def is_on(self, relation: Relation) -> bool:
        return self.owner in ((relation.type,) if self.of == "tie" else (relation.source, relation.target))

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"


class Link(BaseModel, frozen=True):
    """A target that is a relationship type."""

    context: str | None = None
    """The label of its other ends, unless they are people."""
    naming: str | None = None
    """The property that tells those nodes apart. The people's frames list its values, under the target's name."""
    single: Literal["out", "in", "undirected"] | None = None
    """Among people, the direction in which training found that each has one such tie, if there is one."""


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
    details: tuple[Detail, ...] = ()
    """The properties of context nodes and of ties that are read."""
    link: Link | None = None
    forecast: Question | None = None
    people_dates: tuple[str, ...] = ()
    dates: tuple[Detail, ...] = ()
    """For a forecast, what may say when people arrived, and when ties and context nodes began and ended."""
    dated_by: tuple[str, ...] = ()
    ended_by: tuple[str, ...] = ()
    """Which of those the config names."""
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
        by = self.forecast.by if self.forecast else None
        names = self.truth, *self.features, *self.audit, self.split, *(each.name for each in self.where)
        return tuple(name for name in dict.fromkeys((*names, *self.people_dates, by)) if name is not None)

    @property
    def truth(self) -> str | None:
        """The property that is learnt from, if there is one."""
        return self.forecast.event if self.forecast else self.target

    def details_of(self, of: Literal["node", "tie"], owner: str) -> list[str]:
        return [each.name for each in dict.fromkeys(self.details + self.dates) if each[:2] == (of, owner)]

    @property
    def inputs(self) -> tuple[str, ...]:
        """The features and the details, by name."""
        return *self.features, *map(str, self.details)

    def codes(self, name: str) -> tuple[str, ...]:
        return next((each.values for each in self.missing if each.name == name), ())

    def covers(self, part: Self) -> bool:
        """Whether a graph that was read for this selection holds all that `part` reads."""
        return self.including(part) == self and self._but_inputs() == part._but_inputs()

    def including(self, other: Self) -> Self:
        """This selection with the inputs of `other` too, if the two are otherwise read alike."""
        if self._but_inputs() != other._but_inputs():
            return self
        both = {name: tuple(dict.fromkeys(getattr(self, name) + getattr(other, name))) for name in _INPUTS}
        return self.model_copy(update=both)

    def _but_inputs(self) -> dict[str, object]:
        fields = self.model_dump(exclude={*_INPUTS, "named", "left_out", "missing"})
        return fields | {"link": self.link and (self.link.context, self.link.naming)}

    def without(self, dropped: Iterable[LeftOut]) -> Self:
        """This selection less `dropped`, which is remembered with its reasons, and less what only that led to."""
        new = tuple(item for item in dropped if item not in self.left_out)
        gone = {(item.kind, item.name) for item in new}
        ties = within_reach(self.labels, [tie for tie in self.relations if ("relationship", str(tie)) not in gone])
        details = (each for each in self.details if ("property", str(each)) not in gone)
        return self.model_copy(
            update={
                "features": tuple(name for name in self.features if ("property", name) not in gone),
                "relations": ties,
                "details": tuple(each for each in details if any(map(each.is_on, ties))),
                "left_out": self.left_out + new,
            }
        )

    def without_lasting(self, dropped: Iterable[LeftOut]) -> Self:
        """Less those of `dropped` that no mending would bring back. The others are watched, so that it is noticed."""
        return self.without(item for item in dropped if item.code in LASTING)
