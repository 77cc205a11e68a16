"""Dated rows and snapshots into Neo4j."""

import random
from datetime import date

import pytest
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.errors import ConfigError, DataError
from tests.files.test_import import people, run_import

JOBS = """id,effective_date,level,pay,boss,team
2,2024-03-01,2,55,3,Ops
1,2020-01-01,5,90,,Hub
2,2021-06-01,1,40,1,Hub
3,2022-01-01,3,60,1,Ops
2,2023-03-01,1,44,1,Hub
"""
DATED = "--dated effective_date --link boss:REPORTS_TO"
STAFF = range(1, 21)


def states(db, key):
    found = db.read("MATCH ({id: $key})-[r:HAD_STATE]->(s) RETURN r.since, s {.*} ORDER BY r.since", key=key)
    return [(str(since), values) for since, values in found]


def dated_ties(db):
    return db.read(
        "MATCH (a)-[r:!HAD_STATE]->(b) RETURN a.id AS a, type(r), coalesce(b.id, b.name) AS b, toString(r.since) AS s, "
        "toString(r.until) ORDER BY a, s, b"
    )


def everything(db):
    marks = db.read("MATCH (p)-[r:HAD_STATE]->(s) RETURN p.id AS id, r {.*}, s {.*} ORDER BY id, r.since")
    tidy = [
        (key, {name: str(sorted(it) if isinstance(it, list) else it) for name, it in r.items()}, s)
        for key, r, s in marks
    ]
    return people(db), tidy, dated_ties(db)


def snapshot(day, keys=STAFF, options="", **pay):
    rows = "".join(f"{key},{pay.get(f'of{key}', 100 * key)}\n" for key in keys)
    return run_import("id,pay\n" + rows, options=f"--snapshot {day} {options}")


def exits(db):
    return {key: str(each["exit_date"]) for key, each in people(db).items() if "exit_date" in each}


def test_rows_in_any_order_give_the_latest_values_and_only_the_changes(db):
    assert "3 created" in run_import(JOBS, options=DATED)
    assert people(db)[2] == {"id": 2, "level": 2, "pay": 55, "team": "Ops"}
    assert states(db, 2) == [
        ("2021-06-01", {"level": 1, "pay": 40, "team": "Hub"}),
        ("2023-03-01", {"pay": 44}),
        ("2024-03-01", {"level": 2, "pay": 55, "team": "Ops"}),
    ]
    assert dated_ties(db) == [
        (2, "FORMERLY_REPORTS_TO", 1, "2021-06-01", "2024-03-01"),
        (2, "REPORTS_TO", 3, "2024-03-01", None),
        (3, "REPORTS_TO", 1, "2022-01-01", None),
    ]
    version = db.version()
    run_import(JOBS, options=DATED)
    assert db.version() == version


def test_a_team_is_a_dated_tie_to_a_node(db):
    run_import(JOBS, options="--dated effective_date --link team:MEMBER_OF --via Team")
    assert [each[1:] for each in dated_ties(db) if each[0] == 2] == [
        ("FORMERLY_MEMBER_OF", "Hub", "2021-06-01", "2024-03-01"),
        ("MEMBER_OF", "Ops", "2024-03-01", None),
    ]
    assert db.read("MATCH (t:Team) RETURN count(t)")[0][0] == 2


def test_a_history_beside_a_roster_is_never_taken_for_ties(db):
    roster = (
        "id,name,level,pay,boss,hire_date\n1,Ann,5,90,,2020-01-01\n2,Bo,2,58,3,2021-06-01\n3,Cy,3,60,1,2025-01-01\n"
    )
    with pytest.raises(DataError, match="Add --dated effective_date"):
        run_import(roster, JOBS)
    assert not people(db)
    said = run_import(roster, JOBS, options=DATED)
    assert (people(db)[2]["name"], people(db)[2]["pay"], len(states(db, 2))) == ("Bo", 58, 3)
    assert "1 of 'pay'" in said, "The roster is the newer, so its pay stands."
    assert [each[:3] for each in dated_ties(db) if each[1] == "REPORTS_TO"] == [
        (2, "REPORTS_TO", 3),
        (3, "REPORTS_TO", 1),
    ]


def test_a_correction_needs_update(db):
    run_import(JOBS, options=DATED)
    with pytest.raises(DataError, match=r"change 1 values .* Add --update"):
        run_import(JOBS.replace("44", "45"), options=DATED)
    run_import(JOBS.replace("44", "45"), options=f"{DATED} --update")
    assert states(db, 2)[1] == ("2023-03-01", {"pay": 45})


def test_a_value_goes_stale_after_a_year_of_empty_cells(db):
    rows = [f"{key},{year},{1000 * key + year},Oslo" for key in range(3, 30) for year in (2024, 2025, 2026)]
    rows += ["1,2025,70,Oslo", "1,2026,,Oslo", "2,2025,80,Lima"]
    run_import("id,year,pay,city\n" + "\n".join(rows), options="--dated year")
    assert ("pay" in people(db)[1], people(db)[2]["pay"]) == (False, 80)
    assert states(db, 1)[0] == ("2025-01-01", {"pay": 70, "city": "Oslo"})


def test_whoever_a_snapshot_lacks_has_left_until_they_come_back(db):
    snapshot("2026-09-01")
    assert "'exit_date': 2" in snapshot("2026-10-01", STAFF[2:], of5="", of6=7)
    assert exits(db) == {1: "2026-10-01", 2: "2026-10-01"}
    assert (people(db)[5]["pay"], people(db)[6]["pay"]) == (500, 7), "An empty cell is no news."
    assert "Came back: 1" in snapshot("2026-11-01", STAFF[1:], of6=7)
    assert exits(db) == {1: "2026-10-01"}
    assert len(states(db, 9)) == 1


def test_a_snapshot_that_lacks_many_needs_yes(db):
    snapshot("2026-09-01")
    version = db.version()
    with pytest.raises(DataError, match="5 of the 20 staff leave"):
        snapshot("2026-10-01", STAFF[5:])
    assert db.version() == version
    snapshot("2026-10-01", STAFF[5:], "--yes")
    assert len(exits(db)) == 5
    snapshot("2026-10-01")
    assert not exits(db), "The month that is loaded again replaces its list."


def test_a_snapshot_after_a_roster_keeps_its_values_and_its_name_for_exits(db):
    rows = "".join(f"{key},{key},2020-01-01,{'2021-01-01' * (key == 1)}\n" for key in STAFF)
    run_import("id,pay,hire_date,term_date\n" + rows)
    snapshot("2026-10-01", STAFF[2:])
    assert {key: str(it["term_date"]) for key, it in people(db).items() if "term_date" in it} == {
        1: "2021-01-01",
        2: "2026-10-01",
    }
    assert people(db)[3]["pay"] == 300
    assert {values["pay"] for _, values in states(db, 3)} == {3, 300}


@pytest.mark.parametrize("seed", range(3))
def test_months_give_the_same_history_in_any_order_and_again(db, seed):
    draw, months = random.Random(seed), {}
    for month in range(1, 6):
        linked = month != 3
        rows = [
            f"{key},{draw.choice(['', 10, 20])},{draw.choice(['a;b', 'b;c'])}" + f",{draw.choice(['', 1, 2])}" * linked
            for key in range(3, 14)
            if draw.random() < 0.8
        ]
        text = "\n".join(
            ["id,pay,skills" + ",boss" * linked, *(f"{key},5,a;c" + "," * linked for key in (1, 2)), *rows]
        )
        months[month] = text, f"--snapshot 2026-0{month}-01 --yes" + " --link boss:BOSS" * linked

    def loaded(order):
        db.write("MATCH (n) DETACH DELETE n")
        for text, options in map(months.get, order):
            run_import(text, options=options)
        return everything(db)

    assert loaded(draw.sample([*months], 5) + draw.sample([*months], 2)) == loaded(months)


def test_several_stays_of_one_id_load_as_one_person(db):
    rows = (
        "id,name,hire_date,exit_date,pay\n1,Ann,2015-01-01,2018-01-01,40\n1,Ann,2021-01-01,,60\n2,Bo,2019-01-01,,50\n"
    )
    assert "read with --dated hire_date" in run_import(rows)
    assert people(db)[1] == {"id": 1, "name": "Ann", "hire_date": date(2021, 1, 1), "pay": 60}


def test_rows_that_only_a_number_tells_apart_are_not_so_many_people(db):
    rows = [f"Person {who},{year},{2000 + who}-05-01,{who}" for year in (2024, 2025, 2026) for who in range(12)]
    text = "id,employee_name,year,hire_date,pay\n" + "".join(f"{at},{row}\n" for at, row in enumerate(rows, 1))
    with pytest.raises(DataError, match=r"12 people .* --key employee_name and --dated year"):
        run_import(text)
    run_import(text, options="--key employee_name --dated year")
    assert len(people(db, "employee_name")) == 12


@pytest.mark.parametrize(
    ("text", "options", "error", "cause"),
    [
        (JOBS, "--dated effective", ConfigError, "Did you mean 'effective_date'"),
        (JOBS + "4,,1,1,,Ops\n", "--dated effective_date", DataError, "first row 7"),
        (JOBS, "--snapshot 2026-01-01", DataError, "--dated COLUMN"),
        (JOBS, "--snapshot 1.1.26", ConfigError, "a day such as"),
        ("id,a,b\n1,2,3\n1,4,5\n", "", DataError, "--dated COLUMN"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(db, text, options, error, cause):
    with pytest.raises(error, match=cause):
        run_import(text, options=options)
    assert not people(db)


def test_clear_erases_the_states_of_someone_who_was_deleted(db, prefect_server):
    run_import(JOBS, options=DATED)
    db.write("MATCH (p:Person {id: 2}) DETACH DELETE p")
    CliRunner().invoke(app, ["clear", "--all", "--yes"], catch_exceptions=False)
    assert sorted(row[0] for row in db.read("MATCH (s:DatedState) RETURN s.pay")) == [60, 90]


def test_a_plain_import_leaves_the_history_as_it_is(db):
    run_import(JOBS, options=DATED)
    before = everything(db)
    run_import("id,pay,boss\n1,90,\n2,55,3\n3,60,1\n", options="--update")
    assert everything(db) == before
    run_import("id,pay,boss\n1,90,\n2,57,1\n3,60,1\n", options="--update --yes")
    assert (people(db)[2]["pay"], everything(db)[1]) == (57, before[1])
    run_import(JOBS, options=DATED)
    assert people(db)[2]["pay"] == 57
    assert [each[1:4] for each in dated_ties(db) if each[0] == 2] == [
        ("FORMERLY_REPORTS_TO", 1, "2021-06-01"),
        ("FORMERLY_REPORTS_TO", 3, "2024-03-01"),
        ("REPORTS_TO", 1, None),
    ]
