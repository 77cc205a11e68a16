"""How large a file may be, and how large it may become in memory."""

import re
import zipfile
from pathlib import Path

from kithgraph_core.errors import DataError

MAX_BYTES = 2 * 10**9  # a file is read whole, into several times its size
CELL_BYTES = 8  # that a cell takes in memory, even if it is empty
_ALWAYS_BYTES = 50 * 10**6  # any computer has room for this, however small the file was
_MAX_GROWTH = 200  # times: real data packs to a fiftieth at best, and only empty or repeated cells to much less
_SHEET_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"([^>]*)(?<!/)>(?:<(?:\w+:)?v>([0-9]+)<)?')
"""Finds a cell that is not empty: its column, its row, its attributes, and any whole number in it."""


def allowance(path: Path) -> int:
    """Returns the bytes to which a file may expand."""
    return min(MAX_BYTES, max(_ALWAYS_BYTES, _MAX_GROWTH * path.stat().st_size))


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"A file may hold 2 GB, but {path.name} has more, or expands to more. Import it in parts.")
    if size > allowance(path):
        raise DataError(
            f"A file may expand to 50 MB or {_MAX_GROWTH} times its size, but {path.name} expands to more. "
            "Delete its empty or repeated rows and columns, or save it as plain CSV."
        )


def check_workbook(path: Path) -> None:
    """Measures a zipped workbook before calamine fills in its empty cells and copies its shared texts."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        check_size(path, sum(part.file_size for part in book.infolist()))
        shared = b"".join(book.read(name) for name in book.namelist() if name.endswith("sharedStrings.xml"))
        lengths = {b"%d" % at: len(text) for at, text in enumerate(re.split(rb"</(?:\w+:)?si>", shared))}
        for name in (name for name in book.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)):
            columns, height, copied = set(), 0, 0
            for cell in _SHEET_CELL.finditer(book.read(name)):
                columns.add(cell[1])
                height = max(height, int(cell[2]))
                copied += lengths.get(cell[4], 0) if b't="s"' in cell[3] else 0
            width = max((sum(26**at * (it - 64) for at, it in enumerate(each[::-1])) for each in columns), default=0)
            check_size(path, CELL_BYTES * width * height + copied)
