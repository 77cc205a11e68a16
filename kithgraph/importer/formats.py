"""Reading a file as a grid, whatever its format."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from kithgraph.exporter.workbook import ABOUT_SHEET, TOTALS_SHEET
from kithgraph.importer.delimited import delimited
from kithgraph.importer.grid import HEADER_WITHIN, Grid, IsHeader, check_width, header_row
from kithgraph.importer.limits import CELL_BYTES, allowance, check_size, check_workbook
from kithgraph_core.errors import ConfigError, DataError, near_miss

GRAPHS = (".graphml", ".xml", ".gexf", ".gml", ".net", ".paj", ".pajek")
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".edges", ".edgelist", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_ITEM_BYTES = 50  # that a tag, a block or a line of a graph file takes at least, once it is parsed
_BATCH_ROWS = 1_000  # of Parquet: so few are unpacked before their size is known


def ending_of(path: Path) -> str:
    """What tells a file's format. A file that cannot be imported, whatever it holds, is refused here."""
    is_packed = path.suffix.lower() == ".gz"
    ending = (path.with_suffix("") if is_packed else path).suffix.lower()
    with _reading(path):
        check_size(path, path.stat().st_size)
    if ending in (*_TEXT, *GRAPHS) or (ending in (*_WORKBOOKS, *_PARQUET) and not is_packed):
        return ending
    if path.name.startswith("out."):  # as KONECT calls its edge lists
        return ".txt"
    raise DataError(
        f"Files are CSV, TSV, Excel, Parquet, GraphML, GEXF, GML or Pajek, but {path.name} ends in '{path.suffix}'. "
        "Unpack it, or save it as one of those."
    )


def read_grid(path: Path, is_header: IsHeader, sheet: str | None, encoding: str) -> Grid:
    ending = ending_of(path)
    with _reading(path):
        if ending in _WORKBOOKS:
            return _workbook(path, is_header, sheet)
        if ending in _PARQUET:
            return _parquet(path)
    return delimited(path, read_text(path, encoding), is_header)


def read_bytes(path: Path) -> bytes:
    with _reading(path), gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content = file.read(allowance(path) + 1)
    items = sum(map(content.count, (b"<", b"[", b"\n"))) if ending_of(path) in GRAPHS else 0
    check_size(path, len(content) + _ITEM_BYTES * items)
    return content


def read_text(path: Path, encoding: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise ConfigError(f"--encoding takes a name such as cp1252 or utf-16, not '{encoding}'.") from None
    except UnicodeError:
        raise DataError(
            f"{path.name} is not {encoding.upper()} text. Save it as 'CSV UTF-8', or name its "
            "encoding: Excel's plain CSV is often --encoding cp1252, and its Unicode text --encoding utf-16."
        ) from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check the path and the file.") from None
    except (CalamineError, pa.ArrowException, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"{path.name} is not a readable {path.suffix} file. Save it again.", f"({error})") from None


def _workbook(path: Path, is_header: IsHeader, sheet: str | None) -> Grid:
    check_workbook(path)
    with CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise ConfigError(f"{path.name} has no sheet '{sheet}'. {near_miss(sheet, book.sheet_names)}")
        shown = [
            about.name
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
            and about.typ == SheetTypeEnum.WorkSheet
            and not (about.name in (ABOUT_SHEET, TOTALS_SHEET) and ABOUT_SHEET in book.sheet_names)
        ]
        names = shown if sheet is None else [sheet]
        sheets = {name: _rows(book, name, path) for name in names}
    fitting = [name for name, rows in sheets.items() if any(map(is_header, rows[:HEADER_WITHIN]))]
    fitting = fitting or [name for name, rows in sheets.items() if rows]
    if len(fitting) > 1:
        raise ConfigError(f"{path.name} has several sheets that could be meant: {', '.join(fitting)}. Add --sheet.")
    rows = sheets[fitting[0]] if fitting else []
    at = header_row(path.name, rows[:HEADER_WITHIN], is_header)
    filled = {number: row for number, row in enumerate(rows[at + 1 :], at + 2) if row.count("") < len(row)}
    body = pd.DataFrame([*filled.values()], [*filled], range(len(rows[at])), object)
    return Grid(path.name, list(rows[at]), body)


def _rows(book: CalamineWorkbook, sheet: str, path: Path) -> list[list[Any]]:
    """A cell with an error, of whatever kind, comes as the text that a CSV file would have for one."""
    cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
    check_size(path, CELL_BYTES * (cells.total_height + 1) * (cells.total_width + 1))
    rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    return [["#VALUE!" if isinstance(cell, CellError) else cell for cell in row] for row in rows]


def _parquet(path: Path) -> Grid:
    with pq.ParquetFile(path) as file:
        check_width(path.name, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        check_size(path, sum(CELL_BYTES * chunk.num_values + chunk.total_uncompressed_size for chunk in chunks))
        # A long text is stored once however often it is repeated, so only unpacking shows the true size.
        parts = (cells for batch in file.iter_batches(_BATCH_ROWS) for cells in batch.columns)
        unpacked = (cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells for cells in parts)
        for size in accumulate(cells.nbytes for cells in unpacked):
            check_size(path, size)
    frame = pd.read_parquet(path, dtype_backend="pyarrow")
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_from_arrow(pa.array(cells), str(name), path) for name, cells in frame.items()]
    body = pd.DataFrame(dict(enumerate(columns)))
    return Grid(path.name, frame.columns.tolist(), body.set_axis(range(1, len(body) + 1)).dropna(how="all"))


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
    try:
        return pd.Series(cells.to_pylist(), dtype=object)
    except OverflowError:  # PyArrow goes by way of UTC, where an open end date may lie in the year 10000.
        return cells.cast(pa.string()).to_pandas()
