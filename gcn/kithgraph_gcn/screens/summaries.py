"""Properties of context nodes that are made from their members' values, as a team's mean salary is.

An honest property, however good, cannot know who happens to be in a team: the members' mean strays from it by at least
its standard error. A summary is nearer than that, even if it was made from more members than are known now.
"""

import numpy as np
import pandas as pd

from kithgraph_core.findings import LEAKAGE, Finding
from kithgraph_gcn.data.examples import MIN_PER_CLASS
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.routes import Reach
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.evidence import Evidence

_CHANCE = 0.01  # the chance that an honest property which explains all differences between nodes is taken for a summary
_NEARER = 1.15  # the least mean of −log p, where an honest property has 1: with thousands of nodes, a test is no guard
_NEAREST = 0.005  # the floor on one node's p-value, so that a few equal values decide nothing
_FOLLOWS = 0.7  # a summary has at least this correlation with the members' own figure
_MEDIAN_ERROR = 1.25  # the standard error of a median, as a multiple of that of a mean
_EXACT = 0.5  # a property is the members' maximum or minimum if it matches that on this share of the nodes
_ROUNDING = 0.002  # the relative error of an amount that is rounded to three figures


def sums_up_members(probe: Probe, context: ScreenContext) -> Finding | None:
    if context.evidence and probe.values and probe.reach and is_summary(probe.values, probe.reach, context.evidence):
        return LEAKAGE.because("it sums up the members' own values")
    return None


def is_summary(values: Column, reach: Reach, evidence: Evidence) -> bool:
    if values.kind != "number" or evidence.amounts is None:
        return False
    node = reach.pooled(np.arange(values.size, dtype=np.float64), "highest")
    members = pd.Series(evidence.amounts).groupby(node)
    nodes = members.agg(["mean", "median", "min", "max", "sem", "count", "size"])
    nodes = nodes.assign(value=np.asarray(values.numbers)[nodes.index.to_numpy(np.intp)]).dropna().query("sem > 0")
    if len(nodes) < MIN_PER_CLASS - 2:
        return False
    if not evidence.classes and any(_is_exact(nodes.value, nodes[end]) for end in ("min", "max")):
        return bool(nodes.value.nunique() > len(nodes) / 2)
    return (
        _too_near(nodes.value, nodes["mean"], nodes["sem"], nodes["count"])
        or _too_near(nodes.value, nodes["median"], _MEDIAN_ERROR * nodes["sem"], nodes["count"])
        or any(
            _too_near(nodes.value / nodes[n], nodes["mean"], nodes["sem"], nodes["count"]) for n in ("size", "count")
        )
    )


def _in_unit_of(found: pd.Series, stated: pd.Series) -> pd.Series:
    return stated * (found / stated[stated != 0]).median()


def _is_exact(stated: pd.Series, found: pd.Series) -> bool:
    return bool(np.isclose(_in_unit_of(found, stated), found, rtol=_ROUNDING).mean() >= _EXACT)


def _too_near(stated: pd.Series, found: pd.Series, error: pd.Series, count: pd.Series) -> bool:
    """Tests by Fisher's method whether `stated`, rescaled, is too near `found` for chance. Omits the nearest node."""
    from scipy import stats

    if stated.nunique() < 2 or found.nunique() < 2 or not stated.corr(found) >= _FOLLOWS:
        return False
    distances = np.abs(_in_unit_of(found, stated) - found) / error
    surprise = np.sort(-np.log(np.maximum(2 * stats.t.cdf(distances, count - 1) - 1, _NEAREST)))[:-1]
    return bool(surprise.mean() > _NEARER and stats.chi2.sf(2 * surprise.sum(), 2 * len(surprise)) < _CHANCE)
