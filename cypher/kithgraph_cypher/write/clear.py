"""Removing all that the product wrote to a database, and nothing else."""

from kithgraph_core.naming import output_name
from kithgraph_cypher.database import Database
from kithgraph_cypher.query import query
from kithgraph_cypher.read.outputs import claims, own_names, stamped_nodes
from kithgraph_cypher.read.runs import runs_elsewhere
from kithgraph_cypher.read.schema import property_tokens
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.predictions import remove_predictions


def written_targets(db: Database) -> list[str]:
    """The targets that have left anything behind, even if their `KithTarget` node has been deleted."""
    suffix = output_name("", "_run")
    known = {*claims(db), *(row["target"] for row in db.read(query("runs/targets")))}
    stamps = {name.removesuffix(suffix) for name in property_tokens(db) if name.endswith(suffix)}
    return sorted(known | {target for target in stamps - known if len(stamped_nodes(db, target))})


def clear(lock: Lock, labels: tuple[str, ...] = ()) -> tuple[int, int]:
    """Remove the predictions and runs of the lock's target: for `labels`, or for everyone. Say how many of each."""
    db, target = lock.db, lock.target
    spare = [*runs_elsewhere(db, target, labels)] if labels else []
    people = remove_predictions(lock, stamped_nodes(db, target, spare), own_names(db, target), spare)
    runs = 0
    while deleted := lock.write(query("runs/delete"), target=target, spare=spare, limit=200)[0]["deleted"]:
        runs += deleted
    return people, runs


def forget(db: Database, target: str) -> None:
    """Once its lock is released, delete a cleared target's node; and with the last of them, the constraint."""
    db.write(query("lock/delete"), name=target)
    if not claims(db):
        db.write(query("lock/drop_constraint"))
