"""`make install` behind a mirror that only pip has been told of."""

import base64
import os
import shutil
import subprocess
import sysconfig
import threading
import venv
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def mirror():
    """This is a mirror with no packages, which notes what it is asked for, and with which credentials."""

    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.add((self.path, self.headers["Authorization"]))
            self.send_error(404)

    asked = set()
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("told_by", ["variable", "file"])
def test_make_install_asks_pips_mirror_and_shows_no_password(mirror, tmp_path, told_by):
    address, asked = mirror
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    Path("pyproject.toml").write_text('[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n')
    # This is an empty environment, which borrows the suite's pip and uv.
    venv.create(".venv", symlinks=True)
    next(Path(".venv").glob("lib/*/site-packages")).joinpath("suite.pth").write_text(sysconfig.get_path("purelib"))
    for tool in ("pip", "uv"):
        Path(".venv/bin", tool).symlink_to(Path(sysconfig.get_path("scripts"), tool))
    url = f"http://staff:s3cret@{address}/simple"
    Path("pip.conf").write_text(f"[global]\nindex-url = {url if told_by == 'file' else f'http://{address}/outranked'}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_", "MAKE"))}
    environment |= {"PIP_CONFIG_FILE": str(tmp_path / "pip.conf"), "UV_NO_CACHE": "1", "UV_NO_CONFIG": "1"}
    # Whatever is meant for another host ends at the mirror too.
    environment |= {"HTTPS_PROXY": f"http://{address}", "https_proxy": f"http://{address}", "UV_HTTP_RETRIES": "0"}
    environment |= {"PIP_INDEX_URL": url} if told_by == "variable" else {}
    done = subprocess.run(["make", "install"], env=environment, capture_output=True, text=True, check=False)
    assert asked == {("/simple/hatchling/", f"Basic {base64.b64encode(b'staff:s3cret').decode()}")}
    assert "s3cret" not in done.stdout + done.stderr
    assert "CPU build" not in done.stdout
