"""How Prefect runs our flows and tasks: it sees names, states and public errors, and never the data."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import httpx
from prefect import Flow, flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.exceptions import Abort
from prefect.states import Completed, Failed

from kithgraph_core.errors import KithError, ServerError, UnreachableError
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_flows import contact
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
        return _to_state(lambda: function(*arguments, **options))

    return flow(
        name=f"kithgraph-{function.__name__}",
        flow_run_name="{job.target}",
        persist_result=False,
        log_prints=False,
        retries=0,
    )(to_state)


def _to_state(work: Callable[[], RunRecord]) -> State[Any]:
    caller = CALLER.get(Caller())
    try:
        while not caller.record:
            with suppress(OvertakenError):
                caller.record = work()
    except Exception as error:
        state: State[Any] = Failed(message=public(error).message)
    else:
        record = caller.record
        name = "Refused" if record.status == "refused" else "Completed"
        state = Completed(name=name, message=f"Run {record.id}. {record.reason or ''}".strip(), data=record)
    if not contact.answers():
        raise Abort("Prefect does not answer.")  # The one way out on which its engine asks the server nothing.
    for key, summary in caller.summaries.items():
        with suppress(Exception):  # The run is over, and its report is in the store.
            create_markdown_artifact(summary, key=key)
    return state


def call(job_flow: Flow[..., State[Any]], job: Job, progress: Progress, **options: Any) -> RunRecord:
    """Run a flow in this process. An error comes back whole, with its `private` part.

    If Prefect goes away meanwhile, the run's own outcome stands.
    """
    if not contact.answers():
        raise UnreachableError(
            f"Prefect does not answer, so no predictions of '{job.target}' were written. "
            "Check that it runs, and PREFECT_API_URL."
        )
    contact.lost.clear()
    caller = Caller(progress)
    token = CALLER.set(caller)
    try:
        with contact.impatient():
            state: State[Any] = job_flow(job, **options, return_state=True)
    except (Exception, Abort) as error:
        return _without_prefect(caller, error)
    finally:
        CALLER.reset(token)
    if not (state.is_completed() and caller.record):
        raise caller.error or KithError(f"Prefect ended the run as {state.name}.")
    return caller.record


def _without_prefect(caller: Caller, error: BaseException) -> RunRecord:
    if isinstance(error, Abort | httpx.TransportError):
        contact.lost.set()
    if record := caller.record:
        note = "Prefect stopped answering, and does not show the end of this run. The predictions were written."
        return record.model_copy(update={"reason": f"{record.reason or ''} {note}".strip()})
    if caller.error:
        raise caller.error from None
    raise ServerError(
        f"Prefect could not run the flow ({type(error).__name__}), so no predictions were written. "
        "Check PREFECT_API_URL and its credentials.",
        private=str(error).partition("\n")[0],
    ) from None
