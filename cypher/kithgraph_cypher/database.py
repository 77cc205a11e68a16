"""A connection to Neo4j."""

import random
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self, TypeVar

import neo4j

from kithgraph_core.connection import Connection
from kithgraph_core.errors import ConfigError, UnreachableError
from kithgraph_cypher.faults import OLDEST_SERVER, LoginError, explained, is_too_big, may_fit_later, too_old, unguarded
from kithgraph_cypher.query import query

T = TypeVar("T")
CONNECT_SECONDS = 5  # a server that is up answers sooner, even across an ocean
RETRY_SECONDS = 30  # for a restart or a new leader; the driver's own default
CAN_SHRINK = ContextVar("can_shrink", default=False)
"""Whether the caller answers a lack of memory with a smaller transaction, which is quicker than waiting."""

_URI = re.compile(r"(bolt|neo4j)(\+s|\+ssc)?://(\[[^]]+]|[^\s:/?]+)(:(?P<port>\d+))?/?(\?.*)?")


class Database:
    """Use it in a `with` block. It may be shared by threads; transactions are retried, and see earlier ones.

    Every failure is a `KithError`. A server that is away at the start is reported at once; one that goes away
    later is waited for, for half a minute.
    """

    def __init__(self, connection: Connection, driver: neo4j.Driver | None = None) -> None:
        """A `driver` that is given stays its owner's to close."""
        self.connection = connection
        self._driver, self._borrowed = driver or _driver(connection), bool(driver)
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        self._has_written = False
        self._refused: LoginError | None = None
        self.takes_uuids = False
        """Whether a UUID may be a query's parameter, as it may from Bolt 6.1 on."""

    def __enter__(self) -> Self:
        try:
            self._greet()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._borrowed:
            self._driver.close()

    def read(self, text: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.reading(lambda tx: list(map(unguarded, tx.run(text, parameters))))

    def write(self, text: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.transaction(lambda tx: list(tx.run(text, parameters)))

    def reading(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        """Run `work` in one read transaction. It may be called more than once."""
        return self._retried(lambda session: session.execute_read(work))

    def transaction(self, work: Callable[[neo4j.ManagedTransaction], T], timeout: float | None = None) -> T:
        """Run `work` in one write transaction, which the server ends after `timeout` seconds.

        It may be called more than once.
        """
        self._has_written = True
        return self._retried(lambda session: session.execute_write(neo4j.unit_of_work(timeout=timeout)(work)))

    def version(self) -> frozenset[str]:
        """A token that changes whenever anyone commits a write. It costs one trivial query, which is not retried."""
        if not self._has_written:
            # Whoever only watches starts from the server's present, which after a restore is an earlier one.
            self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        with self._explained(), self._session() as session:
            server = session.run(query("ping")).consume().server
            release = re.match(r"Neo4j/(\d+)\.(\d+)", server.agent)
            if release and (int(release[1]), int(release[2])) < OLDEST_SERVER:
                raise too_old(self.connection.uri, f"{release[1]}.{release[2]}")
            self.takes_uuids = server.protocol_version >= (6, 1)
            return session.last_bookmarks().raw_values

    def identity(self) -> str:
        """The database's name and the start of its id: the same from every host, and different for each database."""
        (found,) = self.read(query("identity"))
        return f"{found['name']}-{found['id'][:8].lower()}"

    @contextmanager
    def announcing(self, name: str, text: str, seconds: float) -> Iterator[list[str]]:
        """Show `text` to other clients, and give what all of them show under `name`.

        It is the metadata of an open transaction. So it writes nothing, and ends with the process, or after `seconds`.
        """
        # In a cluster, a session for writing goes to the leader, so all meet on one server.
        with self._explained(), self._driver.session(database=self.connection.database) as session:
            tx = session.begin_transaction({name: text}, seconds)
            try:
                database = tx.run(query("identity")).single(strict=True)["name"]
                yield tx.run(query("lock/announced"), database=database, name=name).value()
            finally:
                with suppress(neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError):
                    tx.close()

    def _greet(self) -> None:
        try:
            self.version()
        except UnreachableError:
            uri = self.connection.uri
            if uri.startswith("neo4j"):
                # Routing hides why a server could not be reached, such as its certificate. A direct call tells.
                with Database(self.connection.model_copy(update={"uri": "bolt" + uri[5:].partition("?")[0]})):
                    raise UnreachableError(
                        f"Neo4j at {uri} answers, but the addresses that it advertises do not. Try bolt:// instead."
                    ) from None
            raise

    def _retried(self, attempt: Callable[[neo4j.Session], T]) -> T:
        """In place of the driver's own retries, which repeat a transaction that is too big for half a minute."""
        failed_at, delay = 0.0, 0.1
        with self._explained():
            while True:
                try:
                    with self._session() as session:
                        return attempt(session)
                except (neo4j.exceptions.Neo4jError, neo4j.exceptions.DriverError) as error:
                    failed_at = failed_at or time.monotonic()
                    if not _is_worth_repeating(error) or time.monotonic() - failed_at >= RETRY_SECONDS:
                        raise
                time.sleep(delay * random.uniform(0.5, 1.5))
                delay = min(2 * delay, 2)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """A password that was refused is not sent again: after three wrong ones, Neo4j turns away the right one too."""
        if self._refused:
            raise self._refused
        try:
            with explained(self.connection):
                yield
        except LoginError as error:
            self._refused = error
            raise

    def _session(self) -> neo4j.Session:
        return self._driver.session(
            database=self.connection.database,
            bookmark_manager=self._bookmarks,
            default_access_mode=neo4j.READ_ACCESS,
            notifications_min_severity="OFF",
        )


def _is_worth_repeating(error: neo4j.exceptions.Neo4jError | neo4j.exceptions.DriverError) -> bool:
    if is_too_big(error):
        return may_fit_later(error) and not CAN_SHRINK.get()
    return error.is_retryable()


def _driver(connection: Connection) -> neo4j.Driver:
    uri, password = connection.uri, connection.password
    found = _URI.fullmatch(uri)
    if not found or int(found["port"] or 0) > 65535:
        raise _bad_uri(uri)
    tls: dict[str, Any] = {}
    if connection.ca_file:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(connection.ca_file)
        except OSError:
            raise ConfigError(
                f"NEO4J_CA_FILE must be a readable PEM file, and '{connection.ca_file}' is not."
            ) from None
        # Not Python's default context, which from 3.13 on refuses authorities that the driver accepts.
        tls = {"encrypted": True, "trusted_certificates": neo4j.TrustCustomCAs(str(connection.ca_file.resolve()))}
        # The driver takes trust from the scheme or from settings, never both.
        uri = uri.replace("+ssc://", "://").replace("+s://", "://")
    try:
        return neo4j.GraphDatabase.driver(
            uri,
            auth=(connection.username, password.get_secret_value()) if password else None,
            connection_timeout=CONNECT_SECONDS,
            connection_acquisition_timeout=2 * CONNECT_SECONDS,
            max_transaction_retry_time=0,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
            **tls,
        )
    except (neo4j.exceptions.ConfigurationError, ValueError):
        raise _bad_uri(connection.uri) from None


def _bad_uri(uri: str) -> ConfigError:
    return ConfigError(f"NEO4J_URI must look like neo4j://host:7687, neo4j+s://host or bolt://host:7687, not '{uri}'.")
