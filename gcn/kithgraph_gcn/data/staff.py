"""Who is on the staff today, and whose amounts are in the same unit: what a sum must know before it adds."""

from collections.abc import Iterable, Iterator
from datetime import date

import numpy as np
import pandas as pd

from kithgraph_core.forecast import today
from kithgraph_core.groups import NOT_RECORDED, crossed, group_names
from kithgraph_core.staff import Stays, currencies_among, may_be_money
from kithgraph_core.vocabulary import CURRENCIES, PAY_PERIODS
from kithgraph_gcn.arrays import Doubles, Mask
from kithgraph_gcn.data.dated import Dated
from kithgraph_gcn.data.examples import Examples
from kithgraph_gcn.features.columns import FEW_VALUES, Column

_ZERO_DATES = [
    date(*each).toordinal() for each in ((1, 1, 1), (1753, 1, 1), (1899, 12, 30), (1900, 1, 1), (1970, 1, 1))
]
"""The days that databases and spreadsheets store where there is no date."""
_OTHER_PERIOD = 1.9  # times, between two pay periods' medians: the nearest two, a week and a fortnight, differ by 2


def leavers(people: pd.DataFrame, stays: Stays) -> Mask:
    """Marks those whose exit date is today or earlier, and who have not been hired again since."""
    day, never = today().toordinal(), np.full(len(people), -np.inf)

    def latest(names: Iterable[str]) -> Doubles:
        found = (Dated.of(people[name], name, numbers=True) for name in names)
        days = (each.days(people[each.name]) // 1 for each in found if each)
        return np.asarray(
            np.max([never, *(np.where((it <= day) & ~np.isin(it, _ZERO_DATES), it, never) for it in days)], axis=0)
        )

    left = latest(stays.exits)
    return np.asarray(np.isfinite(left) & (left >= latest(stays.hires)))


def unit_properties(columns: dict[str, Column], examples: Examples, target: str) -> Iterator[str]:
    """Yields the inputs that tell an amount's scales, currencies or pay periods apart."""
    if examples.task.categorical:
        return
    for name, column in columns.items():
        if (examples.scales and name == examples.scales.name) or currencies_among([name], target):
            yield name
        elif column.kind == "category" and column.texts is not None and 0 < column.codes.max() < FEW_VALUES:
            values, known = column.texts.unique(), examples.labelled & (column.codes >= 0)
            # Staff who are paid weekly may all have an annual salary on record, so a period must show in the amounts.
            medians = pd.Series(examples.truth[known]).groupby(column.codes[known]).median()
            is_period = any(map(PAY_PERIODS.fullmatch, values)) and medians.max() > _OTHER_PERIOD * medians.min()
            is_period &= len(values) == 2 or all(map(PAY_PERIODS.fullmatch, values))
            if may_be_money(target) and (
                is_period or 2 * sum(map(bool, map(CURRENCIES.fullmatch, values))) > len(values)
            ):
                yield name


def units_of(people: pd.DataFrame, names: Iterable[str], examples: Examples) -> pd.Series | None:
    """Names each person's unit by the properties `names`, or gives None if everyone has the same one."""
    parts = []
    for name in names:
        units = group_names(people[name])
        if examples.scales and name == examples.scales.name:  # A known amount shows its scale without the property.
            by_scale = units.mask(units == NOT_RECORDED).groupby(np.asarray(examples.scale)).transform("first")
            units = units.mask(units == NOT_RECORDED, by_scale).fillna(NOT_RECORDED)
        parts += [units] if units[examples.concerned & (units != NOT_RECORDED)].nunique() > 1 else []
    return crossed(parts) if parts else None
