"""Files into Neo4j, month after month."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.errors import ConfigError, DataError
from tests.files.test_other_tools import APOC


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


def test_the_columns_are_listed_with_their_types_and_gaps(db):
    shown = " ".join(run_import("id,Pay,Hired,Job\n1,5,2020-01-31,Cook\n2,,,Cook\n3,,2021-02-03,\n").split())
    assert "id whole number (key) 0 pay whole number 2 hired date 1 job text 1" in shown


def test_a_roster_with_no_ids_is_imported_again_without_doubling_anyone(db):
    header, link = "Name,Job,Pay,Boss\n", "--link boss:BOSS"
    run_import(header + "Al Lee,Clerk,41,Bo Ito\nBo Ito,Driver,52,\nAl Lee,Nurse,68,\nCy Poe,Cook,30,\n", options=link)
    before, version = people(db), db.version()
    run_import(header + "Cy Poe,Cook,30,\nAl Lee,Nurse,68,\nBo Ito,Driver,52,\nAl Lee,Clerk,41,Bo Ito\n")
    assert (len(before), db.version()) == (4, version)

    changed = "Di Fox,Cook,31,Bo Ito\nAl Lee,Nurse,68,\nAl Lee,Clerk,41,Bo Ito\nBo Ito,Chief,90,\n"
    assert "1 created, 3 already there" in run_import(header + changed, options="--update")
    (newcomer,) = people(db).keys() - before.keys()
    assert (people(db)[newcomer]["name"], people(db)["kg00002"]["pay"]) == ("Di Fox", 90)
    assert sorted(ties(db)) == sorted([("kg00001", "BOSS", "kg00002"), (newcomer, "BOSS", "kg00002")])


def test_a_file_without_the_stored_peoples_key_adds_no_one(db):
    run_import("badge,name\n1,Ada\n", options="--key badge")
    for content in ("name,pay\nAda,5\n", "id,name\n9,Ada\n"):
        with pytest.raises(ConfigError, match="Add their 'badge' as a column"):
            run_import(content)
    assert len(people(db, "badge")) == 1


def test_the_key_the_label_the_link_and_the_type_are_remembered_and_shown(db):
    header, first = "Badge,Name,Pay,Boss\n", "--key Badge --label Cook --link Boss:BOSS --type LIKES"
    run_import(header + "1,Ada,5,\n2,Bo,4,1\n", "source,target\n1,2\n", options=first)
    shown = run_import(header + "3,Cy,3,Ada\n", "source,target\n3,2\n")
    for told in ("The label is Cook", "The key is 'Badge', as before", "--link Boss:BOSS", "--type LIKES"):
        assert told in shown
    third = db.read("MATCH (p:Cook {Badge: 3})-[r]->(o) RETURN p {.*}, type(r), o.Badge ORDER BY type(r)")
    assert third == [({"Badge": 3, "name": "Cy", "pay": 3}, kind, other) for kind, other in (("BOSS", 1), ("LIKES", 2))]

    run_import("id,city,floors,rent\n1,Oslo,3,9\n")
    assert people(db) == {1: {"id": 1, "city": "Oslo", "floors": 3, "rent": 9}}
    run_import(header + "4,Di,3,1\n", options="--link boss:")
    assert "--link" not in run_import(header + "5,Ed,3,1\n")
    assert db.read("MATCH (p:Cook {boss: 1}) RETURN count(p)") == [(2,)]

    db.write("MATCH (n) DETACH DELETE n")
    assert "as before" not in run_import("id,Badge,Name,Pay,Boss\n1,1,Ada,5,2\n")


def test_a_whole_graph_is_imported_twice_as_once(db):
    assert "Context (Project): 1 created" in run_import(APOC)
    version = db.version()
    run_import(APOC)
    assert (db.version(), ties(db)) == (version, [(7, "KNOWS", 8), (9, "STAFFED_BY", 7)])
