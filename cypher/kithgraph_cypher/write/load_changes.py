"""What a load would do to the values and ties that are stored, counted by column and with a few examples."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import StrEnum
from typing import Any, NamedTuple

_EXAMPLES = 3  # of each change, which is enough to tell raises from a column that has slipped
_LONGEST = 40  # characters of a value, so that a biography does not fill the screen


class Effect(StrEnum):
    FILLED = "filled in"
    CHANGED = "changed"
    REMOVED = "removed"
    EMPTIED = "emptied"
    """The cell is empty, which may mean "there is none" or "not known here"."""
    KEPT = "empty, but kept"

    @classmethod
    def of(cls, old: Any, new: Any, *, keep: bool, is_meant: bool = False) -> "Effect":
        """`old` and `new` differ. `is_meant` says that a gap in `new` is known to stand for a removal."""
        if new is not None:
            return cls.FILLED if old is None else cls.CHANGED
        return cls.REMOVED if is_meant else cls.KEPT if keep else cls.EMPTIED


class Change(NamedTuple):
    column: str
    effect: Effect
    number: int
    examples: list[str]
    """They hold keys and values, and are only for whoever made the call."""


class Changes:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, Effect]] = Counter()
        self._examples: dict[tuple[str, Effect], list[str]] = defaultdict(list)

    def add(self, column: str, effect: Effect, key: Any, old: Any, new: Any) -> None:
        self._counts[column, effect] += 1
        if self._counts[column, effect] <= _EXAMPLES:
            after = "" if effect is Effect.KEPT else f" → {shown(new)}"
            self._examples[column, effect].append(f"{key}: {shown(old)}{after}")

    def by_column(self, *effects: Effect) -> Counter[str]:
        return sum((Counter({each.column: each.number}) for each in self if each.effect in effects), Counter())

    def __iter__(self) -> Iterator[Change]:
        return (Change(*which, count, self._examples[which]) for which, count in sorted(self._counts.items()))


def shown(value: Any) -> str:
    text = "nothing" if value is None else str(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
