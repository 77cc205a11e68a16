"""Running training jobs on one machine: in this process, and in worker processes on the other cores."""

import pickle
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Protocol

from kithgraph_core.progress import Progress, Tally, silent
from kithgraph_gcn import workers
from kithgraph_gcn.data.budget import Budget
from kithgraph_gcn.threads import one_thread
from kithgraph_gcn.workers import Worker

_WORTH_AN_IMPORT = 3.0  # seconds of queued work that justify importing its library, which takes about half as long


class Work(Protocol):
    """One model to train. It depends on nothing but its runner's inputs, so it may run anywhere."""

    @property
    def library(self) -> str:
        """Names the library that a process must import to run the job: `torch` or `sklearn`."""

    @property
    def __call__(self) -> Callable[..., Any]: ...


class Call(NamedTuple):
    """A job that brings its own data, and so needs no inputs."""

    library: str
    function: Callable[[], Any]

    def __call__(self) -> Any:
        return self.function()

    def __str__(self) -> str:
        return f"Training with {self.library}"


class Input(Protocol):
    """Something that all of a runner's jobs read, such as the tensors. A worker is sent it only once."""

    def release(self) -> None:
        """Frees its caches."""


Runner = Callable[[Sequence[Work]], Iterable[Any]]
"""A function that runs jobs and gives their results in order. The jobs may finish only as results are read."""
Runners = Callable[[tuple[Input, ...], Tally], Runner]


def in_turn(inputs: tuple[Input, ...], tally: Tally | None = None) -> Runner:
    """Gives a `Runner` that runs jobs one after another in this process, with all of its threads."""

    def run(job: Work) -> Any:
        member = job(*inputs)
        if tally:
            tally()
        return member

    return lambda jobs: list(map(run, jobs))


@contextmanager
def on_this_machine(budget: Budget) -> Iterator[Runners]:
    """Starts the workers that the budget allows. Each job then gets one thread, for the same result in any process."""
    if not budget.one_thread:
        workers.dismiss()
        yield in_turn
        return
    with ExitStack() as stack:
        pool = [workers.waiting.pop() for _ in workers.waiting[:]]
        pool += workers.start(min(budget.workers, workers.cores() - 1) - len(pool))
        for each in pool:
            stack.callback(each.close)
        yield stack.enter_context(_JobQueue(pool)).runner


class Compute(NamedTuple):
    """Where a training sends its jobs, and where it reports its progress."""

    progress: Progress = silent
    runners: Callable[[Budget], AbstractContextManager[Runners]] = on_this_machine


@dataclass
class _Inputs:
    shared: tuple[Input, ...]
    tally: Tally

    @cached_property
    def pickled(self) -> bytes:
        for each in self.shared:
            each.release()
        return pickle.dumps(self.shared, pickle.HIGHEST_PROTOCOL)


@dataclass(eq=False)
class _QueuedJob:
    job: Work
    inputs: _Inputs
    member: Future[Any] = field(default_factory=Future)

    @property
    def library(self) -> str:
        return self.job.library


class _JobQueue:
    """A queue of jobs. Workers prefer the networks and this process the trees, so that each imports one library.

    A thread feeds each worker. The caller's own thread runs jobs while it waits for a result.
    """

    def __init__(self, pool: list[Worker]) -> None:
        self._queue: list[_QueuedJob] = []
        self._seconds: dict[str, list[float]] = defaultdict(list)
        self._changed, self._open, self._worker_count = threading.Condition(), True, len(pool)
        for each in pool:
            threading.Thread(target=self._feed, args=[each], daemon=True).start()

    def __enter__(self) -> "_JobQueue":
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._open = False
            self._changed.notify_all()

    def runner(self, shared: tuple[Input, ...], tally: Tally) -> Runner:
        inputs = _Inputs(shared, tally)
        if self._worker_count:
            _ = inputs.pickled  # Pickle now, before a job in this process changes their caches.

        def run(jobs: Sequence[Work]) -> Iterator[Any]:
            orders = [_QueuedJob(job, inputs) for job in jobs]
            with self._changed:
                self._queue += orders
                self._changed.notify_all()
            return map(self._member, orders)

        return run

    def _member(self, wanted: _QueuedJob) -> Any:
        while True:
            with self._changed:
                loaded = ["sklearn", *(["torch"] if "torch" in sys.modules or not self._worker_count else [])]
                if wanted.member.done():
                    return wanted.member.result()
                if not (order := self._take(loaded)):
                    self._changed.wait()
                    continue
            with one_thread(order.library):
                started = time.perf_counter()
                member = order.job(*order.inputs.shared)
            self._finish(order, member, started)

    def _feed(self, worker: Worker) -> None:
        loaded, sent = ["torch"], None
        while True:
            with self._changed:
                while self._open and not (order := self._take(loaded)):
                    self._changed.wait()
                if not (self._open and order):
                    return
            started, inputs = time.perf_counter(), None if order.inputs is sent else order.inputs.pickled
            try:
                member = worker(order.job, inputs)
            except Exception:  # The job is requeued, so that an error of its own is raised in this process.
                with self._changed:
                    self._queue.insert(0, order)
                    self._worker_count -= 1
                    self._changed.notify_all()
                return
            self._finish(order, member, None if inputs else started)  # Not timed if it included start-up.
            loaded, sent = [*dict.fromkeys([*loaded, order.library])], order.inputs

    def _take(self, loaded: list[str]) -> _QueuedJob | None:
        """Takes the first job whose library is `loaded`, or else any job if the queue is long enough for an import."""
        suited = [order for library in loaded for order in self._queue if order.library == library]
        if not suited and sum(fmean(self._seconds[it.library] or [0]) for it in self._queue) < _WORTH_AN_IMPORT:
            return None
        order = (suited or self._queue)[0]
        self._queue.remove(order)
        return order

    def _finish(self, order: _QueuedJob, member: Any, started: float | None) -> None:
        with self._changed:
            if started:
                self._seconds[order.library].append(time.perf_counter() - started)
            order.member.set_result(member)
            self._changed.notify_all()
            order.inputs.tally()
