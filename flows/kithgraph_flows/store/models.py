"""Model files, in a folder or at an fsspec URL. Which of them is current is recorded in Neo4j."""

import hashlib
import re
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import fsspec
from fsspec.implementations.local import LocalFileSystem

from kithgraph_core.errors import ConfigError, DataError, UnreachableError
from kithgraph_core.home import home, write_private
from kithgraph_core.model import Model
from kithgraph_core.serve_config import StoreConfig

SUFFIX = ".safetensors"


class MissingModelError(DataError):
    """The store does not have the model, or has one that cannot be used."""


class ModelStore:
    """The models of one target and its labels, in `<store>/<database>/<target>/<labels>/`."""

    def __init__(self, config: StoreConfig, database: str, target: str = "", labels: tuple[str, ...] = ()) -> None:
        self._url = config.url or str(home() / "models")
        try:
            self._files, root = fsspec.url_to_fs(self._url)
        except (ValueError, ImportError) as error:
            raise ConfigError(f"The store '{self._url}' cannot be opened: {str(error).rstrip('.')}.") from None
        names = [database, *([_folder_name(target)] if target else []), *([_folder_name(*labels)] if labels else [])]
        self.folder = "/".join([root.rstrip("/"), *names])

    @property
    def url(self) -> str:
        return self.folder if self._local else str(self._files.unstrip_protocol(self.folder))

    def save(self, model_id: str, model: Model) -> None:
        """The file appears whole or not at all."""
        with self._reachable():
            if self._local:
                write_private(Path(self._path(model_id)), model.to_bytes())
            else:
                draft = f"{self.folder}/.{uuid.uuid4().hex}"
                self._files.makedirs(self.folder, exist_ok=True)
                self._files.pipe_file(draft, model.to_bytes())
                self._files.mv(draft, self._path(model_id))

    def load(self, model_id: str) -> Model:
        with self._reachable():
            try:
                return Model.from_bytes(self._files.cat_file(self._path(model_id)))
            except FileNotFoundError:
                raise MissingModelError(
                    f"The model of run {model_id} is not in {self._url}. Train again with `kithgraph run`, "
                    "or set [store] url to where it was saved."
                ) from None
            except DataError as error:
                raise MissingModelError(error.message) from None

    def ids(self) -> set[str]:
        return {name.removesuffix(SUFFIX) for name in self._names() if name.endswith(SUFFIX)}

    def keep_only(self, model_ids: Collection[str]) -> None:
        """Delete the other models, and any draft that a killed run left."""
        with self._reachable():
            for name in self._names():
                if name.startswith(".") or (name.endswith(SUFFIX) and name.removesuffix(SUFFIX) not in model_ids):
                    self._files.rm_file(f"{self.folder}/{name}")

    def exists(self) -> bool:
        with self._reachable():
            return bool(self._files.exists(self.folder))

    def delete(self) -> None:
        """Delete the folder. Without labels, that is all of the target's; without a target, all of the database's."""
        if self.exists():
            with self._reachable():
                self._files.rm(self.folder, recursive=True)

    @property
    def _local(self) -> bool:
        return isinstance(self._files, LocalFileSystem)

    def _path(self, model_id: str) -> str:
        return f"{self.folder}/{model_id}{SUFFIX}"

    def _names(self) -> list[str]:
        with self._reachable():
            self._files.invalidate_cache(self.folder)
            paths = self._files.ls(self.folder, detail=False) if self._files.exists(self.folder) else []
        return [PurePosixPath(path).name for path in paths]

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise UnreachableError(f"The store {self._url} cannot be used: {cause}. Check [store] url.") from None


def _folder_name(*names: str) -> str:
    """Readable, safe on any file system, and different for different names."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(names))[:40]
    return f"{readable}-{hashlib.sha256(repr(names).encode()).hexdigest()[:8]}"
