"""What the two local servers share: ports, a password, a lock, and a start that mends what it finds."""

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar

import psutil
from filelock import FileLock, Timeout

from kithgraph.local import processes
from kithgraph_core.errors import ServerError
from kithgraph_core.home import private_folder, write_private
from kithgraph_core.progress import Progress, silent

_START_SECONDS = 300  # recovery after a crash can take minutes
_STOP_SECONDS = 120  # for Neo4j's last checkpoint


class Answer(Enum):
    READY = auto()
    NOT_YET = auto()
    WRONG_PASSWORD = auto()
    GONE = auto()


class Server(ABC):
    """One server of one home. All its state is in `folder`, so any process can find, start or stop it."""

    name: ClassVar[str]
    port_names: ClassVar[tuple[str, ...]]

    def __init__(self, home: Path) -> None:
        self.folder = home.resolve() / self.name.lower()
        self.password_file = self.folder / "password"
        self.log = self.folder / "server.log"
        self._ports_file = self.folder / "ports.json"

    @property
    @abstractmethod
    def _mark(self) -> str:
        """The process's first argument, which ties it to this folder."""

    @abstractmethod
    def _launch(self, progress: Progress) -> None:
        """Make a password if there is none, and spawn the process."""

    @abstractmethod
    def _ask(self) -> Answer:
        """Send one request with the password."""

    def _announce(self, *, ready: bool) -> None:  # noqa: B027
        """Tell clients that the server is ready, or that it is no longer."""

    def ports(self) -> dict[str, int]:
        """The ports last chosen; none before the first start."""
        try:
            stored = json.loads(self._ports_file.read_bytes())
            return {name: int(stored[name]) for name in self.port_names}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}

    def choose_ports(self) -> None:
        """Keep each port that is still free, so that links and bookmarks last."""
        ports = self.ports()
        for name in self.port_names:
            if name not in ports or not processes.is_free(ports[name]):
                ports[name] = processes.free_port(other_than=ports.values())
        write_private(self._ports_file, json.dumps(ports).encode())

    def password(self) -> str:
        """Empty if it was never made, or was lost."""
        try:
            password = self.password_file.read_text(encoding="utf-8-sig").rstrip("\n")
        except (FileNotFoundError, UnicodeDecodeError):
            return ""
        return password if password.isprintable() else ""

    def processes(self) -> list[psutil.Process]:
        return processes.marked(self._mark)

    def running(self) -> bool:
        """Whether our own process holds the ports. A password is never sent to a port before that is so."""
        ports = set(self.ports().values())
        return bool(ports) and ports <= processes.listening(self.processes())

    def start(self, progress: Progress = silent) -> None:
        start_all([self], progress)

    def stop(self, progress: Progress = silent, *, patience: float = _STOP_SECONDS) -> bool:
        """Stop the server and keep its data. Says whether there was one."""
        if not self.folder.is_dir() and not self.processes():
            return False
        with self._locked(progress):
            return self._end(progress, patience)

    def kill(self) -> None:
        self.stop(patience=0)

    def _end(self, progress: Progress, patience: float = _STOP_SECONDS) -> bool:
        self._announce(ready=False)
        if found := self.processes():
            progress(f"Stopping {self.name}")
            processes.end(found, patience)
        return bool(found)

    @contextmanager
    def _locked(self, progress: Progress) -> Iterator[None]:
        try:
            lock = FileLock(private_folder(self.folder) / "lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                progress(f"Waiting for another command that is starting or stopping {self.name}")
                lock.acquire()
        except OSError as error:
            raise ServerError(
                f"Cannot write to {self.folder} ({error.strerror}). Set KITHGRAPH_HOME to a folder of your own."
            ) from None
        try:
            yield
        finally:
            lock.release()

    def _begin(self, progress: Progress) -> bool:
        """Launch the server, unless one runs that we can still reach. Says whether it did."""
        if self.ports() and self.password() and self.processes():
            return False
        self._end(progress)
        self.choose_ports()
        self._launch(progress)
        return True

    def _finish(self, launched: bool, progress: Progress) -> None:
        """Wait until the server is ready, launching it again where that can help."""
        for attempts_left in (2, 1, 0):
            answer = self._wait(progress)
            if answer is Answer.READY:
                self._announce(ready=True)
                # Whatever an editor did to it, the file is private again and holds the password alone.
                write_private(self.password_file, self.password().encode())
                return
            lost_a_port = not all(map(processes.is_free, self.ports().values()))
            if not attempts_left or (answer is Answer.GONE and launched and not lost_a_port):
                break
            if answer is Answer.WRONG_PASSWORD:
                self.password_file.unlink(missing_ok=True)
            launched = self._begin(progress)
        raise self._failure()

    def _wait(self, progress: Progress) -> Answer:
        deadline = time.monotonic() + _START_SECONDS
        told = False
        while found := self.processes():
            ours = set(self.ports().values()) <= processes.listening(found)
            if ours and (answer := self._ask()) is not Answer.NOT_YET:
                return answer
            if time.monotonic() > deadline:
                raise ServerError(
                    f"The local {self.name} did not answer in {_START_SECONDS} seconds. "
                    f"See {self.log}, then run `kithgraph down` and `kithgraph up`."
                )
            if not told:
                progress(f"Starting {self.name}")
                told = True
            time.sleep(0.2)
        return Answer.GONE

    def _failure(self) -> ServerError:
        """With the deepest cause that the log names, which Java and Python both print last."""
        lines = self.log.read_text(encoding="utf-8", errors="replace").splitlines()
        said = [line for line in lines if line[:1].strip()]
        causes = [line for line in said if "Error" in line or "Exception" in line]
        cause = (causes or said or ["it left no message"])[-1].removeprefix("Caused by: ").rstrip(".")[:400]
        return ServerError(f"The local {self.name} did not start: {cause}. See {self.log}.")


def inherited_environment() -> dict[str, str]:
    """Ours, less what the user has set for a Neo4j or Prefect of their own."""
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(("NEO4J_", "PREFECT_"))}


def start_all(servers: Sequence[Server], progress: Progress = silent) -> None:
    """Start `servers` side by side, and return when each has answered. Those that run already are only asked."""
    # One order for everyone's locks. Prefect is first, so that it starts while Neo4j is downloaded.
    ordered = sorted(servers, key=lambda server: server.folder, reverse=True)
    with ExitStack() as locks:
        for server in ordered:
            locks.enter_context(server._locked(progress))
        launched = {server: server._begin(progress) for server in ordered}
        for server in reversed(ordered):
            server._finish(launched[server], progress)
