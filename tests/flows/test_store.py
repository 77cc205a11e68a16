"""The store on a disk, on FTP and SFTP servers and an S3 mock; and under copies and restores of a database."""

import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import fsspec
import pytest

from kithgraph_core.config import Config
from kithgraph_core.disclosure import disclosed
from kithgraph_core.errors import ConfigError, UnreachableError
from kithgraph_core.progress import silent
from kithgraph_core.serve_config import StoreConfig
from kithgraph_cypher.database import Database
from kithgraph_cypher.read.runs import list_runs
from kithgraph_flows.clearing import Clearing
from kithgraph_flows.store.files import Files
from kithgraph_flows.store.models import MissingModelError, ModelStore
from tests.flows.support import config, run, values

MODEL = SimpleNamespace(to_bytes=lambda: b"weights")
FTP = """
import pathlib, sys
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

def unless_at_fault(handler, line, command, *rest, obey=FTPHandler.pre_process_command):
    fault = pathlib.Path(sys.argv[1], "fault")
    reply, *commands = fault.read_text().split() if fault.exists() else [None]
    return handler.respond(f"{reply} Not now.") if command in commands else obey(handler, line, command, *rest)

FTPHandler.pre_process_command = unless_at_fault
FTPHandler.authorizer, FTPHandler.auth_failed_timeout = DummyAuthorizer(), 0
for user, rights in {"owner": "elradfmw", "blind": "eradfmw", "keeper": "elrafmw"}.items():
    FTPHandler.authorizer.add_user(user, "secret", sys.argv[1], rights)
server = FTPServer(("127.0.0.1", 0), FTPHandler)
print(server.address[1], flush=True)
server.serve_forever()
"""
SFTP = """
import os, socket, paramiko

class Login(paramiko.ServerInterface):
    def check_auth_password(self, user, password):
        return paramiko.AUTH_SUCCESSFUL if password == "secret" else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, channel):
        return paramiko.OPEN_SUCCEEDED

class OneFile(paramiko.SFTPServerInterface):
    def list_folder(self, path):
        if path == "/hang-up":
            transport.close()
        return [paramiko.SFTPAttributes.from_stat(os.stat("."), "model")]

key, listener = paramiko.ECDSAKey.generate(), socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
while True:
    transport = paramiko.Transport(listener.accept()[0])
    transport.add_server_key(key)
    transport.set_subsystem_handler("sftp", paramiko.SFTPServer, OneFile)
    transport.start_server(server=Login())
"""
S3 = """
import threading, boto3
from moto.server import ThreadedMotoServer

server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
port = server.get_host_and_port()[1]
keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", **keys).create_bucket(Bucket="models")
print(port, flush=True)
threading.Event().wait()
"""


def serving(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield int(process.stdout.readline())
        process.kill()


@pytest.fixture
def ftp_port(tmp_path):
    yield from serving(FTP, str(tmp_path))


@pytest.fixture
def ftp(ftp_port, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "ftp", {"password": "secret"})
    return f"ftp://owner@127.0.0.1:{ftp_port}/kith"


@pytest.fixture
def sftp_port():
    yield from serving(SFTP)


@pytest.fixture(scope="module")
def s3_port():
    yield from serving(S3)


@pytest.fixture
def s3(s3_port, monkeypatch, tmp_path):
    settings = {"endpoint_url": f"http://127.0.0.1:{s3_port}", "key": "test", "secret": "test"}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings | {"client_kwargs": {"region_name": "us-east-1"}})
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return f"s3://models/{tmp_path.name}"


@pytest.fixture
def disk(tmp_path):
    return str(tmp_path / "kith")


def stored(url):
    files, root = fsspec.url_to_fs(url)
    files.invalidate_cache()
    return sorted(path.rpartition("/")[2] for path in files.find(root))


@pytest.mark.parametrize("kind", ["disk", "ftp", "s3"])
def test_models_and_reports_are_saved_found_pruned_and_cleared(db, kind, request):
    url = request.getfixturevalue(kind)
    settings = Config(store={"url": url, "keep": 2})
    store = ModelStore(settings.store, db, "pay", ("Person",))
    assert store.models() == {}
    for name in "1234":
        store.save(f"run{name}", MODEL)
        place = store.save_report(f"run{name}", f"page {name}")
    assert place.startswith(url)
    with fsspec.open(place) as page:
        assert page.read() == b"page 4"
    store.prune({"run1", "run2", "run3"})
    assert stored(url) == ["run3.html", "run4.html", "run4.safetensors"]
    with pytest.raises(MissingModelError, match="is not in"):
        store.load("run1")
    Clearing(db, settings).target("pay", (), silent)
    assert stored(url) == []


@pytest.mark.parametrize("user", ["stranger", "blind", "keeper"])
def test_clear_does_not_call_erased_what_it_cannot_reach_list_or_delete(firm, ftp, user):
    record = run(firm, settings=config(store={"url": ftp}))
    with pytest.raises(UnreachableError, match="store"):
        Clearing(firm, config(store={"url": ftp.replace("owner", user)})).target("pay", (), silent)
    assert {f"{record.id}.html", f"{record.id}.safetensors"} <= {*stored(ftp)}
    assert list_runs(firm) == [disclosed(record)]


@pytest.mark.parametrize("fault", ["450 RETR", "550 RETR", "450 RETR MLSD", "550 RETR MLSD LIST"])
def test_a_passing_fault_of_ftp_is_not_a_lost_model(ftp, tmp_path, fault):
    files = Files(ftp)
    files.write("pay/model", b"weights")
    (tmp_path / "fault").write_text(fault)
    with pytest.raises(UnreachableError, match="cannot be used"):
        files.read("pay/model")
    (tmp_path / "fault").unlink()
    assert (files.read("pay/model"), files.read("pay/lost"), files.read("team/lost")) == (b"weights", None, None)


@pytest.mark.slow
def test_a_dropped_connection_is_made_again(sftp_port, monkeypatch):
    login = {"password": "secret", "allow_agent": False, "look_for_keys": False}
    monkeypatch.setitem(fsspec.config.conf, "sftp", login)
    url = f"sftp://owner@127.0.0.1:{sftp_port}/"
    during_a_run = Files(url)
    with pytest.raises(UnreachableError):
        during_a_run.names("hang-up")
    assert during_a_run.names() == Files(url).names() == ["model"]


def test_a_store_that_is_down_is_not_an_empty_one(db):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(UnreachableError, match="refused"):
            Clearing(db, config(store={"url": f"ftp://127.0.0.1:{ours.getsockname()[1]}/kith"})).folders()


def test_no_bucket_is_ever_created(db, s3):
    misspelt = StoreConfig(url=s3.replace("models", "modles"))
    with pytest.raises(UnreachableError, match="bucket"):
        ModelStore(misspelt, db, "pay", ("Person",)).save("run1", MODEL)
    with pytest.raises(UnreachableError, match="bucket"):
        Clearing(db, Config(store=misspelt)).folders()
    assert fsspec.filesystem("s3").ls("", refresh=True) == ["models"]


@pytest.mark.parametrize("secret", ["plain", "a/b", "a#b", "a?b", "a::b", "12/b@c"])
def test_a_secret_in_the_url_is_refused_and_not_repeated(secret):
    with pytest.raises(ConfigError, match="no credentials") as caught:
        Config.checked({"store": {"url": f"s3://key:{secret}@bucket/kith"}}, "kithgraph.toml")
    assert secret not in str(caught.value)


def test_under_a_new_store_id_the_models_are_found_and_erased(firm, home, monkeypatch):
    first, before = run(firm), values(firm)
    (model,) = home.rglob("*.safetensors")
    Path(model.with_name("20260101-000000-abcdef.safetensors")).write_bytes(b"of a run that the backup lacks")
    monkeypatch.setattr(Database, "identity", lambda _: "neo4j-restored")
    assert (run(firm, "predict").model_id, values(firm)) == (first.id, pytest.approx(before))
    clearing = Clearing(firm, config())
    folders = clearing.folders()
    assert clearing.target("pay", (), silent).models == 1
    assert model.parents[2].name in folders


def test_a_copy_of_the_database_at_another_address_prunes_only_its_own(firm, home, monkeypatch):
    settings = config(store={"keep": 1})
    original = run(firm, settings=settings)
    # Only the name of its folder reads this: the driver stays on the suite's server.
    monkeypatch.setattr(firm, "connection", firm.connection.model_copy(update={"uri": "bolt://staging:7687"}))
    last = [run(firm, settings=settings) for _ in range(2)][-1]
    assert {path.stem for path in home.rglob("*.safetensors")} == {original.id, last.id}
    (theirs,) = Clearing(firm, settings).shared(["pay"], ())
    assert [path.stem for path in (home / "models" / theirs).rglob("*.safetensors")] == [original.id]
