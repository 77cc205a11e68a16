"""Text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from kithgraph.importer.grid import HEADER_WITHIN, Ending, Grid, IsHeader, header_row
from kithgraph.importer.limits import CELL_BYTES, check_size
from kithgraph_core.errors import DataError

_MARKS = ",;\t|"
_CHUNK_CELLS = 10**6  # that are parsed at once, so that empty rows never pile up
_COMMENTS = re.compile(r"(?:[#%](?![,;|\t]).*\n)+(?=\s*\d+[\s,;|]+\d+\b)")
"""Above rows of numbers."""
_SPACED_NUMBERS = re.compile(r"(?=.*\S +\S) *[0-9]+[ \t]+[0-9]+([ \t]+[-+]?[0-9.]+([eE][-+]?[0-9]+)?)* *")
"""An edge list's row, in which KONECT has tabs beside spaces."""

Rows = list[list[str]]


def delimited(path: Path, text: str, is_header: IsHeader) -> Grid:
    file = path.name
    if "\0" in text:
        raise DataError(f"{file} holds NUL characters, so it is damaged or is UTF-16. Try --encoding utf-16-le.")
    end = text.find("\n", len(text.rstrip(f"{_MARKS} \n")))  # Spreadsheets save empty rows below the last one.
    has_line_break = end >= 0
    comments, text = _without_comments(text[:end] if has_line_break else text, is_header)
    delimiter, text = _with_one_delimiter(text, is_header, may_be_spaced=not file.lower().endswith(".csv"))
    head = _head(text, delimiter)
    at = header_row(file, head, is_header)
    width = max(map(len, head))
    check_size(path, CELL_BYTES * width * text.count("\n"))
    try:
        chunks = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=_CHUNK_CELLS // width,
        )
        cells = pd.concat(part[part.fillna("").ne("").any(axis=1) | (part.index <= at)] for part in chunks)
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise DataError(f"{file} has a broken row: {cause}. Check its quotes and separators.") from None
    cells.index += 1 + len(comments)
    # pandas fills a short row up, so the last one is counted again.
    quoted = "".join(cells.iloc[-1].dropna())
    lines = 1 + quoted.count("\n")
    last = "\n".join(text.rsplit("\n", lines)[-lines:])
    ending = Ending(cells.index[-1], 1 + last.count(delimiter) - quoted.count(delimiter), has_line_break)
    decimal = "." if delimiter == "," or comments else None
    return Grid(file, cells.iloc[at].tolist(), cells.iloc[at + 1 :], decimal, ending, comments)


def _without_comments(text: str, is_header: IsHeader) -> tuple[tuple[str, ...], str]:
    """A header may begin with `#` too, as `# of reports,age` does."""
    if not (found := _COMMENTS.match(text)):
        return (), text
    lines = found[0].splitlines()
    is_named = any(is_header(lines[-1].split(mark)) for mark in _MARKS)
    if is_named or (not lines[1:] and re.search("[,;|]", lines[0])):
        return (), text
    return tuple(lines), text[found.end() :]


def _with_one_delimiter(text: str, is_header: IsHeader, *, may_be_spaced: bool) -> tuple[str, str]:
    """The delimiter, and the text. A header that was typed above the rows may have had another one than they have."""
    heads = {mark: _head(text, mark) for mark in _MARKS}
    first, _, rest = text.partition("\n")
    lines = [line for line in rest[: csv.field_size_limit()].split("\n")[:HEADER_WITHIN] if line.strip()] or [first]
    names = max((rows[0] for rows in heads.values() if rows), key=len, default=[])
    if len(names) == 1 and not (is_header(names) or first.startswith("#")):
        names = first.split()
    are_numbers = all(map(_SPACED_NUMBERS.fullmatch, lines))
    if are_numbers:
        names = first.split() if _SPACED_NUMBERS.fullmatch(first) else names
    are_words = may_be_spaced and not any(mark in line for mark in _MARKS for line in lines)
    if (are_numbers or are_words) and {len(line.split()) for line in lines} == {len(names)} != {1}:
        return "\t", "\t".join(names) + "\n" + re.sub("[ \t]+", "\t", re.sub("(?m)^[ \t]+|[ \t]+$", "", rest))
    fitting = [mark for mark, rows in heads.items() if {len(row) for row in rows[1:] if row} == {len(names)}]
    if names[1:] and fitting and all(len(heads[mark][0]) == 1 for mark in fitting):
        return fitting[0], f"{fitting[0].join(names)}\n{rest}"
    return max(heads, key=lambda mark: _plausibility(heads[mark], is_header)), text


def _head(text: str, delimiter: str) -> Rows:
    start = text[: csv.field_size_limit() - 1]
    return list(islice(csv.reader(io.StringIO(start), delimiter=delimiter), HEADER_WITHIN))


def _plausibility(rows: Rows, is_header: IsHeader) -> tuple[int, int, int]:
    """Of a delimiter: best if it shows a header that we know, and next if it gives many rows of one width."""
    known = max((len(row) for row in rows if is_header(row)), default=0)
    width, count = next(iter(Counter(len(row) for row in rows if len(row) > 1).most_common(1)), (0, 0))
    return known, count, width
