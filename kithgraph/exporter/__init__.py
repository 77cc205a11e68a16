"""The predictions in Neo4j as a CSV, Excel or Parquet file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph.exporter.formats import WRITERS
from kithgraph.importer.formats import read_grid
from kithgraph_core.errors import ConfigError, KithError
from kithgraph_core.home import write_private
from kithgraph_core.naming import is_output, output_name
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.export import read_predicted
from kithgraph_cypher.read.runs import current_run


class Exported(NamedTuple):
    target: str
    people: int
    estimated: int


def check_destination(path: Path) -> None:
    """An export replaces an earlier export, and no other file."""
    if path.suffix.lower() not in WRITERS:
        raise ConfigError(f"An export is a {', '.join(WRITERS)} file, not '{path.name}'. Give it one of those endings.")
    if path.exists() and path.stat().st_size and not _is_export(path):
        raise ConfigError(f"{path} exists and is not an earlier export. Choose another name, or delete it first.")


def export(
    db: Database, path: Path, target: str | None = None, labels: tuple[str, ...] = (), columns: Sequence[str] = ()
) -> Exported:
    """Write a row for each person, in one step, for the owner's eyes only."""
    check_destination(path)
    selection = current_run(db, target, labels).selection
    frames = read_predicted(db, selection, columns)
    table = _table({label: frames[label] for label in frames if label in (labels or frames)}, selection)
    try:
        write_private(path, WRITERS[path.suffix.lower()](table))
    except OSError as error:
        raise ConfigError(
            f"Cannot write {path}: {error.strerror}. Close it if it is open, or choose another."
        ) from None
    return Exported(selection.target, len(table), int(table.iloc[:, -1].eq("estimated").sum()))


def _is_export(path: Path) -> bool:
    def is_ours(row: Sequence[object]) -> bool:
        return any(is_output(str(name)) for name in row) and str(row[-1]).rstrip("_").endswith("_status")

    try:
        return is_ours(read_grid(path, is_ours, None, "utf-8").header)
    except KithError:
        return False


def _table(frames: dict[str, pd.DataFrame], selection: Selection) -> pd.DataFrame:
    """Cells are Python objects, so that no column's type is widened on the way to the file."""
    target, parts = selection.target, []
    for label, frame in frames.items():
        part = frame.astype(object).set_axis(frame.index.astype(object)).reset_index()
        part = part.iloc[_order(frame.index)]
        if len(selection.labels) > 1:
            part.insert(0, _free("label", part), label)
        parts.append(part)
    table = pd.concat(parts, ignore_index=True).astype(object)
    unused = [output_name(target, suffix) for suffix in ("_low", "_high", "_confidence", "_set", "_probability")]
    table = table.drop(columns=[name for name in unused if table[name].isna().all()] + [output_name(target, "_run")])
    known = table[target].map(lambda value: not _is_gap(value)).astype(bool)
    status = np.select([known, table[output_name(target)].notna()], ["known", "estimated"], "missing")
    table[_free(f"{target}_status", table)] = status
    table = table.astype(object)
    return table.where(table.notna(), None)


def _order(keys: pd.Index) -> list[int]:
    """By key: numbers, then anything else by its spelling."""
    ranks = [(0, key, "") if isinstance(key, int) else (1, 0, str(key)) for key in keys.tolist()]
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def _is_gap(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return bool(pd.isna(value) is True or (isinstance(value, float) and not np.isfinite(value)))


def _free(name: str, table: pd.DataFrame) -> str:
    return _free(f"{name}_", table) if name in table else name
