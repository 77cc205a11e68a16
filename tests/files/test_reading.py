"""From files to a graph, with no database."""

from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from kithgraph.importer import ImportOptions, read_graph
from kithgraph_core.errors import KithError

CLEAN = """id,name,country,salary,rating,hired,remote,badge
007,Zoë Müller,NA,152000,4.5,2015-03-23,true,123456789012345678
010,"Okafor, Chidi",NO,,3.125,2019-11-04,false,123456789012345679
"""
HEADER = CLEAN.partition("\n")[0].split(",")
ROWS = [
    ["007", "Zoë Müller", "NA", 152000, 4.5, date(2015, 3, 23), True, 123456789012345678],
    ["010", "Okafor, Chidi", "NO", None, 3.125, date(2019, 11, 4), False, 123456789012345679],
]
THREE = "id,name\n1,Ada\n2,Bo\n3,Cy\n"


def saved(content, name="people.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def workbook(**sheets):
    with xlsxwriter.Workbook("people.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return Path("people.xlsx")


def read(people, ties=None, **options):
    people = people if isinstance(people, Path) else saved(people)
    return read_graph(ImportOptions(people, saved(ties, "ties.csv") if isinstance(ties, str) else ties, **options))


def table(result):
    frame = result.graph.nodes[result.graph.labels[0]].reset_index().astype(object)
    return [frame.columns.tolist(), *frame.where(frame.notna(), None).to_numpy().tolist()]


def ties_of(result):
    nodes = result.graph.nodes
    return sorted(
        (source, tie.type, target)
        for tie, edges in result.graph.edges.items()
        for source, target in zip(
            nodes[tie.source].index[edges.source], nodes[tie.target].index[edges.target], strict=True
        )
    )


def assert_clean(result):
    assert repr(table(result)) == repr([HEADER, *ROWS])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Staff list, March\nSorted by,id\n\n"
        + CLEAN.replace("\n010", "\n,,,\n\n010")
        + "Total,,,152000\nPrinted by HR\n",
        CLEAN.replace("id,name,country,salary", " ID ,Name,COUNTRY,Salary").replace("\n", ",\n"),
        CLEAN.replace("\n010", f"\n{','.join(HEADER)}\n010") + "---\n",
        CLEAN.replace("007", '="007"').replace("152000", '"152,000"').replace(",,", ",N/A,"),
        CLEAN.replace("152000", "152000.0").replace("2015-03-23", "3/23/2015").replace("2019-11-04", "11/4/2019"),
        CLEAN.replace(",", "\t").replace("r\t C", "r, C").replace("true", "Yes").replace("false", "No"),
        CLEAN.replace("ë ", "e\u0308\u00a0").replace("4.5", "４．５"),
        "sep=;\nid;name;country;salary;rating;hired;remote;badge\n"
        "007;Zoë Müller;NA;152.000;4,5;23.03.2015;WAHR;123456789012345678\n"
        "010;Okafor, Chidi;NO;;3,125;04.11.2019;FALSCH;123456789012345679\n",
    ],
    ids=["clean", "windows", "title", "case", "pasted", "excel", "pandas", "tabs", "unicode", "german"],
)
def test_as_people_save_it(content):
    assert_clean(read(content))


def test_another_encoding():
    assert_clean(read(CLEAN.encode("cp1252"), encoding="cp1252"))


def test_excel():
    rows = [[*row[:-1], str(row[-1])] for row in ROWS]
    rows[1][3:6] = "-", "3,125", "4 Nov 2019"
    path = workbook(Cover=[["Confidential"]], Staff=[["Staff list"], [], HEADER, rows[0], [], rows[1]])
    assert_clean(read(path, decimal=","))


def test_one_workbook_for_people_and_ties():
    path = workbook(March=[["id"], [1]], April=[["id"], [1], [2]], Ties=[["From", "To"], [1, "2"]])
    with pytest.raises(KithError, match=r"March, April\. Add --sheet"):
        read(path, path)
    assert ties_of(read(path, path, sheets=["April"])) == [(1, "KNOWS", 2)]


def test_parquet():
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"country": "category", "rating": "float32"})
    frame.assign(hired=pd.to_datetime(frame.hired)).set_index("id").to_parquet("people.parquet")
    assert_clean(read(Path("people.parquet")))

    columns = {"id": [2**62, 1], "pay": [Decimal("1.10"), None], "tags": [["a"], None], "n": [2**53 + 1, None]}
    pq.write_table(pa.table(columns), "people.parquet")
    assert table(read(Path("people.parquet")))[1:] == [[str(2**62), 1.1, ["a"], 2**53 + 1], ["1", None, None, None]]
    pq.write_table(pa.table({"id": [1], "address": [{"city": "Oslo"}]}), "people.parquet")
    with pytest.raises(KithError, match=r"'address' .* flatten"):
        read(Path("people.parquet"))


def test_an_open_end_date_west_of_utc_in_parquet():
    end = datetime.fromisoformat("9999-12-31T23:59:59-05:00")
    pq.write_table(pa.table({"id": [1], "until": [end]}), "people.parquet")
    assert table(read(Path("people.parquet")))[1][1].isoformat() == end.isoformat()


def test_neo4j_admin_headers():
    result = read(
        "personId:ID(People),zip:string,skills:string[],v:float[],seen:localdatetime,x:IGNORE,:LABEL\n"
        "1,1234,a; b,1;2.5,2024-01-31T09:30,z,Employee\n2,5678,,,,z,Employee\n",
        ":START_ID(People),:TYPE,:END_ID(People),since:int\n1,MENTORS,2,2020\n2,,1,\n",
    )
    assert result.graph.labels == ("Employee",)
    assert table(result) == [
        ["personId", "zip", "skills", "v", "seen"],
        [1, "1234", ["a", "b"], [1.0, 2.5], datetime(2024, 1, 31, 9, 30)],
        [2, "5678", None, None, None],
    ]
    assert ties_of(result) == [(1, "MENTORS", 2), (2, "KNOWS", 1)]
    assert result.extras.tie_properties["Employee", "MENTORS", "Employee"]["since"].tolist() == [2020]


def test_a_manager_column():
    result = read("id,Manager ID\n001,001\n002,1\n003,2.0\n004,999\n005,\n", links=["manager_id:REPORTS_TO"])
    assert ties_of(result) == [("002", "REPORTS_TO", "001"), ("003", "REPORTS_TO", "002")]
    assert table(result) == [["id"], ["001"], ["002"], ["003"], ["004"], ["005"]]
    assert result.graph.stray_ties == 1
    assert "first in row 5" in result.notes[0]


@pytest.mark.parametrize(
    "ties",
    ["source,target\n1,2\n3,9\n", "To;From\n2;1\n;3\n", "a,b\n1,2\n3,9\n", "since,a,b\n2020,1,2\n2021,3,9\n2020,1,2\n"],
)
def test_relationship_files(ties):
    result = read(THREE, ties, type="LIKES")
    assert {*ties_of(result)} == {(1, "LIKES", 2)}
    assert result.graph.stray_ties == 1


@pytest.mark.parametrize("header", ["Project,id", "team,member", ":END_ID,:START_ID"])
def test_memberships(header):
    result = read(THREE, f"{header}\nApollo,1\napollo ,2\nGemini,2\nMercury,9\n", via="Project")
    assert ties_of(result) == [(1, "MEMBER_OF", "Apollo"), (2, "MEMBER_OF", "Apollo"), (2, "MEMBER_OF", "Gemini")]
    assert result.graph.nodes["Project"].index.tolist() == ["Apollo", "Gemini"]


def test_one_column_settles_another_and_an_option_settles_the_rest():
    assert table(read("id,a,b\n1,01/02/2024,13/02/2024\n"))[1][1] == date(2024, 2, 1)
    assert table(read("id,a\n1,01/02/2024\n", day_first=False))[1][1] == date(2024, 1, 2)
    assert table(read("id;a\n1;52.000\n", decimal=","))[1][1] == 52000
    assert table(read("id,a\n1,1.125\n"))[1][1] == 1.125


def test_dates_that_lost_their_format():
    row = table(read("id,hire_date,Date of birth,sales to date\n1,42086,19840229,42086\n"))[1]
    assert row == [1, date(2015, 3, 23), date(1984, 2, 29), 42086]


def test_one_column_of_day_serials_shows_that_another_is_but_not_that_amounts_are():
    row = table(read("id,hire_date,last_promoted,salary,salary_at_hire,last_bonus\n1,42086,43831,44000,42000,43000\n"))[
        1
    ]
    assert row == [1, date(2015, 3, 23), date(2020, 1, 1), 44000, 42000, 43000]
    assert table(read('id,hire_date,last_promoted\n1,"42,086","43,831"\n'))[1][2] == date(2020, 1, 1)
    assert table(read("id,hire_date,last_promoted\n1,2015-03-23,43831\n"))[1][2] == 43831


def test_amounts_in_thousands():
    assert [row[1] for row in table(read("id,pay\n1,85k\n2,61000\n3,\n4,72.5K\n"))[1:]] == [85000, 61000, None, 72500]


def test_a_stray_word_loses_nothing_and_is_pointed_out():
    result = read("id,pay,pay_predicted\n1,10,1\n2,20,1\n3,30,1\n4,40,1\n5,tbd,1\n")
    assert [row[1:] for row in table(result)] == [["pay"], ["10"], ["20"], ["30"], ["40"], ["tbd"]]
    assert "'tbd'" in result.notes[0]
    assert "pay_predicted" in result.notes[1]


def test_the_last_person_is_no_footer():
    assert len(table(read("id,pay\nAda Lee,1\nBo Chan,\n"))) == 3


@pytest.mark.parametrize(
    ("people", "ties", "options", "cause"),
    [
        (Path("absent.csv"), None, {}, "Cannot read absent.csv"),
        ("", None, {}, "has nothing"),
        ("id,name\n", None, {}, "no people"),
        ("badge,name\n1,Ada\n", None, {"key": "bagde"}, "no key column 'bagde'.*Did you mean 'badge'"),
        ("id,name\n1,Ada\n,Bo\n3,Cy\n", None, {}, "empty in 1 .* row 3"),
        ("name,id\nAda Lee,1\nBo Chan,\n", None, {}, "empty in 1 .* row 3"),
        ("id\n1\n2\n1\n", None, {}, "repeated .* rows 2 and 4"),
        ("id\n1.23457E+17\n", None, {}, "15 digits"),
        ("id,pay,Pay\n1,2,3\n", None, {}, "two columns"),
        ("id,name,pay\n1,Lee, Ada,3\n", None, {}, "Column 4 .* row 2"),
        ('id,name\n1,"Ada\n2,Bo\n', None, {}, "broken row"),
        ("id,name\n1,Zoë\n".encode("cp1252"), None, {}, "--encoding"),
        ("id\n1\n".encode("utf-16-le"), None, {}, "--encoding"),
        ("id,hired\n1,01/02/2024\n", None, {}, "'hired'.*--dates"),
        ("id;pay\n1;52.000\n", None, {}, "'pay'.*--decimal"),
        ("id,pay\n1,52.000\n2,61.500\n", None, {}, "'pay'.*--decimal"),
        ("id,pay:int\n1,2.5\n", None, {}, "'pay' is declared as whole numbers"),
        (":ID,:LABEL\n1,Person\n2,Company\n", None, {}, "share none"),
        (THREE, None, {"links": ["boss"]}, "COLUMN:TYPE"),
        (THREE, None, {"links": ["nam:BOSS"]}, "Did you mean 'name'"),
        (THREE, None, {"via": "Project"}, "second file"),
        (THREE, "row,a,b\n1,2,3\n", {}, "which two columns"),
        (THREE, "source,target\n" + "Di,Ed\n" * 10, {}, "none of the 10"),
        ("id,boss\n1,1\n2,Ada\n", None, {"links": ["boss:BOSS"]}, "none of the 1"),
        ("n:ID(Cook)\n1\n2\n", ":START_ID(Cook),:END_ID(Dish)\n1,2\n", {}, "--via Dish"),
        ("n:ID(Cook)\n1\n2\n", ":START_ID(Dish),:END_ID(Cook)\n1,2\n", {}, "--via Dish"),
        ("n:ID(Cook)\n1\n2\n", ":START_ID(Dish),:END_ID(Dish)\n1,2\n", {"via": "Dish"}, "no column"),
        (THREE, "employee_id,project_id\n1,2\n", {}, "--via Project"),
        ("id,team_id\n1,2\n2,2\n", None, {"links": ["team_id:IN"]}, "--via Team"),
        ("0\t3\n1\t3\n2\t5\n", None, {}, "needs a header"),
        ("0\t3\n1\t3\n2\t5\n", None, {"key": "0"}, "needs a header"),
        ("E1,Oslo\nE2,Lima\n", None, {"key": "E1"}, "needs a header"),
        ("ada,Oslo,30\nbo,Oslo,41\ncy,Lima,9\n", None, {"key": "ada"}, "needs a header"),
        ("id,pay\n1,5\n#REF!,6\n", None, {}, "row 3 .* cannot be read"),
        (THREE, "source,target,type\n" + "".join(f"1,2,T{n}\n" for n in range(101)), {}, "100 relationship types"),
        ("id," + ",".join(f"c{n}" for n in range(2000)) + "\n1\n", None, {}, "2,000 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(people, ties, options, cause):
    with pytest.raises(KithError, match=cause):
        read(people, ties, **options)


def test_damaged_rounded_and_oversized_files(monkeypatch):
    for name in ("people.xlsx", "people.parquet"):
        with pytest.raises(KithError, match=name):
            read(saved(THREE, name))
    with pytest.raises(KithError, match="15 digits"):
        read(workbook(Staff=[["id"], [123456789012345678]]))
    monkeypatch.setattr("kithgraph.importer.limits.MAX_BYTES", 5)
    with pytest.raises(KithError, match="in parts"):
        read(THREE)


@pytest.mark.parametrize("ties", [":START_ID(Cook),:END_ID(Dish)\n1,2\n", ":START_ID(Dish),:END_ID(Cook)\n2,1\n"])
def test_ids_of_another_kind_become_nodes_of_that_kind(ties):
    result = read("n:ID(Cook)\n1\n2\n", ties, via="Dish")
    assert (ties_of(result), list(result.graph.edges)) == ([(1, "MEMBER_OF", 2)], [("Person", "MEMBER_OF", "Dish")])


def test_years_may_head_columns():
    assert table(read("name,2023,2024\nAda,5200,5300\n", key="name")) == [["name", "2023", "2024"], ["Ada", 5200, 5300]]


def test_neither_an_error_nor_the_stump_of_a_value_is_stored():
    assert table(read("id,title,pay,city\n1,#REF!,52000,Oslo\n2,Cook,52"))[1:] == [
        [1, None, 52000, "Oslo"],
        [2, "Cook", None, None],
    ]
