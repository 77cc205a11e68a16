"""What passes between a flow and whoever called it in this process, and never through Prefect."""

import traceback
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from kithgraph_core.errors import KithError
from kithgraph_core.graph import GraphData
from kithgraph_core.progress import Progress, silent
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.database import Database

T = TypeVar("T")


class OvertakenError(Exception):
    """Another run finished after this one began to read, so what it read may be out of date."""


class Sealed:
    """Prefect walks lists and dataclasses, and Dask names data by hashing it. Neither looks inside this.

    Prefect also sends a task's arguments along with each subtask. Unless it `travels`, this arrives empty.
    """

    def __init__(self, content: Any, travels: bool = False) -> None:
        self.content, self._travels = content, travels

    def __reduce__(self) -> tuple[Any, ...]:
        return Sealed, (self.content if self._travels else None, self._travels)


@dataclass
class SharedGraph:
    """One reading of the graph, for several runs. It is good for as long as the run `after` is the current one."""

    selection: Selection
    graph: GraphData
    after: str | None


class Summary(NamedTuple):
    """What Prefect shows of a run."""

    target: str
    markdown: str
    """For an artifact."""
    lines: list[str]
    """For the log."""


@dataclass
class Caller:
    db: Database
    progress: Progress = silent
    reading: SharedGraph | None = None
    error: KithError | None = None
    """The last error, with its `private` part."""
    record: RunRecord | None = None
    """The run, once it has ended well."""
    summaries: list[Summary] = field(default_factory=list)
    """What to show when the lock has been released."""


CALLER: ContextVar[Caller] = ContextVar("caller")


def redacted(work: Callable[[], T]) -> T:
    """Only the public part of an error comes out."""
    try:
        return work()
    except Exception as error:
        safe = public(error)
    raise safe  # Outside the handler, so that it does not carry the original along.


def public(error: BaseException) -> KithError:
    """A copy of `error` that may be logged and stored. The caller is left the whole of it."""
    whole = error if isinstance(error, KithError) else _unexpected(error)
    caller = CALLER.get(None)
    if caller and (caller.error is None or caller.error.message != whole.message):
        caller.error = whole
    return type(whole)(whole.message)


def _unexpected(error: BaseException) -> KithError:
    """Any library may quote a value in an error's text, so only the type and the place are public."""
    if not isinstance(error, Exception):
        return KithError("The run was interrupted.")
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if any(part.startswith("kithgraph_") for part in Path(frame.filename).parts)]
    places = dict.fromkeys(
        f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in ours[-2:] + frames[-1:]
    )
    return KithError(f"Unexpected {type(error).__name__} at {', '.join(places)}.", private=str(error))
