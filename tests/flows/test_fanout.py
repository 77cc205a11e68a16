"""Members and targets on a real Dask scheduler with two worker processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import kithgraph
from kithgraph_core.config import Config
from kithgraph_core.errors import KithError
from kithgraph_core.progress import Measured, silent
from tests.flows.support import values

MODEL = {"model": {"epochs": 10, "hidden": 8}}
TARGETS = {"pay": MODEL, "team": MODEL}


def run_targets(config, progress):
    with kithgraph.connect(config=config, progress=progress) as client:
        return list(client.run_jobs("train", client.plan(())))


@pytest.fixture
def cluster(tmp_path):
    """A client, and the worker processes."""
    dask, address = Path(sys.executable).with_name("dask"), ["--scheduler-file", "scheduler.json"]
    options = [*address, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path), "OMP_WAIT_POLICY": "PASSIVE"}
    processes = [subprocess.Popen([dask, *command, *options], env=environment, **quiet) for command in commands]
    try:
        with Client(scheduler_file="scheduler.json", set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_result_equals_a_single_process_and_survives_a_workers_death(firm, cluster):
    client, workers = cluster
    run_targets(Config(targets=TARGETS), silent)
    alone = [values(firm, name) for name in ("pay_predicted", "team_predicted_confidence")]
    firm.write("MATCH (p:Person) SET p.pay_predicted = 0, p.team_predicted_confidence = 0")

    steps, sent = [], []

    def kill_one_midway(share):
        sent.append(steps.count("pay: Training on the workers"))
        if len(sent) == 12:
            workers[0].kill()

    config = Config(targets=TARGETS, compute={"scheduler": client.scheduler.address})
    records = run_targets(config, Measured(steps.append, kill_one_midway))
    assert workers[0].poll() == -9
    assert [record.status for record in records] == ["complete", "complete"]
    assert records[1].started < records[0].finished, "the targets should run side by side"
    assert sent[11] == 1, "the graph is sent once"
    assert [values(firm, name) for name in ("pay_predicted", "team_predicted_confidence")] == alone


def test_the_thorough_search_runs_on_the_workers_too(firm, cluster):
    targets = {"pay": {"model": {"preset": "thorough", "trials": 2, "epochs": 3, "hidden": 8, "blend": False}}}
    run_targets(Config(targets=targets), silent)
    alone, steps = values(firm, "pay_predicted"), []
    firm.write("MATCH (p:Person) SET p.pay_predicted = 0")
    run_targets(Config(targets=targets, compute={"scheduler": cluster[0].scheduler.address}), steps.append)
    assert "pay: Training on the workers" in steps
    assert values(firm, "pay_predicted") == alone


def test_a_bad_scheduler_address_is_named(firm):
    with pytest.raises(KithError, match=r"No Dask scheduler with a worker answers at nonsense://127.0.0.1"):
        run_targets(Config(targets={"pay": MODEL}, compute={"scheduler": "nonsense://127.0.0.1"}), silent)
    assert values(firm) == {}
