"""How a long job tells its caller what it is doing, and how far it has come."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[str], None]
"""Called once for each stage."""


def silent(step: str) -> None:
    """The default `Progress`."""


@dataclass(frozen=True)
class Measured:
    """A `Progress` that also wants to know what share of the stage is done, as a bar does."""

    show: Progress
    advance: Callable[[float], None]

    def __call__(self, step: str) -> None:
        self.show(step)


def advance(progress: Progress, share: float) -> None:
    if isinstance(progress, Measured):
        progress.advance(share)


def prefixed(progress: Progress, prefix: str) -> Progress:
    return Measured(lambda step: progress(f"{prefix}: {step}"), lambda share: advance(progress, share))


@dataclass
class Tally:
    """Counts a stage's pieces of work, of which about `expected` are to come."""

    progress: Progress = silent
    expected: int = 1
    done: int = 0

    def __call__(self) -> None:
        self.done += 1
        advance(self.progress, self.done / (max(self.expected, self.done) + 1))  # Something follows the last.


def counted(progress: Progress, pieces: Collection[T]) -> Iterator[T]:
    """`pieces`, each counted as done when the next is taken."""
    for done, piece in enumerate(pieces):
        advance(progress, done / len(pieces))
        yield piece
