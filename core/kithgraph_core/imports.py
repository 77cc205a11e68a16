"""Remembers each import's options, so that no later command asks again. The file in the home holds only names."""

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
    """The options with which the people of one label were imported."""

    key: str
    links: dict[str, str] = Field(default_factory=dict)
    """The relationship type that each column of ties was imported as."""
    tie_files: dict[str, TieFile] = Field(default_factory=dict)
    """The options for each file of ties, by the file's name."""
    empty: Empty | None = None


_BY_LABEL = TypeAdapter(dict[str, EarlierImport])


def earlier_imports(database: str) -> dict[str, EarlierImport]:
    """Gives the imports into the database with this identity, by label, oldest first. Their people may be gone now."""
    return _BY_LABEL.validate_json(_path(database).read_bytes()) if _path(database).exists() else {}


def remember_import(database: str, label: str, told: EarlierImport) -> None:
    others = {name: each for name, each in earlier_imports(database).items() if name != label}
    write_private(_path(database), _BY_LABEL.dump_json(others | {label: told}, indent=2))


def _path(database: str) -> Path:
    return home() / "imports" / f"{hashlib.sha256(database.encode()).hexdigest()[:16]}.json"
