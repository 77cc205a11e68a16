import csv
import stat
import zipfile
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph.exporter import export, formats
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_core.run import RunRecord
from kithgraph_core.selection import Selection
from kithgraph_cypher.query import quote
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.runs import save_run

LONG = 123456789012345678
MARKUP = "<r><t>x</t></r>"
COLUMNS = ["=name", "badge", "hired"]
HEADER = ["id", *COLUMNS, "pay", "pay_predicted", "pay_predicted_low", "pay_predicted_high", "pay_status"]


def predicted(db, target, people, **selection):
    """Store `people`, by label, as a finished run leaves them."""
    run = RunRecord(selection=Selection(labels=(*people,), key="id", target=target, **selection), status="complete")
    for label, rows in people.items():
        rows = [row | {f"{target}_predicted_run": run.id} if f"{target}_predicted" in row else row for row in rows]
        db.write(f"UNWIND $rows AS row CREATE (n:{quote(label)}) SET n = row", rows=rows)
    with Lock(db, target) as lock:
        save_run(lock, run)


@pytest.fixture
def pay(db):
    guess = {"pay_predicted": 5, "pay_predicted_low": -1, "pay_predicted_high": 9}
    people = [
        {"id": "010", "=name": "=1+1", "hired": date(2020, 1, 31), **guess},
        {"id": "007", "=name": "Zoë;@A1", "badge": LONG, "pay": 7, **guess},
        {"id": "011", "=name": MARKUP},
    ]
    predicted(db, "pay", {"Person": people})


def csv_rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_csv(pay):
    arguments = ["export", "pay.csv", *(f"--column={name}" for name in COLUMNS)]
    for _ in range(2):
        assert "3 people to pay.csv: 1 are estimated" in CliRunner().invoke(app, arguments).stdout
    assert csv_rows("pay.csv") == [
        ["id", "'=name", *HEADER[2:]],
        ["007", "Zoë;'@A1", str(LONG), "", "7", "5", "-1", "9", "known"],
        ["010", "'=1+1", "", "2020-01-31", "", "5", "-1", "9", "estimated"],
        ["011", MARKUP, "", "", "", "", "", "", "missing"],
    ]
    assert stat.S_IMODE(Path("pay.csv").stat().st_mode) == 0o600
    assert [path.name for path in Path().iterdir()] == ["pay.csv"]


def test_excel(db, pay):
    export(db, Path("pay.xlsx"), columns=COLUMNS)
    with CalamineWorkbook.from_path("pay.xlsx") as book, zipfile.ZipFile("pay.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
        assert book.get_sheet_by_index(0).to_python() == [
            HEADER,
            ["007", "Zoë;@A1", str(LONG), "", 7, 5, -1, 9, "known"],
            ["010", "=1+1", "", date(2020, 1, 31), "", 5, -1, 9, "estimated"],
            ["011", MARKUP, "", "", "", "", "", "", "missing"],
        ]


def test_parquet(db, pay):
    export(db, Path("pay.parquet"), columns=COLUMNS)
    table = pq.read_table("pay.parquet")
    assert table.column_names == HEADER
    assert repr([*table.to_pylist()[0].values()]) == repr(["007", "Zoë;@A1", LONG, None, 7, 5, -1, 9, "known"])


def test_classes_of_two_labels(db):
    guess = {"id": 7, "team_predicted": "a", "team_predicted_confidence": 0.5, "team_predicted_set": ["a", "b"]}
    predicted(db, "team", {"Contractor": [guess], "Employee": [guess | {"team": "b"}]})
    export(db, Path("team.csv"))
    assert csv_rows("team.csv") == [
        ["label", "id", "team", "team_predicted", "team_predicted_confidence", "team_predicted_set", "team_status"],
        ["Contractor", "7", "", "a", "0.5", "a;b", "estimated"],
        ["Employee", "7", "b", "a", "0.5", "a;b", "known"],
    ]
    assert export(db, Path("team.csv"), labels=("Employee",)).people == 1


def test_a_query_chooses_the_people_and_their_known_values(db):
    people = [{"id": 1, "monthly": 10, "pay_predicted": 100}, {"id": 2}]
    query = "MATCH (p:Person {id: 1}) RETURN p.id AS id, 12 * p.monthly AS pay"
    predicted(db, "pay", {"Person": people}, people_query=query)
    export(db, Path("pay.csv"))
    assert csv_rows("pay.csv")[1:] == [["1", "120", "100", "known"]]


def test_refusals_leave_files_alone(db, pay, monkeypatch):
    Path("people.csv").write_text("id,pay\n1,2\n")
    monkeypatch.setattr(formats, "EXCEL_ROWS", 2)
    for name, columns, cause in [
        ("people.csv", [], "not an earlier export"),
        ("pay.pdf", [], "endings"),
        ("pay.csv", ["hire"], "Did you mean 'hired'"),
        ("people.csv/pay.csv", [], "Cannot write"),
        ("pay.xlsx", [], "Export CSV or Parquet"),
    ]:
        with pytest.raises((ConfigError, DataError), match=cause):
            export(db, Path(name), columns=columns)
    db.write("MATCH (n {id: '007'}) SET n.pay_predicted_run = 'another'")
    with pytest.raises(DataError, match="2 runs"):
        export(db, Path("pay.csv"))
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"people.csv": "id,pay\n1,2\n"}
