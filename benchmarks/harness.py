"""What the benchmarks share: servers of their own, the real command, and tables."""

import compileall
import os
import platform
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

from kithgraph.local import Neo4jServer, PrefectServer, start_all
from kithgraph_core.progress import silent
from kithgraph_cypher.database import Database

KITHGRAPH = [str(Path(sys.executable).with_name("kithgraph"))]


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_gb: float


@contextmanager
def servers(home: Path, **neo4j_options) -> Iterator[Database]:
    """Neo4j and Prefect in `home`, which becomes the working folder. Whatever the environment names is ignored."""
    home.mkdir(parents=True, exist_ok=True)
    for name in [name for name in os.environ if name.startswith(("NEO4J_", "PREFECT_"))]:
        del os.environ[name]
    os.chdir(home)
    neo4j, prefect = Neo4jServer(home, **neo4j_options), PrefectServer(home)
    try:
        start_all([neo4j, prefect], silent)
        os.environ.update(neo4j.connection().environment(), KITHGRAPH_HOME=str(home))
        with Database(neo4j.connection()) as db:
            yield db
    finally:
        neo4j.stop()
        prefect.stop()


def empty(db: Database) -> None:
    while db.write("MATCH (n) WITH n LIMIT 500 DETACH DELETE n RETURN count(*)")[0][0]:
        pass


def written(db: Database, target: str) -> pd.DataFrame:
    """By key: `value`, `low` and so on."""
    stored = pd.DataFrame([found for (found,) in db.read("MATCH (p:Person) RETURN properties(p)")]).set_index("id")
    predicted = stored.filter(like=f"{target}_predicted")
    return predicted.rename(columns=lambda name: name.removeprefix(f"{target}_predicted")[1:] or "value")


def execute(*command: object) -> Finished:
    """Run a program to its end. Its time includes its start-up, and its memory that of its workers."""
    started, ended, peaks = time.perf_counter(), threading.Event(), [0]
    with (
        Path("last.log").open("w") as log,
        subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):

        def watch_memory() -> None:
            while not ended.wait(0.5):
                with suppress(psutil.Error):
                    parent = psutil.Process(process.pid)
                    peaks.append(sum(each.memory_info().rss for each in (parent, *parent.children())))

        threading.Thread(target=watch_memory).start()
        try:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            ended.set()
    if status:
        raise SystemExit(f"{command} failed:\n{Path('last.log').read_text()[-3000:]}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Finished(output, time.perf_counter() - started, max(usage.ru_maxrss * unit, *peaks) / 1e9)


def release(checkout: Path) -> list[str]:
    """The `kithgraph` command of another checkout. It and this one are compiled first, as an installed one is."""
    folders = [checkout.resolve() / each for each in ("kithgraph", "core", "cypher", "flows", "gcn")]
    for folder in (*folders, *(Path(__file__).parents[1] / each.name for each in folders)):
        compileall.compile_dir(folder, quiet=1)
    path = os.pathsep.join(map(str, [checkout.resolve(), *folders[1:]]))
    return ["env", f"PYTHONPATH={path}", sys.executable, "-P", "-c", "from kithgraph.cli import main; main()"]


def show(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """A Markdown table."""
    for row in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def machine() -> str:
    return f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB"
