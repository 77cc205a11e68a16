"""A connection to Neo4j."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import neo4j

from kithgraph_core.connection import Connection

T = TypeVar("T")


class Database:
    """Use it in a `with` block. It may be shared by threads; transactions are retried."""

    def __init__(self, connection: Connection) -> None:
        password = connection.password
        auth = (connection.username, password.get_secret_value()) if password else None
        self._driver = neo4j.GraphDatabase.driver(connection.uri, auth=auth, notifications_min_severity="OFF")
        self._name = connection.database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._driver.close()

    def read(self, text: str, /, **parameters: Any) -> list[neo4j.Record]:
        with self._driver.session(database=self._name) as session:
            return session.execute_read(lambda tx: list(tx.run(text, parameters)))

    def write(self, text: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self.transaction(lambda tx: list(tx.run(text, parameters)))

    def transaction(self, work: Callable[[neo4j.ManagedTransaction], T]) -> T:
        """Run `work` in one write transaction. It may be called more than once."""
        with self._driver.session(database=self._name) as session:
            return session.execute_write(work)
