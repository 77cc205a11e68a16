"""The screen for properties that are computed from the target, such as a salary over its band's midpoint."""

import numpy as np
import pandas as pd

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.arrays import Doubles, Rows
from kithgraph_gcn.data.examples import MIN_PEOPLE
from kithgraph_gcn.features.columns import FEW_VALUES
from kithgraph_gcn.screens.base import Probe, ScreenContext

_PEOPLE, _AMOUNTS, _GROUPINGS = 2000, 40, 30  # caps that keep the search over combinations under a second
SAME_RATIO, MOST_RATIOS = 0.01, 0.9  # a fixed ratio holds to 1%, for rounding, and for 90%, as a few are exceptions
_BAND_PROPERTIES = 3  # a band is defined by up to this many properties, such as level, place and kind of job
_SAME_RANKS, _BAND_PEOPLE = 0.995, 8  # the squared rank correlation of a leak, within bands of at least 8 people
_STEPS = 40  # a leak has more distinct values than this: a pay scale may follow years of service, but they are fewer


def is_worked_out_from_the_target(probe: Probe, context: ScreenContext) -> Finding | None:
    is_found = probe.column.kind == "number" and probe.name in context.once(_made_from_target)
    return LEAKAGE.because("it is worked out from the target") if is_found else None


def _made_from_target(context: ScreenContext) -> list[str]:
    """Finds the amounts from which the target follows exactly, within bands or with one other amount.

    An honest predictor leaves some noise. If two amounts give the target together, the one with more values is dropped.
    """
    if not (evidence := context.evidence) or evidence.classes:
        return []
    probes = [each for each in context.kept if each.kind == "property"]
    step = 1 + len(evidence.rows) // _PEOPLE
    rows, truth = evidence.rows[::step], evidence.truth[::step]
    groupings = [each.column.codes[rows] + 1 for each in probes if each.column.is_grouping][:_GROUPINGS]
    amounts = [(it.name, np.asarray(it.column.numbers)[rows]) for it in probes if it.column.kind == "number"]
    amounts = sorted(amounts, key=lambda each: -pd.Series(each[1]).nunique())[:_AMOUNTS]
    found: list[str] = []
    for name, numbers in amounts:
        variety, others = pd.Series(numbers).nunique(), [_logs(it) for by, it in amounts if by not in (name, *found)]
        if (variety > FEW_VALUES and _is_ratio(_logs(truth), _logs(numbers), others, groupings)) or (
            variety > _STEPS and any(_same_ranks(truth, numbers, bands) for bands in groupings)
        ):
            found.append(name)
    return found


def _logs(values: Doubles) -> Doubles:
    return np.asarray(np.log(np.where(values > 0, values, np.nan)))


def _is_ratio(target: Doubles, amount: Doubles, others: list[Doubles], groupings: list[Rows]) -> bool:
    """Says whether target × or ÷ amount is fixed within bands, or follows another amount. All are given as logs."""
    has = ~np.isnan(target + amount)
    if has.sum() < 2 * MIN_PEOPLE:
        return False
    target, amount, everyone = target[has], amount[has], np.zeros(has.sum(), np.intp)
    for rest in (target - amount, target + amount):
        bands = _bands(rest, [each[has] for each in groupings])
        if any(_is_fixed(rest, each) and not _is_fixed(target, each, share=0.5) for each in bands):
            return True
        quotients = (rest + sign * other[has] for other in others for sign in (1, -1))
        if any(_is_fixed(each, everyone) for each in quotients) and not _is_fixed(target, everyone, share=0.5):
            return True
    return False


def _bands(values: Doubles, groupings: list[Rows]) -> list[Rows]:
    """Gives ever finer bands, greedily splitting by the grouping that leaves the least variance in `values`."""

    def variance_within(bands: Rows) -> float:
        sizes = np.bincount(bands)
        left = values - (np.bincount(bands, values) / sizes)[bands]
        return float(left @ left / (len(values) - len(sizes))) if 2 * len(sizes) <= len(values) else np.inf

    found = [np.zeros(len(values), np.intp)]
    for _ in range(_BAND_PROPERTIES if groupings else 0):
        cuts = (pd.factorize(found[-1] * (each.max() + 1) + each)[0] for each in groupings)
        found.append(min(cuts, key=variance_within))
    return found


def _is_fixed(values: Doubles, bands: Rows, share: float = MOST_RATIOS) -> bool:
    """Says whether `share` of people have their band's median value. The median person is not counted."""
    bands, values = bands[~np.isnan(values)], values[~np.isnan(values)]
    order = np.lexsort((values, bands))
    sizes = np.bincount(bands)
    middle = (np.cumsum(sizes) - sizes + sizes // 2)[bands[order]]
    distances = np.abs(values[order] - values[order][middle])[middle != np.arange(len(order))]
    return len(distances) >= max(MIN_PEOPLE, len(values) / 2) and np.mean(distances < SAME_RATIO) >= share


def _same_ranks(truth: Doubles, amount: Doubles, bands: Rows) -> bool:
    """Says whether `amount` ranks people as the target does within each band, as a salary's place in its band does."""
    pairs = pd.DataFrame({"truth": truth, "amount": amount, "band": bands}).dropna()
    pairs = pairs[pairs.groupby("band")["band"].transform("size") >= _BAND_PEOPLE]
    ranks = pairs.groupby("band").rank()
    one, other = (ranks - ranks.groupby(pairs["band"]).transform("mean")).to_numpy().T
    return len(pairs) >= len(truth) / 2 and bool((one @ other) ** 2 > _SAME_RANKS * (one @ one) * (other @ other))
