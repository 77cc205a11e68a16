"""Files into Neo4j, month after month."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.errors import DataError


def run_import(*contents, options=""):
    paths = [Path(f"file{at}.csv") for at in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_text(content, encoding="utf-8")
    return CliRunner().invoke(app, ["import", *map(str, paths), *options.split()], catch_exceptions=False).stdout


def people(db, key="id"):
    return {row[0][key]: dict(row[0]) for row in db.read("MATCH (n:Person) RETURN n")}


def ties(db):
    return db.read("MATCH (a)-[r]->(b) RETURN a.id AS a, type(r), coalesce(b.id, b.name) AS b ORDER BY a, b")


def test_next_months_export(db):
    link = "--link manager:REPORTS_TO"
    march = "id,pay,manager\n1,90,\n2,50,1\n3,40,1\n4,30,2\n5,,77\n"
    first = run_import(march, options=link)
    assert "People (Person): 5 created" in first
    assert "Ties to unknown people skipped in 'manager' in file0.csv: 1" in first
    version = db.version()
    assert "5 already there" in run_import(march, options=link)

    april = "ID;Pay;Manager\n1;90;\n2;55;1\n3;40;2\n5;20;3\n"
    with pytest.raises(DataError, match=r"change 1 .* second REPORTS_TO tie to 1"):
        run_import(april, options=link)
    assert db.version() == version

    assert "Absent from the file, and not deleted: 1 (4)" in run_import(april, options=f"{link} --update --yes")
    assert {key: person["pay"] for key, person in people(db).items()} == {1: 90, 2: 55, 3: 40, 4: 30, 5: 20}
    assert ties(db) == [(2, "REPORTS_TO", 1), (3, "REPORTS_TO", 2), (4, "REPORTS_TO", 2), (5, "REPORTS_TO", 3)]


def test_a_newcomer_may_name_a_stored_manager(db):
    run_import("id,pay\n007,90\n120,50\n")
    run_import("id,pay,boss\n121,10,7\n", options="--link boss:REPORTS_TO --update")
    assert people(db) == {
        "007": {"id": "007", "pay": 90},
        "120": {"id": "120", "pay": 50},
        "121": {"id": "121", "pay": 10},
    }
    assert ties(db) == [("121", "REPORTS_TO", "007")]
    with pytest.raises(DataError, match="leading zeros"):
        run_import("id,pay\n7,90\n120,50\n", options="--update")


def test_stored_names_and_types_are_kept(db):
    db.write(
        "CREATE (:Person {EmpNo: 1, hireDate: date('2020-01-31'), zip: '01234', remote: true, tags: ['a'], pay: 1.5})"
    )
    header = "empno,Hire Date,ZIP,remote,tags,pay\n"
    run_import(header + "1,31.01.2020,,,a,\nA2,2021-02-03,56789,0,b;c,2\n", options="--key EMPNO --update --yes")
    assert people(db, "EmpNo") == {
        1: {"EmpNo": 1, "hireDate": date(2020, 1, 31), "tags": ["a"]},
        "A2": {
            "EmpNo": "A2",
            "hireDate": date(2021, 2, 3),
            "zip": "56789",
            "remote": False,
            "tags": ["b", "c"],
            "pay": 2,
        },
    }
    with pytest.raises(DataError, match="'pay' is stored as numbers"):
        run_import("empno,pay\n1,ask HR\n", options="--key empno --update")


def test_another_format_is_the_same_import(db):
    run_import("id,pay,hired,seen\n1,90,2020-01-31,2024-06-01T09:30+02:00\n2,,2021-02-03,\n")
    seen = pd.to_datetime(["2024-06-01 09:30", None]).tz_localize("Europe/Berlin")
    frame = {"id": ["1", "2"], "pay": [90.0, None], "hired": pd.to_datetime(["2020-01-31", "2021-02-03"]), "seen": seen}
    pd.DataFrame(frame).to_parquet("people.parquet")
    version = db.version()
    assert "2 already there" in run_import(options="people.parquet")
    assert db.version() == version


def test_ties_keep_their_properties(db):
    staff, header = "id\n1\n2\n", "source,target,strength,since\n"
    twice = header + "1,2,0.1,2020-01-31\n1,2,0.1,2020-01-31\n1,2,0.7,\n"
    assert "2 created, 1 skipped as repeats" in run_import(staff, twice)
    version = db.version()
    run_import(staff, twice)
    with pytest.raises(DataError, match="properties of 1 of the KNOWS ties"):
        run_import(staff, twice.replace("0.7", "0.9"))
    assert db.version() == version
    run_import(staff, twice.replace("0.7", "0.9"), options="--update")
    stored = db.read("MATCH ()-[r]->() RETURN r.strength, r.since ORDER BY r.strength")
    assert stored == [(0.1, date(2020, 1, 31)), (0.9, None)]


def test_memberships_join_the_context_that_is_there(db):
    staff = "id\n1\n2\n"
    run_import(staff, "id,project\n1,Apollo\n2,Apollo\n", options="--via Project")
    run_import(staff, "id,project\n1,APOLLO\n2,Gemini\n", options="--via Project --update --yes")
    assert ties(db) == [(1, "MEMBER_OF", "Apollo"), (2, "MEMBER_OF", "Gemini")]
    assert db.read("MATCH (n:Project) RETURN count(n)") == [(2,)]

    run_import("id,name\n9,Oslo\n", options="--label Office")
    run_import(staff, "id,office\n1,9\n", options="--via Office --type SITS_IN")
    assert db.read("MATCH (:Person)-[:SITS_IN]->(n) RETURN n.name") == [("Oslo",)]
