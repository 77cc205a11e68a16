"""The servers that a command works with: the user's own, or else the local ones, started if need be.

Each choice is exported to the environment, where flows and child processes find it.
"""

import os

from kithgraph.local import Neo4jServer, PrefectServer, browser_link, own_prefect, start_all
from kithgraph_core.connection import Connection, configured_connection
from kithgraph_core.home import home
from kithgraph_core.progress import Progress

__all__ = ["browser_link", "use_both", "use_neo4j", "use_prefect"]


def use_neo4j(progress: Progress, *, local: bool = False) -> Connection:
    """With `local`, the user's own server is ignored."""
    connection = None if local else configured_connection()
    if connection is None:
        server = Neo4jServer(home())
        server.start(progress)
        connection = server.connection()
    os.environ.update(connection.environment())
    return connection


def use_prefect(progress: Progress) -> str:
    """The URL of Prefect's UI. Call this before Prefect is imported."""
    if own_prefect.is_configured():
        from prefect.settings import get_current_settings

        return get_current_settings().ui_url or ""
    server = PrefectServer(home())
    server.start(progress)
    os.environ.update(server.client_environment())
    return server.url


def use_both(progress: Progress, *, local: bool = False) -> tuple[Connection, str]:
    """`use_neo4j` and `use_prefect`, with the two servers starting at the same time."""
    if (local or configured_connection() is None) and not own_prefect.is_configured():
        start_all([Neo4jServer(home()), PrefectServer(home())], progress)
    return use_neo4j(progress, local=local), use_prefect(progress)
