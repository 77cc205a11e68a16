"""Training in a second process."""

import multiprocessing
import subprocess
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest

from kithgraph import KithError
from kithgraph_core.progress import Tally
from kithgraph_gcn import workers
from kithgraph_gcn.data.labels import VisibleLabels
from kithgraph_gcn.problems.values.estimators.base import MemberJob
from kithgraph_gcn.problems.values.estimators.gcn import GCNEstimator
from kithgraph_gcn.problems.values.estimators.trees import Trees
from kithgraph_gcn.training.presets import AUTO
from kithgraph_gcn.training.runners import on_this_machine
from tests.model.graphs import prepared, teams, tensors_of

pytestmark = pytest.mark.slow
GCN = GCNEstimator(recipe=replace(AUTO[1], epochs=10))


@pytest.fixture
def inputs():
    dataset = prepared(teams(100)[:2], "salary")
    tensors = tensors_of(dataset)
    return dataset.budget, tensors, VisibleLabels.of(dataset.examples, tensors)


def members(inputs, jobs, eventually=None):
    """With `eventually`, nothing is asked for until the worker has done all."""
    tally = Tally()
    with on_this_machine(inputs[0]) as runners:
        found = runners(inputs[1:], tally)(jobs)
        if eventually:
            eventually(lambda: tally.done == len(jobs))
        return list(found)


def test_a_worker_trains_the_same_members_and_then_ends(inputs, eventually):
    jobs = [MemberJob(GCN, fold) for fold in range(3)]
    here = members(inputs, jobs)
    workers.waiting.append(started := workers.Worker())
    for ours, theirs in zip(here, members(inputs, jobs, eventually), strict=True):
        np.testing.assert_equal(ours.weights, theirs.weights)
    assert not psutil.pid_exists(started.started.result())


def test_the_work_of_a_worker_that_dies_is_done_here(inputs):
    workers.waiting.append(started := workers.Worker())
    psutil.Process(started.started.result()).kill()
    network, forest = members(inputs, [MemberJob(GCN, 0), MemberJob(Trees(style="own"), 0)])
    assert network.curve
    assert len(forest.roots)


def test_a_workers_error_is_raised_here(inputs):
    workers.waiting.append(workers.Worker())
    with pytest.raises(KithError, match="diverged"):
        members(inputs, [MemberJob(replace(GCN, recipe=replace(GCN.recipe, learning_rate=1e30)), 0)] * 2)


def test_a_worker_does_not_outlive_a_process_that_is_killed(eventually):
    code = "from kithgraph_gcn.workers import Worker; it = Worker(); print(it.started.result(), flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert parent.returncode == -9


_AS_A_COMMAND = """
import sys, threading, psutil, threadpoolctl
from kithgraph_gcn import workers

workers.cores = lambda: 2
if sys.argv[1:]:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
with workers.started_early():
    (worker,) = workers.waiting
    threads = max(each["num_threads"] for each in worker(threadpoolctl.threadpool_info, None))
    child = psutil.Process(worker.started.result())
    print(child.cmdline() == psutil.Process().cmdline(), threads, "torch" in sys.modules)
print(child.is_running())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux is a worker forked.")
@pytest.mark.parametrize("forked", [True, False], ids=["alone", "beside a thread"])
def test_a_commands_worker_is_a_fork_unless_another_thread_runs_and_keeps_to_one_thread(forked, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    command = [sys.executable, "-c", _AS_A_COMMAND, *["thread"] * (not forked)]
    assert subprocess.check_output(command, text=True).split() == [str(forked), "1", "False", "False"]


def test_a_process_that_may_start_no_other_trains_alone(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(workers.cores) == 1


def test_where_no_worker_can_start_the_work_is_done_here(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)
    tmp_path.rmdir()
    (network,) = members((replace(inputs[0], workers=1), *inputs[1:]), [MemberJob(GCN, 0)])
    assert network.curve
