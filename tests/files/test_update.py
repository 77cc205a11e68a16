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
    update(staff(range(1, 6), row1="1,,N/A,\n"), friends(range(1, 6), row5="5,6,5\n"))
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
        update(many)
    said = update(many, options="--dry-run")
    assert "5 removed" in said
    assert counts in said
    assert firm.version() == version
    assert "5 removed" in update(many, options="--yes")


def test_a_fifth_needs_no_yes_but_a_property_of_ties_counts_too(firm):
    assert "4 removed" in update(staff(**{f"row{key}": f"{key},Cook,,12\n" for key in range(1, 5)}))
    with pytest.raises(DataError, match="36 of the 36 values of 'hours' on KNOWS ties"):
        run_import("id\n1\n", friends().replace(",5\n", ",\n"), options="--update")


def test_a_dry_run_of_a_first_import_writes_nothing(db):
    version = db.version()
    assert "People (Person): 20 created.\nTies: 19 created." in run_import(staff(), options=f"{LINK} --dry-run")
    assert (db.version(), [path.name for path in Path().iterdir()]) == (version, ["file0.csv"])
