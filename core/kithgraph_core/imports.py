"""What earlier imports were told, so that no later command asks again. It is in the home, and holds only names."""

import hashlib
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter

from kithgraph_core.home import home, write_private


class Empty(StrEnum):
    """What an empty cell does to a stored value."""

    keep = "keep"
    remove = "remove"


class TieFile(BaseModel, frozen=True):
    type: str | None = None
    via: str | None = None


class EarlierImport(BaseModel, frozen=True):
    """Of the people with one label."""

    key: str
    links: dict[str, str] = Field(default_factory=dict)
    """By column, the type of its ties."""
    tie_files: dict[str, TieFile] = Field(default_factory=dict)
    """By the file's name."""
    empty: Empty | None = None


_BY_LABEL = TypeAdapter(dict[str, EarlierImport])


def earlier_imports(database: str) -> dict[str, EarlierImport]:
    """By label, the latest last. `database` is its identity. The people may have been deleted since."""
    return _BY_LABEL.validate_json(_path(database).read_bytes()) if _path(database).exists() else {}


def remember_import(database: str, label: str, told: EarlierImport) -> None:
    others = {name: each for name, each in earlier_imports(database).items() if name != label}
    write_private(_path(database), _BY_LABEL.dump_json(others | {label: told}, indent=2))


def _path(database: str) -> Path:
    return home() / "imports" / f"{hashlib.sha256(database.encode()).hexdigest()[:16]}.json"
