"""The predictions that stand in Neo4j, beside the values that they are for."""

import hashlib
from collections.abc import Sequence

import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.matching import concerned
from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.pages import Ids
from kithgraph_cypher.query import query
from kithgraph_cypher.read.people import other_ends, read_people
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.read.schema import has_property, property_names


def read_predicted(db: Database, selection: Selection, columns: Sequence[str]) -> dict[str, tuple[pd.DataFrame, Ids]]:
    """By label, a frame of everyone by node id, and the ids of those whom the target is about.

    The frame has the key, `columns`, the target, and then its written properties, which are empty for anyone else.
    """
    target, labels = selection.target, selection.labels
    on_records = selection.records.names if selection.records else ()
    for name in columns:
        if not (any(has_property(db, label, name) for label in labels) or name in on_records):
            known = property_names(db, labels)
            raise ConfigError(f"No {' or '.join(labels)} has a property '{name}'. {near_miss(name, known)}")
    written = [output_name(target, suffix) for suffix in OUTPUT_SUFFIXES]
    chosen = [name for name in dict.fromkeys(columns) if name not in (selection.key, target, *written)]
    by = selection.forecast.by if selection.forecast and not selection.forecast.crossed else None
    chosen += [by] if by and by not in (*chosen, target) else []
    where = () if selection.people_query else selection.where
    stored = Selection(
        labels=labels,
        key=selection.key,
        target=target,
        features=(*chosen, *written),
        where=where,
        records=selection.records,
    )
    queried = _queried(db, selection) if selection.people_query else {}
    people = {}
    for label, (frame, ids) in read_people(db, stored).items():
        about = ids[concerned(frame, stored)]
        frame = frame[[*chosen, target, *written]].reset_index().set_axis(ids).astype(object)
        if (link := selection.link) and (link.context or link.single):
            frame[target] = other_ends(db, selection, ids)
        if queried:  # The query chooses the people, and may compute the target.
            about = queried[label].index[concerned(queried[label], selection)].intersection(ids).to_numpy()
            _take_computed(frame, queried[label], selection)
        frame.loc[~frame.index.isin(about), written] = None
        # A forecast is about those who were at risk.
        people[label] = frame, ids[frame[output_name(target, "_run")].notna()] if selection.forecast else about
    _require_one_run([frame for frame, _ in people.values()], target)
    return people


def read_as_exported(db: Database, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
    """The properties `names` of `label`, by key. A target that the user's own query computes is as it gives it."""
    if not names:
        return pd.DataFrame()
    first, *rest = names
    frame, ids = read_people(db, Selection(labels=(label,), key=key, target=first, features=tuple(rest)))[label]
    keys, frame = frame.index, frame.set_axis(ids)
    for selection in (run.selection for run in list_runs(db, labels=(label,), current=True)):
        if selection.people_query and selection.target in names:
            _take_computed(frame, _queried(db, selection)[label], selection)
    return frame.set_axis(keys)


def export_secret(db: Database) -> bytes:
    """The key of the marks in exports. It comes from the database's random id, so every client has it unasked."""
    return hashlib.sha256(db.read(query("identity"))[0]["id"].encode()).digest()


def _queried(db: Database, selection: Selection) -> dict[str, pd.DataFrame]:
    """By label, the rows of the user's own query, by node id."""
    people = read_people(db, selection.model_copy(update={"features": ()}))
    return {label: frame.set_axis(ids)[~pd.Index(ids).duplicated()] for label, (frame, ids) in people.items()}


def _take_computed(frame: pd.DataFrame, queried: pd.DataFrame, selection: Selection) -> None:
    """Put the target's values from the query in `frame`. Those whom the query leaves out keep their stored value."""
    if not (selection.link or selection.forecast):
        computed = queried[selection.target].astype(object).reindex(frame.index)
        frame[selection.target] = computed.where(frame.index.isin(queried.index), frame[selection.target])


def _require_one_run(frames: list[pd.DataFrame], target: str) -> None:
    runs = {run for frame in frames for run in frame[output_name(target, "_run")].dropna().unique()}
    if not runs:
        raise DataError(f"No one has a prediction of '{target}' any longer. Run `kithgraph predict` first.")
    if len(runs) > 1:
        raise DataError(
            f"The predictions of '{target}' come from {len(runs)} runs: one is writing now, or was cut short. "
            "Wait for it, or run `kithgraph predict`."
        )
