"""Storing a history as states. A state holds only what changed, and a row that repeats it only adds a day to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.history import EMPTY, UNDATED, UNLISTED, History, Numbers, moments
from kithgraph_core.naming import STATE_LABEL
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import in_pages, node_count
from kithgraph_cypher.query import query
from kithgraph_cypher.read.history import EPOCH, SOURCES, States
from kithgraph_cypher.write.load_values import expect, values_of

PEOPLE = 500  # a transaction, which a small heap holds even if each has years of states
_UNSAID, _LINKED = -3, -4  # the codes of a cell that the earlier states imply, and of one that is stored as a tie


@dataclass(frozen=True)
class Compressed:
    """The states of a history. The values of `links` are stored as ties, so a state only says that it gave one."""

    rows: History
    links: frozenset[str]

    @cached_property
    def starts(self) -> Numbers:
        """The first row of each state."""
        is_new = self.rows.first_rows | (np.diff(self.rows.kind, prepend=-1) != 0)
        is_new |= np.append(False, self.rows.day[:-1] == UNDATED)[: len(is_new)]
        for name, (codes, _) in self.rows.cells.items():
            is_new |= np.diff(codes >= 0 if name in self.links else codes, prepend=0) != 0
        return np.flatnonzero(is_new)

    @cached_property
    def ends(self) -> Numbers:
        return np.append(self.starts[1:], len(self.rows.day))[: len(self.starts)]

    @cached_property
    def said(self) -> dict[str, NDArray[np.int32]]:
        """By property, the code that each state stores."""
        found = {}
        for name, (codes, _) in self.rows.cells.items():
            is_implied = codes < 0 if name in self.links else codes == self.rows.carried(name)
            found[name] = np.where(is_implied, _UNSAID, _LINKED if name in self.links else codes)[self.starts]
        return found

    def outline(self) -> pd.DataFrame:
        """A hash of what each state says, and one of the days that repeat it, by the `moments` at which it begins."""
        rows, starts = self.rows, self.starts
        content = pd.util.hash_pandas_object(pd.DataFrame({"": rows.kind[starts], **self.said}), index=False)
        days = np.append(np.uint64(0), pd.util.hash_array(np.ascontiguousarray(rows.day)).cumsum())
        columns = {"content": content.to_numpy(), "days": days[self.ends] - days[starts]}
        return pd.DataFrame(columns, moments(rows.person[starts], rows.day[starts]))

    def again(self, state: int) -> list[str | None] | None:
        return as_texts(self.rows.day[self.starts[state] + 1 : self.ends[state]]) or None


class StatePlan:
    """How the states of `after` differ from the `stored` ones. `before` has their rows, coded as in `after`."""

    def __init__(self, stored: States, before: History, after: History, links: frozenset[str]) -> None:
        self._states = Compressed(after, links)
        new, old = self._states.outline(), Compressed(before, links).outline()
        ids = pd.Series(stored.ids, moments(stored.person, stored.since))
        ids = ids[~ids.index.duplicated()]
        is_kept, is_whole = (
            pd.MultiIndex.from_arrays([new.index, *new[names].to_numpy().T]).isin(
                pd.MultiIndex.from_arrays([old.index, *old[names].to_numpy().T])
            )
            & new.index.isin(ids.index)
            for names in (["content"], ["content", "days"])
        )
        self.created, self._repeated = np.flatnonzero(~is_kept), np.flatnonzero(is_kept & ~is_whole)
        self._repeated_ids = ids[new.index[self._repeated]].to_numpy()
        is_gone = ~np.isin(stored.ids, ids[new.index[is_kept]])
        self._gone, self._gone_people = stored.ids[is_gone], stored.person[is_gone]

    def write(self, db: Database, label: str, elements: NDArray[np.object_], chosen: NDArray[np.bool_]) -> None:
        """Writes the states of the `chosen` people. `elements` has everyone's element id."""
        states, text = self._states, query("history/write_states")
        person, order = states.rows.person[states.starts], np.argsort(self._gone_people, kind="stable")
        owners = person[self.created], person[self._repeated], self._gone_people[order]
        people = np.flatnonzero(chosen & (np.bincount(np.concatenate(owners), minlength=len(chosen)) > 0))
        levels = {
            name: [value for (value,) in values_of(its.to_frame(), np.arange(len(its)))]
            for name, (_, its) in states.rows.cells.items()
            if name not in states.links and len(people)
        }

        def page(part: slice) -> None:
            spans = (np.arange(*np.searchsorted(each, [people[part][0], people[part][-1] + 1])) for each in owners)
            created, repeated, gone = (span[chosen[each[span]]] for span, each in zip(spans, owners, strict=True))
            new = self.created[created]
            again = map(states.again, self._repeated[repeated])
            (result,) = db.write(
                text,
                label=label,
                gone=self._gone[order[gone]].tolist(),
                repeated=[*map(list, zip(self._repeated_ids[repeated].tolist(), again, strict=True))],
                people=elements[person[new]].tolist(),
                since=as_texts(states.rows.day[states.starts[new]]),
                **self._maps(new, levels),
            )
            expect(result["done"], len(new))

        in_pages(page, len(people), PEOPLE)

    def _maps(self, new: Numbers, levels: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """The properties of the `new` states' nodes, and of their relationships."""
        states, sources = self._states, {kind: name for name, kind in SOURCES.items()}
        values: list[dict[str, Any]] = [{} for _ in new]
        marks: list[dict[str, Any]] = [{} for _ in new]
        for name, said in states.said.items():
            codes = said[new]
            for at, code in zip(np.flatnonzero(codes >= 0).tolist(), codes[codes >= 0].tolist(), strict=True):
                values[at][name] = levels[name][code]
            for mark, code in (("empty", EMPTY), ("unlisted", UNLISTED), ("linked", _LINKED)):
                for at in np.flatnonzero(codes == code).tolist():
                    marks[at].setdefault(mark, []).append(name)
        kinds = states.rows.kind[states.starts[new]]
        for at in np.flatnonzero((kinds > 0) | (states.ends[new] > states.starts[new] + 1)).tolist():
            marks[at] |= {"source": sources[kinds[at]], "again": states.again(new[at])}
        return {"values": values, "marks": [each or None for each in marks]}


def delete_orphans(db: Database) -> int:
    """Deletes the states of people who have been deleted, and says how many there were."""
    count = 0
    while node_count(db, STATE_LABEL) and (deleted := db.write(query("history/orphans"), limit=10 * PEOPLE)[0][0]):
        count += deleted
    return count


def as_texts(days: Numbers) -> list[str | None]:
    """Each day as Cypher reads a date, or None for `UNDATED`."""
    return [
        *np.where(days == UNDATED, np.full(1, None), (days - EPOCH).astype("datetime64[D]").astype(str).astype(object))
    ]
