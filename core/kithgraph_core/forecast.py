"""What a forecast asks, and how well it has done. Nothing here is about any one person."""

import re
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel

_DAYS = {"d": 1, "w": 7, "m": 365.25 / 12, "y": 365.25}
_MAX_WINDOW_DAYS = 3653  # ten years: no graph's history holds two closed windows that are longer


def today() -> date:
    return datetime.now(UTC).date()


def days_of(span: str) -> int:
    """Converts a span such as `180d`, `26w`, `6m` or `1y` to days."""
    found = re.fullmatch(r"(\d{1,5}) ?(d|days?|w|weeks?|m|months?|y|years?)", span.strip().lower())
    if not found or not 1 <= (days := round(int(found[1]) * _DAYS[found[2][0]])) <= _MAX_WINDOW_DAYS:
        raise ValueError(f"give a span from a day to ten years, such as 180d, 26w, 6m or 1y, not {span!r}.")
    return days


class Question(BaseModel, frozen=True):
    """What is forecast: whether the date `event` falls within `days`, or someone starts no `silent` tie in them."""

    event: str | None = None
    silent: str | None = None
    days: int
    by: str | None = None
    """The property to group people by. Each group gets its own expected number of events."""

    @property
    def past_tense(self) -> str:
        return "left" if self.event else "fell silent"

    def until(self, as_of: date) -> date:
        return as_of + timedelta(days=self.days)

    def __str__(self) -> str:
        what = f"'{self.event}' falls" if self.event else f"someone starts no {self.silent} tie"
        return f"{what} within {self.days:,} day{'s' * (self.days > 1)}"


class Expected(BaseModel, frozen=True):
    """The expected number of events among the `people` at risk, with a 90% prediction interval."""

    people: int
    number: float
    low: int
    high: int


class Window(BaseModel, frozen=True):
    """A forecast from the start of `as_of` to the start of `until`, beside what then happened."""

    as_of: date
    until: date
    expected: Expected
    happened: int
    auc: float | None
    """This is None if no one had the event, or if everyone did."""


class Closed(Window, frozen=True):
    """The outcome of a forecast that a run wrote, now that its window has closed."""

    run: str
    promised_auc: float
    deleted: int = 0
    """The number of people who had a forecast and are no longer in the graph, so that their outcome is unknown."""


class Backtest(BaseModel, frozen=True):
    windows: tuple[Window, ...]
    rule: str
    """The one input that the simple baseline rule uses."""
    ranges: int
    held: int
    """How many of the `ranges` held the true number. Each window has a range for everyone, and one for each group."""


class Outlook(BaseModel, frozen=True):
    """The forecast that a run wrote."""

    as_of: date
    until: date
    total: Expected
    groups: dict[str, Expected]
    closed: tuple[Closed, ...] = ()
    """The latest forecasts whose windows have closed, the newest first."""
    rounded: bool = False
    """Whether the disclosure rules have rounded the figures."""
