"""Finding the processes of a server."""

import sys

import psutil

from kithgraph.local import processes


def test_a_process_that_is_still_being_loaded_is_found_and_an_ended_one_is_not(tmp_path, monkeypatch):
    mark = f"-Xkithgraph.test={tmp_path}"
    processes.spawn([sys.executable, mark, "-c", "import time; time.sleep(60)"], {}, tmp_path, tmp_path / "log")
    monkeypatch.setattr(psutil.Process, "cmdline", lambda _: [])
    found = processes.marked(mark)
    assert len(found) == 1
    assert processes.marked("-Xanother") == []
    processes.end(found, 5)
    assert processes.marked(mark) == []
