"""Downloads, from a small Maven repository served by the test."""

import gc
import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kithgraph.local import jars
from kithgraph_core.errors import ConfigError, ServerError
from kithgraph_core.progress import silent

CONTENTS = {"org.example:plain:1.0": b"plain" * 1000, "org.example:native:2.0:linux": b"native" * 1000}
JARS = [jars.Jar(name, hashlib.sha256(content).hexdigest()) for name, content in CONTENTS.items()]
PATHS = ["org/example/plain/1.0/plain-1.0.jar", "org/example/native/2.0/native-2.0-linux.jar"]


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """The paths requested from the mirror, whose files are under `mirror`."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path.lstrip("/"))

        def log_error(self, *_):
            pass

    for path, content in zip(PATHS, CONTENTS.values(), strict=True):
        (tmp_path / "mirror" / path).parent.mkdir(parents=True)
        (tmp_path / "mirror" / path).write_bytes(content)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "mirror")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("KITHGRAPH_MAVEN_URL", f"http://reader:hunter2@127.0.0.1:{server.server_port}/")
        yield requests
        server.shutdown()
    gc.collect()  # So that a leaked connection fails this test, not a later one.


def fetched(folder):
    return [file.read_bytes() for file in jars.fetch(JARS, folder, silent)]


def test_jars_are_fetched_once(asked, tmp_path):
    assert fetched(tmp_path / "cache") == fetched(tmp_path / "cache") == list(CONTENTS.values())
    assert sorted(asked) == sorted(PATHS)


def test_a_half_finished_download_is_finished(asked, tmp_path):
    cache = tmp_path / "cache"
    (cache / "partial").mkdir(parents=True)
    (cache / "partial" / "tmp1234").write_bytes(b"nat")
    (cache / JARS[0].name).write_bytes(b"plain" * 1000)
    (cache / JARS[1].name).write_bytes(b"native")
    assert fetched(cache) == list(CONTENTS.values())
    assert asked == [PATHS[1]]
    assert not (cache / "partial").exists()


@pytest.mark.parametrize(("content", "cause"), [(b"altered", "does not match its SHA-256"), (None, "HTTP 404")])
@pytest.mark.slow
def test_a_bad_download_is_named_and_not_kept(asked, tmp_path, content, cause):
    served = tmp_path / "mirror" / PATHS[1]
    served.write_bytes(content) if content else served.unlink()
    with pytest.raises(ServerError, match=f"org.example:native:2.0:linux.*{cause}.*KITHGRAPH_MAVEN_URL") as raised:
        fetched(tmp_path / "cache")
    assert "hunter2" not in str(raised.value)
    assert not (tmp_path / "cache" / JARS[1].name).exists()


@pytest.mark.parametrize("version", ["5.26.30", "2026.08.1"])
def test_committed_lists_hold_the_server_and_browser(version):
    listed = jars.listed(version)
    coordinates = {jar.coordinates for jar in listed}
    assert {f"org.neo4j.app:neo4j-server:{version}", "org.neo4j.client:neo4j-browser:5.24.0"} <= coordinates
    assert len({jar.name for jar in listed}) == len(listed)
    assert {len(bytes.fromhex(jar.sha256)) for jar in listed} == {32}


def test_an_unlisted_version_gets_the_near_miss():
    with pytest.raises(ConfigError, match=r"Did you mean '5\.26\.30'"):
        jars.listed("5.26.3")
