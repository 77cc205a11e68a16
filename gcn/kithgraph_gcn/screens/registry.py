"""Every screen, in the order in which they are applied. A new one is one function, and one line here."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from kithgraph_core.findings import Finding
from kithgraph_gcn.screens import availability, identifiers, leakage, ratios, summaries, traits
from kithgraph_gcn.screens.base import Probe, Screen, ScreenContext

SCREENS: list[Screen] = [
    identifiers.is_unique,
    traits.has_values_of_a_trait,
    traits.tells_an_audited_trait,
    leakage.restates_items,
    leakage.marks_a_class,
    leakage.stops_for_a_class,
    leakage.is_cut_from_the_target,
    leakage.tells_the_target,
    summaries.sums_up_members,
    availability.is_lacked_by_the_gaps,
    ratios.is_worked_out_from_the_target,
]


def findings(probes: Sequence[Probe], context: ScreenContext, asked: Collection[str] = ()) -> dict[str, Finding]:
    """Runs the screens, and gives each input's first dropping finding, or else a warning. `asked` names are exempt."""
    found: dict[str, Finding] = {}
    dropped: set[str] = set()
    for screen in SCREENS:
        its_context = replace(context, kept=[it for it in (*context.kept, *probes) if it.name not in dropped])
        for probe in probes:
            if probe.name not in dropped and probe.name not in asked and (finding := screen(probe, its_context)):
                found[probe.name] = finding
                dropped |= {probe.name} if finding.drops else set()
    return found
