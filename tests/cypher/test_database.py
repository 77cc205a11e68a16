"""Reaching someone else's database, and saying clearly why that failed."""

import datetime
import ipaddress
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import neo4j
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import SecretStr

from kithgraph.local import Neo4jServer
from kithgraph_core.connection import Connection
from kithgraph_core.errors import ConfigError, KithError, ServerError, UnreachableError
from kithgraph_cypher.database import Database
from kithgraph_cypher.faults import TooBigError
from kithgraph_cypher.pages import in_pages
from kithgraph_cypher.read.outputs import own_names, stamped_nodes
from kithgraph_cypher.write.lock import Lock
from kithgraph_cypher.write.predictions import remove_predictions, write_predictions
from tests.cypher.support import hire, run_id, stamps, tenfold


def refusal(connection, **changes):
    with pytest.raises(KithError) as caught, Database(connection.model_copy(update=changes)):
        pass
    assert "\n" not in str(caught.value)
    return caught.value


def test_a_wrong_password(neo4j_server):
    error = refusal(neo4j_server, password=SecretStr("not-the-password"))
    assert "refused the password of 'neo4j'" in error.message
    assert "not-the-password" not in str(error)


def test_a_password_that_was_refused_is_not_sent_again_so_the_right_one_still_works(neo4j_server):
    stale = Database(neo4j_server.model_copy(update={"password": SecretStr("last year's")}))
    with Database(neo4j_server):  # A right login starts Neo4j's count of wrong ones anew.
        pass
    for _ in range(6):
        with pytest.raises(ServerError):
            stale.version()
    stale.__exit__()
    with Database(neo4j_server) as db:
        assert db.read("RETURN 1") == [(1,)]


def test_the_host_program_keeps_its_neo4j_logs():
    check = "import logging, kithgraph_cypher.database; log = logging.getLogger('neo4j')"
    subprocess.run([sys.executable, "-c", f"{check}; assert log.propagate and not log.handlers"], check=True)


def test_an_unknown_database(neo4j_server):
    assert "has no database 'nowhere'" in refusal(neo4j_server, database="nowhere").message


@pytest.fixture
def dead_port():
    """A port of our own on which nothing listens."""
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield ours.getsockname()[1]


@pytest.mark.parametrize("uri", ["http://127.0.0.1:{}", "127.0.0.1:{}", "bolt://127.0.0.1:{}x"])
def test_a_bad_uri(uri, dead_port):
    assert "NEO4J_URI must look like" in refusal(Connection(uri=uri.format(dead_port))).message


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_is_not_there(scheme, dead_port):
    error = refusal(Connection(uri=f"{scheme}://127.0.0.1:{dead_port}"))
    assert isinstance(error, UnreachableError)
    assert "does not answer" in error.message


@pytest.mark.parametrize(
    ("conf", "option", "cause"),
    [
        ({"internal.dbms.bolt.max_protocol_version": "4.4"}, "", "an older release"),
        ({}, "-Dinternal.neo4j.custom.version=5.9.0", "5.9"),
    ],
)
def test_a_server_that_is_too_old(own_neo4j, monkeypatch, conf, option, cause):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", option, prepend=" ")
    connection = own_neo4j(conf).connection()
    for scheme in ("bolt", "neo4j"):
        error = refusal(connection, uri=connection.uri.replace("bolt", scheme))
        assert "needs Neo4j 5.26 or later" in error.message
        assert f"is {cause}. Upgrade" in error.message


def test_tls_to_a_server_that_has_none(neo4j_server):
    assert "TLS" in refusal(neo4j_server, uri=neo4j_server.uri.replace("://", "+s://")).message


def test_a_ca_file_that_is_none(neo4j_server):
    Path("ca.pem").write_text("hello")
    assert isinstance(refusal(neo4j_server, ca_file=Path("ca.pem")), ConfigError)


def test_what_the_server_says_about_a_value_is_private(db):
    with pytest.raises(ServerError) as caught:
        db.read("RETURN Zebulon")
    assert "Zebulon" in caught.value.private
    assert "Zebulon" not in caught.value.message


def test_the_version_moves_with_each_write_and_not_otherwise(db, neo4j_server):
    before = db.version()
    db.read("MATCH (n) RETURN count(n)")
    assert db.version() == before
    with Database(neo4j_server) as other:
        other.write("CREATE (:Anything)")
    assert db.version() != before


def test_whoever_watches_goes_on_after_an_older_backup_is_restored(own_neo4j):
    server = own_neo4j({"db.transaction.bookmark_ready_timeout": "1s"})
    shutil.copytree(server.folder / "data", "backup")
    with Database(server.connection()) as watcher:
        with Database(server.connection()) as loader:
            for _ in range(20):
                loader.write("CREATE (:Later)")
        before = watcher.version()
        server.kill()
        shutil.rmtree(server.folder / "data")
        shutil.copytree("backup", server.folder / "data")
        server.start()
        with suppress(UnreachableError):  # The connection from before is broken.
            watcher.version()
        assert watcher.version() != before
        assert watcher.read("MATCH (n:Later) RETURN count(n)") == [(0,)]


def test_a_transaction_whose_connection_breaks_is_repeated(db):
    attempts = []

    def work(tx):
        tx.run("CREATE (:Anything)").consume()
        attempts.append(tx)
        if len(attempts) == 1:
            (own,) = tx.run("SHOW TRANSACTIONS YIELD connectionId, currentQuery WHERE currentQuery STARTS WITH 'SHOW'")
            tx.run("CALL dbms.killConnection($id)", id=own["connectionId"]).consume()
            tx.run("RETURN 1").consume()

    db.transaction(work)
    assert (len(attempts), db.read("MATCH (n:Anything) RETURN count(n)")[0][0]) == (2, 1)


def certificate(name, key, issuer_key, *extensions):
    now = datetime.datetime.now(datetime.UTC)
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, "Test CA"))
    day = datetime.timedelta(days=1)
    built = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    built = built.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    built = built.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
    for extension in extensions:
        built = built.add_extension(extension, critical=not isinstance(extension, x509.SubjectAlternativeName))
    return built.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def authority(path):
    """With no key usage, as `openssl req -x509` makes one."""
    key = ec.generate_private_key(ec.SECP256R1())
    path.write_bytes(certificate("Test CA", key, key, x509.BasicConstraints(ca=True, path_length=None)))
    return key


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """Routing, TLS under a private CA, 16 MB a transaction, and 40 MB for all of them."""
    folder = tmp_path_factory.mktemp("strict")
    ca_key, key = authority(folder / "ca.pem"), ec.generate_private_key(ec.SECP256R1())
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    (folder / "public.crt").write_bytes(certificate("server", key, ca_key, loopback))
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "private.key").write_bytes(key.private_bytes(*pem))
    conf = {
        "db.memory.transaction.max": "16m",
        "dbms.memory.transaction.total.max": "40m",
        "server.bolt.tls_level": "OPTIONAL",
        "dbms.ssl.policy.bolt.enabled": "true",
        "dbms.ssl.policy.bolt.base_directory": str(folder),
        "dbms.ssl.policy.bolt.client_auth": "NONE",
    }
    server = Neo4jServer(folder, conf)
    try:
        server.start()
        uri = server.uri.replace("bolt://", "neo4j+s://")
        yield server.connection().model_copy(update={"uri": uri, "ca_file": folder / "ca.pem"})
    finally:
        server.kill()


@pytest.mark.parametrize("scheme", ["neo4j+s", "bolt+s"])
def test_a_certificate_from_another_authority(strict, scheme):
    uri = strict.uri.replace("neo4j+s", scheme)
    authority(Path("other.pem"))
    for ca_file in (None, Path("other.pem")):
        assert "certificate" in refusal(strict, uri=uri, ca_file=ca_file).message


def test_an_authority_that_the_driver_accepts_is_accepted_under_the_defaults_of_python_3_13(strict, monkeypatch):
    def as_in_3_13(*arguments, create=ssl.create_default_context, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_3_13)
    with Database(strict) as db:
        assert db.read("RETURN 1") == [(1,)]


def test_a_query_waits_for_memory_that_other_transactions_hold(strict):
    greedy = "UNWIND range(1, 11) AS i CREATE (n:Ballast) SET n.numbers = range(1, 100000 + i)"
    address, auth = strict.uri.replace("neo4j+s", "bolt"), (strict.username, strict.password.get_secret_value())
    with neo4j.GraphDatabase.driver(address, auth=auth) as driver, ExitStack() as others, Database(strict) as db:
        with pytest.raises(neo4j.exceptions.TransientError, match=r"dbms\.memory\.transaction\.total\.max"):  # noqa: PT012
            for _ in range(10):
                others.enter_context(driver.session()).begin_transaction().run(greedy).consume()
        attempts = []

        def work(tx):
            attempts.append(tx)
            if len(attempts) == 3:
                others.close()
            tx.run(f"{greedy} WITH collect(n) AS made UNWIND made AS n DELETE n").consume()

        db.transaction(work)
    assert len(attempts) >= 3


def test_300_000_predictions_fit_16_mb_over_routing_and_tls(strict):
    with Database(strict) as db:
        graph, run = hire(db, 300_000), run_id()
        with pytest.raises(TooBigError):
            db.write("MATCH (p:Person) SET p.a = 1.5, p.b = 2.5")
        with Lock(db, "pay") as lock:
            assert write_predictions(lock, graph, tenfold(graph), run) == 300_000
            assert stamps(db) == {run: 300_000}
            assert db.read("MATCH (p:Person) WHERE p.pay_predicted <> 10 * p.id RETURN count(p)")[0][0] == 0
            stamped = stamped_nodes(db, "pay")
            assert len(stamped) == 300_000
            assert remove_predictions(lock, stamped[:20_000], own_names(db, "pay")) == 20_000


def test_a_page_that_is_too_big_is_halved(strict):
    text = "UNWIND range($a, $b - 1) AS i WITH collect(toString(i) + $padding) AS texts RETURN size(texts)"
    with Database(strict) as db:
        sizes = in_pages(lambda page: db.read(text, a=page.start, b=page.stop, padding="x" * 4000)[0][0], 10_000)
    assert sum(sizes) == 10_000
    assert len(sizes) > 1
