"""Training a model's members on a Dask cluster, through Prefect's Dask task runner."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from kithgraph_core.errors import ConfigError, ServerError
from kithgraph_core.progress import Progress
from kithgraph_flows.caller import public
from kithgraph_gcn.training.race import Job, Member, Runner, in_turn
from kithgraph_gcn.training.scene import Scene

CONNECT_SECONDS = 10
WORKER_SECONDS = 120
ATTEMPTS = 3


class Sealed:
    """Prefect walks lists and dataclasses, and Dask names data by hashing it. Neither looks inside this."""

    def __init__(self, content: Any) -> None:
        self.content = content


@task(name="train_member", task_run_name="{doing}", cache_policy=NO_CACHE, persist_result=False)
def train_member(doing: str, job: Sealed, scene: Sealed) -> Sealed:
    """Train one recipe on one fold, with this worker's own device and threads."""
    try:
        return Sealed(job.content(scene.content))
    except Exception as error:
        safe = public(error)
    raise safe


@contextmanager
def runner(scheduler: str | None) -> Iterator[Runner]:
    """Where members are trained: on the workers of `scheduler`, or else in this process."""
    if scheduler is None:
        yield in_turn
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ModuleNotFoundError:
        raise ConfigError("A scheduler needs prefect-dask. Install Kithgraph with its `dask` extra.") from None
    with DaskTaskRunner(address=scheduler, client_kwargs={"timeout": CONNECT_SECONDS}) as dask:
        try:
            dask.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError):
            raise ServerError(f"No Dask scheduler with a worker answers at {scheduler}. Check [compute].") from None
        yield _OnWorkers(dask)


class _OnWorkers:
    """The graph is sent once. Dask may drop spare copies, so it is sent again if the last one dies with its worker."""

    def __init__(self, dask: Any) -> None:
        self._dask = dask
        self._shipped: Any = None

    def __call__(self, scene: Scene, jobs: Sequence[Job], progress: Progress) -> list[Member]:
        members: list[Member] = []
        for _ in range(ATTEMPTS):
            if self._shipped is None:
                progress("Sending the graph to the workers")
                self._shipped = self._dask.client.scatter(Sealed(scene), broadcast=True, hash=False)
            try:
                waiting = [
                    {"doing": str(job), "job": Sealed(job), "scene": self._shipped} for job in jobs[len(members) :]
                ]
                for future in [self._dask.submit(train_member, parameters) for parameters in waiting]:
                    progress(f"Training on the workers: {len(members)} of {len(jobs)} done")
                    members.append(future.result().content)
            except CancelledError:
                self._shipped = None
            else:
                return members
        raise ServerError(f"Dask's workers lost the graph {ATTEMPTS} times. See their logs: they may lack memory.")
