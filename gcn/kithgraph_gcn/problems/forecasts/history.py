"""Features counted from a person's ties on a day: how many, how recent, with how many others, and who has left."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kithgraph_core.selection import Detail, Relation
from kithgraph_gcn.arrays import Doubles, Mask, Rows
from kithgraph_gcn.data.sources import Source, read_detail
from kithgraph_gcn.problems.forecasts.cut import NEVER, Spans
from kithgraph_gcn.problems.forecasts.dates import Calendar
from kithgraph_gcn.problems.forecasts.timeline import Timeline

_SPANS = (1 / 8, 1 / 3, 1, 2, 4)  # look-back periods for counting ties, in windows: from fresh to usual activity
_HALF_LIFE = 0.5  # windows, after which a tie has half its weight
_MEAN_WINDOWS = 6  # times as slowly as a count, a mean forgets: it needs more ties to be steady
_MOST_AMOUNTS = 16  # numeric properties of a type of tie that are summed: each adds three columns for each end
_LEAST_WEIGHT = 0.02  # the floor on a tie's weight, so that someone's ties still count when all of them are old


@dataclass(frozen=True)
class Side:
    """The ties of one type, seen from the people at one end of them."""

    kind: str
    """The name of the edge type."""
    name: str
    relations: tuple[Relation, ...]
    end: int
    """0 for the people who start the ties, and 1 for the people whom they reach."""
    dated: bool
    ending: bool
    amounts: tuple[Detail, ...]

    def sum_name(self, amount: Detail, window: int) -> str:
        """Gives the name of the column that holds the sum of `amount` over the last window."""
        return f"{self.name}, {amount.name} in {window} days"


@dataclass(frozen=True)
class SideHistory:
    side: Side
    timeline: Timeline
    person: Rows
    other: Rows
    spans: Spans

    @classmethod
    def of(cls, side: Side, timeline: Timeline) -> Self:
        ties = [tie for tie in side.relations if tie in timeline.spans]
        ends = np.hstack([np.empty((2, 0), np.intp), *(timeline.ends_of(tie) for tie in ties)])
        spans = Spans(*np.hstack([np.empty((3, 0)), *(timeline.spans[tie] for tie in ties)]))
        return cls(side, timeline, ends[side.end], ends[1 - side.end], spans)

    def count(self, ties: Mask, weights: Doubles | None = None) -> Doubles:
        """Counts the chosen `ties` for each person, or sums their `weights`."""
        found = np.bincount(self.person[ties], None if weights is None else weights[ties], len(self.timeline.end))
        return found.astype(np.float64)

    def present(self, day: float) -> Doubles:
        return self.count((self.spans.since < day) & (self.spans.until >= day))

    def __call__(self, day: float) -> Iterator[tuple[str, Doubles]]:
        """Gives the features on `day`, under the same names every day. They are on an arcsinh scale, like a log."""
        known, window = self.spans.since < day, self.timeline.question.days
        found = {"ties": self.count(known), "partners": self.count(known & self._is_first)}
        if self.side.dated:
            found |= self._over_time(day, known, window)
        if self.side.ending:
            ended = known & (self.spans.until < day)
            found["open"] = self.present(day)
            found[f"ended in {window} days"] = self.count(ended & (self.spans.until >= day - window))
        colleagues = np.maximum(self._among_colleagues(known, np.ones(len(self.timeline.end))), 1)
        if self.timeline.question.is_of_leaving:
            end = self.timeline.end
            for name, who in (
                ("have left", end < day),
                (f"left in {window} days", (end < day) & (end >= day - window)),
            ):
                found[f"colleagues who {name}"] = gone = self._among_colleagues(known, who.astype(np.float64))
                found[f"share who {name}"] = gone / colleagues
        else:
            recent = self.count(known, recency(day - self.spans.time, window, floor=0))
            around = self._among_colleagues(known, np.asarray(np.log1p(recent)))
            found["colleagues' recent ties"] = around / colleagues
        return ((f"{self.side.name}, {name}", np.arcsinh(values)) for name, values in found.items())

    def _among_colleagues(self, known: Mask, values: Doubles) -> Doubles:
        """Sums `values` over each person's neighbours, or over the other members of their context nodes."""
        ties = known & self._is_first
        if not self.side.relations[0].context(self.timeline.graph.labels):
            return self.count(ties, values[self.other])
        own = values[self.person]
        return self.count(ties, np.bincount(self.other, own * ties)[self.other] - own)

    def _over_time(self, day: float, known: Mask, window: int) -> dict[str, Doubles]:
        age = day - self.spans.time
        found = {"recent ties": self.count(known, recency(age, window, floor=0))}
        for days in sorted({max(1, round(share * window)) for share in _SPANS}):
            found[f"ties in {days} days"] = self.count(known & (age <= days))
        lately, before = known & (age <= window), known & (age > window) & (age <= 2 * window)
        found[f"partners in {window} days"] = self.count(lately & ~(self._same_pair_before >= day - window))
        found[f"new partners in {window} days"] = self.count(lately & self._is_first)
        found[f"active days in {window} days"] = self.count(lately & self._is_first_of_day)
        found["active days"] = self.count(known & self._is_first_of_day)
        found["trend"] = np.log((self.count(lately) + 1) / (self.count(before) + 1))
        dated, size = known & (age < NEVER), len(self.timeline.end)
        latest, first = np.full(size, NEVER), np.zeros(size)
        np.minimum.at(latest, self.person[dated], age[dated])
        np.maximum.at(first, self.person[dated], age[dated])
        found["days since the latest"] = np.minimum(latest, 2 * _SPANS[-1] * window)
        found["days since the first"] = first
        found["pause over the usual"] = np.minimum(latest, window) * found["active days"] / np.maximum(first, 1)
        for detail, values in self._amounts.items():
            now, earlier = self.count(lately, values), self.count(before, values)
            found[f"{detail.name} in {window} days"], found[f"{detail.name} before that"] = now, earlier
            found[f"trend of {detail.name}"] = np.arcsinh(now) - np.arcsinh(earlier)
            if self.timeline.question.measure:
                weights = recency(age, _MEAN_WINDOWS * window, floor=0)
                total = self.count(known, weights)
                found[f"usual {detail.name}"] = self.count(known, weights * values) / np.where(total > 0, total, np.nan)
        return found

    @cached_property
    def _amounts(self) -> dict[Detail, Doubles]:
        graph, selection, relations = self.timeline.graph, self.timeline.selection, self.side.relations
        columns = {each: read_detail(graph, selection, each, relations, "number") for each in self.side.amounts}
        return {each: np.nan_to_num(np.asarray(column.numbers, np.float64)) for each, column in columns.items()}

    @cached_property
    def _same_pair_before(self) -> Doubles:
        """For each tie, the date of the previous tie between the same pair, or NaN for their first."""
        return self._before(self.person * (self.other.max(initial=0) + 1) + self.other)

    @cached_property
    def _is_first(self) -> Mask:
        return np.isnan(self._same_pair_before)

    @cached_property
    def _is_first_of_day(self) -> Mask:
        return np.asarray(np.floor(self._before(self.person)) != np.floor(self.spans.time))

    def _before(self, groups: Rows) -> Doubles:
        order = np.lexsort((self.spans.time, groups))
        before = np.full(len(order), np.nan)
        same = np.diff(groups[order]) == 0
        before[order[1:][same]] = self.spans.time[order[:-1][same]]
        return before


def recency(age: Doubles, window: int, floor: float = _LEAST_WEIGHT) -> Doubles:
    """Gives each tie a weight that decays exponentially with its age in days."""
    return np.asarray(floor + np.exp2(-np.maximum(age, 0) / (_HALF_LIFE * window)))


def sides_of(timeline: Timeline, calendar: Calendar, sources: Iterable[Source] = ()) -> Iterator[Side]:
    """Gives a `Side` for each end of a type of tie that has people. Its amounts are the numbers among `sources`."""
    labels, numbers = timeline.graph.labels, dict.fromkeys(it.detail for it in sources if it.kind == "number")
    ties = sorted(tie for tie in timeline.spans if not tie.is_between_context(labels))
    for kind in dict.fromkeys(tie.spelled(labels) for tie in ties):
        for end, way in enumerate(("out", "in")):
            if own := tuple(tie for tie in ties if tie.spelled(labels) == kind and tie[2 * end] in labels):
                dated = bool(calendar.beginning_of("tie", own[0].type))
                ending = any((timeline.spans[tie].until < NEVER).any() for tie in own)
                amounts = tuple(it for it in numbers if dated and it[:2] == ("tie", own[0].type))[:_MOST_AMOUNTS]
                yield Side(kind, f"{kind} {way}", own, end, dated, ending, amounts)
