"""Detached server processes, and the loopback ports that they listen on."""

import os
import random
import socket
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

import psutil

HOST = "127.0.0.1"
# Clear of the ports that a user's own Neo4j or Prefect wants, and of those that the system gives to clients.
_PORTS = range(20_000, 32_000)
# A server outlives this process by design, which a collected `Popen` would warn about.
_started: list[subprocess.Popen[bytes]] = []


def spawn(command: Sequence[str], environment: Mapping[str, str], folder: Path, log: Path) -> None:
    """Start `command` in a session of its own, so that neither Ctrl-C nor a closed terminal reaches it."""
    with log.open("wb") as output:
        _started.append(
            subprocess.Popen(
                list(command),
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        )


def marked(mark: str) -> list[psutil.Process]:
    """This user's processes whose first argument is `mark`.

    No pid is stored, so none can go stale, be lost, or come to mean another program.
    """
    user = psutil.Process().username()
    # While the system is still loading a program, it shows no arguments. Those of our own children are known.
    ours = {child.pid for child in _started if cast(list[str], child.args)[1:2] == [mark] and child.poll() is None}
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if pid in ours or (process.cmdline()[1:2] == [mark] and process.username() == user):
                found.append(process)
    return found


def listening(processes: Sequence[psutil.Process]) -> set[int]:
    ports: set[int] = set()
    for process in processes:
        with suppress(psutil.Error):
            ports |= {held.laddr.port for held in process.net_connections("tcp") if held.status == psutil.CONN_LISTEN}
    return ports


def end(processes: Sequence[psutil.Process], patience: float) -> None:
    """Ask `processes` to stop, and kill what is left after `patience` seconds."""
    for signal, seconds in ((psutil.Process.terminate, patience), (psutil.Process.kill, 30)):
        if not seconds:
            continue
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                signal(process)
        deadline = time.monotonic() + seconds
        while any(map(_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)
    _started[:] = [child for child in _started if child.poll() is None]


def _alive(process: psutil.Process) -> bool:
    """A zombie has let go of its ports and files once its last thread is gone, though no one may ever reap it."""
    try:
        return bool(process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1))
    except psutil.NoSuchProcess:
        return False


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        if os.name == "posix":
            # As the servers do: connections that linger after a stop don't take the port.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
            probe.listen()
        except OSError:
            return False
    return True


def free_port(other_than: Collection[int] = ()) -> int:
    candidates = random.SystemRandom().sample(_PORTS, 500)
    return next(port for port in candidates if port not in other_than and is_free(port))
