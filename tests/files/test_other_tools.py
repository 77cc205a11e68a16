"""Graphs as other tools save them, with no database."""

import gzip
import re
from pathlib import Path

import networkx as nx
import pytest

from kithgraph_core.errors import KithError
from tests.files.test_reading import THREE, read, saved, table, ties_of, workbook

PATH = [(1, "KNOWS", 2), (2, "KNOWS", 3)]
SNAP = "# Directed graph: wiki.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n"
APOC = """\
"_id","_labels","name","skills","title","since","_start","_end","_type","since"
"7",":Person","Ada","[""sql"",""go""]","","2019",,,,
"8",":Lead:Person","Bo","[]","","",,,,
"9",":Project","","","Quay","",,,,
"10",":KithRun","","","","",,,,
,,,,,,"7","8","KNOWS","2021"
,,,,,,"9","7","STAFFED_BY",""
"""


def details(result):
    (frame,) = result.extras.tie_properties.values()
    return frame.to_dict("list")


def small_graph():
    graph = nx.Graph()
    graph.add_nodes_from([(101, {"name": "Ama O'Neill", "pay": "50"}), (7, {"name": "Zoë"}), (30, {"name": "Cy"})])
    graph.add_weighted_edges_from([(101, 7, 2.5), (7, 30, 1.0)])
    return graph


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("g.graphml", nx.write_graphml),
        ("g.graphml.gz", nx.write_graphml),
        ("g.gexf", nx.write_gexf),
        ("g.gml", nx.write_gml),
        ("g.net", nx.write_pajek),
    ],
)
def test_each_graph_format_gives_the_same_people_and_ties(name, write):
    write(small_graph(), name)
    result = read(Path(name))
    assert table(result) == [["id", "name", "pay"], [101, "Ama O'Neill", 50], [7, "Zoë", None], [30, "Cy", None]]
    assert ties_of(result) == [(7, "KNOWS", 30), (101, "KNOWS", 7)]
    assert details(result) == {"weight": [2.5, 1.0]}


@pytest.mark.parametrize(
    "edges",
    ["*Edges\n1 2\n2 3\n", "*Arcs\n1 2\n*Edges\n2 3\n", "*Edgeslist\n1 2\n2 3\n", "*Matrix\n0 1 0\n0 0 1\n0 0 0\n"],
)
def test_pajek_keeps_namesakes_apart(edges):
    result = read(
        saved(f'% drawn by hand\n*Vertices 3\n1 "Al Lee" 0.1 0.2 0.5\n\n2 "Al Lee"\n3 O\'Hara\n{edges}', "a.net")
    )
    assert table(result) == [["id", "name"], [1, "Al Lee"], [2, "Al Lee"], [3, "O'Hara"]]
    assert ties_of(result) == PATH


def test_pajek_with_no_list_of_vertices_and_with_named_relations():
    result = read(saved('*Vertices 4\n*Arcs :1 "ADVISES"\n1 2 1\n*Arcslist :2 "LIKES"\n1 3 4\n', "a.net"))
    assert ties_of(result) == [(1, "ADVISES", 2), (1, "LIKES", 3), (1, "LIKES", 4)]


def test_gml_may_repeat_an_edge_and_a_label_and_have_any_letters():
    nodes = "".join(f'node [ id {key} label "Zoë" graphics [ x 1.0 ] ]\n' for key in (1, 2))
    result = read(saved(f'Creator "me"\ngraph\n[\n{nodes}' + "edge [ source 1 target 2 ]\n" * 2 + "]", "a.gml"))
    assert (table(result), {*ties_of(result)}) == ([["id", "name"], [1, "Zoë"], [2, "Zoë"]], {(1, "KNOWS", 2)})


def test_a_default_value_and_the_labels_of_a_property_graph():
    graph = nx.DiGraph(node_default={"site": "Oslo"})
    graph.add_nodes_from([("n0", {"labels": ":Person", "emp_no": 5}), ("n1", {"labels": ":Team", "name": "Ops"})])
    graph.add_node("n2", labels=":Person", emp_no=6, site="Lima")
    graph.add_edge("n0", "n1", label="WORKS_IN")
    nx.write_graphml(graph, "g.graphml")
    result = read(Path("g.graphml"))
    assert (table(result), ties_of(result)) == (
        [["emp_no", "site"], [5, "Oslo"], [6, "Lima"]],
        [(5, "WORKS_IN", "Ops")],
    )


def graphml(keys, graph):
    spaces = 'xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml"'
    return saved(f'<graphml {spaces}>{keys}<graph edgedefault="directed">{graph}</graph></graphml>', "g.graphml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "g.graphml",
            '<graphml><graph edgedefault="undirected"><node id="1"/><node id="2"/><node id="3"/>'
            '<edge source="2" target="1"/><edge source="3" target="1" directed="true"/></graph></graphml>',
        ),
        (
            "g.gexf",
            '<gexf xmlns="http://gexf.net/1.3"><graph><nodes><node id="1"/><node id="2"/><node id="3"/></nodes><edges>'
            '<edge source="2" target="1" type="undirected"/><edge source="3" target="1"/></edges></graph></gexf>',
        ),
        (
            "g.gml",
            "graph [ directed 0 node [ id 1 ] node [ id 2 ] node [ id 3 ] "
            "edge [ source 2 target 1 ] edge [ source 3 target 1 ] ]",
        ),
    ],
    ids=["graphml", "gexf", "gml"],
)
def test_an_undirected_tie_keeps_its_ends_as_written(name, content):
    assert ties_of(read(saved(content, name))) == [(2, "KNOWS", 1), (3, "KNOWS", 1)]


def test_of_a_drawing_by_yed_only_the_people_are_people():
    def drawn(label):
        shape = f'<y:ShapeNode><y:Geometry x="1" y="2"/><y:NodeLabel>{label}</y:NodeLabel></y:ShapeNode>'
        return f'<data key="g">{shape}</data>'

    keys = '<key id="g" for="node" yfiles.type="nodegraphics"/><key id="s" for="node" attr.name="site"><default/></key>'
    inside = f'<graph><node id="b">{drawn("Bo")}</node></graph>'
    result = read(
        graphml(
            keys,
            f'<node id="a">{drawn("Al")}<data key="s">Oslo</data></node>'
            f'<node id="box" yfiles.foldertype="folder">{drawn("Ops")}{inside}</node>'
            '<edge source="b" target="a"/><edge source="a" target="box"/>',
        )
    )
    assert table(result) == [["id", "site", "name", "group"], ["a", "Oslo", "Al", None], ["b", None, "Bo", "Ops"]]
    assert (ties_of(result), result.graph.stray_ties) == ([("b", "KNOWS", "a")], 1)


def test_apoc_s_graphml_has_lists_undeclared_keys_and_labels_as_attributes():
    def node(key, label, **values):
        values = {"TYPE": label, "label": "caption", **values}
        data = "".join(f'<data key="{name}">{value}</data>' for name, value in values.items())
        return f'<node id="{key}" labels="{label}">{data}</node>'

    nodes = (
        node("a", ":Person", pay=7, tags='["x","y"]') + node("b", ":Person", pay=8.5) + node("c", ":Club", name="Go")
    )
    keys = '<key id="tags" for="node" attr.name="tags" attr.type="string" attr.list="string"/>'
    result = read(graphml(keys, f'{nodes}<edge source="a" target="c" label="IN"><data key="TYPE">IN</data></edge>'))
    assert table(result) == [["id", "pay", "tags"], ["a", 7, ["x", "y"]], ["b", 8.5, None]]
    assert (ties_of(result), details(result)) == ([("a", "IN", "Go")], {})


@pytest.mark.parametrize(("times", "start"), [("double", "2019.5"), ("dateTime", "2019-03-01T08:00:00")])
def test_a_gexf_whose_times_have_no_end(times, start):
    result = read(
        saved(
            f'<gexf xmlns="http://gexf.net/1.3"><graph mode="dynamic" timeformat="{times}">'
            '<attributes class="node" mode="dynamic"><attribute id="0" title="level" type="integer"/></attributes>'
            f'<nodes><node id="1" label="Al"><attvalues><attvalue for="0" value="3" start="{start}"/></attvalues>'
            f'</node><node id="2" label="Bo"><spells><spell start="{start}"/></spells></node></nodes></graph></gexf>',
            "g.gexf",
        )
    )
    assert table(result) == [["id", "name"], [1, "Al"], [2, "Bo"]]
    assert "changing over time: level" in result.notes[0]


def test_the_columns_of_a_two_mode_matrix_are_the_second_kind():
    content = '*Vertices 3 2\n1 "Al"\n2 "Bo"\n3 "Choir"\n*Matrix\n0\n1\n*Partition age\n*Vertices 3\n1\n2\n2\n'
    assert ties_of(read(saved(content, "a.paj"), via="Club")) == [("Bo", "MEMBER_OF", "Choir")]


@pytest.mark.parametrize("export", [APOC, APOC.replace("_id", "_ID")])
def test_an_apoc_export(export):
    result = read(export)
    assert table(result) == [
        ["id", "name", "skills", "since", "labels"],
        [7, "Ada", ["sql", "go"], 2019, ["Person"]],
        [8, "Bo", [], None, ["Lead", "Person"]],
    ]
    assert ties_of(result) == [(7, "KNOWS", 8), (9, "STAFFED_BY", 7)]
    assert {label: frame.shape for label, frame in result.graph.nodes.items()} == {"Person": (2, 4), "Project": (1, 1)}
    assert result.extras.tie_properties["Person", "KNOWS", "Person"]["since"].tolist() == [2021]


def test_an_apoc_export_whose_columns_were_moved():
    result = read("_type,_end,_start,name,_labels,_id\n,,,Al,:Person,1\n,,,Bo,:Person,2\nLIKES,2,1,,,\n")
    assert (table(result), ties_of(result)) == ([["id", "name"], [1, "Al"], [2, "Bo"]], [(1, "LIKES", 2)])


@pytest.mark.parametrize("units", [",$", ",USD", "---,---"])
def test_a_row_of_units_is_no_one(units):
    assert [row[1:] for row in table(read(f"name,pay\n{units}\nAl,50\nBo,60\n"))[1:]] == [["Al", 50], ["Bo", 60]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wiki.txt", SNAP),
        ("wiki.txt.gz", gzip.compress(SNAP.encode())),
        ("out.club", "% sym unweighted\n% 2 3 3\n1 2 \n2 3 \n"),
        ("a.edges", "1 2\n2 3"),
        ("a.csv", "1,2\n2,3\n"),
        ("a.csv", "1,2,\n2,3,\n"),
        ("a.csv", "weight,target,source\n1,2,1\n1,3,2\n"),
        ("a.csv", "source,target,weight\n-,-,(hours)\n1,2,1\n2,3,1\n"),
        ("a.csv", "```\n,1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n```\n"),
        ("a.txt", "source target\n1  2\n2  3\n"),
        ("a.txt", "source,target\n1\t2\n2\t3\n"),
        ("a.csv", "Person.id|Person.id\n1|2\n2|3\n"),
        ("a.csv", "Person1Id|Person2Id\n1|2\n2|3\n"),
        ("a.csv", ",1,2,3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n"),
        ("a.csv", "id;1;2;3\n3;;;-\n1;-;x;\n2;;-;x\n"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_ties_beside_the_people_and_alone(name, content):
    path = saved(content, name)
    assert ties_of(read(THREE, path)) == PATH
    assert (ties_of(alone := read(path)), table(alone)) == (PATH, [["id"], [1], [2], [3]])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("% asym posweighted\n1 2\t1.5\t1082040961\n1 3\t2\t1082155839\n", {"weight": 1.5, "time": 1082040961}),
        ("1 2 1082040961\n1 3 1082155839\n", {"time": 1082040961}),
        ("# Edges: 2\n# FromNodeId\tToNodeId\tSign\n1\t2\t-1\n1\t3\t1\n", {"sign": -1}),
        ("Source,Target,Type,Id\n1,2,Directed,0\n2,3,Directed,1\n", {"type": "Directed", "id": 0}),
        (",1,2,3\n1,0,2.5,0\n2,0,0,1\n3,0,0,0\n", {"weight": 2.5}),
    ],
)
def test_the_further_columns_of_an_edge_list(content, expected):
    assert {name: values[0] for name, values in details(read(saved(content, "a.txt"))).items()} == expected


def test_a_matrix_in_a_workbook_keeps_those_with_no_tie():
    result = read(workbook(Sheet=[["Who knows whom"], ["", "Al", "Bo", "Cy"], ["Al", 0, 1, 0], ["Bo", 1], ["Cy", 0]]))
    assert (table(result)[1:], ties_of(result)) == ([["Al"], ["Bo"], ["Cy"]], [("Al", "KNOWS", "Bo")])


@pytest.mark.parametrize(
    "boss",
    ["ada ivel", '"IVEL, Ada"', "Ada@Firm.example", "Ada Ivel (1)", "A. Ivel [#1]", "1 - Ada", "A <ada@firm.example>"],
)
def test_a_manager_by_name_address_or_both(boss):
    staff = (
        f"id,first name,last name,email,boss\n1,Ada,Ivel,ada@firm.example,\n2,Bo,Lee,,{boss}\n3,Cy,Lee,,Bo Lee (77)\n"
    )
    assert ties_of(read(staff, links=["boss:BOSS"])) == [(2, "BOSS", 1)]


def test_a_name_that_two_people_share_is_named_and_links_no_one():
    result = read("id,name,boss\n1,Al Lee,\n2,Al Lee,\n3,Bo,Al Lee\n4,Cy,Al Lee (2)\n5,Di,Bo\n", links=["boss:BOSS"])
    assert ties_of(result) == [(4, "BOSS", 2), (5, "BOSS", 3)]
    assert "'Al Lee' (row 4)" in result.notes[0]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("Name,Staff No.,manager_id\nAda,7,\n", ["staff no.", 7]),
        ("name,email\nAda,a@b.example\n", ["email", "a@b.example"]),
        ("name,state,pay\nAda,OR,41000\nBo,ID,52000\n", ["id", "kg00001"]),
        ("source,target,name\nFair,90000,Ada\nFair,70000,Bo\n", None),
    ],
)
def test_a_key_is_found_or_made(content, first):
    assert [row[0] for row in table(read(content))[:2]] == (first or ["id", "kg00001"])


@pytest.mark.parametrize(
    ("name", "content", "header", "people", "ties"),
    [
        ("a.txt", "0\t3\n1\t3\n2\t5\n", "id,team", 3, 0),
        ("a.txt", "0 3\n1 3\n2 5\n", "id,team", 3, 0),
        ("a.txt", "1 0\n2 0\n3 0\n", "source,target", 4, 3),
        ("a.csv", '"Lee, Al",Cook,41000\n"Ito, Bo",Clerk,52000\n', "id,job,pay", 2, 0),
    ],
)
def test_the_header_that_an_error_asks_for_does(name, content, header, people, ties):
    with pytest.raises(KithError, match=f"needs a header.*'{header.split(',')[0]}"):
        read(saved(content, name))
    result = read(saved(f"{header}\n{content}", name))
    assert (result.graph.people_count, result.graph.tie_count) == (people, ties)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("out.club", "% bip unweighted\n1 1\n2 1\n", [(1, "MEMBER_OF", 1), (2, "MEMBER_OF", 1)]),
        ("a.net", '*Vertices 3 2\n1 "Al"\n2 "Bo"\n3 "Choir"\n*Edges\n1 3\n', [("Al", "MEMBER_OF", "Choir")]),
        ("a.csv", "Person.id|Forum.id\n1|1\n", [(1, "MEMBER_OF", 1)]),
        ("a.csv", "Forum.id|Person.id\n4|1\n", [(1, "MEMBER_OF", 4)]),
        ("a.csv", APOC.replace("Person", "Cook"), [(7, "KNOWS", 8), (9, "STAFFED_BY", 7)]),
    ],
    ids=lambda value: str(value)[:16],
)
def test_the_option_that_an_error_asks_for_does(name, content, expected):
    with pytest.raises(KithError) as refusal:
        read(saved(content, name))
    via = re.search(r"--via (\w+)\.", str(refusal.value))
    assert via or "Cook, Lead, Project" in str(refusal.value)
    result = read(Path(name), **({"via": via[1]} if via else {"label": "Cook"}))
    assert (ties_of(result), len(result.graph.nodes)) == (expected, 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.graphml", "<graphml><graph>", "not a readable GraphML"),
        ("a.gexf", "<gexf/>", "not a readable GEXF"),
        ("a.gml", "graph [ edge [ source 1 target 2 ] ]", "not a readable GML.*undefined source"),
        ("a.net", "*Edges\n1 2\n", "not a readable Pajek"),
        ("a.net", "*Vertices 9000000000\n", "cannot hold"),
        ("a.paj", "*Network May\n*Vertices 2\n*Network June\n*Vertices 2\n*Arcs\n1 2\n", "several: 'May', 'June'"),
        ("a.graphml", '<graphml><graph id="May"/><graph id="June"/></graphml>', "several: 'May', 'June'"),
        ("a.txt.gz", gzip.compress(SNAP.encode())[:-9], "not a readable .gz"),
        ("a.tar.bz2", "x", "Unpack it"),
        ("a.csv", "0,1,0,0,1\n" * 5, "adjacency matrix.*first row and its first column"),
        ("a.csv", ",1,,3,4\n1,0,1,0,1\n2,1,0,1,0\n3,0,1,0,0\n4,1,0,0,0\n", "adjacency matrix.*same keys"),
        ("a.csv", ",a,b,c,e\na,0,1,0,1\nb,1,0,1,0\nc,0,1,0,0\nd,1,0,0,0\n", "adjacency matrix.*same keys"),
        ("a.csv", "_id,_labels,_end\n1,:Person,\n,,1\n", "not both '_start' and '_end'"),
        ("a.csv", ",a,b\na,0,often\nb,1,0\n", "matrix of ties.*numbers"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_refusals(name, content, cause):
    with pytest.raises(KithError, match=cause):
        read(saved(content, name))
