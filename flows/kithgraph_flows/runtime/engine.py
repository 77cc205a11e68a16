"""How Prefect runs our flows and tasks: it sees names, states and public errors, and never the data."""

from __future__ import annotations  # or Pydantic would build a class for `State[Any]` at each start

import inspect
import time
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import httpx
from prefect import Flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import FlowRunContext
from prefect.exceptions import Abort
from prefect.states import Completed, Failed
from pydantic_core import to_jsonable_python

from kithgraph_core.errors import KithError, ServerError, UnreachableError
from kithgraph_core.progress import Progress
from kithgraph_core.run import RunRecord
from kithgraph_flows.runtime import contact
from kithgraph_flows.runtime.artifacts import artifact_key
from kithgraph_flows.runtime.caller import CALLER, Caller, OvertakenError, Sealed, public, redacted
from kithgraph_flows.runtime.claim import Scope, claiming
from kithgraph_flows.runtime.logs import log_errors_plainly

_RETRY_SECONDS = 5  # on top of the half minute that the database has already been waited for


class Timed(Protocol):
    seconds: dict[str, float]
    tell: Progress


P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Timed)
Step = Callable[Concatenate[R, P], T]


def step(doing: str, *, retries: int = 0) -> Callable[[Step[R, P, T]], Step[R, P, T]]:
    """Make a function a Prefect task, shown as `doing`, and timed. Only I/O is retried.

    Prefect neither sees its arguments nor stores its result.
    """

    def decorate(function: Step[R, P, T]) -> Step[R, P, T]:
        name = function.__name__

        @task(
            name=name,
            description=function.__doc__,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=retries,
            retry_delay_seconds=_RETRY_SECONDS,
            retry_condition_fn=lambda _, __, state: isinstance(state.data, UnreachableError),
        )
        def as_task(work: Sealed) -> Any:
            return redacted(work.content)

        @wraps(function)
        def timed(run: R, /, *arguments: P.args, **options: P.kwargs) -> T:
            def work() -> T:
                started = time.perf_counter()
                result = function(run, *arguments, **options)
                run.seconds[name] = round(run.seconds.get(name, 0) + time.perf_counter() - started, 3)
                return result

            run.tell(doing)
            result: T = as_task(Sealed(work))
            return result

        return timed

    return decorate


class _JobFlow(Flow[..., Any]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Gives the parameters as Prefect shows them. Its own way would load FastAPI, at every start."""
        return dict(to_jsonable_python(parameters))


def job_flow(function: Callable[..., RunRecord]) -> Flow[..., State[Any]]:
    """Make a function of a `Job` a Prefect flow, whose last state tells how it went. An overtaken run starts again.

    Only `call` starts such a flow, so Prefect is spared the schema of a `Job`, which is slow to build.
    """

    def to_state(job: Any, **options: Any) -> State[Any]:
        return _to_state(lambda: function(job, **options))

    return _JobFlow(
        to_state,
        name=f"kithgraph-{function.__name__}",
        description=inspect.getdoc(function),
        flow_run_name="{job.target}",
        validate_parameters=False,
        persist_result=False,
        log_prints=False,
        retries=0,
    )


def _to_state(work: Callable[[], RunRecord]) -> State[Any]:
    caller = CALLER.get()
    log_errors_plainly()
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
    if state.is_failed():
        get_run_logger().error("%s", state.message)
    _show(caller)
    return state


def _show(caller: Caller) -> None:
    """In the flow run that is under way here."""
    for summary in caller.summaries:
        with suppress(Exception):  # The run is over, and its report is in the store.
            for line in summary.lines:
                get_run_logger().info("%s", line)
            create_markdown_artifact(summary.markdown, key=artifact_key(summary.target))


def call(job_flow: Flow[..., State[Any]], caller: Caller, job: Any, **options: Any) -> RunRecord:
    """Run a flow in this process. An error comes back whole, with its `private` part.

    If Prefect goes away meanwhile, the run's own outcome stands. `clear` is kept out until the last artifact is made.
    """
    scope = Scope(role="run", targets=(job.target,), labels=job.selection.labels)
    with claiming(caller.db, scope, job.config.serve.lock_seconds):
        return _call(job_flow, caller, job, options)


def _call(job_flow: Flow[..., State[Any]], caller: Caller, job: Any, options: dict[str, Any]) -> RunRecord:
    if not contact.answers():
        raise UnreachableError(
            f"Prefect does not answer, so no predictions of '{job.target}' were written. "
            "Check that it runs, and PREFECT_API_URL."
        )
    contact.lost.clear()
    token = CALLER.set(caller)
    try:
        with contact.impatient():
            state: State[Any] = job_flow(job, **options, return_state=True)
    except (Exception, Abort) as error:
        return _without_prefect(caller, error)
    finally:
        CALLER.reset(token)
    if FlowRunContext.get():  # That is the run which someone started, and looks at.
        _show(caller)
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
