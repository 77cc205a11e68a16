"""Removing a target from Neo4j and from the store."""

from kithgraph_core.config import Config
from kithgraph_core.progress import Progress
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.write.clear import Cleared, clear, forget
from kithgraph_cypher.write.lock import Lock
from kithgraph_flows.store.models import ModelStore


def stored_models(db: Database, config: Config) -> ModelStore:
    """The models of every target of this database, also of those that Neo4j has lost track of."""
    return ModelStore(config.store, db.identity())


def clear_target(db: Database, config: Config, target: str, labels: tuple[str, ...], progress: Progress) -> Cleared:
    """Models go first: if this is cut short, the runs that remain let the next call find the rest."""
    with Lock(db, target, config.serve.lock_seconds, progress) as lock:
        progress(f"Clearing {target}")
        for scope in {run.selection.labels for run in list_runs(db, target, labels)} if labels else {()}:
            ModelStore(config.store, db.identity(), target, scope).delete()
        cleared = clear(lock, labels)
    forget(db, target)
    return cleared
