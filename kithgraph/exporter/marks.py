"""Each row of an export has a mark, from which an import learns what the row held when it was written.

A mark is a random salt and a list of keyed digests, in an order that does not matter. So it survives sorting, and
deleting or moving columns. The key is not in the file: a salary whose column was deleted cannot be found by trying
every amount.
"""

import hashlib
import re
import secrets
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from kithgraph.exporter.formats import as_exported, unprotected
from kithgraph_core.naming import folded

MARK = "kithgraph_mark"
_BYTES = 5  # of a digest, so that an edit passes for the old value about once in 10¹⁰ cells
_DIGITS = 10  # of a decimal, which are as many as Excel keeps when it saves a CSV file
_NO_VALUE = re.compile(r"null|\\n|n/a|nan|<na>|#\S+")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(?:e[-+]?[0-9]+)?")
_UNSHOWN_TIME = re.compile(r"t00:00:00$|(?<=:[0-9]{2})\.[0-9]+$")


class Mark(NamedTuple):
    """`text` begins with a letter and has no spaces, so that a spreadsheet takes it for no number or date."""

    secret: bytes
    text: str

    @classmethod
    def of(cls, secret: bytes, label: str, key: Any, cells: Mapping[str, Any]) -> Self:
        salt = cls(secret, f"k{secrets.token_hex(_BYTES)}")
        facts = [fact for name, it in cells.items() for fact in (_column(name), _exact(name, it), _rough(name, it))]
        # The person comes last, so a mark that was cut short is no one's.
        return cls(secret, "-".join([salt.text, *map(salt._digest, [*facts, MARK, _person(label, key)])]))

    def is_of(self, label: str, key: Any) -> bool:
        return self._digest(_person(label, key)) in self.text

    def lacks(self, name: str) -> bool:
        """Whether the mark is from this database, and the export had no such column."""
        return self._digest(MARK) in self.text and not self.covers(name)

    def covers(self, name: str) -> bool:
        """Whether the export had this column."""
        return self._digest(_column(name)) in self.text

    def held(self, name: str, value: Any) -> bool:
        """Whether the cell held exactly this stored value."""
        return self._digest(_exact(name, value)) in self.text

    def held_like(self, name: str, cell: Any) -> bool:
        """Whether `cell` may be the exported value, after a spreadsheet and an import have had it."""
        return self._digest(_rough(name, cell)) in self.text

    def _digest(self, fact: str) -> str:
        salted = f"{self.text.partition('-')[0]} {fact}".encode()
        return hashlib.blake2b(salted, key=self.secret, digest_size=_BYTES).hexdigest()


def _person(label: str, key: Any) -> str:
    return f"person {label!r} {_spelled(key)}"


def _column(name: str) -> str:
    return repr(folded(name))


def _exact(name: str, value: Any) -> str:
    return f"{_column(name)} is {_spelled(value)}"


def _rough(name: str, value: Any) -> str:
    text = " ".join(unicodedata.normalize("NFC", unprotected(_spelled(value))).lower().split())
    if _FRACTION.fullmatch(text):
        number = float(f"{float(text):.14g}")  # so that the noise which a workbook drops does not decide a rounding
        text = _spelled(float(f"{round(number, _DIGITS - 1):.{_DIGITS}g}"))
    return f"{_column(name)} is like {'' if _NO_VALUE.fullmatch(text) else _UNSHOWN_TIME.sub('', text)}"


def _spelled(value: Any) -> str:
    """A whole number is spelled alike whether or not someone else's value has made its column one of decimals."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else as_exported(value)
