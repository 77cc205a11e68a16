"""Column headers: plain names, and those of `neo4j-admin import`."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from kithgraph_core.naming import folded
from kithgraph_core.vocabulary import SOURCE_HEADERS, TARGET_HEADERS

ROLES = ("ID", "START_ID", "END_ID", "TYPE", "LABEL", "IGNORE")
_KINDS = {
    **dict.fromkeys(("int", "long", "short", "byte"), "integer"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("string", "char", "time", "localtime", "duration", "point"), "text"),
    **dict.fromkeys(("datetime", "localdatetime"), "datetime"),
    "boolean": "boolean",
    "date": "date",
}
_TYPED = re.compile(r"(?P<name>.*?) ?: ?(?P<word>\w+)(?:\((?P<space>.*)\))?(?P<list>\[\])?(?:\{.*\})?")
SOURCES, TARGETS = ((*names, *(f"# {name}" for name in names)) for names in (SOURCE_HEADERS, TARGET_HEADERS))
"""What the two ends of a tie are called. SNAP and others write their header as a comment."""


class Header(NamedTuple):
    name: str
    role: str | None = None
    kind: str | None = None
    """The declared kind of value, followed by `[]` for a list."""
    space: str | None = None
    """What an id is the id of, as `Film` in `:END_ID(Film)`."""

    @classmethod
    def parse(cls, cell: Any) -> "Header":
        spelled = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        text = " ".join(unicodedata.normalize("NFC", spelled).replace("\u200b", "").split())
        if found := _TYPED.fullmatch(text):
            if found["word"].upper() in ROLES:
                return cls(found["name"], role=found["word"].upper(), space=found["space"])
            if found["name"] and (kind := _KINDS.get(found["word"].lower())):
                return cls(found["name"], kind=kind + (found["list"] or ""))
        return cls(text)

    def is_called(self, *names: str) -> bool:
        return folded(self.name) in map(folded, names)


def property_name(name: str, known: Iterable[str]) -> str:
    """`name` as it is spelled among `known`, or else in lower case, unless its capitals mark words (`hireDate`)."""
    alike = sorted(other for other in known if folded(other) == folded(name))
    return name if name in alike else alike[0] if alike else name if re.search("[a-z][A-Z]", name) else name.lower()
