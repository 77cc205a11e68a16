"""`kithgraph serve`: register the deployment, watch the graph, and, without a work pool, run the flows too."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, suppress

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.runner import Runner

from kithgraph_core.config import Config
from kithgraph_core.connection import find_connection
from kithgraph_core.home import home, private_folder
from kithgraph_cypher.database import Database
from kithgraph_flows.caller import public
from kithgraph_flows.serving.deployment import Deployment
from kithgraph_flows.serving.watcher import Watcher

Log = Callable[[str], None]


def serve(read_config: Callable[[], Config], targets: Sequence[str], work_pool: str | None, log: Log) -> None:
    """Until it is interrupted or terminated. `read_config` is called at each poll, so an edit needs no restart."""
    with ExitStack() as stack:
        db = stack.enter_context(Database(find_connection()))
        client = stack.enter_context(get_client(sync_client=True))
        service = _Service(db, client, read_config, targets, work_pool, log)
        stack.enter_context(suppress(KeyboardInterrupt))
        if work_pool:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            service.watch()
            return
        # Prefect puts a run's working folder first on `sys.path`, where the user's own packages would be found.
        os.environ["KITHGRAPH_HOME"] = str(home())
        stack.enter_context(chdir(private_folder(home() / "empty")))
        runner = Runner(name="kithgraph", query_seconds=2, prefetch_seconds=0, limit=1)
        runner.add_deployment(service.deployment.definition)
        threading.Thread(target=service.watch, daemon=True).start()
        stack.callback(service.stopped.set)
        asyncio.run(runner.start())


class _Service:
    def __init__(
        self,
        db: Database,
        client: SyncPrefectClient,
        read_config: Callable[[], Config],
        targets: Sequence[str],
        work_pool: str | None,
        log: Log,
    ) -> None:
        self._db, self._client, self._read_config, self._log = db, client, read_config, log
        self._targets, self._work_pool = targets, work_pool
        self.stopped = threading.Event()
        self._deploy(read_config())

    def watch(self) -> None:
        """Outlasts a server's restart or a broken config, and says each fault once."""
        faults: dict[object, str] = {}
        while True:
            for duty in (self._follow_config, self._poll):
                try:
                    duty()
                    faults.pop(duty, None)
                except Exception as error:
                    if faults.get(duty) != (message := public(error).message) and not self.stopped.is_set():
                        self._log(f"{message} Trying again.")
                    faults[duty] = message
            if self.stopped.wait(self._config.serve.poll_seconds):
                return

    def _poll(self) -> None:
        for line in self.deployment.newly_ended():
            self._log(line)
        self._watcher.poll(time.monotonic())

    def _follow_config(self) -> None:
        config = self._read_config()
        # The runner knows the deployment by its name, so a new name waits for a restart.
        kept = config.serve.model_copy(update={"name": self._config.serve.name})
        if (config := config.model_copy(update={"serve": kept})) != self._config:
            self._deploy(config)

    def _deploy(self, config: Config) -> None:
        deployment = Deployment(self._client, self._db.identity(), config, self._targets)
        deployment.register(self._work_pool)
        self._config, self.deployment = config, deployment
        self._watcher = Watcher(self._db, config, self._targets, deployment, self._log)
        serve = config.serve
        occasions = [
            "on demand",
            *([f"at '{serve.cron}' ({serve.timezone})"] if serve.cron else []),
            "when the graph changes" if serve.retrain_on_change else "after `kithgraph notify`",
        ]
        where = f" in the work pool '{self._work_pool}'" if self._work_pool else ""
        self._log(f"Serving kithgraph-refresh/{deployment.name}{where}: {', '.join(occasions)}.")
