"""Whether Prefect is there. Left to itself, its client waits minutes for a server that has died or frozen."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_REQUEST_TIMEOUT, PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from kithgraph_core.errors import ServerError, UnreachableError

PROBE_SECONDS = 8
"""A server that is only busy answers a request that needs no database well within this."""
_PATIENCE: dict[Any, int] = {PREFECT_API_REQUEST_TIMEOUT: 15, PREFECT_CLIENT_MAX_RETRIES: 2}
"""For other requests, unless the user has set their own. Prefect's defaults are 60 seconds, and 5 more tries."""

lost = threading.Event()
"""Set while the last thing known is that Prefect went away under a run."""


def answers() -> bool:
    """A refusal is an answer too."""
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client({"timeout": PROBE_SECONDS}, sync_client=True) as client,
        ):
            client.hello()
    except httpx.TransportError:
        return False
    except httpx.HTTPStatusError as error:
        return not error.response.is_server_error
    return True


@contextmanager
def answering() -> Iterator[None]:
    """Prefect's failures as one clear line."""
    try:
        yield
    except httpx.HTTPStatusError as error:
        code = error.response.status_code
        raise ServerError(f"Prefect answered {code}. Check PREFECT_API_URL and its credentials.") from None
    except httpx.HTTPError:
        raise UnreachableError("Prefect does not answer. Check that it runs, and PREFECT_API_URL.") from None


@contextmanager
def impatient() -> Iterator[None]:
    with temporary_settings(set_defaults=_PATIENCE):
        yield
