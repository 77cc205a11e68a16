"""`kithgraph init` and `kithgraph study depth`."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph.sample import company
from kithgraph_core.config import load_config
from kithgraph_core.errors import KithError
from kithgraph_cypher.read.select import select
from kithgraph_cypher.write.load import load


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture
def staff(db):
    load(db, company(150, label="Person"))
    return db


def test_init_lists_what_passed_the_screens_and_nothing_added_later_is_read(staff):
    staff.write(
        "MERGE (f:Religion) MERGE (c:Club) WITH f, c MATCH (p:Person) "
        "SET p.gender = ['f', 'm'][p.id % 2], p.monthly = p.salary / 12.0, p.`odd\\u0022\n# name` = p.id % 3 "
        "CREATE (p)-[:IN]->(f), (p)-[:IN]->(c)"
    )
    assert "150 Person nodes, keyed by id" in invoke("init")
    text, config = Path("kithgraph.toml").read_text(), load_config()
    assert {"salary", "department"} <= config.targets.keys()
    assert config.targets["salary"].task == "regression"
    assert "# Left out monthly: gives the target away" in text
    assert "# Left out gender: named for a protected trait." in text
    assert invoke("run", "--dry-run").endswith("nothing was written.\n")

    staff.write("MATCH (p:Person) SET p.later = p.id % 5 CREATE (p)-[:LATER]->(p), (p)-[:IN]->(:Union)")
    selection = select(staff, config, "salary")
    assert selection.features == ("city", "department", "hire_date", "level", 'odd"\n# name', "skills", "title")
    assert {tie.spelled(("Person",)) for tie in selection.relations} == {"IN:Club", "KNOWS", "REPORTS_TO", "WORKS_WITH"}
    with pytest.raises(KithError, match="here already"):
        invoke("init")
    assert Path("kithgraph.toml").read_text() == text


def test_init_finds_a_key_that_is_not_called_id(staff):
    staff.write("MATCH (p:Person) SET p.badge = 'B' + p.id REMOVE p.id, p.name")
    invoke("init", "--target", "level")
    assert (load_config().graph.key, list(load_config().targets)) == ("badge", ["level"])


def test_the_depth_study_plots_and_writes_nothing(staff):
    before = staff.version()
    output = invoke("study", "depth", "--target", "department", "--layers", "3", "--output", "depth.svg")
    rows = [[float(cell) for cell in line.split()] for line in output.splitlines() if re.fullmatch(r"[\d. ]+", line)]
    assert [row[0] for row in rows] == [1, 2, 3]
    assert rows[2][3] < rows[0][3], "layers should smooth"
    figure = ElementTree.parse("depth.svg")
    assert "Held-out score for department" in figure.getroot().itertext()
    assert len(figure.findall(".//{*}polyline")) == 2 * (2 + 2 + 3), "each line, and its key"
    assert staff.version() == before


def test_the_config_can_be_read_by_a_containers_user(staff):
    before = os.umask(0o022)
    try:
        invoke("init", "--target", "level")
    finally:
        os.umask(before)
    assert Path("kithgraph.toml").stat().st_mode & 0o777 == 0o644
