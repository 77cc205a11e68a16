"""Finds this process's memory limit. In a container, a service or a batch job it may be below the machine's."""

from contextlib import suppress
from pathlib import Path

import psutil

_LIMIT_FILES = {"": ("/sys/fs/cgroup", "memory.max"), "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")}
"""Each version of cgroups has its own mount and file. In /proc/self/cgroup, version 2 names no controller."""


def total_memory() -> int:
    """Gives the least, in bytes, of the machine's memory and the limits of this process's cgroup and its ancestors."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files():
        with suppress(OSError, ValueError):  # A container hides some groups, and "max" stands for no limit.
            limits.append(int(file.read_text()))
    return int(min(limits))


def _limit_files() -> list[Path]:
    try:
        groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    except OSError:  # Only Linux has cgroups.
        return []
    files = []
    for _, controllers, path in groups:
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            (mount, name), group = _LIMIT_FILES[controller], Path(path.lstrip("/"))
            files += [mount / folder / name for folder in (group, *group.parents)]
    return files
