"""The store's files, in a folder or at an fsspec URL. A failure is never taken for a file that is not there."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import fsspec
from fsspec.implementations.local import LocalFileSystem

from kithgraph_core.errors import ConfigError, KithError, UnreachableError
from kithgraph_core.home import write_private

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
        with self._reachable():
            try:
                return bytes(self._files.cat_file(self._at(path)))
            except FileNotFoundError:
                return None

    def write(self, path: str, content: bytes) -> None:
        """The file appears whole or not at all."""
        with self._reachable():
            if self.is_local:
                write_private(Path(self._at(path)), content)
                return
            folder = self._at(path).rpartition("/")[0]
            protocols = [self._files.protocol] if isinstance(self._files.protocol, str) else self._files.protocol
            if folder and _OBJECT_STORES.isdisjoint(protocols):
                self._files.makedirs(folder, exist_ok=True)
            draft = f"{folder}/.{uuid.uuid4().hex}"
            self._files.pipe_file(draft, content)
            self._files.mv(draft, self._at(path))

    def names(self, folder: str = "") -> list[str]:
        """What is in `folder`; nothing if there is no such folder. fsspec's `exists` is false on any error."""
        with self._reachable():
            self._files.invalidate_cache()
            try:
                paths = self._files.ls(self._at(folder), detail=False)
            except (FileNotFoundError, NotADirectoryError):
                return []
        return sorted(PurePosixPath(path).name for path in paths if path.strip("/") != self._at(folder).strip("/"))

    def remove(self, path: str) -> None:
        """Delete a file or a whole folder, if it is there, and see that it has gone."""
        folder, _, name = path.rpartition("/")
        if name not in self.names(folder):
            return
        with self._reachable():
            self._files.rm(self._at(path), recursive=not self._files.isfile(self._at(path)))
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
