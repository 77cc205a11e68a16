"""Runs uv with pip's configuration, which uv does not read: `python scripts/run_uv.py pip install -e .`

The settings reach uv in its environment, so that a password in a mirror's URL shows in no log and no process list.
A variable that is set already stays as it is.
"""

import ast
import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

VARIABLES = {
    "index-url": ["UV_INDEX_URL"],
    "extra-index-url": ["UV_EXTRA_INDEX_URL"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
}


def pip_settings() -> dict[str, str]:
    """These are what `pip install` would use: its variables come before its own section, and that before [global]."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    # With `quiet` in its configuration, pip would print nothing.
    loud = os.environ | {"PIP_QUIET": "0"}
    lines = subprocess.run(command, env=loud, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    pairs = [line.partition("=")[::2] for line in lines]
    return {
        key.removeprefix(section): " ".join(ast.literal_eval(value).split())
        for section in ("global.", "install.", ":env:.")
        for key, value in pairs
        if key.startswith(section)
    }


def main() -> None:
    pip, arguments = pip_settings(), sys.argv[1:]
    given = {name: pip[key] for key, names in VARIABLES.items() if pip.get(key) for name in names}
    if "UV_DEFAULT_INDEX" in os.environ:
        given.pop("UV_INDEX_URL", None)
    # pip passes over a folder that is missing, where uv would stop.
    if links := [link for link in pip.get("find-links", "").split() if "://" in link or Path(link).exists()]:
        given["UV_FIND_LINKS"] = ",".join(links)
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        arguments.append("--no-index")
    os.execve(find_uv_bin(), ["uv", *arguments], given | dict(os.environ))


if __name__ == "__main__":
    main()
