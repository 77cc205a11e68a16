"""An export that comes back applies the cells that were edited since it was written, and nothing else."""

from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from kithgraph.exporter import export
from kithgraph.exporter.marks import Mark
from kithgraph_core.errors import ConfigError, DataError
from kithgraph_cypher.read.export import export_secret
from tests.files.test_export import also_predicted, imported, predicted
from tests.files.test_import import people, run_import, ties

MARK = "kithgraph_mark"
GUESS = {"pay_predicted": 50, "pay_predicted_low": 10, "pay_predicted_high": 90}
SITES = ["a", "b", "c"]
TEXT = st.sampled_from(["N/A", "007", "=1+1", " a  b ", "x;y", "1-2", "true", "'=q", "#REF!", "é\u00a0", "a\nb", "-"])
AMOUNTS = st.integers(-9, 10**6) | st.floats(-1e6, 1e6) | st.just(0.1 + 0.2)
VALUES = {
    "pay": AMOUNTS,
    "team": TEXT,
    "tags": st.lists(TEXT, max_size=2),
    "note": TEXT | st.text("a1 ,\"'@;.", max_size=5) | st.booleans() | st.integers(0, 10**18),
    "seen": st.dates(date(1850, 1, 1), date(2100, 1, 1)) | st.datetimes(datetime(1950, 1, 1), datetime(2100, 1, 1)),
}
TARGETS = {
    "pay": (GUESS, {}),
    "team": ({"team_predicted": "x", "team_predicted_set": ["x", "y"]}, {}),
    "tags": ({"tags_predicted": ["x"], "tags_predicted_probabilities": [0.5]}, {}),
    "BOSS": ({"BOSS_predicted": 0}, {"link": {"single": "out"}}),
    "KNOWS": ({"KNOWS_predicted": [0, 1]}, {"link": {}}),
    "leaves": (
        {"leaves_predicted": False, "leaves_predicted_probability": 0.1},
        {"forecast": {"days": 9, "by": "site"}},
    ),
}


@settings(max_examples=12, phases=[Phase.generate])  # Shrinking would take minutes of the database's time.
@example(months=[({}, {})] * 3, wheres={"KNOWS": set()}, columns=[], ending="csv")
@example(
    months=[({}, {"tags": []}), ({"tags": []}, {}), ({}, {})], wheres={"tags": set()}, columns=[], ending="parquet"
)
@given(
    months=st.lists(st.tuples(*[st.fixed_dictionaries({}, optional=VALUES)] * 2), min_size=3, max_size=5),
    wheres=st.dictionaries(st.sampled_from([*TARGETS]), st.sets(st.sampled_from(SITES)), min_size=1, max_size=3),
    columns=st.lists(st.sampled_from(["site", *VALUES]), unique=True),
    ending=st.sampled_from(["csv", "xlsx", "parquet"]),
)
def test_an_unedited_export_of_any_targets_changes_nothing_then_or_later(db, months, wheres, columns, ending):
    def store(month):
        rows = [
            dict.fromkeys(VALUES) | both[month] | {"id": at, "site": SITES[at % 3]} for at, both in enumerate(months)
        ]
        db.write("UNWIND $rows AS row MERGE (n:Person {id: row.id}) SET n += row", rows=rows)
        db.write("MATCH (:Person)-[r]->() DELETE r")
        db.write("MATCH (a:Person), (b:Person {id: $id}) WHERE a <> b CREATE (a)-[:BOSS]->(b)", id=month)

    db.write("MATCH (n) DETACH DELETE n")
    store(0)
    for target, sites in wheres.items():
        written, selection = TARGETS[target]
        about = [at for at in range(len(months)) if SITES[at % 3] in (sites or SITES)]
        where = [{"name": "site", "values": sorted(sites)}] if sites else []
        also_predicted(db, target, dict.fromkeys(about, written), where=where, **selection)
    held = {name for person in people(db).values() for name in person}
    export(db, Path(f"out.{ending}"), [*wheres], columns=[name for name in columns if name in held])
    for month in (0, 1):
        store(month)
        version = db.version()
        imported(db, f"out.{ending}")
        assert db.version() == version


@pytest.fixture
def sheet(db):
    """An export as text, by key. Since it was written, 1 and 2 have had a raise, 5 a first salary, and 6 is erased."""
    staff = [
        {"id": key, "name": f"P{key}", "hired": date(2020, key, 13), "pay": 1000 * key if key != 5 else None, **GUESS}
        for key in range(1, 7)
    ]
    predicted(db, "pay", {"Person": staff})
    for name in ("out.csv", "out.xlsx"):
        export(db, Path(name), columns=["name", "hired"])
    db.write("MATCH (p:Person) WHERE p.id IN [1, 2, 5] SET p.pay = 1000 * p.id + 1")
    db.write("MATCH (p:Person {id: 6}) DELETE p")
    return pd.read_csv("out.csv", dtype="str").set_index("id", drop=False)


def sent_back(frame, options="", **spelling):
    return run_import(frame.to_csv(index=False, **spelling), options=f"--update {options}")


def with_changes(db, changes):
    return {key: person | changes.get(key, {}) for key, person in people(db).items()}


def in_german(frame):
    return frame.assign(hired=pd.to_datetime(frame.hired).dt.strftime("%d.%m.%Y"), pay=frame.pay + ",00")


@pytest.mark.parametrize(
    "handled",
    [
        lambda frame: frame,
        lambda frame: frame.iloc[::-1, ::-1],
        lambda frame: frame.loc[["1", "3"]],
        lambda frame: frame[["id", "name", "pay", MARK]],
        lambda frame: frame.drop(columns="hired").rename(columns=str.upper),
        in_german,
    ],
    ids=["as it is", "sorted", "filtered", "columns deleted", "in capitals", "respelled"],
)
def test_only_the_edits_are_applied_and_no_one_comes_back(db, sheet, handled, monkeypatch, tmp_path):
    sheet.loc["3", "pay"], sheet.loc["1", "name"] = "3500", "Ann"
    expected = with_changes(db, {3: {"pay": 3500}, 1: {"name": "Ann"}})
    monkeypatch.setenv("KITHGRAPH_HOME", str(tmp_path / "another machine"))
    db.write("MATCH (n:KithRun|KithTarget) DETACH DELETE n")
    for _ in range(2):
        sent_back(handled(sheet), sep=";")
        assert people(db) == expected


def test_a_workbook_that_another_program_saved(db, sheet):
    book = openpyxl.load_workbook("out.xlsx")
    book.active["C3"], book.active["D5"] = date(2019, 2, 1), 4400
    book.save("back.xlsx")
    expected = with_changes(db, {2: {"hired": date(2019, 2, 1)}, 4: {"pay": 4400}})
    assert "creates no one: 1, first in row 7" in run_import(options="back.xlsx --update")
    assert people(db) == expected


@pytest.mark.parametrize(("key", "cell"), [("2", "2500"), ("2", None), ("5", "5500")])
def test_a_cell_that_changed_on_both_sides_stops_the_import_and_is_named(db, sheet, key, cell):
    sheet.loc[key, "pay"], sheet.loc["3", "pay"] = cell, "3500"
    version = db.version()
    with pytest.raises(DataError, match=r"1 of the edited cells .* also changed") as refusal:
        sent_back(sheet, "--yes")
    assert refusal.value.private == f"'pay' of {key} (row {int(key) + 1}) is now {key}001."
    assert f"{key}001" not in refusal.value.message
    assert db.version() == version


@pytest.mark.parametrize("options", ["", "--empty keep"])
def test_an_emptied_cell_is_an_edit(db, sheet, options):
    sheet.loc["3", "pay"] = None
    sent_back(sheet, options)
    assert [people(db)[key].get("pay") for key in (2, 3)] == [2001, None]


def test_an_added_column_is_imported_as_from_any_file(db, sheet):
    run_import("id,city,boss\n1,Oslo,\n2,Rome,1\n", options="--link boss:BOSS")
    sheet = sheet.assign(city=["Bern", None, "Riga", None, None, "Graz"], boss=[None, "3", None, None, None, None])
    with pytest.raises(DataError, match=r"1 of 'city' emptied.*--empty keep"):
        sent_back(sheet)
    sent_back(sheet, "--empty keep --yes")
    assert [people(db)[key].get("city") for key in range(1, 6)] == ["Bern", "Rome", "Riga", None, None]
    assert ties(db) == [(2, "BOSS", 3)]


@pytest.mark.parametrize(
    "spoiled",
    [
        lambda frame: frame.drop(columns=MARK),
        lambda frame: frame.assign(**{MARK: frame[MARK].to_numpy()[::-1]}),
        lambda frame: frame.assign(**{MARK: frame[MARK].str[:30]}),
    ],
    ids=["of an earlier version", "sorted without its marks", "cut short"],
)
def test_an_export_that_cannot_show_its_edits_lists_its_differences_and_needs_yes(db, sheet, spoiled):
    sheet.loc["3", "pay"] = "3500"
    version = db.version()
    with pytest.raises(DataError, match=r"3 of 'pay' changed.*--yes.* 1: 1001 → 1000; 2: 2001 → 2000; 3: 3000 → 3500"):
        sent_back(spoiled(sheet))
    assert db.version() == version
    sent_back(spoiled(sheet), "--yes")
    assert {key: it["pay"] for key, it in people(db).items()} == {1: 1000, 2: 2000, 3: 3500, 4: 4000, 5: 5001}


def test_an_export_is_refused_where_none_of_its_people_is_stored(db, sheet):
    db.write("MATCH (n) DETACH DELETE n")
    with pytest.raises(DataError, match="creates no one"):
        sent_back(sheet, "--yes")
    sent_back(sheet[["id", "name", "pay"]])
    assert len(people(db)) == 6


def test_a_mark_cannot_be_searched_without_the_database(db, sheet):
    def search(secret):
        return [amount for amount in range(5000) if Mark(secret, sheet[MARK]["3"]).held("pay", amount)]

    assert (search(export_secret(db)), search(b""), search(db.identity().encode())) == ([3000], [], [])
    export(db, Path("again.csv"), columns=["name", "hired"])
    digests = pd.concat([sheet[MARK], pd.read_csv("again.csv")[MARK]]).str.split("-").explode()
    assert digests.is_unique, "Equal values must not show, whether in two rows or in two exports."


def test_a_column_that_shows_ties_sets_none_back(db):
    run_import("id,boss\n1,\n2,1\n3,1\n", options="--link boss:BOSS")
    also_predicted(db, "BOSS", {1: {"BOSS_predicted": 2}}, link={"single": "out"})
    export(db, Path("out.csv"))
    assert pd.read_csv("out.csv").BOSS.fillna(0).tolist() == [0, 1, 1]
    run_import("id,boss\n3,2\n", options="--update --yes")
    version = db.version()
    run_import(options="out.csv --update")
    with pytest.raises(ConfigError, match="could set back ties"):
        run_import(options="out.csv --update --link BOSS:BOSS")
    assert db.version() == version


def test_what_a_spreadsheet_does_to_a_csv_file_is_no_edit(db):
    held = {"badge": 123456789012, "share": 1 / 3, "zip": "01234", "on": "true", "band": "1-2"}
    predicted(db, "pay", {"Person": [{"id": "007", "pay": 5, **held, **GUESS}]})
    export(db, Path("out.csv"), columns=[*held])
    saved = pd.read_csv("out.csv", dtype="str").assign(
        id="7", badge="1.23457E+11", share="0.333333333", zip="1234", on="TRUE", band="2-Jan", pay="6"
    )
    expected = with_changes(db, {"007": {"pay": 6}})
    with pytest.raises(DataError, match="has a date under 'band'"):
        sent_back(saved, "--yes")
    sent_back(saved.drop(columns="band"))
    assert people(db) == expected


def test_a_workbook_shows_no_known_value_rounded(db):
    guess = {"pay_predicted": 50_000, "pay_predicted_low": 40_000, "pay_predicted_high": 60_000}
    predicted(db, "pay", {"Person": [{"id": 1, "pay": 52_000.45, **guess}]})
    export(db, Path("out.xlsx"))
    assert [cell.number_format for cell in openpyxl.load_workbook("out.xlsx").active[2][1:3]] == ["General", "#,##0"]
