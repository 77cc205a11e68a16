"""Writing predictions back, and taking them away."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from kithgraph_core.errors import DataError
from kithgraph_core.graph import GraphData
from kithgraph_core.naming import OUTPUT_SUFFIXES, output_name
from kithgraph_core.predictions import Predictions
from kithgraph_core.run import RUN_ID
from kithgraph_cypher.pages import Ids, in_pages
from kithgraph_cypher.query import query
from kithgraph_cypher.read.outputs import claims
from kithgraph_cypher.write.lock import Lock

PAGE = 5_000  # people a transaction, which must end well within the lock's lease
_SHAPES = {
    "numbers": {"value", "low", "high", "mean", "unfamiliar"},
    "classes": {"value", "confidence", "set", "probability", "unfamiliar"},
}
"""The columns that have a query of their own."""


def write_predictions(lock: Lock, graph: GraphData, predictions: Predictions, run_id: str) -> int:
    """Stamp each person who is still where they were read, and say how many were. It can be repeated."""
    target = predictions.target
    names = {suffix[1:] or "value": output_name(target, suffix) for suffix in OUTPUT_SUFFIXES}
    frames = {label: frame for label, frame in predictions.frames.items() if len(frame)}
    for label, frame in frames.items():
        if unlisted := {*frame} - {*names.values()}:
            raise DataError(f"'{min(unlisted)}' could never be cleared, since OUTPUT_SUFFIXES lacks its suffix.")
        lacking = _unwritable(frame[names["value"]]).any() and not predictions.optional
        if lacking or not frame.index.isin(graph.nodes[label].index).all():
            raise DataError(f"The model did not give every {label} a finite '{target}', so nothing was written.")
    _claim(lock, target, {names["run"], *(name for frame in frames.values() for name in frame)})
    return sum(_write(lock, graph, label, frame, names, run_id) for label, frame in frames.items())


def remove_predictions(lock: Lock, ids: Ids, names: Collection[str], spare: Collection[str] = ()) -> int:
    """Remove `names` from those of the nodes `ids` that bear our stamp, unless it is in `spare`."""
    text = query("predictions/remove", run=output_name(lock.target, "_run"))
    given = {"pattern": RUN_ID, "spare": [*spare], "nulls": dict.fromkeys(names)}
    return sum(in_pages(lambda page: lock.write(text, page=ids[page].tolist(), **given)[0][0], len(ids), PAGE))


def _claim(lock: Lock, target: str, names: set[str]) -> None:
    """Record that `names` are ours. They stay so until `clear`, since other labels may still have them."""
    claimed = {*claims(lock.db).get(target, ())}
    if not names <= claimed:
        lock.write(query("lock/claim"), name=target, properties=sorted(claimed | names))


def _write(lock: Lock, graph: GraphData, label: str, frame: pd.DataFrame, names: dict[str, str], run_id: str) -> int:
    present = {part for part, name in names.items() if name in frame}
    file, parts = next(((file, parts) for file, parts in _SHAPES.items() if present <= parts), ("any", present))
    text = query(f"predictions/{file}", label=label, key=graph.key, **names)
    # In the order of ids, so that two targets that are written at once take the nodes' locks in the same order.
    # The highest come first, since they are mostly the newest people, who have no prediction yet.
    ids = np.asarray(graph.element_ids[label], np.int64)[graph.nodes[label].index.get_indexer(frame.index)]
    order = np.argsort(-ids)
    ids, frame = ids[order], frame.iloc[order]
    columns = {part: _writable(frame[names[part]]) for part in present}
    columns |= {"ids": ids, "keys": frame.index.to_numpy()}
    # What an earlier model of the other kind wrote goes in the same transaction.
    outdated = {*claims(lock.db)[lock.target]} - {names[part] for part in (*parts, "run")}
    remove = query("predictions/remove", run=names["run"])

    def page(rows: slice) -> int:
        given: dict[str, Any] = dict.fromkeys(parts) | {part: each[rows].tolist() for part, each in columns.items()}
        if file == "any":
            given["rows"] = pd.DataFrame({names[part]: given.pop(part) for part in parts}, dtype=object).to_dict(
                "records"
            )

        def work(tx: Any) -> int:
            written = tx.run(text, given, run=run_id).single()["written"]
            if outdated:
                tx.run(remove, page=given["ids"], pattern=run_id, spare=[], nulls=dict.fromkeys(outdated)).consume()
            return int(written)

        return lock.transaction(work)

    return sum(in_pages(page, len(ids), PAGE))


def _unwritable(column: pd.Series) -> Any:
    return (
        ~np.isfinite(column.to_numpy(float, na_value=np.nan)) if column.dtype.kind == "f" else column.isna().to_numpy()
    )


def _writable(column: pd.Series) -> Any:
    """The values, with null for a NaN or an endless bound."""
    gaps = _unwritable(column)
    return np.where(gaps, None, column.to_numpy(object)) if gaps.any() else column.to_numpy()
