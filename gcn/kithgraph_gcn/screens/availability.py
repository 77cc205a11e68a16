"""The screen for inputs that the people with no value hardly ever have, so that the model could not use them."""

from collections import defaultdict

import numpy as np

from kithgraph_core.findings import UNAVAILABLE, Finding
from kithgraph_gcn.data.examples import ENOUGH
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.evidence import Evidence

_REAL_SHARE = 0.02  # of everyone: fewer gaps than that may all be blank newcomers
_COMMON, _FAR_RARER = 0.3, 0.1  # of the known people, who have it; and of that share, among the gaps


def is_lacked_by_the_gaps(probe: Probe, context: ScreenContext) -> Finding | None:
    """Where the gaps lack most inputs, as bare records do, one must be lacking far more than the usual one."""
    evidence = context.evidence
    if not evidence or evidence.gaps.sum() < max(ENOUGH, _REAL_SHARE * len(evidence.gaps)):
        return None
    known, others = _shares(probe, evidence)
    if known < _COMMON or others / known > _FAR_RARER * context.once(_usual_ratios).get(probe.kind, 1):
        return None
    return Finding(UNAVAILABLE, f"{known:.0%} of labelled people have it, but only {others:.0%} of the others")


def _shares(probe: Probe, evidence: Evidence) -> tuple[float, float]:
    return probe.column.present[evidence.rows].mean(), probe.column.present[evidence.gaps].mean()


def _usual_ratios(context: ScreenContext) -> dict[str, float]:
    """Gives, for properties and for ties, how often the gaps have the median one, as a share of the known people's."""
    assert context.evidence
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for probe in context.kept:
        known, others = _shares(probe, context.evidence)
        if known >= _COMMON:
            ratios[probe.kind][probe.name] = others / known
    return {kind: min(1, float(np.median([*its.values()]))) for kind, its in ratios.items() if len(its) > 2}
