"""Loading dated rows into Neo4j. All is compared with what is stored first, and only the differences are written."""

from collections.abc import Iterator
from datetime import date

import numpy as np
import pandas as pd

from kithgraph.importer.dated import DatedFile
from kithgraph.importer.history import Merge
from kithgraph_core.forecast import today
from kithgraph_core.graph import GraphData
from kithgraph_core.history import ABSENCE, SNAPSHOT, UNDATED, History, day_numbers, moments
from kithgraph_core.imports import Empty
from kithgraph_core.progress import Progress
from kithgraph_core.selection import Selection
from kithgraph_core.staff import Stays
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.history import read_states, state_names
from kithgraph_cypher.read.people import read_people
from kithgraph_cypher.read.schema import property_names
from kithgraph_cypher.write.dated_ties import DatedTies
from kithgraph_cypher.write.load import LARGE_REMOVAL, Extras, LoadPlan, UnconfirmedError
from kithgraph_cypher.write.states import StatePlan

USUAL_EXIT = "exit_date"
_IN_A_PANEL = 10  # people a day, on average: with so many, rows are a census of each day, and not people's own changes


class HistoryPlan:
    """How the history, the nodes and the dated ties would change with the rows of `file`. Making one writes nothing."""

    def __init__(self, db: Database, file: DatedFile, end: str | None, progress: Progress, *, update: bool) -> None:
        rows = file.rows
        ((self._label, keys),), self._db, self._links = rows.people.items(), db, file.links
        self._snapshot = int(rows.day[0]) if rows.kind[0] == SNAPSHOT else None
        progress("Reading the stored history")
        on_nodes, (in_states, linked) = property_names(db, (self._label,)), state_names(db, self._label)
        names = [name for name in dict.fromkeys((*rows.cells, *in_states)) if name not in file.links]
        stays = Stays.among({*names, *on_nodes}, end or None)
        stays = Stays.among({*names, *on_nodes, end or USUAL_EXIT}, end or next(iter(stays.exits), USUAL_EXIT))
        wanted = [name for name in dict.fromkeys((*names, *stays.names)) if name in on_nodes]
        reading = Selection(labels=(self._label,), key=file.key, target=USUAL_EXIT, features=tuple(wanted))
        nodes, ids = read_people(db, reading)[self._label]
        places = keys.get_indexer(nodes.index.astype(object))
        is_first = (places >= 0) & ~pd.Index(places).duplicated()
        places, ids, nodes = places[is_first], ids[is_first], nodes.loc[is_first, wanted].astype(object)
        nodes = nodes.set_axis(places).reindex(range(len(keys)))
        self._is_stored = np.isin(rows.everyone, places)

        states = read_states(db, {self._label: (keys[places], ids)}, in_states, linked)
        stored = states.rows.of_people(rows.people)
        self._ties = [DatedTies(db, kind, *other, places, ids) for kind, other in file.links.items()]
        for ties in self._ties:
            stored = ties.among(stored)
            nodes[ties.kind] = ties.present(len(keys))
        links = frozenset((*file.links, *linked))
        merge = Merge(stored, rows, nodes, self._is_stored, stays, links, self._snapshot, update)
        after, values = merge.result()
        before = after.taken(after.day < 0).joined(stored)  # with the codes of `after`
        self._states = StatePlan(states._replace(person=places[states.person]), before, after, links)
        for ties in self._ties:
            ties.plan(after, values[ties.kind])
        values = values.drop(columns=[*links], errors="ignore")
        self.values = values.set_axis(keys.rename(file.key))
        self.nodes = self._node_plan(file, after, progress)
        self._corrections = 0 if update or self._snapshot else merge.corrections()
        self._staff, self._left, self._back = _movements(nodes, values, stays.exits[0], self._is_stored, after)
        self.notes = [*self._notes(file, merge.standing, stays.exits[0])]

    def check(self, *, confirmed: bool) -> None:
        if self._corrections:
            raise UnconfirmedError(
                f"This import would change {self._corrections:,} values that are stored for the same people and days. "
                "Nothing was written. Add --update to apply it."
            )
        if self._snapshot and self._left > LARGE_REMOVAL * self._staff and not confirmed:
            raise UnconfirmedError(
                f"This snapshot would have {self._left:,} of the {self._staff:,} staff leave, which is more than a "
                "fifth. Nothing was written. Check that the file has everyone, and add --yes if that is meant."
            )

    def write(self, progress: Progress) -> None:
        """A stored person's states go first, since they keep the values that the node is about to lose."""
        keys = self.values.index
        for chosen in (self._is_stored, ~self._is_stored):
            progress("Writing the history")
            self._states.write(self._db, self._label, self.nodes.elements(self._label)[keys].to_numpy(), chosen)
            if chosen is self._is_stored:
                self.nodes.write(progress)
        for ties in self._ties:
            progress(f"Writing dated {ties.kind} ties")
            ties.write(self.nodes.elements(self._label)[keys].to_numpy(), self.nodes.elements(ties.label))

    def _node_plan(self, file: DatedFile, rows: History, progress: Progress) -> LoadPlan:
        frames = {self._label: self.values[np.isin(rows.everyone, rows.person)]}
        for kind, (label, key) in file.links.items():
            if label != self._label:
                names = pd.Index(rows.cells[kind].levels, object, name=key)
                frames[label] = pd.DataFrame(
                    index=names.union(frames[label].index, sort=False) if label in frames else names
                )
        graph = GraphData(file.key, (self._label,), frames, {})
        return LoadPlan(self._db, graph, Extras(empty=Empty.remove), progress, update=True)

    def _notes(self, file: DatedFile, standing: dict[str, int], exit_name: str) -> Iterator[str]:
        rows = file.rows
        ties = sum(len(each.created) for each in self._ties)
        yield f"History: {len(rows.day):,} rows gave {len(self._states.created):,} new states and {ties:,} dated ties."
        if self._snapshot and (self._left or self._back):
            yield f"Left, and given an '{exit_name}': {self._left:,}. Came back: {self._back:,}."
        if same_day := int((np.diff(moments(rows.person, rows.day)) == 0).sum()):
            yield f"Rows on the same day as another of that person: {same_day:,}. The later in the file counts."
        if standing:
            listed = ", ".join(f"{count:,} of '{name}'" for name, count in standing.items())
            yield f"Kept stored values that may be newer than the latest rows: {listed}. --update takes the rows'."
        last, is_panel = rows.day.max(), len(rows.day) > _IN_A_PANEL * len(np.unique(rows.day))
        lacking = len(np.unique(rows.person)) - len(np.unique(rows.person[rows.day == last]))
        is_census = is_panel and 2 * (rows.day == last).sum() >= np.unique(rows.day, return_counts=True)[1].max()
        if not self._snapshot and is_census and lacking and exit_name not in rows.cells:
            yield (
                f"{lacking:,} people have no row on {date.fromordinal(last)}, and count as staff. If they have left, "
                "load each day with --snapshot."
            )


def _movements(
    before: pd.DataFrame, after: pd.DataFrame, name: str, is_stored: np.ndarray, rows: History
) -> tuple[int, int, int]:
    """Counts the stored staff, those of them whom an absence makes leavers, and the leavers who come back."""
    old, new = (day_numbers(each[name], name) if name in each else np.zeros(len(each)) for each in (before, after))
    is_staff = is_stored & ((old == UNDATED) | (old > max(today().toordinal(), rows.day.max())))
    is_absent = np.append(rows.kind, 0)[rows.last_row(rows.day >= 0, rows.everyone)] == ABSENCE
    return int(is_staff.sum()), int((is_staff & is_absent).sum()), int((is_stored & ~is_staff & (new == UNDATED)).sum())
