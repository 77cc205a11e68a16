"""The local Neo4j and Prefect servers of a home, which stand in where the user has none of their own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from kithgraph.local.neo4j_server import Neo4jServer
from kithgraph.local.prefect_server import PrefectServer
from kithgraph.local.server import start_all
from kithgraph_core.connection import Connection
from kithgraph_core.home import home
from kithgraph_core.progress import Progress

__all__ = ["Neo4jServer", "PrefectServer", "has_own_prefect", "local_neo4j", "start_all", "using_prefect"]


def local_neo4j(progress: Progress) -> Connection:
    server = Neo4jServer(home())
    server.start(progress)
    return server.connection()


def has_own_prefect() -> bool:
    """Whether Prefect's settings name an API, or a flow of the user's is running."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reports its first import.
    from prefect.context import FlowRunContext
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url or FlowRunContext.get())


@contextmanager
def using_prefect(progress: Progress) -> Iterator[str]:
    """Within the block, flows run on the user's Prefect, or else on the local one. It gives the URL of the UI."""
    own = has_own_prefect()
    from prefect import settings

    updates = {}
    if not own:
        server = PrefectServer(home())
        server.start(progress)
        os.environ.update(server.without_proxy())
        updates = {getattr(settings, name): value for name, value in server.client_settings().items()}
    with settings.temporary_settings(updates) as current:
        yield current.ui_url or ""
