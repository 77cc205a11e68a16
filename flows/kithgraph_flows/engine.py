"""How Prefect runs our flows and tasks: it sees names, states and public errors, and never the data."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from prefect import Flow, flow, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from kithgraph_core.errors import KithError, ServerError, UnreachableError
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_flows.caller import CALLER, Caller, progress, public
from kithgraph_flows.job import Job
from kithgraph_flows.run import OvertakenError, Run

P = ParamSpec("P")
T = TypeVar("T")
Step = Callable[Concatenate[Run, P], T]


class _Work:
    """A call that stays in this process. Prefect sends a task's arguments along with each subtask that it farms out."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self.call = call

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


def step(doing: str, *, retries: int = 0) -> Callable[[Step[P, T]], Step[P, T]]:
    """Make a function a Prefect task, shown as `doing` and timed in the run's record. Only I/O is retried.

    Its arguments travel inside a closure, because Prefect would walk and hash them, and its result is never stored.
    """

    def decorate(function: Step[P, T]) -> Step[P, T]:
        name = function.__name__

        @task(
            name=name,
            description=function.__doc__,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=retries,
            retry_delay_seconds=5,
            retry_condition_fn=lambda _, __, state: isinstance(state.data, UnreachableError),
        )
        def as_task(work: _Work) -> Any:
            try:
                return work.call()
            except Exception as error:
                safe = public(error)
            raise safe  # Outside the handler, so that it does not carry the original along.

        @wraps(function)
        def timed(run: Run, /, *arguments: P.args, **options: P.kwargs) -> T:
            def work() -> T:
                started = time.perf_counter()
                result = function(run, *arguments, **options)
                if not run.record.finished:  # A finished record is as it was stored.
                    seconds = run.record.seconds
                    seconds[name] = round(seconds.get(name, 0) + time.perf_counter() - started, 3)
                return result

            progress(f"{run.job.target}: {doing}")
            result: T = as_task(_Work(work))
            return result

        return timed

    return decorate


def job_flow(function: Callable[P, RunRecord]) -> Flow[P, State[Any]]:
    """Make a function of a `Job` a Prefect flow, whose last state tells how it went. An overtaken run starts again."""

    @wraps(function)
    def to_state(*arguments: P.args, **options: P.kwargs) -> State[Any]:
        try:
            while True:
                with suppress(OvertakenError):
                    record = function(*arguments, **options)
                    break
        except Exception as error:
            return Failed(message=public(error).message)
        name = "Refused" if record.status == "refused" else "Completed"
        return Completed(name=name, message=f"Run {record.id}. {record.reason or ''}".strip(), data=record)

    return flow(
        name=f"kithgraph-{function.__name__}",
        flow_run_name="{job.target}",
        persist_result=False,
        log_prints=False,
        retries=0,
    )(to_state)


def call(job_flow: Flow[..., State[Any]], job: Job, progress: Progress, **options: Any) -> RunRecord:
    """Run a flow in this process. An error comes back whole, with its `private` part."""
    caller = Caller(progress)
    token = CALLER.set(caller)
    try:
        state: State[Any] = job_flow(job, **options, return_state=True)
    except Exception as error:
        raise ServerError(
            f"Prefect could not run the flow ({type(error).__name__}). Check PREFECT_API_URL and its credentials.",
            private=str(error).partition("\n")[0],
        ) from None
    finally:
        CALLER.reset(token)
    if not state.is_completed():
        raise caller.error or KithError(f"Prefect ended the run as {state.name}.")
    record: RunRecord = state.result()
    return record
