"""The predictions that stand in Neo4j, beside the values that they are for."""

from collections.abc import Sequence

import pandas as pd

from kithgraph_core.errors import ConfigError, DataError, near_miss
from kithgraph_core.matching import concerned
from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.people import other_ends, read_people
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.read.schema import has_property, property_names


def read_predicted(db: Database, selection: Selection, columns: Sequence[str]) -> dict[str, pd.DataFrame]:
    """By label, those whom the target is about, by key: `columns`, the target, then each of its written properties."""
    target, labels = selection.target, selection.labels
    for name in columns:
        if not any(has_property(db, label, name) for label in labels):
            known = property_names(db, labels)
            raise ConfigError(f"No {' or '.join(labels)} has a property '{name}'. {near_miss(name, known)}")
    written = [output_name(target, suffix) for suffix in OUTPUT_SUFFIXES]
    chosen = [name for name in dict.fromkeys(columns) if name not in (selection.key, target, *written)]
    chosen += [by] if selection.forecast and (by := selection.forecast.by) and by not in (*chosen, target) else []
    where = () if selection.people_query else selection.where
    stored = Selection(labels=labels, key=selection.key, target=target, features=(*chosen, *written), where=where)
    people = read_people(db, stored)
    if (link := selection.link) and (link.context or link.single):
        for frame, ids in people.values():
            frame[target] = other_ends(db, selection, ids)
    frames = {
        label: frame[[*chosen, target, *written]][concerned(frame, stored)] for label, (frame, _) in people.items()
    }
    if selection.people_query:  # it chooses the people, and may compute the target
        for label, (frame, ids) in read_people(db, selection.model_copy(update={"features": ()})).items():
            rows = pd.Index(people[label][1]).get_indexer(ids)
            kept = (rows >= 0) & concerned(frame, selection)
            frames[label] = frames[label].iloc[rows[kept]].copy()
            if not (link or selection.forecast):
                frames[label][target] = frame[target].array[kept]
    _require_one_run(frames, target)
    if selection.forecast:  # It is about those who were at risk.
        return {label: frame[frame[output_name(target, "_run")].notna()] for label, frame in frames.items()}
    return frames


def read_as_exported(db: Database, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
    """The properties `names` of `label`, by key. A target that the user's own query computes is as it gives it."""
    if not names:
        return pd.DataFrame()
    first, *rest = names
    frame, ids = read_people(db, Selection(labels=(label,), key=key, target=first, features=tuple(rest)))[label]
    for selection in (run.selection for run in list_runs(db, labels=(label,), current=True)):
        if selection.people_query and selection.target in names and not (selection.link or selection.forecast):
            computed, found = read_people(db, selection.model_copy(update={"features": ()}))[label]
            frame[selection.target] = computed[selection.target].astype(object).set_axis(found).reindex(ids).to_numpy()
    return frame


def _require_one_run(frames: dict[str, pd.DataFrame], target: str) -> None:
    runs = {run for frame in frames.values() for run in frame[output_name(target, "_run")].dropna().unique()}
    if not runs:
        raise DataError(f"No one has a prediction of '{target}' any longer. Run `kithgraph predict` first.")
    if len(runs) > 1:
        raise DataError(
            f"The predictions of '{target}' come from {len(runs)} runs: one is writing now, or was cut short. "
            "Wait for it, or run `kithgraph predict`."
        )
