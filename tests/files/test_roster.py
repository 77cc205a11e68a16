"""A row with no key is matched only where one person alone can be meant."""

import pytest
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core.errors import DataError
from tests.files.test_import import people, run_import, ties


def pay(db):
    return {key: person.get("pay") for key, person in people(db).items()}


def test_names_decide_under_whatever_heading_and_a_shared_team_does_not(db):
    run_import("Name,Team\nUma Roy,Bar\nVic Sato,Bar\nWes Tal,Desk\n")
    run_import("First name,Last name,Team,Pay\nVic,Sato,Bar,2\nUma,Roy,Bar,1\nXi,Wu,Desk,4\n")
    assert {it.get("name"): it.get("pay") for it in people(db).values()} == {
        "Uma Roy": 1,
        "Vic Sato": 2,
        "Wes Tal": None,
        None: 4,
    }


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("name,team\nAl Lee,Bar\nAl Lee,Bar\n", "name,team,pay\nAl Lee,Bar,2\nAl Lee,Bar,1\n"),
        ("name,team\nAl Lee,Bar\nAl Lee,Desk\n", "name,team,pay\nAl Lee,Desk,1\nAl Lee,Yard,2\n"),
        ("name,team\nAl Lee,Bar\nAl Lee,Desk\n", "name,team\nAl Lee,Desk\nAl Lee,Yard\n"),
        ("name,team,pay\nAl Lee,Bar,1\nAl Lee,Desk,8\n", "name,team,pay\nAl Lee,Desk,2\nAl Lee,Bar,9\n"),
        ("name,team,pay\nAl Lee,Bar,1\n", "name,team,pay\nAl Lee,Desk,2\nAl Lee,Bar,9\n"),
        ("name,born,pay\nAl Lee,1961-05-04,9\n", "name,born,pay\nAl Lee,2003-11-30,1\n"),
        ("name,team\nUma Roy,Bar\nVic Sato,Desk\n", "team,pay\nDesk,1\nBar,2\n"),
        ("team,site,level\nBar,Rome,1\nBar,Rome,1\n", "team,site,level,pay\nBar,Rome,1,1\nBar,Rome,1,2\n"),
        ("name,team\nAl Lee,Bar\nAl Lee,Bar\nBo Ito,Bar\n", "name,team,boss\nAl Lee,Bar,\nAl Lee,Bar,Bo Ito\n"),
    ],
    ids=["order", "team", "elimination", "swap", "newcomer", "successor", "no name", "no names", "links"],
)
def test_a_row_that_may_be_someone_else_stops_the_import(db, first, second):
    run_import(first)
    version = db.version()
    with pytest.raises(DataError, match=r"has no ids, and row \d cannot be told .* Add a column 'id'") as refusal:
        run_import(second, options="--update --yes" + " --link boss:BOSS" * ("boss" in second))
    assert "lee" not in refusal.value.message.lower()
    assert db.version() == version


def test_only_the_namesakes_need_their_ids(db):
    run_import("name,team\nAl Lee,Bar\nAl Lee,Desk\nBo Ito,Bar\n")
    with pytest.raises(DataError, match="kg00001, kg00002"):
        run_import("name,pay\nBo Ito,3\nAl Lee,2\nAl Lee,1\n")
    run_import("name,pay,id\nBo Ito,3,\nAl Lee,2,kg00002\nAl Lee,1,\nCy Poe,4,\n")
    assert [*map(pay(db).get, ["kg00001", "kg00002", "kg00003"]), len(pay(db))] == [1, 2, 3, 4]


def test_a_hire_date_tells_namesakes_apart_when_they_swap_teams(db):
    header = "name,hire date,team,site,pay\n"
    run_import(header + "Al Lee,2011-01-31,Bar,Rome,1\nAl Lee,2022-02-28,Desk,Oslo,8\n")
    run_import(header + "Al Lee,2022-02-28,Bar,Rome,9\nAl Lee,2011-01-31,Desk,Oslo,2\n", options="--update")
    assert pay(db) == {"kg00001": 2, "kg00002": 9}


def test_the_same_file_again_changes_nothing_even_with_twins(db):
    twins = "name,team,boss\nAl Lee,Bar,Bo Ito\nAl Lee,Bar,Bo Ito\nBo Ito,Bar,\n,Yard,\n"
    run_import(twins, options="--link boss:BOSS")
    version = db.version()
    run_import(twins)
    assert (len(people(db)), len(ties(db)), db.version()) == (4, 2, version)


def test_an_erased_persons_id_is_never_given_again(db, monkeypatch, tmp_path):
    run_import("name,team\nUma Roy,Bar\nVic Sato,Bar\n")
    given = {*people(db)}
    for step, erased in enumerate(["p.name <> 'Uma Roy'", "p.name <> 'Uma Roy'", "true"]):
        db.write(f"MATCH (p:Person) WHERE {erased} DETACH DELETE p")
        CliRunner().invoke(app, ["clear", "--all", "--yes"])
        if step == 1:
            monkeypatch.setenv("KITHGRAPH_HOME", str(tmp_path / "another machine"))
        run_import("name,team\nWes Tal,Desk\n")
        (key,) = (key for key, person in people(db).items() if person["name"] == "Wes Tal")
        assert key not in given
        given.add(key)
