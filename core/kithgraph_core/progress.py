"""How a long job tells its caller what it is doing, and how far it has come."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
Progress = Callable[[str], None]
"""A callback that is given the name of each stage as it starts."""


def silent(step: str) -> None:
    """Reports nothing. It is the default `Progress`."""


@dataclass(frozen=True)
class Measured:
    """A `Progress` that is also told what share of the stage is done, such as a progress bar."""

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
    """A counter that reports progress each time it is called. A stage has about `expected` pieces of work."""

    progress: Progress = silent
    expected: int = 1
    done: int = 0

    def __call__(self) -> None:
        self.done += 1
        advance(self.progress, self.done / (max(self.expected, self.done) + 1))  # More work follows the last piece.


def counted(progress: Progress, pieces: Collection[T]) -> Iterator[T]:
    """Yields each of `pieces`, and reports it as done when the next is taken."""
    for done, piece in enumerate(pieces):
        advance(progress, done / len(pieces))
        yield piece
