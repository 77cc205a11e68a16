"""The properties that say who is on the staff today, and in which currency they are paid, found by their names."""

from collections.abc import Collection
from typing import NamedTuple, Self

from kithgraph_core.vocabulary import CURRENCY, EXIT, HIRE, TIME_SPENT, words_of


class Stays(NamedTuple):
    """Someone has left if one of their `exits` is past, unless one of their `hires` is later, as a rehire's is."""

    exits: tuple[str, ...]
    hires: tuple[str, ...]

    @classmethod
    def among(cls, properties: Collection[str], end: str | None) -> Self:
        """Finds the dates among `properties`. `end` names the exit date outright, and "" says that there is none."""
        exits = [name for name in properties if (EXIT.fullmatch(words_of(name)) if end is None else name == end)]
        hires = [name for name in properties if exits and HIRE.fullmatch(words_of(name))]
        return cls(tuple(sorted(exits)), tuple(sorted(hires)))

    @property
    def names(self) -> tuple[str, ...]:
        return self.exits + self.hires


def may_be_money(target: str) -> bool:
    """Says whether a currency may apply to an amount. It does, unless the amount is named as a span of time."""
    return not TIME_SPENT.search(words_of(target))


def currencies_among(properties: Collection[str], target: str) -> tuple[str, ...]:
    return tuple(sorted(name for name in properties if may_be_money(target) and CURRENCY.search(words_of(name))))
