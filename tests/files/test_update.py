"""`import --update` removes only what the file really says is gone."""

from pathlib import Path

import pytest
import xlsxwriter

from kithgraph_core.errors import DataError
from tests.files.test_import import people, run_import, ties

HEADER = "id,title,pay,boss\n"
ROWS = {key: f"{key},Cook,{50_000 + key},{12 if key != 12 else ''}\n" for key in range(1, 21)}
FRIENDS = {key: f"{key},{key + 1},5\n{key},{key + 2},5\n" for key in range(1, 19)}
LINK = "--link boss:BOSS"


def staff(keys=ROWS, **changed):
    return HEADER + "".join(changed.get(f"row{key}", ROWS[key]) for key in keys)


def friends(keys=FRIENDS, **changed):
    return "source,target,hours\n" + "".join(changed.get(f"row{key}", FRIENDS[key]) for key in keys)


@pytest.fixture
def firm(db):
    run_import(staff(), friends(), options=LINK)
    return db


def update(*files, options=""):
    return run_import(*files, options=f"{LINK} --update {options}")


@pytest.mark.parametrize("last", [6, 15])
def test_a_sheet_filtered_to_one_site_leaves_the_others_and_the_ties_to_them(firm, last):
    version = firm.version()
    within = friends(range(1, last), **{f"row{last - 1}": f"{last - 1},{last},5\n"})
    update(staff(range(1, last + 1)), within)
    assert firm.version() == version


def test_what_the_file_says_is_gone_goes(firm):
    before = ties(firm)
    update(staff(range(1, 6), row1="1,,N/A,\n"), friends(range(1, 6), row5="5,6,5\n"), options="--empty remove")
    assert people(firm)[1] == {"id": 1}
    assert [tie for tie in before if tie not in ties(firm)] == [(1, "BOSS", 12), (5, "KNOWS", 7)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([staff(row3="3,Cook,#REF!,12\n")], "row 4 .* 'pay' that cannot be read"),
        ([staff(row3="3,#N/A,50003,12\n")], "row 4 .* 'title' that cannot be read"),
        ([staff(row3="3,Cook,?,12\n")], "row 4 .* 'pay' that cannot be read"),
        ([staff(row3="3,Cook,50003,#BEZUG!\n")], "row 4 .* 'boss' that cannot be read"),
        ([staff(row3="3,Cook,50003,999\n")], "row 4 .* neither in the file nor stored"),
        ([staff(row20="20,Cook,500")], "row 21 .* cut short"),
        ([staff(row20="20,Co\n")], "row 21 .* cut short"),
        ([staff(row20="20,Cook,50020,")], "row 21 .* may have been cut off"),
        ([staff(row20="20,Cook,50020,1")], "row 21 .* may have been cut off"),
        (["id,boss,pay\n20,12,500"], "row 2 .* may have been cut off"),
        ([staff(), friends(row3="3,4,5\n3,999,5\n")], "row 7 .* neither in the file nor stored"),
        ([staff(), friends(row3="3,4,5\n#REF!,5,5\n")], "row 7 .* cannot be read"),
        ([staff(), friends(row3="3,4,5\n#REF!,#REF!,#REF!\n")], "row 7 .* cannot be read"),
        ([staff(), friends(row3="3,4,5\n3,5,#DIV/0!\n")], "row 7 .* 'hours' that cannot be read"),
        ([staff(), friends(row18="18")], "cut short"),
        ([staff(), "source,target,type\n1,2,KNOWS\n1,3,#REF!\n"], "'type' that cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_removes_and_changes_nothing_even_with_yes(firm, files, cause):
    version = firm.version()
    with pytest.raises(DataError, match=cause):
        update(*files, options="--yes")
    assert firm.version() == version


def test_an_error_in_a_workbook_is_no_empty_cell(firm):
    with xlsxwriter.Workbook("staff.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "pay"])
        sheet.write(1, 0, 3)
        sheet.write_formula(1, 1, "=Gone!A1", value="#REF!")
    with pytest.raises(DataError, match=r"row 2 of staff.xlsx .* cannot be read"):
        run_import(options="staff.xlsx --update --yes")


def test_a_doubt_that_bears_on_nothing_stored_stops_nothing(firm):
    said = update(staff(row12="12,Cook,50012,999\n") + "21,Cook,#REF!,12\n22,Cook,50022,12\n")
    assert "2 created" in said
    assert "Errors such as #REF! in file0.csv: 1, first in row 22" in said
    run_import("id,pay\n20,61000", options="--update")
    assert (people(firm)[21], people(firm)[20]["pay"]) == ({"id": 21, "title": "Cook"}, 61000)


def test_a_stray_word_does_not_turn_stored_numbers_into_text(firm):
    firm.write("MATCH (p {id: 1}) SET p.pay = 'see HR'")
    with pytest.raises(DataError, match="'pay' holds numbers, but 1 of"):
        update(staff(row1="1,Cook,see HR,12\n"))


@pytest.mark.parametrize(
    ("emptied", "counts"),
    [("{},Cook,,12\n", "5 of the 20 values of 'pay'"), ("{0},Cook,5000{0},\n", "5 of the 19 BOSS ties")],
)
def test_removing_more_than_a_fifth_needs_yes(firm, emptied, counts):
    many = staff(**{f"row{key}": emptied.format(key) for key in range(1, 6)})
    version = firm.version()
    with pytest.raises(DataError, match=f"{counts}.*--yes"):
        update(many, options="--empty remove")
    said = update(many, options="--empty remove --dry-run")
    assert "5 removed" in said
    assert counts in said
    assert firm.version() == version
    assert "5 removed" in update(many, options="--yes")


def test_a_fifth_needs_no_yes_but_a_property_of_ties_counts_too(firm):
    few = staff(**{f"row{key}": f"{key},Cook,,12\n" for key in range(1, 5)})
    assert "4 removed" in update(few, options="--empty remove")
    with pytest.raises(DataError, match="36 of the 36 values of 'hours' on KNOWS ties"):
        run_import("id\n1\n", friends().replace(",5\n", ",\n"), options="--update")


GAPPY = staff(row1="1,Cook,,12\n", row2="2,Chef,,12\n", row3="3,Cook,50003,\n"), friends(row1="1,2,\n1,3,6\n")


def held(db):
    """What is stored under each of the empty cells of `GAPPY`."""
    hours = db.read("MATCH ({id: 1})-[r:KNOWS]->({id: 2}) RETURN r.hours")[0][0]
    return [people(db)[1].get("pay"), people(db)[2].get("pay"), (3, "BOSS", 12) in ties(db), hours]


def test_an_empty_cell_over_a_stored_value_or_tie_stops_the_import(firm):
    version = firm.version()
    counts = "2 of 'pay' emptied, 1 of 'boss' emptied, 1 of 'KNOWS.hours' emptied"
    with pytest.raises(DataError, match=f"{counts}.*--empty keep.*--empty remove") as refusal:
        update(*GAPPY)
    assert ("50001" in refusal.value.message, "50001" in refusal.value.private) == (False, True)
    assert firm.version() == version


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--empty keep", [50001, 50002, True, 5]),
        ("--empty keep --yes", [50001, 50002, True, 5]),
        ("--empty remove", [None, None, False, None]),
        ("--yes", [None, None, False, None]),
    ],
)
def test_the_answer_decides_only_the_empty_cells(firm, options, expected):
    update(*GAPPY, options=options)
    assert held(firm) == expected
    assert people(firm)[2]["title"] == "Chef"
    assert firm.read("MATCH ({id: 1})-[r:KNOWS]->({id: 3}) RETURN r.hours") == [(6,)]


def test_the_answer_is_remembered_but_a_yes_or_a_dry_run_is_not(firm):
    update(staff(row9="9,,50009,12\n"), options="--yes")
    update(*GAPPY, options="--empty keep --dry-run")
    with pytest.raises(DataError, match="--empty keep"):
        update(*GAPPY)
    update(*GAPPY, options="--empty keep")
    run_import("id,city\n1,Oslo\n")
    version = firm.version()
    assert "as before: --empty keep" in update(*GAPPY, options="--yes")
    assert firm.version() == version
    update(*GAPPY, options="--empty remove")
    update(staff(row9="9,,50009,12\n"))
    assert "title" not in people(firm)[9]


def test_what_an_earlier_version_remembered_still_holds(firm, home):
    (remembered,) = (home / "imports").iterdir()
    remembered.write_text('{"Person": {"key": "id", "links": {"boss": "BOSS"}, "tie_files": {}}}')
    with pytest.raises(DataError, match="1 of 'boss' emptied"):
        run_import(GAPPY[0], options="--update")


def test_a_new_manager_or_a_chief_who_names_themself_is_no_empty_cell(firm):
    update(staff(row1="1,Cook,50001,1\n", row2="2,Cook,50002,3\n"))
    assert [tie for tie in ties(firm) if tie[0] < 3 and tie[1] == "BOSS"] == [(2, "BOSS", 3)]


def test_a_dry_run_shows_the_changes_by_column_with_a_few_examples(firm):
    raises = {f"row{key}": f"{key},Cook,{60_000 + key},12\n" for key in range(4, 9)}
    said = " ".join(update(staff(row1="1,,50001,3\n", **raises), options="--dry-run").split())
    assert "pay changed 5 4: 50004 → 60004; 5: 50005 → 60005;" in said
    assert "60008" not in said
    assert "title emptied 1 1: Cook → nothing BOSS changed 1 1: 12 → 3" in said


def test_a_dry_run_of_a_first_import_writes_nothing(db):
    version = db.version()
    assert "People (Person): 20 created.\nTies: 19 created." in run_import(staff(), options=f"{LINK} --dry-run")
    assert (db.version(), [path.name for path in Path().iterdir()]) == (version, ["file0.csv"])
