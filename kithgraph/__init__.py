"""Kithgraph from Python, with no server: `fit` on two frames, `load` a saved model, and `nn` for the layers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kithgraph_core.errors import KithError

if TYPE_CHECKING:
    from kithgraph import nn
    from kithgraph.api import FittedModel, fit, load

__all__ = ["FittedModel", "KithError", "fit", "load", "nn"]


def __getattr__(name: str) -> Any:
    """The command line shares this package, and must start without PyTorch."""
    if name == "nn":
        return import_module("kithgraph.nn")
    if name in __all__:
        return getattr(import_module("kithgraph.api"), name)
    raise AttributeError(f"module 'kithgraph' has no attribute '{name}'")
