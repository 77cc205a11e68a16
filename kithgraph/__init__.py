"""Kithgraph from Python: `connect` and `flows` on Neo4j; `fit`, `load` and `nn` with no server."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kithgraph_core.errors import KithError

if TYPE_CHECKING:
    from kithgraph import flows, nn
    from kithgraph.api import FittedModel, fit, load
    from kithgraph.client import Client, connect
    from kithgraph_core.run import RunRecord

__all__ = ["Client", "FittedModel", "KithError", "RunRecord", "connect", "fit", "flows", "load", "nn"]


def __getattr__(name: str) -> Any:
    """The command line shares this package, and must start without PyTorch or Prefect."""
    if name in ("flows", "nn"):
        return import_module(f"kithgraph.{name}")
    if name in __all__:
        module = "client" if name in ("Client", "RunRecord", "connect") else "api"
        return getattr(import_module(f"kithgraph.{module}"), name)
    raise AttributeError(f"module 'kithgraph' has no attribute '{name}'")
