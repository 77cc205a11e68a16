"""The local Neo4j and Prefect servers of a home."""

from kithgraph.local.neo4j_server import Neo4jServer
from kithgraph.local.prefect_server import PrefectServer
from kithgraph.local.server import start_all
from kithgraph_core.home import home

__all__ = ["Neo4jServer", "PrefectServer", "browser_link", "start_all"]


def browser_link(query: str = "") -> str:
    """The local Neo4j Browser, with `query` in its editor. The server must have been started."""
    return Neo4jServer(home()).browser_link(query)
