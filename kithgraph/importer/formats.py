"""A file's cells, whatever its format. Rows are numbered from 1, and an empty cell is a gap."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from kithgraph_core.errors import ConfigError, DataError, near_miss

MAX_BYTES = 2 * 10**9  # a file is read whole, into several times its size
MAX_COLUMNS = 2_000  # more is a matrix, or rows that have run together
HEADER_WITHIN = 50
"""The header is among a file's first rows: this many."""

_TEXT = (".csv", ".tsv", ".tab", ".txt", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")

IsHeader = Callable[[Sequence[Any]], bool]


class Ending(NamedTuple):
    """The last row of a text file, which is where a broken download or a full disk shows."""

    row: int
    cells: int
    has_line_break: bool


class Grid(NamedTuple):
    header: list[Any]
    body: pd.DataFrame
    """Columns are numbered as `header` is."""
    decimal: str | None = None
    """The decimal mark that the format implies."""
    ending: Ending | None = None


def read_grid(path: Path, is_header: IsHeader, sheet: str | None, encoding: str) -> Grid:
    """The header is the first row that `is_header` knows, or else the first of the fullest."""
    suffix = path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise DataError(f"A file may have 2 GB, but {path.name} has {size / 1e9:.1f}. Import it in parts.")
        if suffix in _WORKBOOKS:
            return _workbook(path, is_header, sheet)
        if suffix in _PARQUET:
            return _parquet(path)
        if suffix in _TEXT:
            return _delimited(path, is_header, encoding)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check the path and the file.") from None
    except (CalamineError, pa.ArrowException) as error:
        raise DataError(f"{path.name} is not a readable {suffix} file. Save it again.", f"({error})") from None
    raise DataError(
        f"Files are CSV, TSV, Excel or Parquet, but {path.name} ends in '{suffix}'. Save it as one of those."
    )


def _delimited(path: Path, is_header: IsHeader, encoding: str) -> Grid:
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError:
        raise ConfigError(f"--encoding takes a name such as cp1252 or utf-16, not '{encoding}'.") from None
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.upper()} text. Save it as 'CSV UTF-8', or name its "
            "encoding: Excel's plain CSV is often --encoding cp1252, and its Unicode text --encoding utf-16."
        ) from None
    if "\0" in text:
        raise DataError(f"{path.name} holds NUL characters, so it is damaged or is UTF-16. Try --encoding utf-16-le.")
    has_line_break, text = text.endswith("\n"), text.rstrip("\n")
    start = text[: csv.field_size_limit() - 1]
    heads = {mark: list(islice(csv.reader(io.StringIO(start), delimiter=mark), HEADER_WITHIN)) for mark in ",;\t|"}
    delimiter = max(heads, key=lambda mark: _plausibility(heads[mark], is_header))
    at = _header_row(path, heads[delimiter], is_header)
    width = max(map(len, heads[delimiter]))
    try:
        cells = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise DataError(f"{path.name} has a broken row: {cause}. Check its quotes and separators.") from None
    cells.index += 1
    # pandas fills a short row up, so the last one is counted again.
    quoted = "".join(cells.iloc[-1].dropna())
    lines = 1 + quoted.count("\n")
    last = "\n".join(text.rsplit("\n", lines)[-lines:])
    ending = Ending(len(cells), 1 + last.count(delimiter) - quoted.count(delimiter), has_line_break)
    return Grid(cells.iloc[at].tolist(), cells.iloc[at + 1 :], "." if delimiter == "," else None, ending)


def _plausibility(rows: list[list[str]], is_header: IsHeader) -> tuple[int, int, int]:
    """Of a delimiter: best if it shows a header that we know, and next if it gives many rows of one width."""
    known = max((len(row) for row in rows if is_header(row)), default=0)
    width, count = next(iter(Counter(len(row) for row in rows if len(row) > 1).most_common(1)), (0, 0))
    return known, count, width


def _header_row(path: Path, rows: Sequence[Sequence[Any]], is_header: IsHeader) -> int:
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    if not any(filled):
        raise DataError(f"{path.name} has nothing in its first {HEADER_WITHIN} rows. It needs a header, then rows.")
    _check_width(path, max(map(len, rows)))
    known = [at for at, row in enumerate(rows) if is_header(row)]
    # A line above the header, such as "Sorted by,id", may name a column too.
    return max(known or range(len(rows)), key=lambda at: (filled[at], -at))


def _check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise DataError(
            f"A file may have {MAX_COLUMNS:,} columns, but {path.name} has {width:,}. "
            "Put a vector in one column, headed like 'embedding:float[]'."
        )


def _workbook(path: Path, is_header: IsHeader, sheet: str | None) -> Grid:
    with CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise ConfigError(f"{path.name} has no sheet '{sheet}'. {near_miss(sheet, book.sheet_names)}")
        shown = [
            about.name
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
        names = shown if sheet is None else [sheet]
        sheets = {name: _rows(book, name) for name in names}
    fitting = [name for name, rows in sheets.items() if any(map(is_header, rows[:HEADER_WITHIN]))]
    fitting = fitting or [name for name, rows in sheets.items() if rows]
    if len(fitting) > 1:
        raise ConfigError(f"{path.name} has several sheets that could be meant: {', '.join(fitting)}. Add --sheet.")
    rows = sheets[fitting[0]] if fitting else []
    at = _header_row(path, rows[:HEADER_WITHIN], is_header)
    body = pd.DataFrame(rows[at + 1 :], range(at + 2, len(rows) + 1), range(len(rows[at])), object)
    return Grid(list(rows[at]), body)


def _rows(book: CalamineWorkbook, sheet: str) -> list[list[Any]]:
    """A cell with an error, of whatever kind, comes as the text that a CSV file would have for one."""
    rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False, preserve_errors=True)
    return [["#VALUE!" if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _parquet(path: Path) -> Grid:
    _check_width(path, len(pq.read_schema(path)))
    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_from_arrow(pa.array(cells), str(name), path) for name, cells in frame.items()]
    body = pd.DataFrame(dict(enumerate(columns)))
    return Grid(frame.columns.tolist(), body.set_axis(range(1, len(body) + 1)))


def _from_arrow(cells: pa.Array, name: str, path: Path) -> pd.Series:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _from_arrow(cells.cast(kind.value_type), name, path)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_uint64(kind) or kind == pa.uuid():
        return pd.Series(cells.to_pylist(), dtype=object).map(str, na_action="ignore").astype("str")
    if pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0 and kind.precision <= 18):
        return cells.cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    if pa.types.is_decimal(kind) and kind.scale == 0:
        return cells.cast(pa.string()).to_pandas()
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):  # by way of text, so that a 32-bit 0.1 stays 0.1
        return cells.cast(pa.string()).cast(pa.float64()).to_pandas()
    item = getattr(kind, "value_type", kind)
    if pa.types.is_nested(item) or pa.types.is_map(kind) or "binary" in str(item) or pa.types.is_decimal(item):
        raise DataError(
            f"A property is a value or a flat list, but '{name}' in {path.name} is {kind}. Drop or flatten it."
        )
    return pd.Series(cells.to_pylist(), dtype=object)
