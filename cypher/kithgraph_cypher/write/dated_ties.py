"""Dated ties, such as to a manager. The present one has the plain type, so that today's queries find only that."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kithgraph_core.errors import DataError
from kithgraph_core.forecast import today
from kithgraph_core.history import EVER, ROW, SNAPSHOT, UNDATED, UNLISTED, Cells, History, day_numbers
from kithgraph_core.naming import FORMERLY
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids, in_pages
from kithgraph_cypher.query import query
from kithgraph_cypher.write.load_values import expect
from kithgraph_cypher.write.states import PEOPLE, as_texts

_SAME = ["person", "key", "since", "until"]


class DatedTies:
    """The stored ties of one type, from the people with the node `ids` to nodes of `label`, which go by their `key`."""

    def __init__(self, db: Database, kind: str, label: str, key: str, people: Any, ids: Ids) -> None:
        self._db, self.kind, self.label = db, kind, label
        text = query("history/ties", type=kind, former=FORMERLY + kind, label=label)
        pages = in_pages(lambda page: db.read(text, page=ids[page].tolist(), key=key)[0]["ties"], len(ids))
        columns = ["person", "id", "key", "since", "until", "former", "more"]
        ties = pd.DataFrame([tie for page in pages for tie in page], columns=columns, dtype=object).dropna(subset="key")
        self._stored = ties.assign(
            person=people[pd.Index(ids).get_indexer(ties["person"])],
            since=day_numbers(ties["since"], "since"),
            until=np.where(ties["former"].astype(bool), day_numbers(ties["until"], "until"), EVER),
        ).sort_values(["person", "until"], ignore_index=True)
        self._present = self._stored[self._stored["until"] == EVER]
        if several := int(self._present["person"].duplicated().sum()):
            raise DataError(
                f"A dated link is to one {label} at a time, but {several:,} stored {kind} ties are someone's second. "
                "Link that column as another type."
            )
        self.created, self._gone = self._stored.iloc[:0], self._stored.iloc[:0]

    def present(self, people: int) -> pd.Series:
        """The key at the other end of each person's present tie."""
        return self._present.set_index("person")["key"].reindex(range(people))

    def among(self, rows: History) -> History:
        """Gives the stored `rows`, in which each that gave such a tie now has the key at its other end."""
        stored = self._stored
        ends = History.in_order(rows.people, stored["person"], stored["until"].clip(upper=EVER), ROW, {})
        tie = np.maximum(
            ends.last_row(ends.day >= 0, rows.person, rows.day) + 1, np.searchsorted(ends.person, rows.person)
        )
        keys = Cells.of(stored["key"])
        gave = (rows.having([self.kind]).cells[self.kind].codes >= 0) & (np.append(ends.person, -1)[tie] == rows.person)
        codes = np.where(gave, np.append(keys.codes, UNLISTED)[tie], UNLISTED).astype(np.int32)
        return replace(rows, cells=rows.cells | {self.kind: keys._replace(codes=codes)})

    def plan(self, rows: History, present: pd.Series) -> None:
        """Works out the ties that `rows` imply. `present` has each person's key today, which no row may give."""
        codes = rows.cells[self.kind].codes
        starts = np.flatnonzero((codes >= 0) & (codes != rows.carried(self.kind)))
        wanted = pd.DataFrame(
            {"person": rows.person[starts], "key": rows.values_at(self.kind, starts), "since": rows.day[starts]}
        )
        wanted["until"] = wanted.groupby("person")["since"].shift(-1, fill_value=EVER)
        # A tie that was stored before its first row keeps the start that it had. Before a snapshot, that may be none.
        first = wanted[["person"]].join(self._stored.drop_duplicates("person").set_index("person"), on="person")
        is_older = (first["since"] < wanted["since"]) & ((first["since"] > UNDATED) | (rows.kind[starts] == SNAPSHOT))
        is_older |= wanted["since"] == UNDATED
        is_older &= ~wanted["person"].duplicated() & (first["key"] == wanted["key"])
        wanted["since"] = wanted["since"].mask(is_older, first["since"]).astype(np.int64)
        # A present tie that the rows do not give is newer than they are, and stays as it is.
        is_outdated = (wanted["until"] == EVER) & (wanted["key"] != present.to_numpy()[wanted["person"]])
        ended = wanted[["person"]].join(
            self._stored[self._stored["until"] < EVER].groupby("person")["until"].max(), on="person"
        )["until"]
        until = ended.where(ended > wanted["since"], np.maximum(today().toordinal(), wanted["since"] + 1))
        wanted["until"] = wanted["until"].mask(is_outdated, until).astype(np.int64)
        stays = (self._stored["until"] == EVER) & self._stored["person"].isin(wanted["person"][is_outdated])
        stored = self._stored[self._stored["person"].isin(wanted["person"]) & ~stays]
        ours, theirs = (pd.MultiIndex.from_frame(each[_SAME]) for each in (wanted, stored))
        more = stored.dropna(subset="more").drop_duplicates(["person", "key"], keep="last")[["person", "key", "more"]]
        self.created, self._gone = wanted[~ours.isin(theirs)].merge(more, how="left"), stored[~theirs.isin(ours)]

    def write(self, sources: NDArray[np.object_], targets: pd.Series) -> None:
        """`sources` has people's element ids, and `targets` those of the other ends, by key."""
        text, new, gone = (
            query("history/write_ties", type=self.kind, former=FORMERLY + self.kind),
            self.created,
            self._gone,
        )
        ties = pd.DataFrame(
            {
                "source": sources[new["person"].to_numpy(np.intp)],
                "target": targets.reindex(new["key"]).to_numpy(),
                "since": as_texts(new["since"].to_numpy(np.int64)),
                "until": as_texts(new["until"].replace(EVER, UNDATED).to_numpy(np.int64)),
                "more": [each if isinstance(each, dict) else {} for each in new["more"]],
            },
            dtype=object,
        ).to_numpy()
        people = np.union1d(new["person"], gone["person"])
        for start in range(0, len(people), 4 * PEOPLE):  # One at a time, since many people's ties lock one manager.
            span = people[start], people[start : start + 4 * PEOPLE][-1] + 1
            part, old = (
                ties[slice(*new["person"].searchsorted(span))],
                gone.iloc[slice(*gone["person"].searchsorted(span))],
            )
            removed = [[sources[person], tie] for person, tie in zip(old["person"], old["id"], strict=True)]
            expect(self._db.write(text, gone=removed, ties=part.tolist())[0]["done"], len(part))
