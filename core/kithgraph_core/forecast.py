"""What a forecast asks, and how well it has done. Nothing here is about any one person."""

import re
from datetime import UTC, date, datetime, timedelta

from pydantic import BaseModel, Field

from kithgraph_core.measure import Measure
from kithgraph_core.vocabulary import EXIT, words_of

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
    """What is forecast for a window of `days`: that the date `event` falls in it, a `measure`, or `silent` ties."""

    event: str | None = None
    when: tuple[str, str] | None = None
    """A property and its value, without which an event does not count."""
    silent: str | None = None
    measure: Measure | None = None
    days: int
    by: str | None = None
    """What people are grouped by, as a title. Each group gets its own expected number."""
    crossed: tuple[str, ...] = ()
    """The properties, types and labels that `by` stands for, unless it is just one property."""
    by_ties: tuple[str, ...] = ()
    """Those of them that are types or labels."""
    exit: str | None = None
    """The date on which people leave, if that is not the event."""
    recurs: bool = False
    """Whether the event can happen again, so that its property holds only the latest."""

    @property
    def leaving(self) -> str | None:
        """The date after which someone is not asked about. An event is taken for it, unless there is another."""
        return self.exit or (None if self.recurs else self.event)

    @property
    def is_of_leaving(self) -> bool:
        return self.event is not None and self.event == self.leaving

    @property
    def tie_type(self) -> str | None:
        return self.silent or (self.measure.type if self.measure else None)

    @property
    def is_amount(self) -> bool:
        return self.measure is not None and self.measure.is_amount

    @property
    def needs_a_tie(self) -> bool:
        return self.measure is not None and self.measure.needs_a_tie

    @property
    def groupings(self) -> tuple[str, ...]:
        return self.crossed or tuple(filter(None, [self.by]))

    @property
    def properties(self) -> tuple[str, ...]:
        """The properties of people that it takes to answer the question, beside its event."""
        changing = self.measure.name if self.measure and not self.measure.type else None
        grouped = (name for name in self.groupings if name not in self.by_ties)
        return tuple(filter(None, (self.exit, changing, self.when[0] if self.when else None, *grouped)))

    @property
    def infinitive(self) -> str:
        return self._said("leave", "fall silent", "have")

    @property
    def past_tense(self) -> str:
        return self._said("left", "fell silent", "had")

    @property
    def so_far(self) -> str:
        """What follows the number of people to whom it has happened."""
        if not self.measure:
            return f"who {self.past_tense}"
        return f"with a {self.tie_type} tie" if self.tie_type else f"whose '{self.measure.name}' has changed"

    def until(self, as_of: date) -> date:
        return as_of + timedelta(days=self.days)

    def asks_the_same(self, other: "Question") -> bool:
        return all(getattr(self, it) == getattr(other, it) for it in ("event", "when", "silent", "measure", "days"))

    def _said(self, leave: str, fall_silent: str, have: str) -> str:
        if not self.event:
            return fall_silent if self.silent else f"{have} {self.measure}"
        what = leave if self.is_of_leaving and EXIT.fullmatch(words_of(self.event)) else f"{have} a '{self.event}'"
        return f"{what} with {' = '.join(self.when)}" if self.when else what

    def __str__(self) -> str:
        window = f"within {self.days:,} day{'s' * (self.days > 1)}"
        if self.measure:
            return f"for {self.measure} {window}" if self.is_amount else f"whether {self.measure} {window}"
        what = f"'{self.event}' falls" if self.event else f"someone starts no {self.silent} tie"
        return f"whether {what} {window}" + (f", with {' = '.join(self.when)}" if self.when else "")


class Expected(BaseModel, frozen=True):
    """The expected number of events among the `people` at risk, or their amounts' sum, with a 90% interval."""

    people: int
    number: float
    low: int | float
    high: int | float


class Window(BaseModel, frozen=True):
    """A forecast from the start of `as_of` to the start of `until`, beside what then happened."""

    as_of: date
    until: date
    expected: Expected
    happened: int | float
    auc: float | None
    """This is None for an amount, and if no one had the event, or if everyone did."""
    error: float | None = None
    """An amount's mean error."""
    held: bool = Field(default_factory=lambda it: it["expected"].low <= it["happened"] <= it["expected"].high)
    """Whether the range held what happened. It is kept, since rounding may move a figure across the range's end."""


class Closed(Window, frozen=True):
    """The outcome of a forecast that a run wrote, now that its window has closed."""

    run: str
    promised_auc: float | None
    promised_error: float | None = None
    deleted: int = 0
    """The number of people who had a forecast and are no longer in the graph, so that their outcome is unknown."""


class TestedGroup(BaseModel, frozen=True):
    """One group's numbers, added up over the windows of a backtest, and in how many of those its range held."""

    forecasts: int
    expected: float
    happened: float
    ranges: int
    held: int


class Backtest(BaseModel, frozen=True):
    windows: tuple[Window, ...]
    rule: str
    """The one input that the simple baseline rule uses."""
    ranges: int
    held: int
    """How many of the `ranges` held the true number. Each window has a range for everyone, and one for each group."""
    groups: dict[str, TestedGroup] = {}
    """There are none if the groups are people, or if leaving overwrites them."""


class Outlook(BaseModel, frozen=True):
    """The forecast that a run wrote."""

    as_of: date
    until: date
    total: Expected
    groups: dict[str, Expected]
    known: int = 0
    """How many of the `total` are certain, since their exit date is already set."""
    closed: tuple[Closed, ...] = ()
    """The latest forecasts whose windows have closed, the newest first."""
    rounded: bool = False
    """Whether the disclosure rules have rounded the figures."""
