"""What the terminal, the report and its summary all say of an audit.

A reader meets three things here that are easily confused, so each has its own word. A missing value is a gap, what
lies between two groups' known values is a difference, and what the audit finds to be more than chance is flagged.
"""

from collections.abc import Iterator, Sequence

from kithgraph_core.diagnostics import MEASURES, Audit, AuditGroup
from kithgraph_core.evaluation import Evaluation
from kithgraph_core.selection import Selection
from kithgraph_core.vocabulary import PAY, WOMEN_AND_MEN, words_of
from kithgraph_flows.report.facts import in_words, made_from
from kithgraph_flows.report.numbers import signed

_WORTH_NAMING = 0.001  # of a raw difference: a smaller part would be shown as 0.0 points
_FLAGGED = {
    "error": "the size of the model's errors",
    "bias": "whether the model predicts too high or too low",
    "coverage": "how often its 90% holds",
    "adjusted_gap": "the known values of comparable people",
}


def finding(audit: Audit, evaluation: Evaluation) -> str:
    """Says what the audit compared and flagged, and what it did not compare."""
    if not audit.groups:
        return "too few people to compare groups."
    compared = [name for name in MEASURES[:-1] if getattr(audit.groups[0], name)]
    lacking = [f"'{group.name}'" for group in audit.groups if not group.adjusted_gap]
    if flagged := [f"{_FLAGGED[name]} ({', '.join(groups)})" for name, groups in audit.flags().items()]:
        found = f"the groups differ by more than chance in {_listed(flagged)}."
    elif lacking:
        found = f"the model's {_listed(compared)} do not differ beyond chance."
    else:
        found = f"nothing is flagged, in the known values or in the model's {_listed(compared)}."
    if not lacking:
        return found
    if evaluation.task == "regression" and evaluation.backtest:
        return f"{found} The groups' amounts were not compared, as they are not known yet."
    if evaluation.task != "regression" and (evaluation.positive_class is None or evaluation.backtest):
        what = "How often it happens to each group was" if evaluation.backtest else "The known values were"
        return f"{found} {what} not compared: that takes a target that is an amount or has two classes."
    whose = f" of {_listed(lacking)}" * (len(lacking) < len(audit.groups))
    return f"{found} The known values{whose} were not compared, for want of comparable people in another group."


def differences(audit: Audit, selection: Selection, *, numeric: bool) -> Iterator[str]:
    """Says how each group's known values differ. Two groups mirror each other, so it is the women or the smaller."""
    said = set()
    for group in sorted(audit.groups, key=lambda it: (WOMEN_AND_MEN.get(it.name.casefold()) != "women", it.people)):
        against = group.adjusted_gap.against if group.adjusted_gap else group.against
        if against is not None and (against, group.name) not in said:
            said.add((group.name, against))
            who = [WOMEN_AND_MEN.get(each.casefold(), "") for each in (group.name, against)]
            if not all(who):
                who = [f"people with {audit.property} {each}" for each in (group.name, against)]
            yield " ".join(_differences_of(group, *who, selection=selection, numeric=numeric))


def _differences_of(group: AuditGroup, who: str, others: str, *, selection: Selection, numeric: bool) -> Iterator[str]:
    target = selection.target
    unit, is_pay = "%" if numeric else " points", numeric and PAY.search(words_of(target))

    def points(value: float) -> str:
        return signed(f"{100 * value:.1f}")

    def size(value: float, less: str = "lower", more: str = "higher") -> str:
        return f"{abs(100 * value):.1f}{unit} {less if value < 0 else more}" if value else f"no {more} or {less}"

    def compared(value: float, than: str) -> str:
        if is_pay:
            return f"{who[0].upper()}{who[1:]} are paid {size(value, 'less', 'more')} than {than}"
        return f"The known '{target}' of {who} is {size(value)} than that of {than}"

    if group.raw_gap is not None:
        median = "" if group.median_gap is None else f", and their median is {size(group.median_gap)}"
        yield (
            f"{compared(group.raw_gap, others)} on average{median}. "
            "That is the raw difference, which compares everyone, whatever their job."
        )
    if it := group.adjusted_gap:
        yield (
            f"{compared(it.value, f'comparable {others}')} ({points(it.low)}{unit} to {points(it.high)}{unit}). "
            "That is the adjusted difference, which no input explains."
        )
    explained = {in_words(name, selection): it for name, it in group.explained.items() if abs(it) >= _WORTH_NAMING}
    if parts := [f"{name} {points(it)}" for name, it in explained.items()]:
        yield f"The rest of the raw difference, in percentage points, is due to {_listed(parts)}."


def adjusted_for(audit: Audit, selection: Selection) -> str:
    details = [*map(str, selection.details)]  # Each is named once, however many inputs were made from it.
    names = (next((it for it in details if made_from(it, name)), name) for name in audit.adjusted_for)
    listed = _listed([in_words(name, selection) for name in dict.fromkeys(names)])
    said = f"The difference is {f'adjusted for {listed} alone' if listed else 'not adjusted'}, and is no legal finding."
    derived = f" It is not adjusted for what follows from the target: {_listed(audit.not_adjusted_for)}."
    leavers = f" It is of today's staff: {audit.leavers:,} leavers with a known value are left out."
    return said + derived * bool(audit.not_adjusted_for) + leavers * bool(audit.leavers)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
