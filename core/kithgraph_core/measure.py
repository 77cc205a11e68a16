"""The text of a forecast's question, such as `sum(WORKED_ON.hours)` or `change(level) > 0`.

It is only ever parsed. Its names reach Cypher as any other names do, and its value never does.
"""

import operator
import re
from typing import Any, Self

from pydantic import BaseModel

from kithgraph_core.errors import near_miss

EXAMPLES = {
    "count": "count(MESSAGED)",
    **{name: f"{name}(WORKED_ON.hours)" for name in ("sum", "mean", "min", "max")},
    "any": "any(REVIEWED.result = failed)",
    "change": "change(level) > 0",
}
COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne, "<": operator.lt, ">": operator.gt, "=": operator.eq,
}  # fmt: skip
_CALL = re.compile(r"(\w+) *\((.*)\) *(?:(<=|>=|!=|<|>|==?) *([-+]?[0-9]{1,15}(?:\.[0-9]{1,9})?))?")


class Measure(BaseModel, frozen=True):
    """A quantity of one person in one window. Compared with a `bound`, it is a yes or a no."""

    function: str
    type: str | None = None
    name: str | None = None
    """The property of the ties of that `type`, or for `change` the person's."""
    value: str | None = None
    """What `any` looks for."""
    comparison: str | None = None
    bound: float = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _CALL.fullmatch(text.strip())):
            raise ValueError(
                f"ask a question such as {EXAMPLES['sum']} or {EXAMPLES['change']}, with brackets, and with at most "
                f"one comparison to a number. {text!r} is not one."
            )
        function, inside, comparison = found[1].lower(), found[2].strip(), found[3] and found[3].replace("==", "=")
        if function not in EXAMPLES:
            raise ValueError(f"there is no '{function}'. {near_miss(function, EXAMPLES)} Try {EXAMPLES['sum']}.")
        subject, equals, value = (part.strip() for part in re.sub("==", "=", inside, count=1).partition("="))
        kind, _, name = (part.strip() for part in subject.partition("."))
        kind, name = ("", subject) if function == "change" else (kind, name)
        is_any, value = function == "any", value.strip("'\" ")
        wanted = function != "change", function != "count", is_any, is_any
        is_stray = re.search("[<>!]", subject) or (function == "count" and "." in subject) or (is_any and comparison)
        if is_stray or wanted != (bool(kind), bool(name), bool(equals), bool(value)):
            raise ValueError(f"`{function}` is written as in {EXAMPLES[function]}, not as {text!r}.")
        parts = {"type": kind or None, "name": name or None, "value": value or None}
        return cls(function=function, comparison=comparison, bound=float(found[4] or 0), **parts)

    @property
    def is_amount(self) -> bool:
        return self.function != "any" and not self.comparison

    @property
    def needs_a_tie(self) -> bool:
        """Whether an empty window has no answer. A count, a sum and a change are then 0."""
        return self.function not in ("count", "sum", "change")

    @property
    def quantity(self) -> str:
        """The question without its comparison."""
        subject = ".".join(filter(None, (self.type, self.name)))
        return f"{self.function}({subject}{f' = {self.value}' if self.value else ''})"

    def answers(self, quantities: Any) -> Any:
        if self.comparison:
            return COMPARISONS[self.comparison](quantities, self.bound)
        return quantities if self.is_amount else quantities > 0

    def __str__(self) -> str:
        bound = f"{self.bound:.9f}".rstrip("0").rstrip(".")
        return f"{self.quantity} {self.comparison} {bound}" if self.comparison else self.quantity
