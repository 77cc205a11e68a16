"""The splitter by date: which earlier days are examples, and which of those the backtest scores."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import xlogy

from kithgraph_core.errors import DataError
from kithgraph_gcn.arrays import Doubles
from kithgraph_gcn.problems.forecasts.timeline import Timeline

LEAST_LEARNT, LEAST_TESTED = 10, 5  # events, and as many non-events, to train and test on: fewer make an AUC chance
_LEAST_AT_RISK = 10  # a day gives examples only if this many people are at risk on it
_STRAY = 0.01  # this earliest share of events is skipped: they are slips, or from a time whose leavers were deleted
_PURGED, _JUMP = 0.25, 8  # Earlier records were purged if they have this share of the rate, by this log-likelihood.
_WANTED_DAYS, _FINEST = 12, 4  # with fewer closed windows than 12, windows overlap, with up to 4 starting in each
_DAYS, _PERSON_DAYS = (6, 120), 400_000  # the least and most days; and a cap on their cost, which is people × days
_ENOUGH_LEARNT = {_WANTED_DAYS: 1000, 36: 200}
"""Maps a number of days to the events that are enough to stop there, since older windows are less like the next."""
_TESTED, _ENOUGH_TESTED = (3, 36), 100  # the least and most test windows; and events that give an AUC to ±0.05


@dataclass(frozen=True)
class Schedule:
    window: int
    days: tuple[int, ...]
    """The days that give examples, the newest first. The window of each has closed."""
    tested: tuple[int, ...]
    """The days that the backtest scores: the newest of `days` whose windows do not overlap."""
    first: float
    """The day from which the records are taken to be whole."""

    @classmethod
    def of(cls, timeline: Timeline) -> Self:
        window, end, events = timeline.question.days, timeline.complete_until, timeline.event_days
        first = _first_whole_day(timeline)
        whole = int((end - (events[0] if timeline.question.silent and len(events) else first)) // window)
        most = int(np.clip(_PERSON_DAYS // len(timeline.end), *_DAYS))
        parts = min(_FINEST, window, math.ceil(min(_WANTED_DAYS, most) / max(1, whole)))
        counts: dict[int, int] = {}
        for day in (end - window - step * window // parts for step in range(most)):
            found = sum(counts.values()) / parts
            if day < first or any(len(counts) >= days and found >= it for days, it in _ENOUGH_LEARNT.items()):
                break
            if len(happened := timeline.happened(day)[timeline.answered(day)]) >= _LEAST_AT_RISK:
                # An example tells something if it differs from the commonest answer.
                counts[day] = int(len(happened) - np.unique(happened, return_counts=True)[1].max())

        def learnt_before(day: int) -> float:
            """Counts the events in windows that closed by `day`. An event in overlapping windows counts once."""
            closed = [each for each in counts if each + window <= day]
            return sum(counts[each] for each in closed if (day - each) % window == 0) or max(
                map(counts.__getitem__, closed), default=0
            )

        tested: list[int] = []
        for day in (day for day in counts if (end - day) % window == 0):
            so_far = sum(counts[each] for each in tested)
            enough = len(tested) >= _TESTED[0] and so_far >= _ENOUGH_TESTED
            # Once there are enough events for a test, at least as many must be left to learn from.
            too_little = learnt_before(day) < (max(LEAST_LEARNT, so_far) if so_far >= LEAST_TESTED else LEAST_LEARNT)
            if enough or too_little or len(tested) == _TESTED[1]:
                break
            tested.append(day)
        if sum(counts[each] for each in tested) < LEAST_TESTED:
            raise _too_few(timeline, int(learnt_before(end)), end - first)
        return cls(window, tuple(counts), tuple(tested), first)


def _first_whole_day(timeline: Timeline) -> float:
    """Finds where the records begin. Leavers are often kept for some years only, and a few outlast the purge.

    That shows as a jump in the rate of events, which is looked for as a change point of a Poisson process.
    """
    if not len(events := timeline.event_days):
        return timeline.complete_until
    if timeline.question.event:
        stays = np.clip([timeline.arrival, timeline.end], events[0], timeline.day)
        # The days that all people together had spent at risk by each event, from the sorted starts and ends of stays.
        exposure = np.subtract(*(_days_since(np.sort(each), np.append(events, timeline.day)) for each in stays))
        before, share = np.arange(len(events)), np.clip(exposure[:-1] / max(exposure[-1], 1), 1e-9, 1 - 1e-9)
        after = len(events) - before
        gain = xlogy(before, before / (share * len(events))) + xlogy(after, after / ((1 - share) * len(events)))
        gain[(before / share > _PURGED * after / (1 - share)) | (after < LEAST_LEARNT + LEAST_TESTED)] = 0
        events = events[gain.argmax() :] if gain.max() > _JUMP else events
    return float(events[int(_STRAY * len(events))] - np.ptp(events) / len(events))


def _days_since(moments: Doubles, days: Doubles) -> Doubles:
    """Adds up, for each of `days`, the time since each of the sorted `moments` that came before it."""
    count = np.searchsorted(moments, days)
    return np.asarray(count * days - np.append(0, np.cumsum(moments))[count])


def _too_few(timeline: Timeline, in_windows: int, history: float) -> DataError:
    question, needed = timeline.question, LEAST_LEARNT + LEAST_TESTED
    events = len(timeline.event_days) if question.event else in_windows
    windows = 3 if question.silent else 2  # To be at risk of falling silent takes a window of its own.
    if (events >= 2 * needed or not question.event) and history < windows * question.days:
        return DataError(
            f"A forecast is learnt from one closed window and scored on a later one, but the history spans only "
            f"{history:,.0f} days, with {events:,} event{'s' * (events != 1)}. Load more of it, or shorten the window "
            f"to --within {max(1, int(history // (windows + 1)))}d."
        )
    looked_at = f", {in_windows:,} of them in the latest closed windows" if 0 < in_windows < events else ""
    what = "differed from the rest" if question.measure else question.past_tense
    remedy = "Load more history, with the people who have gone" if question.event else "Load more history"
    if timeline.selection.where:
        remedy = f"Drop any `where` that goes by today's status, since a forecast finds who is at risk. {remedy}"
    return DataError(
        f"Too few events: {events:,} {'person' if events == 1 else 'people'} {what}{looked_at}. "
        f"A forecast takes {LEAST_LEARNT} in closed windows to learn from, and {LEAST_TESTED} in later ones to be "
        f"scored on, beside as many who did not. {remedy}, or try another --within."
    )
