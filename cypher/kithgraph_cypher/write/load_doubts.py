"""What a file leaves open, and what an update takes away. A doubt may add nothing wrong, and may destroy nothing."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    """A place where a file does not really say what it seems to."""

    file: str
    row: int
    cause: str
    """It follows "row 7 of staff.csv", and ends with the remedy."""
    start: str | None = None
    """For a cell that looks whole, but may have lost its end: its text."""

    def covers(self, stored: Any) -> bool:
        """Whether the cell may be a damaged form of `stored`, or of a value like it."""
        if self.start is None:
            return True
        if isinstance(stored, str):
            return stored.startswith(self.start)
        if isinstance(stored, int | float):
            return _digits(self.start) < _digits(str(stored).removesuffix(".0"))
        return True

    def __str__(self) -> str:
        return f"row {self.row} of {self.file} {self.cause}"


@dataclass(frozen=True)
class Cells:
    """What is known of the people's cells, beside their values. Rows are positions, and are given by property."""

    doubts: Mapping[str, Mapping[int, Doubt]] = field(default_factory=dict)
    untouched: Mapping[str, Collection[int]] = field(default_factory=dict)
    """The cells of an export that are to be passed over."""
    edited: Mapping[str, Collection[int]] = field(default_factory=dict)
    """The cells of an export that its marks show to be edits."""
    unmarked: Collection[int] = ()
    """The rows of an export in which an edit cannot be told from a value that is out of date."""


class TieDoubt(NamedTuple):
    """A doubt about the ties between two keys. None stands for anyone."""

    source: Any
    target: Any
    doubt: Doubt


class Removal(NamedTuple):
    what: str
    removed: int
    stored: int


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))
