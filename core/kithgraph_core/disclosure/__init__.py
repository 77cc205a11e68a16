"""The disclosure rules: what a run's record may say once it is stored, logged or drawn as a report.

This is statistical disclosure control. No figure stands for fewer than ten people, none is dominated by one or two,
and each is rounded so far that the difference between two runs tells nothing of a person who was added between them.
No class or group is named after a person. Only whoever started the run sees its exact figures.
"""

from collections.abc import Collection, Iterable
from typing import TypeVar

from kithgraph_core.diagnostics import Audit, AuditGroup
from kithgraph_core.disclosure.personal import are_people
from kithgraph_core.disclosure.rounding import changed, rounded_evaluation, rounded_outlook, rounded_track_record
from kithgraph_core.evaluation import Evaluation, ForGaps, Score
from kithgraph_core.groups import CROSSED, NOT_RECORDED, POOLED, values_in
from kithgraph_core.run import RunRecord

WithScores = TypeVar("WithScores", Score, ForGaps)

_MAX_MAE_RATIO = 1.1  # A few people dominate an older record's MAE if it is over this times the clipped MAE.


def labels_of(record: RunRecord) -> dict[str, set[str]]:
    """Gives, for each property, the values that `record` uses as names of classes and groups."""
    found: list[tuple[str, Iterable[str]]] = []
    if (evaluation := record.evaluation) and not evaluation.rounded:
        confusion = evaluation.diagnostics.confusion
        classes = [*evaluation.scores["model"].recall, *(confusion.classes if confusion else ())]
        found += [(record.selection.target, classes)]
        tables = evaluation.diagnostics.by_input.items()
        found += [(name, [value for it in groups for value in values_in(it.name)]) for name, groups in tables]
        found += [(audit.property, [it.name for it in audit.groups]) for audit in evaluation.audits]
    if (question := record.selection.forecast) and question.by:
        groups = [*record.outlook.groups] if record.outlook and not record.outlook.rounded else []
        groups += evaluation.backtest.groups if evaluation and evaluation.backtest and not evaluation.rounded else []
        parts = [each.split(CROSSED, len(question.groupings) - 1) for each in groups]
        found += [(name, [it[at] for it in parts if it[at:]]) for at, name in enumerate(question.groupings)]
    return {name: named for name, labels in found if (named := {*labels} - {POOLED, NOT_RECORDED})}


def disclosed(record: RunRecord) -> RunRecord:
    """Applies the disclosure rules to `record`, so that it may be stored or shown. Applying them again does nothing."""
    labels = labels_of(record)
    personal = {name for name, values in labels.items() if name in record.personal or are_people(name, values)}
    evaluation, outlook, question = record.evaluation, record.outlook, record.selection.forecast
    among_people = {tie.type for tie in record.selection.relations if not tie.context(record.selection.labels)}
    by_people = bool(question and {*question.groupings} & (personal | among_people))
    if evaluation and not evaluation.rounded:
        if by_people and evaluation.backtest:  # Numbers in place of names would not be those of a later outlook.
            evaluation = changed(evaluation, backtest=changed(evaluation.backtest, groups={}))
        evaluation = rounded_evaluation(_without_people(_undominated(evaluation), record.selection.target, personal))
    if outlook and question and not outlook.rounded:
        names = _numbered(outlook.groups) if by_people else {}
        groups = {names.get(name, name): it for name, it in outlook.groups.items()}
        outlook = rounded_outlook(changed(outlook, groups=groups), of_amounts=question.is_amount)
    return changed(
        record,
        evaluation=evaluation,
        outlook=outlook,
        track_record=record.track_record and rounded_track_record(record.track_record),
        personal=tuple(sorted({*record.personal, *personal})),
    )


def _undominated(evaluation: Evaluation) -> Evaluation:
    """Gives the evaluation that was measured without the people who dominate a figure.

    An older record has none. It loses its MAE if a few people dominate that, and always loses its tables by input,
    which were of clipped values and whose labels were never checked.
    """
    if evaluation.undominated or evaluation.dominant is not None:
        return evaluation.undominated or evaluation
    scores, gaps = evaluation.scores, evaluation.for_gaps
    clipped = sum(each.people * each.y for each in evaluation.diagnostics.by_degree)
    evaluation = changed(evaluation, diagnostics=changed(evaluation.diagnostics, by_input={}))
    if scores["model"].metrics.get("mae", 0) * evaluation.held_out <= _MAX_MAE_RATIO * clipped:
        return evaluation

    def withheld(scored: WithScores) -> WithScores:
        return changed(scored, metrics={name: it for name, it in scored.metrics.items() if name != "mae"})

    note = "The mean error is withheld, since a few people dominate it. Train again to see it without them."
    scores = {who: withheld(each) for who, each in scores.items()}
    return changed(evaluation, scores=scores, for_gaps=gaps and withheld(gaps), notes=(*evaluation.notes, note))


def _without_people(evaluation: Evaluation, target: str, personal: Collection[str]) -> Evaluation:
    """Drops the tables by each `personal` property, and replaces its class and audit group names with numbers."""
    found, confusion = evaluation.diagnostics, evaluation.diagnostics.confusion
    by_size = [*(confusion.classes if confusion else ()), *evaluation.scores["model"].recall]
    names = _numbered(dict.fromkeys(by_size)) if target in personal else {}
    confusion = confusion and changed(confusion, classes=tuple(names.get(it, it) for it in confusion.classes))
    tables = {name: groups for name, groups in found.by_input.items() if name not in personal}
    note = f"The values of {', '.join(sorted(personal))} may be people, so they are not named here."
    return changed(
        evaluation,
        scores={
            who: changed(score, recall=dict(sorted((names.get(name, name), it) for name, it in score.recall.items())))
            for who, score in evaluation.scores.items()
        },
        positive_class=names.get(evaluation.positive_class or "", evaluation.positive_class),
        diagnostics=changed(found, confusion=confusion, by_input=tables),
        audits=tuple(_numbered_audit(it) if it.property in personal else it for it in evaluation.audits),
        notes=(*evaluation.notes, *[note] * bool(personal)),
    )


def _numbered(labels: Iterable[str]) -> dict[str, str]:
    named = (each for each in labels if each not in (POOLED, NOT_RECORDED))
    return {label: f"group {number}" for number, label in enumerate(named, 1)}


def _numbered_audit(audit: Audit) -> Audit:
    groups = sorted(audit.groups, key=lambda group: -group.error.value)
    names = {POOLED: POOLED, NOT_RECORDED: NOT_RECORDED} | _numbered(each.name for each in groups)

    def numbered(group: AuditGroup) -> AuditGroup:
        gap, against = group.adjusted_gap, group.against and names.get(group.against, POOLED)
        gap = gap and changed(gap, against=names.get(gap.against, POOLED))
        return changed(group, name=names[group.name], against=against, adjusted_gap=gap)

    return changed(audit, groups=tuple(map(numbered, groups)))
