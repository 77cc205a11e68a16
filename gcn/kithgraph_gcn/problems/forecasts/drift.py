"""Whether a property that has no history carries the answer, because it went on changing until today or an exit.

A value that is fixed at hire has nothing to do with when someone was hired, or when it was last recorded. So each way
in which a value could have drifted is measured by those dates, and set beside all that the value tells of the event.
If the drift explains most of that, then time caused the value. If not, the value caused the event.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.problems.forecasts.schedule import Schedule
from kithgraph_gcn.problems.forecasts.timeline import Timeline
from kithgraph_gcn.tasks.regression import tamed

_PEOPLE, _LEAST_PEOPLE, _FLAGS = 20_000, 30, 100  # in a fit: more only cost time, and with fewer a slope is chance
_VALUES = 8  # the commonest values of a category, since the rest are too rare to tell much
_OF_NUMBERS, _OF_FLAGS = (2.0, 2.5), (3.0, 3.0)
"""The standard errors by which a value must tell of the event, or it does no harm, and by which it must drift. Flags
need more, since there are many of them, and most categories stay as they are."""
_MOSTLY, _PARTLY, _SURE = 0.6, 0.4, 3.5  # A value drifts if that explains most of what it tells, or surely some of it.
_OF_COHORTS = 4  # times what a value tells: a drift so large would have told more, so the hires of each year differ
_STRONG = 3.0  # standard errors by which arrival must move the time, to be of use as an instrument
DRIFTS = LEAKAGE.because("it seems to have changed since, and it has no history from which to read it as it stood")


class Slope(NamedTuple):
    value: float = 0
    error: float = np.inf

    @classmethod
    def of(cls, y: Doubles, x: Doubles, given: Doubles, rows: Mask) -> "Slope":
        """Fits the slope of `y` on `x` for `rows`, given some other columns."""
        kept = np.flatnonzero(rows & np.isfinite(y + x))
        if len(kept := kept[:: 1 + len(kept) // _PEOPLE]) < _LEAST_PEOPLE:
            return cls()
        both = np.column_stack([y[kept], x[kept]])
        both, given = both - both.mean(axis=0), given[kept] - given[kept].mean(axis=0)
        fit, _, rank, _ = np.linalg.lstsq(given, both)
        y, x = (both - given @ fit).T
        if x @ x <= 1e-9 * (both[:, 1] ** 2).sum() or y @ y <= 1e-9 * (both[:, 0] ** 2).sum():
            return cls()
        slope = x @ y / (x @ x)
        # White's standard error, since leavers may vary far more than others, as in a rare flag that foretells leaving.
        variance = ((x * (y - slope * x)) ** 2).sum() / (x @ x) ** 2 * len(y) / max(1, len(y) - rank - 2)
        return cls(slope, np.sqrt(variance) + 1e-12)

    @property
    def z(self) -> float:
        return abs(self.value) / self.error


@dataclass(frozen=True)
class Drift:
    timeline: Timeline
    schedule: Schedule
    columns: dict[str, Column]

    def __call__(self, column: Column) -> Finding | None:
        """Tests an amount among people who are alike in their groupings too, where a slow drift stands out."""
        nothing = np.zeros((column.size, 1))
        tests = [(each, nothing, _OF_FLAGS) for each in _flags(column)]
        if column.numbers is not None and column.is_single and column.kind != "date":
            numbers = column.numbers.astype(np.float64)
            numbers[column.present] = tamed(numbers[column.present])
            numbers = np.log(numbers) if np.nanmin(numbers) > 0 and not column.is_grouping else numbers
            tests += [
                (numbers, it, _OF_NUMBERS) for it in ([nothing] if column.is_grouping else [nothing, self._alike])
            ]
        for values, given, (enough, least) in tests:
            for tells, drift, is_proof_needed in self._slopes(values, given):
                share, z = (drift.value / (tells.value or np.inf), drift.z) if drift else (1, np.inf)
                is_drift = (share > _MOSTLY and (z > least or not is_proof_needed)) or (share > _PARTLY and z > _SURE)
                if tells.z >= enough and is_drift and share < _OF_COHORTS:
                    return DRIFTS
        return None

    def _slopes(self, values: Doubles, given: Doubles) -> Iterator[tuple[Slope, Slope | None, bool]]:
        """For each way of drifting, gives what `values` tell, and what drift alone would, if that can be known.

        A drift with time must be clear. One with the events is measured too roughly for that, and does more harm.
        """
        timeline, everyone = self.timeline, np.ones(len(values), bool)
        seen = np.minimum(timeline.end, timeline.day) - timeline.day
        is_dated = np.isfinite(timeline.arrival)
        arrival = np.where(is_dated, timeline.arrival - timeline.day, 0)
        rows = is_dated if is_dated.sum() >= _LEAST_PEOPLE else everyone
        tenure = np.where(is_dated, seen - arrival, 0)

        def slope(on: Doubles, *others: Doubles | Mask) -> Slope:
            return Slope.of(values, on, np.column_stack([given, *others]), rows)

        if (has_left := seen < 0).any():
            tells, jump = slope(seen, arrival), slope(has_left.astype(float), tenure, seen)
            first = self.schedule.first - timeline.day
            exposure = np.maximum(seen - np.where(is_dated, np.maximum(arrival, first), first), 0).sum()
            hazard = (has_left & (seen >= first)).sum() / max(exposure, 1)
            # It grows with the years of service, or with those and the calendar together. Who leaves and who stays
            # makes even a fixed cause seem to, by the hazard times the jump, so that is taken off.
            for growth in (slope(tenure, seen, has_left), slope(seen, arrival, has_left)):
                yield (
                    tells,
                    Slope(growth.value + hazard * jump.value, np.hypot(growth.error, hazard * jump.error)),
                    True,
                )
        for cause in self._outcomes(arrival):
            # The date of arrival is an instrument: it decides how much can have happened, and is no part of a value.
            moves, effect = (Slope.of(each, arrival, given, is_dated) for each in (cause, values))
            is_strong = moves.z >= _STRONG
            drift = Slope(effect.value / moves.value, effect.error / abs(moves.value)) if is_strong else None
            yield slope(cause, tenure), drift, False

    def _outcomes(self, arrival: Doubles) -> Iterator[Doubles]:
        """Gives what has happened to each so far, which may have changed them: how much, and how long ago."""
        timeline = self.timeline
        if not (timeline.question.is_of_leaving or timeline.question.silent):
            past = timeline.occurrences
            yield np.arcsinh(past.reduced(timeline.measure.function))
            if not timeline.question.tie_type:
                yield np.minimum(timeline.end, timeline.day) - np.maximum(past.latest(), arrival + timeline.day)

    @cached_property
    def _alike(self) -> Doubles:
        flags = [np.zeros((len(self.timeline.end), 1), np.float32)]
        for each in (each for each in self.columns.values() if each.is_grouping):
            if sum(it.shape[1] for it in flags) + each.codes.max() <= min(_FLAGS, each.size / 10):
                flags.append(np.equal.outer(each.codes, np.arange(each.codes.max() + 1)).astype(np.float32))
        return np.hstack(flags)


def _flags(column: Column) -> Iterator[Doubles]:
    """Gives whether people have a value at all, and whether they have each of the commonest."""
    yield column.present.astype(float)
    texts = column.texts if column.kind in ("category", "tags") else None
    for text in pd.Series([] if texts is None else texts).value_counts().index[:_VALUES]:
        yield np.isin(np.arange(column.size), column.strings.index[column.strings == text]).astype(float)
