"""Removing targets from Prefect, from the store and from Neo4j."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from kithgraph_core.config import Config
from kithgraph_core.errors import ServerError
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.runs import list_runs
from kithgraph_cypher.write.clear import clear, forget
from kithgraph_cypher.write.lock import Lock
from kithgraph_flows.store.models import MODEL, database_folder, store_files, target_folder


@dataclass(frozen=True)
class Cleared:
    people: int
    runs: int
    models: int


class Clearing:
    """Artifacts and files go before runs: if it is cut short, the runs that remain let the next one find the rest."""

    def __init__(self, db: Database, config: Config) -> None:
        self._db, self._config = db, config
        self.files = store_files(config.store)
        self._own = database_folder(config.store, db)

    def folders(self) -> list[str]:
        """Every database's folder that bears this one's identity, or holds a file of one of its runs."""
        self.files.prove_reachable()
        identity, runs = self._db.identity(), list_runs(self._db)
        return [name for name in self.files.names() if name.startswith(identity) or self._files_of(runs, name)]

    def shared(self, targets: Sequence[str], labels: tuple[str, ...]) -> list[str]:
        """Finds the folders of other addresses that hold files of these targets' runs, as a copy's original does."""
        runs = self._runs_of(targets, labels)
        return [name for name in self.files.names() if name != self._own and self._files_of(runs, name)]

    def artifacts(self, targets: Sequence[str] | None, labels: tuple[str, ...]) -> int:
        """Removes and counts Prefect's artifacts of `targets` and `labels`; or with None, all this database's."""
        from kithgraph_flows.runtime.artifacts import remove_artifacts  # Prefect is slow to load.

        runs = self._runs_of(targets, labels)
        scopes = {labels, *(run.selection.labels for run in runs)}
        folders = [f"{self._own}/{target_folder(name, scope)}" for name in targets or () for scope in scopes]
        try:
            return remove_artifacts([run.id for run in runs], [self._own] if targets is None else folders)
        except ServerError as error:
            raise type(error)(f"Nothing was cleared, since Prefect's artifacts go first. {error.message}") from None

    def target(self, target: str, labels: tuple[str, ...], progress: Progress) -> Cleared:
        """Remove the target's predictions, runs, models and reports: for `labels`, or for everyone."""
        self.files.prove_reachable()
        with Lock(self._db, target, self._config.serve.lock_seconds, progress) as lock:
            progress(f"Clearing {target}")
            runs = list_runs(self._db, target, labels)
            paths = [path for database in self.files.names() for path in self._files_of(runs, database)]
            for path in paths:
                self.files.remove(path)
            for scope in {run.selection.labels for run in runs} if labels else {()}:
                self.files.remove(f"{self._own}/{target_folder(target, scope)}")
            people, count = clear(lock, labels)
        forget(self._db, target)
        return Cleared(people, count, sum(path.endswith(MODEL) for path in paths))

    def _runs_of(self, targets: Sequence[str] | None, labels: tuple[str, ...]) -> list[RunRecord]:
        return [run for run in list_runs(self._db, labels=labels) if targets is None or run.selection.target in targets]

    def _files_of(self, runs: Sequence[RunRecord], database: str) -> list[str]:
        ids = {run.id for run in runs}
        folders = {f"{database}/{target_folder(run.selection.target, run.selection.labels)}" for run in runs}
        paths = (f"{folder}/{name}" for folder in sorted(folders) for name in self.files.names(folder))
        return [path for path in paths if PurePosixPath(path).name.partition(".")[0] in ids]
