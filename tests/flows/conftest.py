import sys
from pathlib import Path

import pytest

from kithgraph.cli import main
from tests.flows.support import QUICK_TOML, found_firm
from tests.model.graphs import short_search


@pytest.fixture(autouse=True)
def _short_search():
    with short_search():
        yield


@pytest.fixture
def firm(db, prefect_server):
    found_firm(db)
    return db


@pytest.fixture
def client(prefect_server):
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as found:
        yield found


@pytest.fixture
def typed(firm, monkeypatch, capsys):
    """Run a command in this process, and return what it printed. It must end with `status`."""

    def type_in(line, status=0):
        monkeypatch.setattr(sys, "argv", ["kithgraph", *line.split()])
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            main()
        out, err = capsys.readouterr()
        assert end.value.code == status, err
        return err.splitlines()[-1] if status else out

    Path("kithgraph.toml").write_text(QUICK_TOML)
    return type_in
