"""The manual's examples are run, and its references are complete."""

import os
import re
import shlex
import shutil
import subprocess
import time
import tomllib
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kithgraph.cli import app
from kithgraph_core import config, serve_config
from kithgraph_core.section import Section
from tests.servers import KITHGRAPH

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
COMMAND = typer.main.get_command(app)


def examples(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


def assert_valid(line):
    command, words = COMMAND, shlex.split(line, comments=True)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    options = {option for parameter in command.params for option in parameter.opts}
    assert {word for word in words if word.startswith("--")} <= options, line


def rows_within(db, text, seconds=240):
    deadline = time.monotonic() + seconds
    while not (rows := db.read(text)) and time.monotonic() < deadline:
        time.sleep(1)
    return rows


def assert_shown(shown, printed):
    """Each piece of the manual's output was printed, in that order. Figures may differ with the processor."""

    def masked(text):
        return " ".join(re.sub(r"[−+-]?\d(?:[\w,.-]*\w)?", "0", text).replace("─", "").split())

    rest = masked(printed)
    for piece in filter(None, map(masked, re.split("[…\n]", shown))):
        assert piece in rest, printed
        rest = rest.partition(piece)[2]


@pytest.mark.heavy
def test_the_guides(db, cli, tmp_path):
    for file in DOCS.glob("*.csv"):
        shutil.copy(file, tmp_path)
    guides = re.findall(r"\((guides/.*)\)", (DOCS / "tutorial.md").read_text(encoding="utf-8"))
    assert {DOCS / name for name in guides} == {*DOCS.glob("guides/*.md")}
    steps = [each for name in guides for each in examples(DOCS / name, "sh", "text", "toml", "cypher")]
    serve, printed, everything = None, "", ""
    try:
        for language, text in steps:
            if language == "text":
                assert_shown(text, printed)
            elif language == "toml":
                with Path("kithgraph.toml").open("a") as file:
                    file.write(text)
            elif language == "cypher":
                assert db.write(f"{text} RETURN 1") if "CREATE" in text else rows_within(db, text), text
            elif text.startswith("kithgraph serve"):
                for page in ("properties.md", "totals.md"):
                    assert all(db.read(query) for _, query in examples(DOCS / page, "cypher"))
                command = [*KITHGRAPH, *shlex.split(text)[1:]]
                serve = subprocess.Popen(command, env=os.environ, stdout=subprocess.DEVNULL)
            else:
                if serve:
                    serve.terminate()
                    serve.wait(120)
                ended = [cli(*shlex.split(line)[1:], env={"COLUMNS": "100"}) for line in text.splitlines()]
                assert [done.stderr for done in ended if done.returncode or "leaked" in done.stderr] == []
                everything += (printed := "".join(done.stdout for done in ended))
    finally:
        if serve:
            serve.terminate()
            serve.wait(120)
    for page in (ROOT / "README.md", DOCS / "explain.md", DOCS / "features.md"):
        for _, text in examples(page, "text"):
            assert_shown(text, everything)
    assert {"salary.html", "salaries.xlsx"} <= {path.name for path in tmp_path.iterdir()}
    assert all(db.read(query) for _, query in examples(DOCS / "history.md", "cypher"))
    left = "MATCH (p:Person) RETURN count(p) - count(p.exit_date), count(p.salary_predicted), count(p.leaves_predicted)"
    assert db.read(left)[0].values() == [300, 0, 0]


def test_the_python_examples(db, prefect_server, tmp_path, capsys):
    shutil.copy(DOCS / "staff.csv", tmp_path)
    CliRunner().invoke(app, ["import", "staff.csv", "--link", "manager_id:REPORTS_TO"], catch_exceptions=False)
    Path("kithgraph.toml").write_text("[targets.salary.model]\nepochs = 10\n")
    for _, text in examples(DOCS / "python.md", "python"):
        exec(text, {"__name__": "example"})
    assert "salary_predicted_low" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_configs_commands_and_links_are_valid(page):
    for _, text in examples(page, "toml"):
        config.Config.checked(tomllib.loads(text), page.name)
    for _, text in examples(page, "sh"):
        for line in re.findall(r"^kithgraph (.*)", text, re.MULTILINE):
            assert_valid(line)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / name if name else page
        assert linked.exists(), name
        if anchor:
            headings = re.findall(r'^#+ (.*)|<a id="(.*)"', linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", "".join(each)).lower().replace(" ", "-") for each in headings}


def test_the_references_name_every_command_and_setting():
    commands = (DOCS / "cli.md").read_text(encoding="utf-8")
    assert [name for name in COMMAND.commands if not re.search(rf"^\|[^|]*`{name}[ `]", commands, re.M)] == []
    settings = (DOCS / "config.md").read_text(encoding="utf-8") + (DOCS / "operations.md").read_text(encoding="utf-8")
    sections = [each for module in (config, serve_config) for each in vars(module).values() if isinstance(each, type)]
    names = {name for each in sections if issubclass(each, Section) for name in each.model_fields}
    assert [name for name in sorted(names) if not re.search(rf"[`\[.]{name}[`\].]|^{name} =", settings, re.M)] == []


def commands(group=COMMAND, path=()):
    for name, command in group.commands.items():
        yield (*path, name), command
        yield from commands(command, (*path, name)) if hasattr(command, "commands") else ()


@pytest.mark.parametrize("path", [(), *(path for path, _ in commands())], ids=" ".join)
def test_each_help_has_an_example_that_is_valid(path):
    shown = CliRunner().invoke(app, [*path, "--help"], env={"COLUMNS": "200"}).stdout
    assert "list[" not in shown
    lines = re.findall(r"Example: kithgraph (.*)", shown)
    assert lines
    for line in lines:
        assert line.startswith(" ".join(path))
        assert_valid(line)


def test_the_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert CliRunner().invoke(app, ["--version"]).stdout == f"kithgraph {project['version']}\n"
