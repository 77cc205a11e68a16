"""What an import is asked to do, and what it has to agree with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from kithgraph_core.errors import ConfigError
from kithgraph_core.imports import EarlierImport, Empty
from kithgraph_core.selection import Selection


@dataclass(frozen=True)
class ImportOptions:
    people: Path
    relationships: Path | None = None
    label: str | None = None
    key: str | None = None
    type: str | None = None
    links: Sequence[str] = ()
    """Each is `COLUMN:TYPE`. With no type, the column is a property, whatever it was before."""
    via: str | None = None
    sheets: Sequence[str] = ()
    """The people's sheet, then the relationships'."""
    encoding: str = "utf-8"
    decimal: str | None = None
    day_first: bool | None = None
    empty: Empty | None = None
    dated: str | None = None
    """The column that says from when each row holds, in a file with several rows a person."""
    snapshot: date | None = None
    """The day on which the file's people, and no others, were employed."""
    end: str | None = None
    """The config's name for the exit date."""
    as_people: bool = False
    """Whether each row is a person, even if the rows look like the same people on several days."""

    def __post_init__(self) -> None:
        if self.dated and self.snapshot:
            raise ConfigError(
                "A file has several rows a person, or is the staff of one day. Give --dated or --snapshot."
            )
        if (self.dated or self.snapshot) and (self.empty or self.type or (self.snapshot and self.relationships)):
            raise ConfigError("--dated and --snapshot load people's rows, and take no --empty, --type or file of ties.")
        for option in ("label", "key", "type", "via", "dated"):
            if (name := getattr(self, option)) is not None and not name.strip():
                raise ConfigError(f"--{option} takes a name, but it is empty.")
        for link, (column, _) in zip(self.links, self.link_columns, strict=True):
            if not column:
                raise ConfigError(f"--link takes COLUMN:TYPE, such as manager_id:REPORTS_TO, not '{link}'.")

    @property
    def tie_file(self) -> Path:
        return self.relationships or self.people

    @property
    def link_columns(self) -> list[tuple[str, str]]:
        return [(column.strip(), kind.strip()) for column, _, kind in (link.rpartition(":") for link in self.links)]


class Stored(Protocol):
    """The nodes that are there already. Their spelling of names, and their types, are kept."""

    @property
    def earlier(self) -> Mapping[str, EarlierImport]:
        """By label, the latest last: what the imports of the people who are still there were told."""

    @property
    def secret(self) -> bytes:
        """The key of the marks in this database's exports."""

    def was_imported(self, label: str) -> bool:
        """Whether people of `label` were ever imported from here, even if none of them is left."""

    def types(self, label: str) -> Mapping[str, set[str]]:
        """Each property's types as Cypher names them."""

    def keys(self, label: str, key: str) -> Sequence[Any]: ...

    def predicted(self, target: str) -> Sequence[Selection]:
        """That of each run whose predictions of `target` stand."""

    def as_exported(self, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
        """What an export made now would hold under `names`, by key."""


class NothingStored:
    secret = b""

    @property
    def earlier(self) -> Mapping[str, EarlierImport]:
        return {}

    def was_imported(self, label: str) -> bool:
        return False

    def types(self, label: str) -> Mapping[str, set[str]]:
        return {}

    def keys(self, label: str, key: str) -> Sequence[Any]:
        return ()

    def predicted(self, target: str) -> Sequence[Selection]:
        return ()

    def as_exported(self, label: str, key: str, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(columns=list(names))


@dataclass
class Notes:
    """What the user should know of how their files were read."""

    lines: list[str] = field(default_factory=list)
    stray_ties: int = 0
