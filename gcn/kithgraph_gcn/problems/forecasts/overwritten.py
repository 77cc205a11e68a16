"""Screens for inputs that hold today's value and not that of an earlier day, and so would flatter a backtest.

An honest predictor of leaving is shared by some who are still here: those who will leave next. A value that the event
itself wrote belongs to the leavers alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc, pdtr

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE, MIN_PER_CLASS
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.problems.forecasts.history import SideHistory
from kithgraph_gcn.problems.forecasts.schedule import Schedule
from kithgraph_gcn.problems.forecasts.timeline import Timeline

_RECENT = 50  # the recent leavers are those of the last window, with earlier ones added until there are this many
_CHANCE = 1e-3  # the significance level: the chance that an honest value is taken for an overwritten one
_SOME, _MANY, _ALL = 0.15, 0.3, 0.97  # the shares of the recent leavers with a value that count as some, many and all
# A value that some leavers have is suspect if the people still here have it at most this often, by count and by share.
_FEWER, _RARER = 0.2, 0.25
_FAR_RARER = 0.06  # stayers' share over leavers', for a value that many leavers have: no honest risk is 17-fold
# Too few still have a value if they are under this share of the number that its leavers' stays imply, at this p-value.
_SHORT, _SHORT_BY_CHANCE = 0.4, 0.01
# A value that all leavers have, or a tie that all lack, is suspect if at most this share of stayers are the same.
_NOT_ALL, _NOT_QUITE_ALL = 0.7, 0.95
_TELLS_WHEN = 0.7  # a number leaks if it correlates this well with the date of leaving, given the date of arrival
_SAME_COUNT = 0.95  # a number is a count of ties up to today if its rank correlation with one is this high
_DAYS_LOOKED_AT = 8  # earlier days that are checked for replaced ties: each costs a pass over the ties
_LATER = 0.01  # a date leaks if it lies after the example's day for this share of examples: fewer are slips

OVERWRITTEN = LEAKAGE.because("it was changed for those who have gone")


@dataclass(frozen=True)
class Overwritten:
    timeline: Timeline
    schedule: Schedule

    @cached_property
    def gone(self) -> Rows:
        """The rows of the people who have gone, the latest first."""
        since = self.timeline.gone_since
        return np.argsort(-since, kind="stable")[np.isinf(since).sum() :]

    @cached_property
    def recent(self) -> Rows:
        since = self.timeline.gone_since[self.gone]
        return self.gone[: max(_RECENT, (since > since.max(initial=0) - self.schedule.window).sum())]

    def by_value(self, column: Column) -> Finding | None:
        return OVERWRITTEN if any(self._marks_leavers(flag, _NOT_ALL) for flag in self._flags(column)) else None

    def by_time(self, column: Column, sides: list[SideHistory]) -> Finding | None:
        """Finds a number or date that kept changing, such as a last review, years of service or a count of messages."""
        if column.numbers is None or column.numbers.ndim > 1:
            return None
        numbers = column.numbers.astype(np.float64)
        if column.kind == "date" and self._is_set_later(numbers):
            return LEAKAGE.because("it was set after days that are learnt from, so only today's value is known")
        if self._tells_when(numbers):
            return LEAKAGE.because("it kept changing until people went, so it tells when they did")
        counts = [side.count(side.spans.since < self.timeline.day) for side in sides if side.side.dated]
        ranks = _ranks(numbers)
        if any(_correlation(ranks, _ranks(each)) >= _SAME_COUNT for each in (*counts, sum(counts, 0 * numbers))):
            return LEAKAGE.because("it counts ties up to today")
        return None

    def of_ties(self, side: SideHistory) -> Finding | None:
        ever = side.count(side.spans.since < self.timeline.day)
        if self._marks_leavers(ever == 0, _NOT_QUITE_ALL) or self._marks_leavers(ever > 0, 0):
            return LEAKAGE.because("those who have gone have lost these ties, or gained them by going")
        if not side.side.dated and self._tells_when(self._among_earlier(side)):
            return LEAKAGE.because("these ties are undated, and grow in number for as long as people stay")
        if not self.timeline.question.measure and self._were_replaced(side):
            return LEAKAGE.because("these ties were replaced, and those that came before are gone")
        return None

    def _flags(self, column: Column) -> Iterator[Mask]:
        """Gives masks to test: having a value, lacking one, and recent leavers' common values and quartile cuts."""
        yield from (column.present, ~column.present)
        if column.texts is not None:
            theirs = column.texts[column.texts.index.isin(self.recent)].value_counts()
            for text in theirs.index[theirs >= _SOME * len(self.recent)]:
                yield np.bincount(column.texts.index[column.texts == text], minlength=column.size) > 0
        elif column.numbers is not None and column.numbers.ndim == 1 and column.present[self.recent].any():
            numbers, theirs = column.numbers, pd.Series(column.numbers[self.recent]).dropna()
            yield numbers == theirs.mode()[0]
            for bound in theirs.quantile([0.25, 0.5, 0.75], interpolation="nearest"):
                yield from (numbers <= bound, numbers >= bound)

    def _marks_leavers(self, flag: Mask, not_all: float) -> bool:
        gone, here = int(flag[self.recent].sum()), int(flag[self.timeline.here].sum())
        if gone < max(MIN_PER_CLASS, _SOME * len(self.recent)) or not len(self.timeline.here):
            return False
        of_gone, of_here = gone / len(self.recent), here / len(self.timeline.here)
        if bdtrc(gone - 1, len(self.recent), (here + 1) / (len(self.timeline.here) + 1)) >= _CHANCE:
            return False
        rare = (here <= _FEWER * gone and of_here <= _RARER * of_gone) or (
            of_gone >= _MANY and of_here <= _FAR_RARER * of_gone
        )
        return (of_gone >= _ALL and of_here <= not_all) or (rare and self._too_few_here(flag, here))

    def _too_few_here(self, flag: Mask, here: int) -> bool:
        """Says whether fewer have the flag than Little's law expects. It allows for short stays, such as interns'."""
        since = self.timeline.gone_since[self.recent]
        period = max(float(np.ptp(since)), self.schedule.window)
        stays = (since - self.timeline.arrival[self.recent])[flag[self.recent]]
        expected = np.where(np.isfinite(stays), stays, period).sum() / period
        return bool(here <= _SHORT * expected and pdtr(here, expected) < _SHORT_BY_CHANCE)

    def _is_set_later(self, days: Doubles) -> bool:
        later = [(days[self.timeline.at_risk(day)] >= day).mean() for day in self.schedule.days]
        return bool(np.mean(later) > _LATER)

    def _among_earlier(self, side: SideHistory) -> Doubles:
        """Counts each person's ties that date from their own arrival, which are those to people already there."""
        return side.count(side.spans.since <= self.timeline.arrival[side.person])

    def _tells_when(self, numbers: Doubles) -> bool:
        """Says whether `numbers` predict the date of leaving, by partial correlation given the date of arrival."""
        arrival, end = self.timeline.arrival, self.timeline.gone_since
        rows = self.gone[~np.isnan(numbers[self.gone])]
        rows = rows[np.isfinite(arrival[rows])] if np.isfinite(arrival[rows]).any() else rows
        if len(rows) < 2 * MIN_PEOPLE:
            return False
        given = np.vander(np.nan_to_num(arrival[rows] - end[rows].max(), neginf=0), 2)
        values, when = (each - given @ np.linalg.lstsq(given, each)[0] for each in (numbers[rows], end[rows]))
        return bool(
            values.std() > 1e-6 * np.abs(numbers[rows]).max() and abs(_correlation(values, when)) >= _TELLS_WHEN
        )

    def _were_replaced(self, side: SideHistory) -> bool:
        """Says whether old ties were deleted: many lack one on earlier days but few now, and those many seldom left."""
        lacking = events = at_risk = 0
        expected = 0.0
        for day in self.schedule.days[:: max(1, len(self.schedule.days) // _DAYS_LOOKED_AT)]:
            risk = self.timeline.at_risk(day)
            happened, lacks = self.timeline.happened(day)[risk], side.present(day)[risk] == 0
            at_risk, lacking, events = at_risk + len(lacks), lacking + lacks.sum(), events + happened[lacks].sum()
            expected += lacks.sum() * happened.mean()
        now = np.mean(side.present(self.timeline.day)[self.timeline.here] == 0) if len(self.timeline.here) else 1
        fewer = lacking and 1 - bdtrc(events, lacking, expected / lacking) < _CHANCE and events < expected / 2
        return bool(fewer and now < _RARER * lacking / at_risk)


def _ranks(values: Doubles) -> Doubles:
    return np.asarray(pd.Series(values).rank())


def _correlation(one: Doubles, other: Doubles) -> float:
    """Gives Pearson's correlation over the rows that have both values, or 0 if either is constant."""
    has = ~np.isnan(one + other)
    one, other = (each[has] - each[has].sum() / max(1, has.sum()) for each in (one, other))
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) or 1))
