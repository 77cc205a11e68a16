"""What one target reads from the graph, and what it leaves out."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel

from kithgraph_core.findings import LASTING, LeftOut
from kithgraph_core.forecast import Question

CONTEXT_HOPS = 3
"""How many hops from people context is read. The deepest network reaches as far: a team, its division, its firm."""
_INPUTS = ("features", "relations", "details", "people_dates", "dates", "stays", "measured")


class Relation(NamedTuple):
    """A kind of tie, `(:source)-[:type]->(:target)`. An end whose label is not one of people is a context node."""

    source: str
    type: str
    target: str

    def context(self, labels: tuple[str, ...]) -> str | None:
        """Gives the label of the context end, or None between people. If both ends are context, it gives `target`."""
        return next((end for end in (self.target, self.source) if end not in labels), None)

    def is_between_context(self, labels: tuple[str, ...]) -> bool:
        """Says whether both ends are context nodes, such as a team and its division."""
        return self.source not in labels and self.target not in labels

    def names(self, labels: tuple[str, ...]) -> set[str]:
        """Gives the names by which a user may refer to this relation: its type, a context label, or the two joined."""
        return {self.type, self.spelled(labels), *({self.source, self.target} - {*labels})}

    def is_named(self, labels: tuple[str, ...], named: Collection[str]) -> bool:
        """Says whether `named` asks for this relation. `Company` asks for people's ties to companies, and no others."""
        names = {self.type, self.spelled(labels)} if self.is_between_context(labels) else self.names(labels)
        return not names.isdisjoint(named)

    def spelled(self, labels: tuple[str, ...]) -> str:
        """Gives `KNOWS` between people, `WORKS_AT:Company` to a context node, or `Company:IN:Sector` between two."""
        if self.is_between_context(labels):
            return ":".join(self)
        context = self.context(labels)
        return f"{self.type}:{context}" if context else self.type

    def __str__(self) -> str:
        return f"(:{self.source})-[:{self.type}]->(:{self.target})"


def hops_to(labels: tuple[str, ...], relations: Collection[Relation]) -> dict[str, int]:
    """Gives each label's distance in hops from the people's labels, nearest first, up to `CONTEXT_HOPS`."""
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
    """The label of the nodes at the other end, or None if they are people."""
    naming: str | None = None
    """The property that identifies the context nodes. The people's frames list its values under the target's name."""
    single: Literal["out", "in", "undirected"] | None = None
    """The direction in which nearly everyone has exactly one such tie to a person, if training found one."""


class Records(BaseModel, frozen=True):
    """Dated records of the user's own, such as `Employment` nodes or `EMPLOYED` ties, that hold people's values."""

    relation: Relation
    of: Literal["node", "tie"]
    names: tuple[str, ...]
    """The properties that are read from each person's current record, as if they were the person's."""
    start: str
    start_of: Literal["node", "tie"]


class Values(BaseModel, frozen=True):
    """Some values of the property `name`, as `matching.spelled` normalises them."""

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
    history: bool = False
    """Whether people's earlier values are read: from their `records`, or else from the states that an import stored."""
    records: Records | None = None
    link: Link | None = None
    forecast: Question | None = None
    people_dates: tuple[str, ...] = ()
    dates: tuple[Detail, ...] = ()
    """For a forecast, `people_dates` may date people's arrival, and `dates` the start or end of ties and context."""
    measured: tuple[Detail, ...] = ()
    """The properties of ties and nodes that a forecast is about, or names its groups by."""
    dated_by: tuple[str, ...] = ()
    ended_by: tuple[str, ...] = ()
    """`dated_by` holds the start dates that the config names, and `ended_by` the end dates."""
    end: str | None = None
    """The exit date that the config names."""
    stays: tuple[str, ...] = ()
    """The dates that tell who has left. They are read for a forecast, and for an audit of today's staff."""
    weight: str | None = None
    """The relationship property that holds a tie's weight."""
    split: str | None = None
    audit: tuple[str, ...] = ()
    """The properties between whose groups the fairness audit compares errors. They are never inputs."""
    people_query: str | None = None
    relationships_query: str | None = None
    named: tuple[str, ...] = ()
    """Properties, relationship types and context labels that the user asked for: no screen drops them."""
    left_out: tuple[LeftOut, ...] = ()
    where: tuple[Values, ...] = ()
    """The filters that a person must all pass for the target to be about them. The rest serve only as neighbours."""
    missing: tuple[Values, ...] = ()
    """The codes that training read as "unknown"."""

    @property
    def properties(self) -> tuple[str, ...]:
        """Lists every property of people that is read, apart from the key."""
        names = self.truth, *self.features, *self.audit, self.split, *(each.name for each in self.where)
        asked = self.forecast.properties if self.forecast else ()
        return tuple(filter(None, dict.fromkeys((*names, *self.people_dates, *self.stays, *asked))))

    @property
    def truth(self) -> str | None:
        """Gives the name of the column of true values: the target, or a forecast's event date if it has one."""
        return self.forecast.event if self.forecast else self.target

    def details_of(self, of: Literal["node", "tie"], owner: str) -> list[str]:
        return [
            each.name for each in dict.fromkeys(self.details + self.dates + self.measured) if each[:2] == (of, owner)
        ]

    @property
    def inputs(self) -> tuple[str, ...]:
        """Lists the names of the features and of the details."""
        return *self.features, *map(str, self.details)

    def codes(self, name: str) -> tuple[str, ...]:
        return next((each.values for each in self.missing if each.name == name), ())

    def covers(self, part: Self) -> bool:
        """Says whether a graph that was read for this selection holds all that `part` reads."""
        return self.including(part) == self and self._non_input_fields() == part._non_input_fields()

    def including(self, other: Self) -> Self:
        """Adds the inputs of `other` to this selection, unless the two differ in more than their inputs."""
        if self._non_input_fields() != other._non_input_fields():
            return self
        both = {name: tuple(dict.fromkeys(getattr(self, name) + getattr(other, name))) for name in _INPUTS}
        return self.model_copy(update=both)

    def _non_input_fields(self) -> dict[str, object]:
        fields = self.model_dump(exclude={*_INPUTS, "named", "left_out", "missing"})
        return fields | {"link": self.link and (self.link.context, self.link.naming)}

    def without(self, dropped: Iterable[LeftOut]) -> Self:
        """Removes the `dropped` inputs and records why. Ties and details that are then out of reach are removed too."""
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
        """Removes only the inputs dropped for a `LASTING` reason. The rest are read, so that a repair is noticed."""
        return self.without(item for item in dropped if item.code in LASTING)
