"""Neo4j's jars: fetched once into the user's cache, and checked against the committed lists."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.metadata import metadata
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from kithgraph.local.settings import settings
from kithgraph_core.errors import ConfigError, ServerError, near_miss
from kithgraph_core.progress import Progress

_LISTS = Path(__file__).with_name("jar_lists")


class Jar(NamedTuple):
    coordinates: str  # group:artifact:version, and perhaps :classifier
    sha256: str

    @property
    def path(self) -> str:
        """Where a Maven repository keeps it."""
        group, artifact, version, *classifier = self.coordinates.split(":")
        return "/".join([*group.split("."), artifact, version, "-".join([artifact, version, *classifier]) + ".jar"])

    @property
    def name(self) -> str:
        return self.coordinates.replace(":", "-") + ".jar"


def listed(version: str) -> list[Jar]:
    lists = {file.stem: file for file in _LISTS.glob("*.txt")}
    if version not in lists:
        raise ConfigError(f"KITHGRAPH_NEO4J_VERSION is '{version}', which has no jar list. {near_miss(version, lists)}")
    return read_list(lists[version])


def read_list(file: Path) -> list[Jar]:
    lines = map(str.split, file.read_text(encoding="utf-8").splitlines())
    return [Jar(coordinates, sha256) for sha256, coordinates in lines]


def repository() -> str:
    """The user's mirror, or else the address that `hatch_build.py` has put in the package's metadata."""
    urls = dict(entry.split(", ") for entry in metadata("kithgraph").get_all("Project-URL", []))
    return (settings().maven_url or str(urls["Neo4j jars"])).rstrip("/")


def fetch(jars: Sequence[Jar], folder: Path, progress: Progress) -> list[Path]:
    """The jars' files in `folder`, each checked. Only what is missing or damaged is downloaded."""
    import pooch

    def intact(jar: Jar) -> bool:
        return (folder / jar.name).is_file() and pooch.file_hash(folder / jar.name) == jar.sha256

    if not all(map(intact, jars)):
        folder.mkdir(parents=True, exist_ok=True)
        progress("Downloading Neo4j")
        with FileLock(folder / ".lock"):
            _download([jar for jar in jars if not intact(jar)], folder, progress)
    return [folder / jar.name for jar in jars]


def _download(jars: Sequence[Jar], folder: Path, progress: Progress) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    drafts = folder / "partial"
    shutil.rmtree(drafts, ignore_errors=True)
    drafts.mkdir()
    source = pooch.create(
        drafts,
        base_url="",
        registry={jar.name: jar.sha256 for jar in jars},
        urls={jar.name: f"{repository()}/{jar.path}" for jar in jars},
        retry_if_failed=2,
    )
    # Pooch leaves a refused response open.
    get = pooch.HTTPDownloader(timeout=60, hooks={"response": lambda reply, **_: None if reply.ok else reply.close()})

    def download(jar: Jar) -> None:
        # The libraries' own messages quote the URL, and a mirror's may hold a password.
        try:
            Path(source.fetch(jar.name, downloader=get)).replace(folder / jar.name)
        except OSError as error:
            raise ServerError(
                f"Could not download {jar.coordinates} ({_cause(error)}). "
                "Run the command again, or name a Maven mirror in KITHGRAPH_MAVEN_URL."
            ) from None
        except ValueError:
            raise ServerError(
                f"The download of {jar.coordinates} does not match its SHA-256, and was discarded. "
                "Run the command again, or name another Maven mirror in KITHGRAPH_MAVEN_URL."
            ) from None

    pool = ThreadPoolExecutor(8)
    try:
        for count, done in enumerate(as_completed(pool.submit(download, jar) for jar in jars), 1):
            done.result()
            if count % 25 == 0:
                progress(f"Downloading Neo4j: {count} of {len(jars)} jars")
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(drafts)


def _cause(error: OSError) -> str:
    response = getattr(error, "response", None)
    return f"HTTP {response.status_code}" if response is not None else error.strerror or type(error).__name__
