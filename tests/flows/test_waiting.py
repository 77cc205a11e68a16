"""What a command loads, and what it shows while one waits."""

import os
import pty
import re
import subprocess
from contextlib import suppress

from tests.flows.support import run
from tests.servers import KITHGRAPH


def test_only_training_loads_pytorch(firm, cli):
    run(firm)
    for line in (
        "run --target pay --dry-run",
        "run --target KNOWS --dry-run",
        "runs",
        "export pay.csv",
        "report --output report.html",
        "predict",
        "explain 1",
    ):
        done = cli(*line.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = re.findall(r"^import time:.*\| +(\w+)", done.stderr, re.MULTILINE)
        assert (done.returncode, "neo4j" in imported, "torch" in imported) == (0, True, False), line


def test_a_log_has_a_line_a_stage(firm, cli):
    lines = cli("run", "--target", "pay").stderr.splitlines()
    assert "pay: training" in lines
    assert len(lines) == len(set(lines)) < 20
    assert not any("fold" in line for line in lines)


def test_a_terminal_has_a_bar_with_the_time_left(firm, neo4j_server, home):
    ours, theirs = pty.openpty()
    environment, shown = os.environ | neo4j_server.environment() | {"TERM": "xterm", "COLUMNS": "100"}, b""
    with subprocess.Popen([*KITHGRAPH, "run", "--target", "pay"], stderr=theirs, stdout=theirs, env=environment) as it:
        os.close(theirs)
        with suppress(OSError):  # which is how Linux says that the other end has closed
            while read := os.read(ours, 4096):
                shown += read
    os.close(ours)
    text = re.sub(r"\x1b\[[\d;?]*\w", "", shown.decode())
    assert it.returncode == 0
    assert re.search(r"pay: training [━╸╺]+ \d:\d\d:\d\d left", text)
    assert "Wrote pay_predicted" in text
