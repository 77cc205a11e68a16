"""A `GraphData` into Neo4j.

Everything is compared with what is stored before anything is written, and only differences are written. So loading
twice commits nothing the second time, and a load that was cut short is completed by the next. Nodes are joined by
element id and checked by key: no index is needed, and none is made.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.graph import Edges, GraphData
from kithgraph_core.imports import Empty
from kithgraph_core.naming import OWN_LABELS, STATE_LABEL
from kithgraph_core.progress import Progress, silent
from kithgraph_core.selection import Relation
from kithgraph_cypher.database import Database
from kithgraph_cypher.write.load_changes import Change, Effect
from kithgraph_cypher.write.load_doubts import Cells, TieDoubt
from kithgraph_cypher.write.load_nodes import NodePlan
from kithgraph_cypher.write.load_ties import TiePlan

LARGE_REMOVAL = 1 / 5
"""A month's changes seldom take away more of a property or a type of tie. A failed lookup or a wrong file does."""


class UnconfirmedError(DataError):
    """The load is sound, but changes what the user has not yet agreed to."""


@dataclass(frozen=True)
class Extras:
    """What files can say and a `GraphData` cannot."""

    tie_properties: Mapping[Relation, pd.DataFrame] = field(default_factory=dict)
    """A row for each of the relation's edges."""
    exclusive: Mapping[Relation, Mapping[int, str]] = field(default_factory=dict)
    """Relations that are given in full for each source, as by a manager column. By row, each has any such column
    whose cell is empty."""
    unlisted: Mapping[str, Collection[Hashable]] = field(default_factory=dict)
    """By label, the keys of stored nodes that have a row only because a tie names them."""
    cells: Cells = field(default_factory=Cells)
    tie_doubts: Mapping[Relation, Sequence[TieDoubt]] = field(default_factory=dict)
    empty: Empty | None = None
    """What an empty cell does to a stored value, if the user has said so."""


@dataclass(frozen=True)
class LoadCounts:
    people_created: int = 0
    people_kept: int = 0
    """Those who were stored already."""
    context_created: int = 0
    values_filled: int = 0
    values_changed: int = 0
    values_removed: int = 0
    ties_created: int = 0
    ties_kept: int = 0
    ties_changed: int = 0
    ties_removed: int = 0
    ties_repeated: int = 0
    absent: tuple[Any, ...] = ()
    """The keys of stored people whom the graph lacks."""


class LoadPlan:
    """How `graph` differs from the database. Making one writes nothing.

    With `update`, values are changed, a gap removes the stored value unless `extras` say to keep it, and the graph's
    relations replace the stored ones of its people. No node is ever deleted, and predictions are never touched. A
    weight is stored as `weight`.
    """

    def __init__(self, db: Database, graph: GraphData, extras: Extras, progress: Progress, *, update: bool) -> None:
        _check(graph)
        self._extras, self._update, keep = extras, update, extras.empty is Empty.keep
        nodes = {
            label: NodePlan(db, label, _key(graph, label), frame, extras.unlisted.get(label, ()))
            for label, frame in graph.nodes.items()
        }
        self._nodes, self._people = [*nodes.values()], [nodes[label] for label in graph.labels]
        self._ties = {
            tie: TiePlan(
                db,
                tie.type,
                nodes[tie.source],
                nodes[tie.target],
                edges,
                _details(edges, extras, tie),
                exclusive=tie in extras.exclusive,
                keep=keep,
            )
            for tie, edges in graph.edges.items()
        }
        for plan in self._nodes:
            plan.compare(progress, extras.cells if plan in self._people else Cells(), keep=keep)
        for tie, tie_plan in self._ties.items():
            tie_plan.compare(progress)
            if update:
                tie_plan.settle_stale(extras.exclusive.get(tie, {}))

    @property
    def changes(self) -> list[Change]:
        """What would happen to the values and ties of those who are stored, by column."""
        found = [*(plan.changes for plan in self._nodes), *(plan.changes for plan in self._ties.values())]
        return [change for changes in found for change in changes]

    @property
    def counts(self) -> LoadCounts:
        return _count(self._people, self._nodes, self._ties.values(), self._update)

    def elements(self, label: str) -> pd.Series:
        """The element id of each node of `label` by its key. It is None for a node that is yet to be written."""
        (plan,) = (each for each in self._nodes if each.label == label)
        elements = pd.Series(plan.elements, pd.Index(plan.keys, object), object)
        return elements[~elements.index.duplicated()]

    def check(self, *, confirmed: bool) -> None:
        """Stop if something stored would go that the graph does not clearly replace, or that is not agreed to."""
        doubts = [doubt for plan in self._nodes for doubt in plan.doubts]
        for tie, plan in self._ties.items():
            doubts += plan.doubts(self._extras.tie_doubts.get(tie, ()), removing=self._update)
        if doubts:
            raise DataError(
                f"Nothing was written: {len(doubts):,} of the stored values and ties would be removed or changed on "
                f"doubtful grounds. First, {min(doubts, key=lambda doubt: doubt.row)}"
            )
        if not confirmed and any(plan.has_unmarked_edits for plan in self._people):
            raise _unconfirmed(
                "This export has rows that do not show what was edited: it is from an earlier version or another "
                "database, or its marks were moved or removed. So these differences may set back later changes",
                [each for each in self.changes if each.effect is not Effect.KEPT],
                "Export again and edit that file, or apply them with --update --yes. --empty keep removes nothing.",
            )
        if not self._update:
            _refuse_changes(self._nodes, self._ties)
        elif not confirmed:
            if not self._extras.empty and (emptied := [it for it in self.changes if it.effect is Effect.EMPTIED]):
                advice = "Add --empty keep to leave them, or --empty remove. The answer is remembered."
                raise _unconfirmed("The file has empty cells where values are stored", emptied, advice)
            _refuse_large_removals([*self._nodes, *self._ties.values()])

    def write(self, progress: Progress) -> None:
        for tie_plan in self._ties.values() if self._update else ():
            tie_plan.delete_stale(progress)
        for plan in self._nodes:
            plan.write(progress)
        for tie_plan in self._ties.values():
            tie_plan.write(progress)


def load(db: Database, graph: GraphData, *, update: bool = False, progress: Progress = silent) -> LoadCounts:
    """Add a graph that was made in memory. A stored value that differs stops the load, unless `update` is set."""
    plan = LoadPlan(db, graph, Extras(), progress, update=update)
    plan.check(confirmed=True)
    plan.write(progress)
    return plan.counts


def _key(graph: GraphData, label: str) -> str:
    """Context nodes are keyed by their frame's index, under its name if it has one."""
    return graph.key if label in graph.labels else graph.nodes[label].index.name or graph.key


def _check(graph: GraphData) -> None:
    for label, frame in graph.nodes.items():
        if label in (*OWN_LABELS, STATE_LABEL):
            raise ConfigError(f"The label '{label}' is Kithgraph's own. Choose another.")
        GraphData(_key(graph, label), (label,), {label: frame[[]]}, {}).canonical()  # refuses bad keys


def _details(edges: Edges, extras: Extras, tie: Relation) -> pd.DataFrame:
    if tie in extras.tie_properties:
        return extras.tie_properties[tie]
    details = pd.DataFrame(index=range(len(edges.source))) if edges.details is None else edges.details
    return details if edges.weight is None else details.assign(weight=edges.weight)


def _unconfirmed(cause: str, changes: list[Change], advice: str) -> UnconfirmedError:
    counts = ", ".join(f"{each.number:,} of '{each.column}' {each.effect}" for each in changes)
    examples = " ".join(f"In '{each.column}': {'; '.join(each.examples)}." for each in changes)
    return UnconfirmedError(f"{cause}: {counts}. Nothing was written. {advice}", private=examples)


def _refuse_changes(nodes: Collection[NodePlan], ties: dict[Relation, TiePlan]) -> None:
    found = []
    for verb, effects in (("change", [Effect.CHANGED]), ("remove", [Effect.REMOVED, Effect.EMPTIED])):
        if total := _by_column(nodes, *effects):
            names = ", ".join(f"{count:,} of '{name}'" for name, count in total.most_common(5))
            found.append(f"{verb} {total.total():,} of the stored values ({names}{', …' if len(total) > 5 else ''})")
    for tie, plan in ties.items():
        if plan.changed:
            found.append(f"change the properties of {plan.changed:,} of the {tie.type} ties")
        if displaced := plan.displaced:
            found.append(f"give a second {tie.type} tie to {displaced:,} of the people who have one")
    if found:
        raise UnconfirmedError(
            f"This import would {' and '.join(found)}. Nothing was written. Add --update to apply it."
        )


def _refuse_large_removals(plans: Sequence[NodePlan | TiePlan]) -> None:
    large = [each for plan in plans for each in plan.removals() if each.removed > LARGE_REMOVAL * each.stored]
    if large:
        listed = " and ".join(f"{each.removed:,} of the {each.stored:,} {each.what}" for each in large)
        raise UnconfirmedError(
            f"This import would remove {listed}, which is more than a fifth. Nothing was written. "
            "Check the file, and add --yes if that is meant."
        )


def _by_column(nodes: Collection[NodePlan], *effects: Effect) -> Counter[str]:
    return sum((plan.changes.by_column(*effects) for plan in nodes), Counter())


def _count(people: list[NodePlan], nodes: Collection[NodePlan], ties: Collection[TiePlan], update: bool) -> LoadCounts:
    return LoadCounts(
        people_created=sum(len(plan.new) for plan in people),
        people_kept=sum(int((plan.is_listed & plan.is_stored).sum()) for plan in people),
        context_created=sum(len(plan.new) for plan in nodes if plan not in people),
        values_filled=_by_column(nodes, Effect.FILLED).total(),
        values_changed=_by_column(nodes, Effect.CHANGED).total(),
        values_removed=_by_column(nodes, Effect.REMOVED, Effect.EMPTIED).total(),
        ties_created=sum(plan.created for plan in ties),
        ties_kept=sum(plan.kept for plan in ties),
        ties_changed=sum(plan.changed for plan in ties),
        ties_removed=sum(plan.stale for plan in ties) if update else 0,
        ties_repeated=sum(plan.repeats for plan in ties),
        absent=tuple(key for plan in people for key in plan.absent),
    )
