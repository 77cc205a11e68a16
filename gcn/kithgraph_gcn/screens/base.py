"""What a screen is: a function that looks at one input, and may give a `Finding`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from kithgraph_core.findings import Finding, PropertyOrTie
from kithgraph_gcn.features.columns import Column
from kithgraph_gcn.graph.routes import Reach
from kithgraph_gcn.screens.evidence import Evidence

T = TypeVar("T")


@dataclass(frozen=True)
class Probe:
    """One way of seeing an input as a column of people. A property of ties has one for each way of pooling it."""

    kind: PropertyOrTie
    name: str
    """The name under which the input would be left out."""
    column: Column
    values: Column | None = None
    """For a property of context nodes: its value on each node."""
    reach: Reach | None = None
    """For context nodes, or a property of theirs: which nodes each person reaches."""

    @property
    def is_presence_only(self) -> bool:
        """Whether the probe stands for a type of tie, and its column only says who has one."""
        return self.kind == "relationship" and self.reach is None


@dataclass(frozen=True)
class ScreenContext:
    """What a screen compares an input with."""

    evidence: Evidence | None
    """The known values of the target, or None for a forecast and for missing ties that people have several of."""
    audited: Sequence[Column]
    kept: Sequence[Probe]
    """All the inputs that the screens before this one have kept."""
    _found: dict[object, Any] = field(default_factory=dict, init=False)

    def once(self, work: Callable[["ScreenContext"], T]) -> T:
        """Runs `work` once and caches its result, for a screen that has to see all the inputs together."""
        if work not in self._found:
            self._found[work] = work(self)
        found: T = self._found[work]
        return found


Screen = Callable[[Probe, ScreenContext], Finding | None]
