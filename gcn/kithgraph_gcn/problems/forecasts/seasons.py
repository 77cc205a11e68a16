"""Seasons: the times of year at which an event is commoner, as leaving is after a bonus is paid."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import logit

from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.problems.forecasts.timeline import Timeline

_YEAR, _WEEKS, _MOST_YEARS = 365.25, 52, 6
_LONGEST = 300  # days: a longer window holds nearly every season
_CLEAR = 3.5  # standard errors, since the peak is the highest of many weeks


@dataclass(frozen=True)
class Seasons:
    """How much higher the log-odds are in a window that starts on each of some `days`, and a year from them."""

    days: Doubles = field(default_factory=lambda: np.zeros(1))
    offsets: Doubles = field(default_factory=lambda: np.zeros(1))

    def __call__(self, days: Any) -> Doubles:
        return np.asarray(np.interp(days, self.days, self.offsets, period=_YEAR))


@dataclass(frozen=True)
class Weeks:
    """For the window that starts in each earlier week, the latest first: its day, its events and its people."""

    days: Doubles
    events: Doubles
    people: Doubles

    @classmethod
    def of(cls, timeline: Timeline, first: float) -> Self:
        window = timeline.question.days
        days: Doubles = (
            timeline.complete_until
            - window
            - np.linspace(0, _MOST_YEARS * _YEAR, _WEEKS * _MOST_YEARS, endpoint=False).round()
        )
        days = days[days >= first]
        if window > _LONGEST or timeline.question.is_amount or len(days) < 2 * _WEEKS:
            days = days[:0]
        answers = (timeline.happened(day)[timeline.answered(day)] for day in days)
        return cls(days, *np.array([(each.sum(), len(each)) for each in answers], float).reshape(-1, 2).T)

    def seasons(self, last: float) -> Seasons:
        """Learns from the windows that began by `last`. A season must be clear even without its strongest year."""
        known = np.flatnonzero(self.days <= last)
        if len(kept := known[: len(known) // _WEEKS * _WEEKS].reshape(-1, _WEEKS)) < 2:
            return Seasons()
        events, people = self.events[kept], self.people[kept]
        rates = events.sum(axis=1, keepdims=True) / np.maximum(people.sum(axis=1, keepdims=True), 1)
        expected, variance = rates * people, rates * (1 - rates) * people + 0.25
        excess = events - expected
        strongest = (np.abs(excess) / np.sqrt(variance)).argmax(axis=0), np.arange(_WEEKS)
        others = (excess.sum(axis=0) - excess[strongest]) / np.sqrt(variance.sum(axis=0) - variance[strongest])
        if (others * np.sign(excess[strongest])).max() < _CLEAR:
            return Seasons()
        actual, usual = (logit((each.sum(axis=0) + 0.5) / (people.sum(axis=0) + 1)) for each in (events, expected))
        return Seasons(self.days[kept[0]], actual - usual)
