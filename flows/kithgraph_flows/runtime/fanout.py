"""Training a model's members on a Dask cluster, through Prefect's Dask task runner."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from kithgraph_core.errors import ConfigError, ServerError
from kithgraph_core.progress import Tally
from kithgraph_flows.runtime.caller import Sealed, redacted
from kithgraph_gcn import workers
from kithgraph_gcn.training.runners import Runners, Work

CONNECT_SECONDS = 10  # a scheduler that is up answers at once
WORKER_SECONDS = 120  # a cluster that scales from nothing takes a minute to start a worker
ATTEMPTS = 3  # one worker's death is bad luck; three are a lack of memory


@task(name="train_member", task_run_name="{doing}", cache_policy=NO_CACHE, persist_result=False)
def train_member(doing: str, job: Sealed, inputs: Sealed) -> Sealed:
    """Train one estimator on one fold, with this worker's own device and threads."""
    return Sealed(redacted(lambda: job.content(*inputs.content)), travels=True)


@contextmanager
def on_dask(scheduler: str) -> Iterator[Runners]:
    workers.dismiss()
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ModuleNotFoundError:
        raise ConfigError("A scheduler needs prefect-dask. Install Kithgraph with its `dask` extra.") from None
    with DaskTaskRunner(address=scheduler, client_kwargs={"timeout": CONNECT_SECONDS}) as dask:
        try:
            dask.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError):
            raise ServerError(f"No Dask scheduler with a worker answers at {scheduler}. Check [compute].") from None
        yield lambda inputs, tally: _OnWorkers(dask, Sealed(inputs, travels=True), tally)


@dataclass
class _OnWorkers:
    """The graph is sent once. Dask may drop spare copies, so it is sent again if the last one dies with its worker."""

    dask: Any
    inputs: Sealed
    tally: Tally
    _shipped: Any = None

    def __call__(self, jobs: Sequence[Work]) -> list[Any]:
        members: list[Any] = []
        for _ in range(ATTEMPTS):
            if self._shipped is None:
                self.tally.progress("Training on the workers")
                self._shipped = self.dask.client.scatter(self.inputs, broadcast=True, hash=False)
            try:
                waiting = [
                    {"doing": str(job), "job": Sealed(job, travels=True), "inputs": self._shipped}
                    for job in jobs[len(members) :]
                ]
                for future in [self.dask.submit(train_member, parameters) for parameters in waiting]:
                    members.append(future.result().content)
                    self.tally()
            except CancelledError:
                self._shipped = None
            else:
                return members
        raise ServerError(f"Dask's workers lost the graph {ATTEMPTS} times. See their logs: they may lack memory.")
