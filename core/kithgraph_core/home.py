"""Where Kithgraph keeps its state, and how a private file is written."""

import os
import tempfile
from pathlib import Path

import platformdirs

from kithgraph_core.environment import Environment


class _HomeSettings(Environment):
    home: Path | None = None


def home() -> Path:
    """Gives `KITHGRAPH_HOME`, or else Kithgraph's folder among the user's data. The folder may not exist yet."""
    return (_HomeSettings().home or platformdirs.user_data_path("kithgraph")).expanduser().resolve()


def private_folder(path: Path) -> Path:
    """Creates the folder `path` and any missing parent, so that only the owner can open them."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, content: bytes) -> None:
    """Replaces `path` atomically with a file that only the owner can read."""
    descriptor, draft = tempfile.mkstemp(dir=private_folder(path.parent), prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
