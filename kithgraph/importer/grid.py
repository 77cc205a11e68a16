"""A file's cells, and which of its rows is the header. Rows are numbered from 1, and an empty cell is a gap."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from kithgraph_core.errors import DataError

MAX_COLUMNS = 2_000  # more is a matrix, or rows that have run together
HEADER_WITHIN = 50
"""The header is among a file's first rows: this many."""
_AMOUNT = re.compile(r"[0-9]{5,}(\.0)?|[0-9]+[.,][0-9]{2,}")

IsHeader = Callable[[Sequence[Any]], bool]


class Ending(NamedTuple):
    """The last row of a text file, which is where a broken download or a full disk shows."""

    row: int
    cells: int
    has_line_break: bool


class Grid(NamedTuple):
    file: str
    header: list[Any]
    body: pd.DataFrame
    """Columns are numbered as `header` is."""
    decimal: str | None = None
    """The decimal mark that the format implies."""
    ending: Ending | None = None
    comments: tuple[str, ...] = ()
    """The lines with which SNAP and KONECT begin a file."""
    listed: tuple[str, ...] = ()
    """Those whom a matrix names, with ties or without."""

    @classmethod
    def of(cls, file: str, frame: pd.DataFrame) -> "Grid":
        body = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(1, len(frame) + 1))
        return cls(file, frame.columns.tolist(), body, ".")

    def headed(self, header: list[str]) -> "Grid":
        """With what was taken for the header as the first row, below `header`."""
        row = self.body.index[0] - 1 if len(self.body) else 1
        first = pd.DataFrame([self.header], [row], dtype=object).astype(self.body.dtypes)
        return self._replace(header=header, body=pd.concat([first, self.body]))


def header_row(file: str, rows: Sequence[Sequence[Any]], is_header: IsHeader) -> int:
    """The fullest row that `is_header` knows, or else the first of the fullest."""
    texts = [[str(cell).strip() for cell in row] for row in rows]
    # The first cell always counts: a matrix leaves it empty, and so does pandas above its index.
    filled = [any(row) + sum(map(bool, row[1:])) for row in texts]
    if not any(filled):
        raise DataError(f"{file} has nothing in its first {HEADER_WITHIN} rows. It needs a header, then rows.")
    check_width(file, max(map(len, rows)))

    def is_a_person(at: int) -> bool:
        """As is someone from Idaho, whose state is `ID`, in a file that has no such column."""
        row, others = texts[at], [other for other in texts if other != texts[at]]
        shared = any(cell and cell == theirs for other in others for cell, theirs in zip(row, other, strict=False))
        return max(filled[:at], default=0) >= filled[at] and (shared or any(map(_AMOUNT.fullmatch, row)))

    known = [at for at, row in enumerate(rows) if is_header(row) and not is_a_person(at)]
    # A line above the header, such as "Sorted by,id", may name a column too.
    return max(known or range(len(rows)), key=lambda at: (filled[at], -at))


def check_width(file: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(
            f"A file may have {MAX_COLUMNS:,} columns, but {file} has {width:,}. "
            "Put a vector in one column, headed like 'embedding:float[]', and a matrix's ties in a row each."
        )
