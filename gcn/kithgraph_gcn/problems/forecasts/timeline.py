"""A question on a graph that is cut off: who is asked on any day, and what the answer then was."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kithgraph_core import forecast
from kithgraph_core.errors import DataError
from kithgraph_core.history import UNDATED
from kithgraph_core.matching import concerned
from kithgraph_core.measure import Measure
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.problems.forecasts.cut import ALWAYS, NEVER, Cut
from kithgraph_gcn.problems.forecasts.occurrences import Occurrences, count_as_asked

_WINDOWS_LOOKED_AT = 3  # the longest usual pause in the data is looked for in this many of the latest windows
_LEAST_PAUSE, _PAUSE_SHARE = 7, 0.25  # data that ends up to 7 days or a quarter window early is recent enough
_STRAYS, _TRICKLE = 10, 0.1  # So many late dates do not keep data fresh, if they are this share of those expected.
_MOST_ANNOUNCED = 0.75  # of a window's events can be known ahead, since some always come without notice
_SOME, _NONE = (Measure(function="count", comparison=each) for each in (">", "="))
"""An event and a silence, as measures."""


@dataclass(frozen=True)
class Timeline(Cut):
    @cached_property
    def occurrences(self) -> Occurrences:
        return Occurrences.of(self)

    @property
    def measure(self) -> Measure:
        return self.question.measure or (_NONE if self.question.silent else _SOME)

    @property
    def quantity(self) -> str:
        return self.question.measure.quantity if self.question.measure else f"count({self.question.event})"

    def at_risk(self, day: float) -> Mask:
        """Says who gets a forecast on `day`, judging only by what was known then."""
        here, question = self.is_here(day) & self._concerned, self.question
        if question.silent:
            return here & self.had_one(day - question.days, day)
        if question.event and not (question.is_of_leaving or question.recurs):
            return here & ~(self._event < day)
        if self.measure.function == "change":
            return here & (self.history.last_given(str(self.measure.name), self.history.everyone, int(day) - 1) >= 0)
        return here

    def answered(self, day: float) -> Mask:
        """Says who was at risk on `day` and then had an answer. A mean of no ties is none."""
        at_risk = self.at_risk(day)
        return at_risk & self.had_one(day, day + self.question.days) if self.question.needs_a_tie else at_risk

    def happened(self, day: float) -> NDArray[Any]:
        """Gives the yes or no, or the amount, for the window that starts on `day`. It holds for those `answered`."""
        quantities = self.occurrences.between(day, day + self.question.days).reduced(self.measure.function)
        return np.asarray(self.measure.answers(quantities))

    def had_one(self, first: float, until: float) -> Mask:
        return self.occurrences.between(first, until).sums() > 0

    @cached_property
    def here(self) -> Rows:
        """The rows of the people who are at risk on the day of the forecast."""
        return np.flatnonzero(self.at_risk(self.day))

    @cached_property
    def counted(self) -> Rows:
        """Those of `here` who count in totals. Where only those with a tie have an answer, they had one lately."""
        lately = self.had_one(self.day - max(self.question.days, 365), self.day)[self.here]
        return self.here[lately] if self.question.needs_a_tie and lately.any() else self.here

    @cached_property
    def certain(self) -> Doubles:
        """The answer of each person whose event is already dated in the window, as by a notice, and else NaN.

        For a day that has passed, there is no telling which later dates were known then.
        """
        due = self._event if self.day >= forecast.today().toordinal() else np.full(len(self.end), np.nan)
        is_due = (due >= self.day) & (due < self.day + self.question.days)
        if when := self.question.when:
            is_due &= self.people[when[0]].notna().to_numpy()
        return np.where(is_due, count_as_asked(self), np.nan)

    @cached_property
    def unannounced(self) -> float:
        """The share of the usual events that is not dated yet. Up to the last that is, those stand for the usual."""
        due, window = self._event[self.certain == 1], self.question.days
        span = max(365, window)
        if not (len(due) and (usual := (self.event_days >= self.day - span).sum() * window / span)):
            return 1.0
        return 1 - min(float(due.max() + 1 - self.day) / window, len(due) / usual, _MOST_ANNOUNCED)

    @cached_property
    def gone_since(self) -> Doubles:
        """The day from which each person is not at risk any more, or `NEVER`. A silent one goes with their last tie."""
        if self.question.silent:
            last = self.occurrences.latest()
            return np.where((last > ALWAYS) & (last < self.day - self.question.days), last, self.end)
        is_once = self.question.event and not (self.question.is_of_leaving or self.question.recurs)
        return np.fmin(self.end, np.where(self._event < self.day, self._event, NEVER)) if is_once else self.end

    @cached_property
    def event_days(self) -> Doubles:
        """The sorted days of what the question is about."""
        return self.occurrences.time[self._concerned[self.occurrences.person]]

    @cached_property
    def complete_until(self) -> int:
        """The day of the forecast; or, if the data stops unusually long before it, the day after the data ends."""
        dated, rows = [self.event_days], self.history.day[(self.history.day > UNDATED) & (self.history.day < self.day)]
        if not self.question.tie_type:
            dated += [self.arrival, self.end, rows.astype(float)]
            dated += [days for it in self.spans.values() for days in (it.time, it.until)]
        days = np.concatenate([each[np.isfinite(each)] for each in dated]).astype(np.int64)
        days, counts = np.unique(days, return_counts=True)
        if not len(days):
            return self.day
        # A measure may be of something seasonal, whose longest pause takes a year to show.
        span = max(_WINDOWS_LOOKED_AT * self.question.days, 365 * bool(self.question.measure))
        later, complete = np.cumsum(counts[::-1])[::-1] - counts, 0
        for last in np.flatnonzero(later <= _STRAYS)[::-1]:
            first = max(0, int(np.searchsorted(days, days[last] - span)) - 1)
            pause, usual = self.day - days[last], np.diff(days[first : last + 1]).max(initial=1)
            # Days are counted, and not dates, since a pay round gives everyone a row on one day.
            expected = pause * (last - first) / max(1, days[last] - days[first])
            if later[last] <= _TRICKLE * expected and pause > max(
                2 * usual, _LEAST_PAUSE, _PAUSE_SHARE * self.question.days
            ):
                raise self._stale(int(days[last]), int(later[last]))
            complete = complete or (self.day if pause <= usual else int(days[last]) + 1)
        return complete

    def _stale(self, last: int, strays: int) -> DataError:
        but = f" but for {strays} later date{'s' * (strays > 1)}," * bool(strays)
        return DataError(
            f"The data ends on {date.fromordinal(last)},{but} {self.day - last:,} days before "
            f"{date.fromordinal(self.day)}, so it cannot say how things stand. Load what came since, or add --as-of "
            f"{date.fromordinal(max(last + 1, self.earliest))}."
        )

    @cached_property
    def _concerned(self) -> Mask:
        return concerned(self.people, self.selection)

    @cached_property
    def _event(self) -> Doubles:
        return self.days(self.calendar.event)
