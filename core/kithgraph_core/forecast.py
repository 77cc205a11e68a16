"""What a forecast asks, and how it has done. None of it is any one person's."""

import re
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel

_DAYS = {"d": 1, "w": 7, "m": 365.25 / 12, "y": 365.25}
_LONGEST = 3653  # days: no one has two closed windows of more than ten years


def today() -> date:
    return datetime.now(UTC).date()


def days_of(span: str) -> int:
    """`180d`, `26w`, `6m` or `1y`."""
    found = re.fullmatch(r"(\d{1,5}) ?(d|days?|w|weeks?|m|months?|y|years?)", span.strip().lower())
    if not found or not 1 <= (days := round(int(found[1]) * _DAYS[found[2][0]])) <= _LONGEST:
        raise ValueError(f"give a span from a day to ten years, such as 180d, 26w, 6m or 1y, not {span!r}.")
    return days


class Question(BaseModel, frozen=True):
    """Whether the date `event` falls within so many `days`; or whether someone starts no more ties of a type."""

    event: str | None = None
    silent: str | None = None
    days: int
    by: str | None = None
    """The property whose groups get an expected number."""

    @property
    def past_tense(self) -> str:
        return "left" if self.event else "fell silent"

    def until(self, as_of: date) -> date:
        return as_of + timedelta(days=self.days)

    def __str__(self) -> str:
        what = f"'{self.event}' falls" if self.event else f"someone starts no {self.silent} tie"
        return f"{what} within {self.days:,} day{'s' * (self.days > 1)}"


class Expected(BaseModel, frozen=True):
    """How many of some people at risk are expected to have the event, with a 90% range."""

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
    """None if no one had the event, or everyone."""


class Closed(Window, frozen=True):
    """The window of a forecast that was written."""

    run: str
    promised_auc: float
    deleted: int = 0
    """People who had a forecast and are no longer in the graph, so that nothing is known of them."""


class Backtest(BaseModel, frozen=True):
    windows: tuple[Window, ...]
    rule: str
    """The one input that the simple rule goes by."""
    ranges: int
    held: int
    """Of so many `ranges`, for everyone and for each group in each window, those that held the true number."""


class Outlook(BaseModel, frozen=True):
    """The forecast that a run wrote."""

    as_of: date
    until: date
    total: Expected
    groups: dict[str, Expected]
    closed: tuple[Closed, ...] = ()
    """The latest forecasts whose windows have closed, the newest first."""
    rounded: bool = False
    """Whether the figures are as the disclosure rules leave them."""
