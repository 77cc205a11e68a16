"""Models, estimates, reports and open forecasts, each named by its run. Neo4j records which model is current."""

import hashlib
import re
import socket
from collections.abc import Collection
from datetime import date
from typing import NamedTuple
from urllib.parse import urlsplit

from kithgraph_core.errors import DataError
from kithgraph_core.home import home
from kithgraph_core.model import Model
from kithgraph_core.predictions import OpenForecast
from kithgraph_core.run import RUN_ID
from kithgraph_core.serve_config import StoreConfig
from kithgraph_cypher.database import Database
from kithgraph_flows.store.files import Files

MODEL, REPORT, FORECAST, ESTIMATES = ".safetensors", ".html", ".forecast", ".estimates"


class KeptForecast(NamedTuple):
    """The name of a forecast's file, which says when its window closes."""

    run: str
    as_of: date
    until: date

    def __str__(self) -> str:
        return f"{self.run}.{self.as_of}.{self.until}{FORECAST}"


class MissingModelError(DataError):
    """The store does not have the model, or has one that cannot be used."""


def store_files(config: StoreConfig) -> Files:
    return Files(config.url or str(home() / "models"))


def database_folder(config: StoreConfig, db: Database) -> str:
    """The database's identity and a hash of its address, which is all that tells a file copy from its original."""
    address = urlsplit(db.connection.uri)
    host = address.hostname
    if host in ("localhost", "127.0.0.1", "::1"):
        host = socket.gethostname() if config.url else ""  # Only a store that is named can be another machine's too.
    return f"{db.identity()}-{_hash((host, address.port or 7687))}"


def target_folder(target: str, labels: tuple[str, ...] = ()) -> str:
    return "/".join(_folder_name(*names) for names in ((target,), labels) if names)


class ModelStore:
    """The files of one target and its labels, in `<store>/<database>/<target>/<labels>/`.

    It writes and prunes only in its own database's folder. A model is looked for in the others' too, by its run's
    id, so that a database keeps its models when it is restored under a new id or moves to another address.
    """

    def __init__(self, config: StoreConfig, db: Database, target: str, labels: tuple[str, ...]) -> None:
        self.files, self._keep = store_files(config), config.keep
        self._within = target_folder(target, labels)
        self._folder = f"{database_folder(config, db)}/{self._within}"

    @property
    def url(self) -> str:
        return self.files.url(self._folder)

    def save(self, model_id: str, model: Model) -> None:
        self.files.write(f"{self._folder}/{model_id}{MODEL}", model.to_bytes())

    def load(self, model_id: str) -> Model:
        if (content := self._read(model_id, MODEL)) is None:
            raise MissingModelError(
                f"The model of run {model_id} is not in {self.files.url()}. Train again with `kithgraph run`, "
                "or set [store] url to where it was saved."
            )
        try:
            return Model.from_bytes(content)
        except DataError as error:
            raise MissingModelError(error.message) from None

    def models(self) -> dict[str, str]:
        """By id, the path of each model of this target, in any database's folder."""
        return self._paths(MODEL)

    def save_estimates(self, run_id: str, content: bytes) -> None:
        self.files.write(f"{self._folder}/{run_id}{ESTIMATES}", content)

    def load_estimates(self, run_id: str) -> bytes:
        """They are empty if the run kept none."""
        return self._read(run_id, ESTIMATES) or b""

    def estimates(self) -> list[str]:
        """The ids of the runs whose estimates are in this database's folder, the oldest first."""
        return [name.removesuffix(ESTIMATES) for name in self.files.names(self._folder) if name.endswith(ESTIMATES)]

    def remove_estimates(self, run_id: str) -> None:
        self.files.remove(f"{self._folder}/{run_id}{ESTIMATES}")

    def prune(self, model_ids: Collection[str]) -> None:
        """Delete these models, and any draft that a killed run left."""
        for name in self.files.names(self._folder):
            if name.startswith(".") or name.removesuffix(MODEL) in model_ids:
                self.files.remove(f"{self._folder}/{name}")

    def forecasts(self) -> list[KeptForecast]:
        """Those whose windows had not closed at the last run."""
        found = (
            re.fullmatch(rf"({RUN_ID})\.([\d-]+)\.([\d-]+){FORECAST}", it) for it in self.files.names(self._folder)
        )
        return [KeptForecast(it[1], date.fromisoformat(it[2]), date.fromisoformat(it[3])) for it in found if it]

    def save_forecast(self, forecast: OpenForecast) -> None:
        name = KeptForecast(forecast.run, forecast.outlook.as_of, forecast.outlook.until)
        self.files.write(f"{self._folder}/{name}", forecast.to_bytes())

    def load_forecast(self, kept: KeptForecast) -> OpenForecast | None:
        return OpenForecast.from_bytes(self.files.read(f"{self._folder}/{kept}") or b"")

    def remove_forecast(self, kept: KeptForecast) -> None:
        self.files.remove(f"{self._folder}/{kept}")

    def save_report(self, run_id: str, page: str) -> str:
        """Say where it is. Of all reports, `keep` stay, this one included."""
        path = f"{self._folder}/{run_id}{REPORT}"
        self.files.write(path, page.encode())
        others = [name for name in self.files.names(self._folder) if name.endswith(REPORT) and run_id not in name]
        for name in others[::-1][self._keep - 1 :]:
            self.files.remove(f"{self._folder}/{name}")
        return self.files.url(path)

    def _read(self, run_id: str, ending: str) -> bytes | None:
        content = self.files.read(f"{self._folder}/{run_id}{ending}")
        if content is None and (elsewhere := self._paths(ending).get(run_id)):
            return self.files.read(elsewhere)
        return content

    def _paths(self, ending: str) -> dict[str, str]:
        folders = [f"{database}/{self._within}" for database in self.files.names()]
        return {
            name.removesuffix(ending): f"{folder}/{name}"
            for folder in folders
            for name in self.files.names(folder)
            if name.endswith(ending)
        }


def _folder_name(*names: str) -> str:
    """Readable, safe on any file system, and different for different names."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(names))[:40]
    return f"{readable}-{_hash(names)}"


def _hash(parts: tuple[object, ...]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
