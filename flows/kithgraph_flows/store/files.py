"""The store's files, in a folder or at an fsspec URL. A failure is never taken for a file that is not there."""

import errno
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TypeVar

import fsspec
from fsspec.implementations.ftp import FTPFileSystem
from fsspec.implementations.local import LocalFileSystem

from kithgraph_core.errors import ConfigError, KithError, UnreachableError
from kithgraph_core.home import write_private

T = TypeVar("T")
_OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "az", "oss", "oci", "r2"}
"""They have no folders, and take a request for one as a request to create the bucket."""


class Files:
    """Paths are relative to the store's root. A name that starts with a dot is a draft."""

    def __init__(self, url: str) -> None:
        self._url = url
        with self._reachable():
            try:
                self._files, root = fsspec.url_to_fs(url)
            except (ValueError, ImportError) as error:
                raise ConfigError(f"The store '{url}' cannot be opened: {str(error).rstrip('.')}.") from None
        self._root = root.rstrip("/")
        self.is_local = isinstance(self._files, LocalFileSystem)

    def url(self, path: str = "") -> str:
        return self._at(path) if self.is_local else f"{self._url.removesuffix('/')}/{path}".removesuffix("/")

    def read(self, path: str) -> bytes | None:
        """Gives None only if the folder does not list the file: over FTP, fsspec calls any failure "not found"."""

        def fetch() -> bytes | None:
            try:
                return bytes(self._files.cat_file(self._at(path)))
            except FileNotFoundError:
                if self._is_listed(self._at(path)):
                    raise OSError(errno.EIO, "it lists a file that it does not send") from None
                return None

        return self._tried_twice(fetch)

    def write(self, path: str, content: bytes) -> None:
        """The file appears whole or not at all."""
        self._tried_twice(lambda: self._put(self._at(path), content))

    def names(self, folder: str = "") -> list[str]:
        """What is in `folder`; nothing if there is no such folder. fsspec's `exists` is false on any error."""
        return self._tried_twice(lambda: self._list(self._at(folder)))

    def remove(self, path: str) -> None:
        """Delete a file or a whole folder, if it is there, and see that it has gone."""
        folder, _, name = path.rpartition("/")
        if name not in self.names(folder):
            return
        self._tried_twice(lambda: self._files.rm(self._at(path), recursive=not self._files.isfile(self._at(path))))
        if name in self.names(folder):
            raise UnreachableError(f"{self.url(path)} could not be deleted. Check your rights in the store.")

    def prove_reachable(self) -> None:
        """Some servers answer a refused listing with an empty one. So write a file, and look for it."""
        if self.is_local:
            return
        probe = f".{uuid.uuid4().hex}"
        self.write(probe, b"")
        if probe not in self.names():
            raise UnreachableError(f"The store {self._url} does not list its files. Check your rights there.")
        self.remove(probe)

    def _at(self, path: str) -> str:
        return f"{self._root}/{path}" if path else self._root or "/"

    def _put(self, place: str, content: bytes) -> None:
        if self.is_local:
            write_private(Path(place), content)
            return
        folder = place.rpartition("/")[0]
        protocols = [self._files.protocol] if isinstance(self._files.protocol, str) else self._files.protocol
        if folder and _OBJECT_STORES.isdisjoint(protocols):
            self._files.makedirs(folder, exist_ok=True)
        draft = f"{folder}/.{uuid.uuid4().hex}"
        self._files.pipe_file(draft, content)
        self._files.mv(draft, place)

    def _list(self, place: str) -> list[str]:
        self._files.invalidate_cache()
        try:
            paths = self._files.ls(place, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            paths = []
        # Over FTP, fsspec gives a failed listing as an empty or a missing folder, but caches only one that succeeded.
        failed = isinstance(self._files, FTPFileSystem) and not paths and place not in self._files.dircache
        if failed and (place == "/" or self._is_listed(place)):
            raise OSError(errno.EIO, "it does not list a folder that it has")
        return sorted(PurePosixPath(path).name for path in paths if path.strip("/") != place.strip("/"))

    def _is_listed(self, place: str) -> bool:
        folder, _, name = place.rpartition("/")
        return name in self._list(folder or "/")

    def _tried_twice(self, work: Callable[[], T]) -> T:
        """The second try is on a new connection. fsspec keeps one for the life of the process, even a dropped one."""
        with self._reachable():
            try:
                return work()
            except Exception:  # Each protocol's library has its own error for a dropped connection.
                self._files.clear_instance_cache()
                self._files, _ = fsspec.url_to_fs(self._url)
                return work()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except KithError:
            raise
        except Exception as error:  # Each protocol's library has errors of its own.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UnreachableError(
                f"The store {self._url} cannot be used: {cause}. Check [store] url.", f"({error})"
            ) from None
