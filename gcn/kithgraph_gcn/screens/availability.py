"""The screen for inputs that the people with no value hardly ever have, so that the model could not use them."""

from collections import defaultdict

import numpy as np

from kithgraph_core.findings import UNAVAILABLE, Finding
from kithgraph_gcn.data.examples import MIN_PEOPLE
from kithgraph_gcn.screens.base import Probe, ScreenContext
from kithgraph_gcn.screens.evidence import Evidence

_REAL_SHARE = 0.02  # if under this share of people are gaps, the screen is skipped: they may all be blank newcomers
_COMMON, _FAR_RARER = 0.3, 0.1  # an input goes if 30% of known people have it, and the gaps a tenth as often


def is_lacked_by_the_gaps(probe: Probe, context: ScreenContext) -> Finding | None:
    """Finds an input that the gaps rarely have. If they lack most inputs, it must be far rarer than the median one."""
    evidence = context.evidence
    if not evidence or evidence.gaps.sum() < max(MIN_PEOPLE, _REAL_SHARE * len(evidence.gaps)):
        return None
    known, others = _shares(probe, evidence)
    if known < _COMMON or others / known > _FAR_RARER * context.once(_usual_ratios).get(probe.kind, 1):
        return None
    return Finding(UNAVAILABLE, f"{known:.0%} of labelled people have it, but only {others:.0%} of the others")


def _shares(probe: Probe, evidence: Evidence) -> tuple[float, float]:
    return probe.column.present[evidence.rows].mean(), probe.column.present[evidence.gaps].mean()


def _usual_ratios(context: ScreenContext) -> dict[str, float]:
    """Gives, for properties and for ties, the median ratio of how often gaps and known people have an input."""
    assert context.evidence
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    for probe in context.kept:
        known, others = _shares(probe, context.evidence)
        if known >= _COMMON:
            ratios[probe.kind][probe.name] = others / known
    return {kind: min(1, float(np.median([*its.values()]))) for kind, its in ratios.items() if len(its) > 2}
