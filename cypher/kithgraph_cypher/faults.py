"""The driver's errors as one clear line. What the server said may quote a value, so it goes in `private`."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import Record, exceptions

from kithgraph_core.connection import Connection
from kithgraph_core.errors import KithError, ServerError, UnreachableError

_MEMORY = ("MemoryPoolOutOfMemoryError", "TransactionMemoryLimit", "TransactionOutOfMemoryError")
OLDEST_SERVER = 5, 26  # the long-term release on which the queries are tested


class TooBigError(ServerError):
    """A transaction passed the server's memory limit; a smaller one may fit."""


class LoginError(ServerError):
    """The server refused the password."""


class QueryError(ServerError):
    """The server refused a query. `code` is the last part of Neo4j's status code."""

    code = ""


def code_of(error: BaseException) -> str:
    return (error.code or "").rpartition(".")[2] if isinstance(error, exceptions.Neo4jError) else ""


def is_too_big(error: BaseException) -> bool:
    return code_of(error) in _MEMORY


def may_fit_later(error: BaseException) -> bool:
    """Whether the memory that ran out is shared with other transactions. One code serves for every limit."""
    return code_of(error) == "MemoryPoolOutOfMemoryError" and "db.memory.transaction.max" not in str(error)


@contextmanager
def explained(connection: Connection) -> Iterator[None]:
    try:
        yield
    except exceptions.Neo4jError as error:
        raise _refusal(error, connection) from None
    except exceptions.DriverError as error:
        raise _no_answer(error, connection) from None


def too_old(uri: str, release: str = "an older release") -> ServerError:
    return ServerError(f"Kithgraph needs Neo4j 5.26 or later, but the server at {uri} is {release}. Upgrade it.")


def unguarded(record: Record) -> Record:
    """Hands on what the driver could not decode, for `plain_values` to read. A record would raise an error there."""
    if not any(hasattr(value, "raw_data") for value in tuple.__iter__(record)):
        return record
    values = [getattr(value, "raw_data", value) for value in tuple.__iter__(record)]
    return Record(zip(record.keys(), values, strict=True))  # type: ignore[no-untyped-call]


def _refusal(error: exceptions.Neo4jError, connection: Connection) -> KithError:
    code, uri, user = code_of(error), connection.uri, connection.username
    if code == "AuthenticationRateLimit":
        return UnreachableError(
            f"Neo4j at {uri} turns '{user}' away for now, after too many wrong passwords from some program. Try again."
        )
    if isinstance(error, exceptions.AuthError):
        return LoginError(
            f"Neo4j at {uri} refused the password of '{user}'. Check NEO4J_USERNAME and NEO4J_PASSWORD, "
            "or the `auth` that you passed."
        )
    if code == "CredentialsExpired":
        return ServerError(f"Neo4j at {uri} wants a new password for '{user}'. Change it in Neo4j Browser.")
    if code == "DatabaseNotFound":
        return ServerError(f"Neo4j at {uri} has no database '{connection.database}'. Check NEO4J_DATABASE.")
    if code in ("Forbidden", "ForbiddenOnReadOnlyDatabase", "WriteOnReadOnlyAccessDatabase"):
        return ServerError(
            f"Neo4j at {uri} is read-only, or '{user}' lacks a right. Grant it, or look first with --dry-run.",
            private=_said(error),
        )
    if code == "NotALeader":
        return ServerError(f"Neo4j at {uri} is not the cluster's leader. Start NEO4J_URI with neo4j://.")
    if is_too_big(error):
        return TooBigError(
            "Neo4j has too little memory for a transaction. Raise its heap or db.memory.transaction.max."
        )
    if error.is_retryable():
        return UnreachableError(f"Neo4j at {uri} is busy or restarting ({code}). Try again.")
    refusal = QueryError(f"Neo4j refused a query ({code}).", private=_said(error))
    refusal.code = code
    return refusal


def _no_answer(error: exceptions.DriverError, connection: Connection) -> KithError:
    uri, causes = connection.uri, list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ServerError(
                f"The certificate of {uri} is not trusted: {cause.verify_message.rstrip('.')}. "
                "Set NEO4J_CA_FILE to its authority's PEM file, and use the host name that it was issued for."
            )
    if any(isinstance(cause, ssl.SSLError) for cause in causes):
        return UnreachableError(f"Neo4j at {uri} did not agree on TLS. If it has none, drop +s and NEO4J_CA_FILE.")
    # The driver finds that an old server's protocol lacks a setting of ours, or that they have no protocol in common.
    if type(error) in (exceptions.ConfigurationError, exceptions.UnsupportedServerProduct):
        return too_old(uri)
    if isinstance(error, exceptions.BrokenRecordError):
        return ServerError("Neo4j sent a value that Python cannot hold, such as a year past 9999. Mend or exclude it.")
    return UnreachableError(
        f"Neo4j at {uri} does not answer. Check that it runs, that this is its Bolt port, and whether it needs +s."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        for inner in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
            yield from _causes(inner)
        error = error.__cause__ or error.__context__


def _said(error: exceptions.Neo4jError) -> str:
    return (error.message or "").partition("\n")[0]
