import csv
import io
import stat
import zipfile
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph.exporter import export, workbook
from kithgraph.exporter.formats import as_parquet
from kithgraph.importer import ImportOptions, import_files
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
HEADER += ["pay_predicted_difference", "pay_predicted_difference_share", "pay_predicted_outside"]


def predicted(db, target, people, **selection):
    """Store `people`, by label, as a finished run leaves them."""
    run = RunRecord(selection=Selection(labels=(*people,), key="id", target=target, **selection), status="complete")
    for label, rows in people.items():
        rows = [row | {f"{target}_predicted_run": run.id} if f"{target}_predicted" in row else row for row in rows]
        db.write(f"UNWIND $rows AS row CREATE (n:{quote(label)}) SET n = row", rows=rows)
    with Lock(db, target) as lock:
        save_run(lock, run)


def also_predicted(db, target, written, **selection):
    """Put a finished run's `written` properties, by key, on people who are stored."""
    run = RunRecord(selection=Selection(labels=("Person",), key="id", target=target, **selection), status="complete")
    rows = [row | {"id": key, f"{target}_predicted_run": run.id} for key, row in written.items()]
    db.write("UNWIND $rows AS row MATCH (n:Person {id: row.id}) SET n += row", rows=rows)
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
        return unmarked(list(csv.reader(file)))


def unmarked(rows):
    assert rows[0][-1] == "kithgraph_mark"
    return [row[:-1] for row in rows]


def test_csv(pay):
    arguments = ["export", "pay.csv", *(f"--column={name}" for name in COLUMNS)]
    for _ in range(2):
        assert "3 people to pay.csv: 1 are estimated" in CliRunner().invoke(app, arguments).stdout
    assert csv_rows("pay.csv") == [
        ["id", "'=name", *HEADER[2:]],
        ["007", "Zoë;'@A1", str(LONG), "", "7", "5", "-1", "9", "known", "2", "0.4", "false"],
        ["010", "'=1+1", "", "2020-01-31", "", "5", "-1", "9", "estimated", "", "", ""],
        ["011", MARKUP, "", "", "", "", "", "", "missing", "", "", ""],
    ]
    assert stat.S_IMODE(Path("pay.csv").stat().st_mode) == 0o600
    assert [path.name for path in Path().iterdir()] == ["pay.csv"]


def test_excel(db, pay):
    export(db, Path("pay.xlsx"), columns=COLUMNS)
    with CalamineWorkbook.from_path("pay.xlsx") as book, zipfile.ZipFile("pay.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
        assert unmarked(book.get_sheet_by_index(0, load_merged_cells=False).to_python()) == [
            HEADER,
            ["007", "Zoë;@A1", str(LONG), "", 7, 5, -1, 9, "known", 2, 0.4, False],
            ["010", "=1+1", "", date(2020, 1, 31), "", 5, -1, 9, "estimated", "", "", ""],
            ["011", MARKUP, "", "", "", "", "", "", "missing", "", "", ""],
        ]


def test_one_sort_finds_who_is_paid_unlike_their_circle(db):
    guess = {"pay_predicted": 50_000, "pay_predicted_low": 40_000, "pay_predicted_high": 60_000}
    known = [55_000, "$80,000", 30_000, 99_999, "see HR", None]
    people = [{"id": key, "pay": pay, **guess} for key, pay in enumerate(known)]
    predicted(db, "pay", {"Person": people}, missing=[{"name": "pay", "values": ["99999"]}])
    export(db, Path("pay.csv"))
    assert [row[-3:] for row in csv_rows("pay.csv")[1:]] == [
        ["5000", "0.1", "false"],
        ["30000", "0.6", "true"],
        ["-20000", "-0.4", "true"],
        *[["", "", ""]] * 3,
    ]


def test_parquet(db, pay):
    export(db, Path("pay.parquet"), columns=COLUMNS)
    table = pq.read_table("pay.parquet").drop_columns("kithgraph_mark")
    assert table.column_names == HEADER
    assert repr([*table.to_pylist()[0].values()]) == repr(
        ["007", "Zoë;@A1", LONG, None, 7, 5, -1, 9, "known", 2, 0.4, False]
    )


def test_classes_of_two_labels(db):
    guess = {"id": 7, "team_predicted": "a", "team_predicted_confidence": 0.5, "team_predicted_set": ["a", "b"]}
    predicted(db, "team", {"Contractor": [guess], "Employee": [guess | {"team": "b"}]})
    export(db, Path("team.csv"))
    written = ["team_predicted", "team_predicted_confidence", "team_predicted_set"]
    assert csv_rows("team.csv") == [
        ["label", "id", "team", *written, "team_status", "team_predicted_outside"],
        ["Contractor", "7", "", "a", "0.5", "a;b", "estimated", ""],
        ["Employee", "7", "b", "a", "0.5", "a;b", "known", "false"],
    ]
    assert export(db, Path("team.csv"), labels=("Employee",)).people == 1


def test_those_whom_one_target_is_not_about_keep_their_other_columns(db):
    people = [{"id": 1, "name": "Al", "site": "A", "pay_predicted": 5}, {"id": 2, "name": "Bo", "site": "B", "pay": 7}]
    predicted(db, "pay", {"Person": [*people, {"id": 3, "site": "C"}]}, where=[{"name": "site", "values": ["a"]}])
    also_predicted(db, "team", {2: {"team_predicted": "x"}}, where=[{"name": "site", "values": ["b"]}])
    export(db, Path("both.csv"), ["pay", "team"], columns=["name"])
    assert csv_rows("both.csv")[1:] == [
        ["1", "Al", "", "5", "estimated", "", "", "missing"],
        ["2", "Bo", "7", "", "known", "", "x", "estimated"],
    ]


def test_a_query_chooses_the_people_and_their_known_values(db):
    people = [{"id": 1, "monthly": 10, "pay_predicted": 100}, {"id": 2}]
    query = "MATCH (p:Person {id: 1}) RETURN p.id AS id, 12 * p.monthly AS pay"
    predicted(db, "pay", {"Person": people}, people_query=query)
    export(db, Path("pay.csv"))
    assert csv_rows("pay.csv")[1:] == [["1", "120", "100", "known"]]


def test_refusals_leave_files_alone(db, pay, monkeypatch):
    Path("people.csv").write_text("id,pay\n1,2\n")
    monkeypatch.setattr(workbook, "EXCEL_ROWS", 2)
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


def imported(db, name, **options):
    return import_files(db, ImportOptions(Path(name), **options), update=True)


def stored(db):
    return {
        (labels[0], held["id"]): held
        for labels, held in db.read("MATCH (n) WHERE n.id IS NOT NULL AND NOT n:KithRun RETURN labels(n), n {.*}")
    }


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8-sig")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


def test_an_export_that_someone_has_edited_is_not_replaced(db, pay):
    for name in ("pay.csv", "pay.xlsx", "pay.parquet"):
        export(db, Path(name))
    db.write("MATCH (n {id: '010'}) SET n.pay_predicted = 6")
    for name in ("pay.csv", "pay.xlsx", "pay.parquet"):
        export(db, Path(name))
    assert csv_rows("pay.csv")[2][2] == "6"
    edit("pay.csv", "010,,", "010,ask Ann,")
    with zipfile.ZipFile("pay.xlsx", "a") as book:
        book.writestr("xl/comments1.xml", "<comments/>")
    for name in ("pay.csv", "pay.xlsx"):
        before = Path(name).read_bytes()
        with pytest.raises(ConfigError, match="has been edited"):
            export(db, Path(name))
        assert Path(name).read_bytes() == before


def test_several_targets_are_all_written(db, pay):
    also_predicted(db, "team", {key: {"team_predicted": "a"} for key in ("007", "010", "011")})
    CliRunner().invoke(app, ["export", "both.csv", "--target=pay", "--target=team", "--column=badge"])
    assert csv_rows("both.csv")[:2] == [
        ["id", "badge", *HEADER[4:-3], "team", "team_predicted", "team_status", *HEADER[-3:]],
        ["007", str(LONG), "7", "5", "-1", "9", "known", "", "a", "estimated", "2", "0.4", "false"],
    ]


@pytest.mark.parametrize("name", ["pay.csv", "pay.xlsx", "pay.parquet"])
def test_an_export_that_no_one_edited_comes_back_as_nothing(db, pay, name):
    db.write(
        "MATCH (n {id: '007'}) SET n.note = 'N/A', n.tags = ['a;b', '-c'], n.share = 0.1 + 0.2, n.level = 3, "
        "n.desk = point({x: 1, y: 2}), n.seen = datetime('2024-06-01T09:30:00.5[Europe/Oslo]'), n.off = duration('P3D')"
    )
    db.write("MATCH (n {id: '010'}) SET n.id = '@bo', n.note = ' two  spaces ', n.tags = [], n.level = 'see HR'")
    export(db, Path(name), columns=[*COLUMNS, "note", "tags", "share", "level", "desk", "seen", "off"])
    version = db.version()
    imported(db, name)
    assert db.version() == version


def test_an_edited_export_changes_only_the_edited_cells(db, pay):
    export(db, Path("pay.csv"), columns=COLUMNS)
    db.write("MATCH (n {id: '011'}) SET n.pay = 12")
    expected = stored(db)
    edit("pay.csv", ",7,5,", ",8,5,")
    edit("pay.csv", "'=1+1,,2020-01-31,,5", "'=2+2,,2020-01-31,5,5")
    assert "copies of their estimate: 1" in imported(db, "pay.csv").notes[0]
    expected["Person", "007"]["pay"], expected["Person", "010"]["=name"] = 8, "=2+2"
    assert stored(db) == expected


def test_an_export_of_other_labels_or_of_a_computed_target_makes_no_one_and_stores_nothing(db):
    guess = {"id": 7, "monthly": 10, "team_predicted": "a"}
    predicted(db, "team", {"Contractor": [guess], "Employee": [guess | {"team": "b"}]})
    query = "MATCH (p:Temp) RETURN p.id AS id, 12 * p.monthly AS pay"
    predicted(db, "pay", {"Temp": [{"id": 1, "monthly": 10, "pay_predicted": 100}]}, people_query=query)
    version = db.version()
    export(db, Path("team.csv"), ["team"])
    with pytest.raises(ConfigError, match=r"an export of .*Employee.*--label"):
        imported(db, "team.csv")
    imported(db, "team.csv", label="Employee")
    export(db, Path("pay.csv"), ["pay"])
    assert imported(db, "pay.csv").labels == ["Temp"]
    assert db.version() == version


def test_in_parquet_each_moment_keeps_its_own_clock():
    moments = [datetime.fromisoformat(f"2026-03-01T00:00:00{zone}") for zone in ("-05:00", "+09:00")]
    written = pd.read_parquet(io.BytesIO(as_parquet(pd.DataFrame({"hired": pd.Series(moments, dtype=object)}))))
    assert written.hired.tolist() == [each.isoformat() for each in moments]
