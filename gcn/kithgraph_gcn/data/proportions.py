"""Finds inputs that are in proportion to the target, and tells its causes from its effects.

Hours set a salary, and a salary sets a bonus. Among people who are otherwise alike, the effect is its cause plus noise,
on a log scale. So the slope of the effect on the cause is 1, and the reverse slope is less.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kithgraph_core.vocabulary import OTHER_PAY, TIME_SPENT, words_of
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.features.columns import FEW_VALUES, Column

_PEOPLE, _FLAGS = 2000, 150  # rows and one-hot columns at most, so that a fit takes hundredths of a second
_LEAST_PEOPLE = 30  # with fewer, a slope is chance
_CAUSE_SLOPES, _CAUSE_EXPLAINS = (0.85, 1.15), 0.3  # half the hours give half the pay, and that stands out from noise
_LEFT_SKEW = -0.5  # of the logarithm: hours end at full time and trail off below it, and most other amounts do not
_SHARES = (0.01, 3)  # of the usual hours: anything beyond is a data-entry error
_EFFECT_SLOPES = (0.6, 1.6)  # wide enough for a net pay, which grows slower, and a tax, which grows faster
_HARMLESS, _CLOSE = 0.05, 0.5  # of the variance: adjusting for an amount hides as much of a gap as it explains
_SAME_SIZE = 2  # times: a closely correlated amount this near in size is the target in another year or form


class Slopes(NamedTuple):
    """The log-log regression slopes between an amount and the target, among people in the same groups."""

    on_target: float
    """The slope of the amount on the target."""
    of_target: float
    """The slope of the target on the amount."""
    between: float
    """The slope of the amount on the target between unlike people, as from one level to the next."""
    size: float
    """The amount's median ratio to the target."""

    @property
    def explained(self) -> float:
        """R²: the share of either one's variance that the other explains."""
        return self.on_target * self.of_target

    @classmethod
    def of(cls, column: Column, columns: Collection[Column], rows: Rows, amounts: Doubles) -> Self | None:
        """Fits the slopes on the known `amounts` of `rows`, controlling for the groupings among `columns`."""
        numbers = np.asarray(column.numbers)[rows]
        usable = np.flatnonzero((numbers > 0) & (amounts > 0))
        usable = usable[:: 1 + len(usable) // _PEOPLE]
        if len(usable) < _LEAST_PEOPLE:
            return None
        logs, design = np.log([amounts[usable], numbers[usable]]).T, np.ones((len(usable), 1))
        for other in (each for each in columns if each.is_grouping and each.name != column.name):
            codes = other.codes[rows[usable]]
            if design.shape[1] + len(values := np.unique(codes)) <= min(_FLAGS, len(usable) / 3):
                design = np.column_stack([design, codes[:, None] == values])
        fitted = design @ np.linalg.lstsq(design, logs)[0]
        within, between = (np.cov(each.T) + 1e-12 for each in (logs - fitted, fitted))
        size = np.exp(np.median(logs[:, 1] - logs[:, 0]))
        return cls(within[0, 1] / within[0, 0], within[0, 1] / within[1, 1], between[0, 1] / between[0, 0], size)


def follows_from_target(column: Column, columns: Collection[Column], rows: Rows, amounts: Doubles, target: str) -> bool:
    """Says whether an input is derived from the target, as a bonus is from a salary, however noisy it is."""
    words = words_of(column.name)
    if column.kind != "number" or column.codes.max() < FEW_VALUES or TIME_SPENT.search(words):
        return False
    if not (slopes := Slopes.of(column, columns, rows, amounts)) or slopes.explained < _HARMLESS:
        return False
    least, most = _EFFECT_SLOPES
    is_named_so = OTHER_PAY.search(words) or {*words_of(target).split()} <= {*words.split()}
    if is_named_so or (slopes.explained >= _CLOSE and 1 / _SAME_SIZE < slopes.size < _SAME_SIZE):
        return True
    is_effect = least <= slopes.on_target <= most and abs(np.log(slopes.on_target)) <= abs(np.log(slopes.of_target))
    return is_effect and (slopes.between >= least or slopes.explained >= _CLOSE)


@dataclass(frozen=True)
class ProRata:
    """An input that the target is in proportion to, as a salary is to paid hours. Statisticians call it an exposure.

    Estimators learn what each person would get for the `usual` hours, and the blend adds the offset for their own.
    """

    name: str
    usual: float

    @classmethod
    def find(cls, columns: Collection[Column], rows: Rows, amounts: Doubles, target: str) -> Self | None:
        """Finds the column that the known `amounts` of `rows` are in proportion to. Of several, the best fit wins."""
        found = {}
        for column in (each for each in columns if each.kind == "number" and each.codes.max() > 1):
            numbers = np.asarray(column.numbers)[rows]
            logs = np.log(numbers[numbers > 0])
            if len(logs) < len(rows) / 2 or logs.std() < 1e-6 or _skew(logs) > _LEFT_SKEW:
                continue
            slopes = Slopes.of(column, columns, rows, amounts)
            if (
                slopes
                and _CAUSE_SLOPES[0] <= slopes.of_target <= _CAUSE_SLOPES[1]
                and slopes.explained >= _CAUSE_EXPLAINS
                and not follows_from_target(column, columns, rows, amounts, target)
            ):
                found[cls(column.name, float(np.exp(logs.mean())))] = slopes.explained
        return max(found, key=found.__getitem__, default=None)

    def shares(self, columns: dict[str, Column], rows: Rows | slice = slice(None)) -> Doubles:
        """Gives each person's hours as a share of the usual hours, or 1 if they have none recorded."""
        numbers = np.asarray(columns[self.name].numbers)[rows]
        return np.where(numbers > 0, np.clip(numbers / self.usual, *_SHARES), 1)


def _skew(values: Doubles) -> float:
    return float((((values - values.mean()) / values.std()) ** 3).mean())
