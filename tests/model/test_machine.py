"""A fit keeps within what its machine gives it."""

from pathlib import Path

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from kithgraph_gcn.data import budget
from tests.model.graphs import quick, teams

LIMIT = 300 * 2**20
NONE_IN_V1 = 9223372036854771712


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": LIMIT}),
        ("0::/batch/job", {"batch/job/memory.max": LIMIT, "batch/memory.max": "max"}),
        ("0::/batch/job", {"batch/job/memory.max": 2 * LIMIT, "batch/memory.max": LIMIT, "other/memory.max": 1}),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": LIMIT}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/batch/job",
            {"memory/batch/job/memory.limit_in_bytes": NONE_IN_V1, "memory/batch/memory.limit_in_bytes": LIMIT},
        ),
    ],
)
def test_the_least_limit_of_a_cgroup_and_its_ancestors_counts(tmp_path, monkeypatch, groups, files):
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    for name, text in written.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", lambda path, read=Path.read_text: read(tmp_path / path.relative_to("/")))
        found = budget._memory()
    assert found == LIMIT


@pytest.mark.parametrize("target", ["salary", "team"])
def test_training_makes_no_batched_product(target):
    """On CUDA, PyTorch hands some of those to Triton, which needs a C compiler, and which the command line blocks."""

    class Watch(TorchDispatchMode):
        @classmethod
        def _should_skip_dynamo(cls):
            return False  # Otherwise PyTorch loads its compiler, and Triton with it.

        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            used.add(operation.overloadpacket)
            return operation(*args, **kwargs or {})

    used = set()
    with Watch():
        quick(*teams(120)[:2], target, preset="auto", epochs=2, hidden=8)
    assert torch.ops.aten.threshold_backward in used
    assert torch.ops.aten.bmm not in used
