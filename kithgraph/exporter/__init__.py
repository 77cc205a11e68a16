"""The predictions in Neo4j as a CSV, Excel or Parquet file."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kithgraph.exporter.about import about, number_formats
from kithgraph.exporter.comparison import compared
from kithgraph.exporter.formats import as_csv, as_parquet
from kithgraph.exporter.marks import MARK, Mark
from kithgraph.exporter.totals import Totals, totals_sheet
from kithgraph.exporter.workbook import as_workbook
from kithgraph_core.errors import ConfigError
from kithgraph_core.forecast import Expected
from kithgraph_core.groups import POOLED, group_names, pooled
from kithgraph_core.home import home, write_private
from kithgraph_core.matching import among, spelled
from kithgraph_core.naming import GROUP_SUFFIXES, OUTPUT_SUFFIXES, is_output, output_name
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.export import export_secret, read_predicted
from kithgraph_cypher.read.names import StoredNames
from kithgraph_cypher.read.runs import current_run

_ENDINGS = (".csv", ".xlsx", ".parquet")
STATUSES = ("known", "estimated", "missing")


class Exported(NamedTuple):
    people: int
    estimated: dict[str, int]
    """By target."""


def check_destination(path: Path) -> None:
    """An export replaces an earlier export that is still as it was written, and no other file."""
    if path.suffix.lower() not in _ENDINGS:
        raise ConfigError(
            f"An export is a {', '.join(_ENDINGS)} file, not '{path.name}'. Give it one of those endings."
        )
    if path.is_file() and (content := path.read_bytes()) and not _receipt(content).exists():
        raise ConfigError(
            f"{path} exists, and is not an earlier export from here or has been edited since. "
            "Choose another name, or delete it first."
        )


def export(
    db: Database,
    path: Path,
    targets: Sequence[str] = (),
    labels: tuple[str, ...] = (),
    columns: Sequence[str] = (),
    totals: Totals | None = None,
) -> Exported:
    """Write a row for each person, in one step, for the owner's eyes only. A workbook gets a sheet of `totals`."""
    check_destination(path)
    names: list[str | None] = [*targets] or [None]
    runs = list({run.id: run for run in (current_run(db, name, labels) for name in names)}.values())
    if len({(each.selection.labels, each.selection.key) for each in runs}) > 1:
        raise ConfigError(f"{' and '.join(targets)} are predicted for different people. Export each to its own file.")
    rows, estimated = table(db, runs, labels, columns, marked=True)
    if path.suffix.lower() == ".xlsx":
        chosen = rows.filter(list(map(StoredNames(db), columns)))
        sums, about_sums = totals_sheet(totals, runs, chosen) if totals else (None, [])
        content = as_workbook(rows, number_formats(rows, runs), [*about(rows, runs), *about_sums], sums)
    else:
        content = (as_csv if path.suffix.lower() == ".csv" else as_parquet)(rows)
    try:
        check_destination(path)  # It may have been saved while the predictions were read.
        write_private(_receipt(content), b"")
        write_private(path, content)
    except OSError as error:
        raise ConfigError(
            f"Cannot write {path}: {error.strerror}. Close it if it is open, or choose another."
        ) from None
    return Exported(len(rows), estimated)


def _receipt(content: bytes) -> Path:
    """An empty file in the home, whose name shows that an export with just this content was written."""
    return home() / "exports" / hashlib.sha256(content).hexdigest()


def table(
    db: Database, runs: list[RunRecord], labels: tuple[str, ...], columns: Sequence[str], *, marked: bool = False
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Gives a row a person, and the number of estimates by target. A file is `marked`, so that edits can be told.

    Cells are Python objects, so that no column's type is widened on the way to the file.
    """
    selections, columns = [run.selection for run in runs], list(map(StoredNames(db), columns))
    targets = [each.target for each in selections]
    found = [read_predicted(db, each, [name for name in columns if name not in targets]) for each in selections]
    everyone, key, parts, row_labels = selections[0].labels, selections[0].key, [], []
    for label in (label for label in everyone if label in (labels or everyone)):
        frames, ids = zip(*(each[label] for each in found), strict=True)
        # Whoever one target is about has a row, with all that is stored of them.
        cells = {name: column for frame in frames for name, column in frame.items()}
        cells |= {target: frame[target] for target, frame in zip(targets, frames, strict=True)}
        part = pd.DataFrame(cells).loc[np.unique(np.concatenate(ids))]
        part = part.iloc[_order(part[key])]
        if len(everyone) > 1:
            part.insert(0, _free("label", part), label)
        parts.append(part)
        row_labels += [label] * len(part)
    table = pd.concat(parts, ignore_index=True).astype(object)
    statuses = {each.target: _finish_columns(table, each) for each in selections}
    for run in runs:
        _add_groups(table, run)
        if (target := run.selection.target) in table:
            table = table.join(compared(table, target, statuses[target] == "known"))
    estimated = {target: int((status == "estimated").sum()) for target, status in statuses.items()}
    table = table.astype(object).where(table.notna(), None)
    if marked:
        rows = table[[name for name in table if name != key and not is_output(name)]].to_dict("index").values()
        secret = export_secret(db)
        table[MARK] = [Mark.of(secret, *each).text for each in zip(row_labels, table[key], rows, strict=True)]
    return table, estimated


def _finish_columns(table: pd.DataFrame, selection: Selection) -> pd.Series:
    """Put the status in place of the run's id, drop what the task does not write, and give the status."""
    target = selection.target
    if any(isinstance(cell, list) for cell in table[output_name(target)]):
        cells = (cell if isinstance(cell, list) or _is_gap(cell) else [cell] for cell in table[target])
        table[target] = np.fromiter(cells, object, len(table))
    known = ~table[target].map(_is_gap).astype(bool) & ~among(table[target], selection.codes(target))
    status = np.select([known, table[output_name(target)].notna()], STATUSES[:2], STATUSES[2])
    status_name = _free(f"{target}_status", table)
    table.insert(table.columns.get_loc(output_name(target, "_run")), status_name, status)
    optional = [output_name(target, suffix) for suffix in OUTPUT_SUFFIXES if suffix not in ("", "_run")]
    for name in [name for name in optional if table[name].isna().all()] + [output_name(target, "_run")]:
        del table[name]
    # A forecast has no known value, and a hub's own ties would not fit a cell.
    if selection.forecast or ((link := selection.link) and not (link.context or link.single)):
        del table[target], table[status_name]
    return pd.Series(status, table.index)


def _add_groups(table: pd.DataFrame, run: RunRecord) -> None:
    """Beside each person of a forecast, their group and how many of it to expect."""
    question, target = run.selection.forecast, run.selection.target
    if not (question and question.by and not question.crossed and question.by in table and run.outlook):
        return
    stored = _named_again(table, run, question.by) if question.by in run.personal else run.outlook.groups
    groups = {spelled(name): (name, it.people, round(it.number, 1), it.low, it.high) for name, it in stored.items()}
    none = (None,) * len(GROUP_SUFFIXES)
    rows = [
        groups.get(spelled(name), groups.get(POOLED, none)) if at_risk else none
        for name, at_risk in zip(group_names(table[question.by]), table[output_name(target)].notna(), strict=True)
    ]
    table[[output_name(target, suffix) for suffix in GROUP_SUFFIXES]] = pd.DataFrame(rows, dtype=object)


def _named_again(table: pd.DataFrame, run: RunRecord, by: str) -> dict[str, Expected]:
    """A record numbers the groups that are named after people, the most expected first. That order gives their names.

    If people have changed groups since the run, it cannot be trusted, and there are no groups.
    """
    assert run.outlook
    expected = table.filter([output_name(run.selection.target, each) for each in ("_probability", "_mean")])
    chances = expected.iloc[:, 0].dropna().astype(float)
    groups = chances.groupby(pooled(group_names(table[by][chances.index])).to_numpy()).agg(["sum", "size"])
    sizes, stored = groups.sort_values("sum", ascending=False, kind="stable")["size"], run.outlook.groups.values()
    return dict(zip(sizes.index, stored, strict=True)) if [*sizes] == [each.people for each in stored] else {}


def _order(keys: pd.Series) -> list[int]:
    """By key: numbers, then anything else by its spelling."""
    ranks = [(0, key, "") if isinstance(key, int) else (1, 0, str(key)) for key in keys.tolist()]
    return sorted(range(len(ranks)), key=ranks.__getitem__)


def _is_gap(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_gap, value))
    if isinstance(value, str):
        return not value.strip()
    return bool(pd.isna(value) is True or (isinstance(value, float) and not np.isfinite(value)))


def _free(name: str, table: pd.DataFrame) -> str:
    return _free(f"{name}_", table) if name in table else name
