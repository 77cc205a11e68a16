"""What passes between a flow and whoever called it in this process, and never through Prefect."""

import traceback
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from kithgraph_core.errors import KithError
from kithgraph_core.progress import Progress, silent
from kithgraph_core.run import RunRecord


@dataclass
class Caller:
    progress: Progress = silent
    error: KithError | None = None
    """The last error, with its `private` part."""
    record: RunRecord | None = None
    """The run, once it has ended well."""
    summaries: dict[str, str] = field(default_factory=dict)
    """By key, the artifacts to make when the lock has been released."""


CALLER: ContextVar[Caller] = ContextVar("caller")


def progress(step: str) -> None:
    CALLER.get(Caller()).progress(step)


def public(error: BaseException) -> KithError:
    """A copy of `error` that may be logged and stored. The caller is left the whole of it."""
    whole = error if isinstance(error, KithError) else _unexpected(error)
    caller = CALLER.get(Caller())
    if caller.error is None or caller.error.message != whole.message:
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
