"""Files of ties: cells that list several people, and files that come with no file of people."""

import re
from pathlib import Path

import pandas as pd
import pytest

from kithgraph_core.errors import KithError
from tests.files.test_import import people, run_import
from tests.files.test_other_tools import details
from tests.files.test_reading import THREE, read, saved, table, ties_of

STAFF = "email,name\nal@x.org,Al Lee\nbo@x.org,Bo Ito\ncy@x.org,Cy Fox\n"
BOSSES = [(2, "KNOWS", 1), (3, "KNOWS", 1), (4, "KNOWS", 2)]


@pytest.mark.parametrize("header", ["from,to,size", "from,to:string[],size", "Sender,Recipients,size"])
@pytest.mark.parametrize(
    "cell",
    ["bo@x.org;cy@x.org", "bo@x.org, cy@x.org", "Ito, Bo <bo@x.org>; Fox, Cy <cy@x.org>;", "Bo <bo@x.org>,CY@x.org"],
)
def test_each_recipient_gets_a_tie_with_the_message_s_values(header, cell):
    mail = f'{header}\ncy@x.org,Al Lee <al@x.org>,7\nal@x.org,"{cell}",9\n'
    for result in (read(STAFF, mail), read(mail)):
        assert [(a[:2], b[:2]) for a, _, b in ties_of(result)] == [("al", "bo"), ("al", "cy"), ("cy", "al")]
        assert (result.graph.people_count, details(result)) == (3, {"size": [7, 9, 9]})


def test_a_comma_separates_known_people_but_not_the_parts_of_a_name():
    result = read(STAFF, 'from,to\nAl Lee,"Bo Ito, Cy Fox"\nBo Ito,"FOX, Cy"\nCy Fox,Al Lee;Di Ng\n')
    assert [(a[0], b[0]) for a, _, b in ties_of(result)] == [("a", "b"), ("a", "c"), ("b", "c"), ("c", "a")]
    assert "1, first in row 4" in result.notes[-1]


def test_a_key_may_hold_a_semicolon_and_a_list_may_be_typed():
    assert ties_of(read("id,pay\na,1\nb,2\na;b,3\n", "from,to\na,a;b\n")) == [("a", "KNOWS", "a;b")]
    pd.DataFrame({"from": [1], "to": [[2, 3]]}).to_parquet("mail.parquet")
    assert ties_of(read(THREE, Path("mail.parquet"))) == [(1, "KNOWS", 2), (1, "KNOWS", 3)]
    clubs = read(THREE, "id,club:string[]\n1,Chess;Choir\n2,Choir\n", via="Club")
    assert [(a, b) for a, _, b in ties_of(clubs)] == [(1, "Chess"), (1, "Choir"), (2, "Choir")]


@pytest.mark.parametrize(
    "content",
    [
        "employee,manager\n2,1\n3,1\n4,2\n",
        "u,v\n2,1\n3,1\n4,2\n",
        "made,mentee,mentor\n2024-01-05,2,1\n2024-01-06,3,1\n2024-01-07,4,2\n",
        "id,to_user,from_user,text\n7,1,2,hi\n8,1,3,hi\n9,2,4,hi\n",
        "person_1,person_2,calls,chats\n2,1,5,5\n3,1,6,6\n4,2,7,7\n",
        "# Directed\nToNodeId\t# FromNodeId\n1\t2\n1\t3\n2\t4\n",
    ],
)
def test_pairs_are_ties_whatever_they_are_called(content):
    result = read(saved(content, "pairs.txt"))
    assert (ties_of(result), table(result)[0]) == (BOSSES, ["id"])


@pytest.mark.parametrize(
    "content",
    [
        "employee_id,manager_id\n2,1\n3,1\n4,2\n",
        "name,boss\nBo,Al\nCy,Al\nDi,Bo\n",
        "x,y\n1,7\n1,8\n2,7\n",
        "von,an,betreff,art\nAl,Bo,x,y\nBo,Cy,z,y\nCy,Al,x,y\nCy,Bo,x,y\n",
    ],
)
def test_what_could_be_people_or_ties_is_refused_until_an_option_says(content):
    with pytest.raises(KithError, match=r"may list people, or ties .* --type .* --key"):
        read(content)
    assert read(content, type="ASKS").graph.tie_count == content.count("\n") - 1


def test_a_tie_runs_from_the_left_column_to_the_right():
    assert ties_of(read("manager_id,employee_id\n1,2\n2,3\n", type="LEADS")) == [(1, "LEADS", 2), (2, "LEADS", 3)]


@pytest.mark.parametrize(
    "content",
    [
        "creationDate|PersonId|HobbyId\n2020-05-01T08:00:00.000+00:00|1|2\n2020-05-02T08:00:00.000+00:00|2|3\n",
        "tag_id,user_id\n2,1\n3,2\n",
    ],
)
@pytest.mark.parametrize("beside", [[], [THREE]])
def test_ids_of_any_other_kind_are_not_looked_up_among_people(content, beside):
    with pytest.raises(KithError, match=r"--via (Hobby|Tag)\.") as refusal:
        read(*beside, content)
    via = re.search(r"--via (\w+)", str(refusal.value))[1]
    assert ties_of(read(*beside, content, via=via)) == [(1, "MEMBER_OF", 2), (2, "MEMBER_OF", 3)]


@pytest.mark.parametrize("other", ["manager_id", "reviewer_id", "best_friend_id", "FriendId"])
def test_ids_of_people_in_a_role_are(other):
    assert ties_of(read(THREE, f"employee_id,{other}\n1,2\n")) == [(1, "KNOWS", 2)]


@pytest.mark.parametrize(
    "content",
    [
        "employee_id,level\n1,2\n2,1\n3,1\n",
        "employee_id,badge_id\n1,71\n2,72\n3,73\n",
        "level,id\n1,1\n1,2\n2,3\n",
        "id,team_id\n1,2\n2,2\n3,1\n",
        "name,team\nAl,Ops\nAl,HR\nBo,HR\n",
        "name,manager,pay\nAl,,3\nBo,Al,4\nCy,Al,5\n",
        "id,mentor1,mentor2\n1,2,3\n2,3,1\n3,1,2\n",
        "age,tenure,level,pay\n30,3,1,5\n30,30,1,6\n40,30,2,7\n",
        "remote,overtime,level,pay\nyes,no,1,5\nno,yes,1,6\nno,yes,2,7\n",
    ],
)
def test_a_narrow_roster_is_still_people(content):
    graph = read(content).graph
    assert (graph.people_count, graph.tie_count) == (3, 0)


def test_a_column_that_was_linked_before_is_linked_again(db):
    run_import("employee_id,manager_id\n1,\n2,1\n", options="--link manager_id:REPORTS_TO")
    assert "Linked as before" in run_import("employee_id,manager_id\n1,\n2,1\n3,2\n")
    assert people(db, "employee_id") == {key: {"employee_id": key} for key in (1, 2, 3)}
