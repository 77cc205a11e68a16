"""Small files that expand to a great deal."""

import gzip
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from kithgraph.importer import formats
from kithgraph_core.errors import DataError
from tests.files.test_reading import THREE, read, saved, workbook


def packed_rows():
    return saved(gzip.compress(THREE.encode() + b",\n" * 26_000_000), "people.csv.gz")


def short_rows():
    return saved("id," + ",".join(f"c{at}" for at in range(999)) + "".join(f"\n{key}" for key in range(9_000)))


def far_cell():
    with xlsxwriter.Workbook("people.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", 1])
        sheet.write(700_000, 9, " ")
    return Path("people.xlsx")


def shared_text():
    return workbook(Staff=[["id", "note"], *([key, "x" * 30_000] for key in range(2_000))])


def padded_workbook():
    with zipfile.ZipFile(path := workbook(Staff=[["id"], [1]]), "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/padding.xml", b" " * 51_000_000)
    return path


def empty_parquet():
    pq.write_table(pa.table({"id": pa.nulls(7_000_000, pa.int64())}), "people.parquet")
    return Path("people.parquet")


def repeated_parquet():
    notes = pa.DictionaryArray.from_arrays([0] * 2_000, ["x" * 30_000])
    pq.write_table(pa.table({"id": range(2_000), "note": notes}), "people.parquet", store_schema=False)
    return Path("people.parquet")


def categorical_parquet():
    notes = pa.DictionaryArray.from_arrays([0] * 2_000, ["x" * 30_000])
    pq.write_table(pa.table({"id": range(2_000), "note": notes}), "people.parquet")
    return Path("people.parquet")


def packed_graph():
    return saved(gzip.compress(b"<graphml><graph>" + b'<node id="a"/>' * 900_000), "people.graphml.gz")


def long_default():
    key = f'<key id="d" for="node" attr.name="note"><default>{"x" * 30_000}</default></key>'
    nodes = "".join(f'<node id="{key}"/>' for key in range(2_000))
    return saved(f"<graphml>{key}<graph>{nodes}</graph></graphml>", "people.graphml")


@pytest.mark.parametrize(
    "make",
    [
        *(packed_rows, short_rows, far_cell, shared_text, padded_workbook),
        *(empty_parquet, repeated_parquet, categorical_parquet, packed_graph, long_default),
    ],
)
def test_a_file_that_expands_past_the_limit_is_refused(make):
    with pytest.raises(DataError, match="may expand to 50 MB or 200 times its size"):
        read(make())


def test_a_graph_has_the_same_limit_of_columns():
    nodes = "".join(f"node [ id {at} c{at} 1 ]\n" for at in range(2_001))
    with pytest.raises(DataError, match="2,000 columns"):
        read(saved(f"graph [ {nodes} ]", "people.gml"))


def test_empty_rows_are_not_kept_and_the_others_keep_their_numbers():
    path = saved("id,name\n1,Ada\n" + ",\n" * 5_000 + "2,Bo\n" + ",\n" * 5_000)
    grid = formats.read_grid(path, lambda row: "id" in row, None, "utf-8")
    assert grid.body.index.tolist() == [2, 5_003]
