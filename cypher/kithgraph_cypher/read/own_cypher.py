"""The user's own queries. They are planned before they are run, and only ever run in a read transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import neo4j
import numpy as np
from numpy.typing import NDArray

from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.selection import Relation
from kithgraph_cypher.database import Database
from kithgraph_cypher.faults import QueryError, unguarded

DEFAULT_TYPE = "RELATED"
TIES = "relationships_query"
TIE_COLUMNS = ("source", "target", "type", "source_label", "target_label")
"""Any other column of that query is a property of the ties."""

# Neo4j classes these as reads, yet they fetch files, end transactions or run code that may do anything.
_BARRED = ("LoadCSV", "ProcedureCall", "Terminate", "Show", "TransactionApply", "TransactionForeach")


def columns(db: Database, text: str, setting: str, required: Sequence[str] = ()) -> list[str]:
    """The columns that `text` returns, once it is known to do nothing but read."""

    def plan(tx: neo4j.ManagedTransaction) -> tuple[list[str], neo4j.ResultSummary]:
        result = tx.run(f"EXPLAIN {text}")
        return list(result.keys()), result.consume()

    with _blamed_on(setting):
        names, summary = db.reading(plan)
    if summary.query_type != "r" or not summary.plan or any(step.startswith(_BARRED) for step in _steps(summary.plan)):
        raise ConfigError(f"{setting} may only read the graph: no writes, procedure calls or LOAD CSV. Take them out.")
    for name in required:
        if name not in names:
            raise ConfigError(f"{setting} must return a column '{name}' (name it with AS). {near_miss(name, names)}")
    return names


def rows(db: Database, text: str, setting: str, names: Sequence[str]) -> dict[str, list[Any]]:
    """The columns `names` of the result."""
    columns(db, text, setting, names)

    def fetch(tx: neo4j.ManagedTransaction) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {name: [] for name in names}
        for record in map(unguarded, tx.run(text)):
            for name, column in found.items():
                column.append(record[name])
        return found

    with _blamed_on(setting):
        return db.reading(fetch)


def label_column(found: dict[str, list[Any]], name: str, labels: tuple[str, ...], setting: str) -> NDArray[np.object_]:
    """Each row's label. The column is needed only where people have several."""
    values = found[name] if labels[1:] else [labels[0]] * len(next(iter(found.values())))
    if any(value not in labels for value in values):
        raise ConfigError(f"The column '{name}' of {setting} must hold one of {', '.join(labels)} in every row.")
    return np.array(values, object)


def tie_rows(
    db: Database, text: str, labels: tuple[str, ...], wanted: Sequence[str] = ()
) -> tuple[dict[str, list[Any]], list[Relation]]:
    """The columns `source`, `target` and `wanted` of `relationships_query`, and each row's relation."""
    names = ["source", "target", *wanted, *(["source_label", "target_label"] if labels[1:] else [])]
    typed = "type" in columns(db, text, TIES, names)
    found = rows(db, text, TIES, [*names, "type"] if typed else names)
    types = found["type"] if typed else [DEFAULT_TYPE] * len(found["source"])
    if not all(isinstance(kind, str) for kind in types):
        raise ConfigError(f"The column 'type' of {TIES} must hold text in every row.")
    sources, targets = (label_column(found, f"{end}_label", labels, TIES) for end in ("source", "target"))
    return found, list(map(Relation, sources, types, targets))


def _steps(plan: dict[str, Any]) -> Iterator[str]:
    yield plan["operatorType"]
    for child in plan.get("children", ()):
        yield from _steps(child)


@contextmanager
def _blamed_on(setting: str) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise ConfigError(f"Neo4j refused {setting} ({error.code}). Try it in Neo4j Browser.", error.private) from None
