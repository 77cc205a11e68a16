"""Whether Prefect is there. Left to itself, its client waits minutes for a server that has died or frozen."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect.client.orchestration import get_client
from prefect.context import SettingsContext, get_settings_context

from kithgraph_core.errors import ServerError, UnreachableError

PROBE_SECONDS = 8
"""A server that is only busy answers a request that needs no database well within this."""
_PATIENCE = {("api", "request_timeout"): 15.0, ("client", "max_retries"): 2}
"""For other requests, unless the user has set their own. Prefect's defaults are 60 seconds, and 5 more tries."""

lost = threading.Event()
"""Set while the last thing known is that Prefect went away under a run."""


def answers() -> bool:
    """A refusal is an answer too."""
    try:
        with (
            _settings({("client", "max_retries"): 0}),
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


def impatient() -> SettingsContext:
    """Gives a context in which Prefect's client has our patience, for each setting that the user has left alone."""
    now = get_settings_context().settings
    return _settings({at: it for at, it in _PATIENCE.items() if at[1] not in getattr(now, at[0]).model_fields_set})


def _settings(values: dict[tuple[str, str], float]) -> SettingsContext:
    """Changes settings by section and name. `temporary_settings` would read all their sources again, which is slow."""
    context = get_settings_context()
    settings = context.settings
    for (section, name), value in values.items():
        settings = settings.model_copy(update={section: getattr(settings, section).model_copy(update={name: value})})
    return SettingsContext(profile=context.profile, settings=settings)
