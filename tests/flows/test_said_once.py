"""A key, a label and an exclusion are given once; and a column answers to its header."""

import json
from pathlib import Path

import pytest

from kithgraph_core.config import load_config
from kithgraph_flows.serving.rule import check
from tests.flows.support import QUICK_TOML, values


def selection(typed, line):
    return json.loads(typed(f"{line} --dry-run --json"))[0]["selection"]


@pytest.mark.parametrize("table", [True, False], ids=["with a table", "with none"])
def test_an_exclusion_stays_until_it_is_included(firm, typed, table):
    typed("run --exclude city")
    if not table:
        Path("kithgraph.toml").unlink()
    assert "Remembered: --exclude city. --include brings" in typed("run --target pay --dry-run")
    assert selection(typed, "run --target pay --exclude team")["features"] == ["level"]
    assert "city" in selection(typed, "run --target team")["features"]
    if table:
        assert not check(firm, load_config(), "change", to_train=False).need
        Path("kithgraph.toml").unlink()

    assert "Remembered: --exclude city" in typed("init --target pay")
    assert load_config().targets["pay"].features == ("level", "team")

    Path("kithgraph.toml").write_text(QUICK_TOML)
    firm.write("MATCH (p:Person) SET p.town = p.city REMOVE p.city")
    assert "town" in selection(typed, "run")["features"], "what has gone need not be there to be left out"
    firm.write("MATCH (p:Person) SET p.city = p.town REMOVE p.town")
    typed("run --include city")
    assert "city" in selection(typed, "run")["features"]


def test_a_runs_label_and_key_hold_for_the_next_whatever_its_target(firm, typed):
    firm.write("MATCH (p:Person) WHERE p.id >= 50 REMOVE p:Person SET p:Agent, p.badge = 'B' + p.id")
    typed("run --label Agent --key badge")
    for target in ("pay", "team"):
        assert "Remembered: --label Agent --key badge." in typed(f"run --target {target} --dry-run")
    found = selection(typed, "run --label Person")
    assert (found["labels"], found["key"]) == (["Person"], "id")


def test_an_imports_key_and_headers_hold_in_every_command(firm, typed):
    rows = firm.read("MATCH (p:Person) RETURN p.id, p.name, p.level, p.city, coalesce(p.pay, '')")
    lines = [",".join(map(str, [*row, row[0] // 8])) for row in rows]
    Path("staff.csv").write_text("\n".join(["Badge,Full-Name,Job-Level,Home-City,Base-Pay,Boss-ID", *lines, ""]))
    Path("kithgraph.toml").write_text(QUICK_TOML.replace("pay", "Base_Pay") + "[graph]\naudit = ['HomeCity']\n")
    firm.write("MATCH (n) DETACH DELETE n")
    typed("import staff.csv --key Badge --label Cook --link Boss-ID:BOSS")
    assert selection(typed, "run --exclude Boss-ID")["relations"] == []

    said = typed("run --target Base-Pay")
    assert "Remembered: --label Cook --key Badge." in said
    assert "Made from: job-level, BOSS." in said
    assert "current" in typed("runs --target BASE_PAY")
    assert "With job-level 2" in typed("what-if 7 --target Base-Pay --set Job-Level=2 --tie Boss-ID:3")
    typed("export out.csv --target Base-Pay --column Full-Name")
    assert Path("out.csv").read_text().startswith("Badge,full-name,base-pay,")
    typed("clear --target Base-Pay --yes")
    assert not values(firm, "base-pay_predicted")
