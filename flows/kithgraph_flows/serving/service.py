"""`kithgraph serve`: register the deployment, watch the graph, and, without a work pool, run the flows too."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, chdir, suppress
from contextvars import copy_context

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.runner import Runner

from kithgraph_core.config import Config
from kithgraph_core.errors import KithError, LockError
from kithgraph_core.home import home, private_folder
from kithgraph_cypher.database import Database
from kithgraph_cypher.faults import LoginError
from kithgraph_flows.runtime.caller import public
from kithgraph_flows.runtime.claim import Claim, Scope
from kithgraph_flows.serving.deployment import Deployment
from kithgraph_flows.serving.watcher import Watcher
from kithgraph_flows.spec import each_target

Log = Callable[[str], None]


def serve(
    db: Database, read_config: Callable[[], Config], targets: Sequence[str], work_pool: str | None, log: Log
) -> None:
    """Until it is interrupted or terminated. `read_config` is called at each poll, so an edit needs no restart."""
    service = None
    with ExitStack() as stack:
        client = stack.enter_context(get_client(sync_client=True))
        stack.enter_context(suppress(KeyboardInterrupt))
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        service = _Service(db, client, read_config, targets, work_pool, log)
        stack.callback(service.stop)
        threading.Thread(target=service.keep_claim, daemon=True).start()
        if work_pool:
            service.watch()
        else:
            # A run is a process of its own, and a password may not be a parameter, so it finds the servers here.
            os.environ.update(db.connection.environment(), KITHGRAPH_HOME=str(home()))
            # Prefect puts a run's working folder first on `sys.path`, where the user's own packages would be found.
            stack.enter_context(chdir(private_folder(home() / "empty")))
            service.runner.add_deployment(service.deployment.definition)
            threading.Thread(target=copy_context().run, args=[service.watch], daemon=True).start()
            asyncio.run(service.runner.start())
    if service and service.failure:
        raise service.failure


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
        self._stopped = threading.Event()
        self.failure: KithError | None = None
        self.runner = Runner(name="kithgraph", query_seconds=2, prefetch_seconds=0, limit=1)
        config, self._identity = read_config(), db.identity()
        self._name = config.serve.name or self._identity
        self._claim = Claim(db, config.serve.lock_seconds)
        try:
            self._deploy(config, self._identity)
        except BaseException:
            self._claim.release()
            raise

    def watch(self) -> None:
        """Outlasts a server's restart or a broken config, and says each fault once."""
        faults: dict[object, str] = {}
        while True:
            for duty in (self._follow_config, self._poll):
                try:
                    duty()
                    faults.pop(duty, None)
                except LoginError as error:
                    self._fail(error)
                except Exception as error:
                    if faults.get(duty) != (message := public(error).message) and not self._stopped.is_set():
                        self._log(f"{message} Trying again.")
                    faults[duty] = message
            if self._stopped.wait(self._config.serve.poll_seconds):
                return

    def keep_claim(self) -> None:
        """Apart from `watch`, whose check of a large graph may outlast the claim."""
        while not self._stopped.wait(self._claim.seconds / 3):
            try:
                self._claim.renew()
                self._identity = self._db.identity()  # A restore may bring a new one, which `notify` then uses.
            except LockError as error:
                self.runner.pause_on_shutdown = False  # The deployment may be the other's too.
                self._fail(error)
            except LoginError as error:
                self._fail(error)
            except KithError:
                continue  # `watch` says when Neo4j is away.

    def stop(self) -> None:
        self._stopped.set()
        self._claim.release()

    def _fail(self, error: KithError) -> None:
        """Stop as if terminated, for a fault that trying again would only make worse."""
        if not self._stopped.is_set():
            self.failure = error
            self._stopped.set()
            if not self._work_pool:
                os.kill(os.getpid(), signal.SIGTERM)

    def _poll(self) -> None:
        for line in self.deployment.newly_ended():
            self._log(line)
        self._watcher.poll(time.monotonic())

    def _follow_config(self) -> None:
        config = self._read_config()
        if (config, self._identity) != (self._config, self.deployment.identity):
            self._deploy(config, self._identity)

    def _deploy(self, config: Config, identity: str) -> None:
        # The runner knows the deployment by its name, so a new name waits for a restart.
        named = config.changed(serve=config.serve.changed(name=self._name))
        deployment = Deployment(self._client, identity, named, self._targets)
        served = each_target(self._db, config, self._targets) if self._targets or config.targets else []
        targets, prefect = tuple(name for one in served for name in one.targets), str(self._client.api_url)
        self._claim.take(Scope(targets=targets, labels=config.graph.label, deployment=self._name, prefect=prefect))
        deployment.register(self._work_pool)
        self._config, self.deployment = config, deployment
        self._watcher = Watcher(self._db, config, self._targets, deployment, self._log, scores_here=not self._work_pool)
        serve = config.serve
        occasions = [
            "on demand",
            *([f"at '{serve.cron}' ({serve.timezone})"] if serve.cron else []),
            "when the graph changes" if serve.retrain_on_change else "after `kithgraph notify`",
        ]
        where = f" in the work pool '{self._work_pool}'" if self._work_pool else ""
        self._log(f"Serving kithgraph-refresh/{deployment.name}{where}: {', '.join(occasions)}.")
