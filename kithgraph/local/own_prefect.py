"""Whether the user has a Prefect API of their own.

Prefect fixes its settings when it is imported, so this must be known without asking it.
"""

import os
import tomllib
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from kithgraph_core.errors import ConfigError


def is_configured() -> bool:
    """Look where Prefect does: the environment, `.env`, prefect.toml, pyproject.toml and the active profile."""
    variables = {**dotenv_values(".env"), **os.environ}
    if "PREFECT_API_URL" in variables:
        return bool(variables["PREFECT_API_URL"])
    tables = [_toml(Path("prefect.toml")), _toml(Path("pyproject.toml")).get("tool", {}).get("prefect", {})]
    if any(table.get("api", {}).get("url") for table in tables):
        return True
    named = [variables.get("PREFECT_PROFILES_PATH"), *(table.get("profiles_path") for table in tables)]
    default = Path(os.environ.get("PREFECT_HOME") or "~/.prefect") / "profiles.toml"
    profiles = _toml(Path(next(filter(None, named), default)).expanduser())
    active = os.environ.get("PREFECT_PROFILE") or profiles.get("active")
    return bool(profiles.get("profiles", {}).get(active, {}).get("PREFECT_API_URL"))


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise ConfigError(f"Prefect reads settings from {path}, which cannot be read: {error}. Mend it.") from None
