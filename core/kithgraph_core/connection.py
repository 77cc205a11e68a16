"""Which Neo4j to talk to: the one that the environment or `.env` names, else the local one."""

from pathlib import Path

from pydantic import BaseModel, SecretStr
from pydantic_settings import SettingsConfigDict

from kithgraph_core.environment import Environment
from kithgraph_core.errors import ConfigError, UnreachableError
from kithgraph_core.home import home


class Connection(BaseModel, frozen=True):
    uri: str
    username: str = "neo4j"
    password: SecretStr | None = None
    database: str | None = None
    ca_file: Path | None = None

    def environment(self) -> dict[str, str]:
        """Gives the environment variables that make another process, in any folder, connect the same way."""
        return {
            "NEO4J_URI": self.uri,
            "NEO4J_USERNAME": self.username,
            "NEO4J_PASSWORD": self.password.get_secret_value() if self.password else "",
            "NEO4J_DATABASE": self.database or "",
            "NEO4J_CA_FILE": str(self.ca_file.resolve()) if self.ca_file else "",
        }


class _Neo4jSettings(Environment):
    model_config = SettingsConfigDict(env_prefix="NEO4J_")

    uri: str | None = None
    username: str = "neo4j"
    password: SecretStr | None = None
    database: str | None = None
    ca_file: Path | None = None


class LocalNeo4j(BaseModel, frozen=True):
    """The local server's address and login, which `kithgraph up` saves in Kithgraph's home folder."""

    uri: str
    username: str
    password_file: Path

    @staticmethod
    def path() -> Path:
        return home() / "neo4j" / "connection.json"

    def connection(self) -> Connection:
        password = SecretStr(self.password_file.read_text(encoding="utf-8"))
        return Connection(uri=self.uri, username=self.username, password=password)


def configured_connection() -> Connection | None:
    """Gives the connection to the user's own server, if `NEO4J_URI` names one."""
    found = _Neo4jSettings()
    if found.uri is None:
        return None
    if "@" in found.uri:
        raise ConfigError("NEO4J_URI must not hold credentials. Put them in NEO4J_USERNAME and NEO4J_PASSWORD.")
    return Connection.model_validate(found.model_dump())


def find_connection() -> Connection:
    """Gives the connection to the user's own server, or else to the local one. It starts no server."""
    if connection := configured_connection():
        return connection
    try:
        return LocalNeo4j.model_validate_json(LocalNeo4j.path().read_bytes()).connection()
    except FileNotFoundError:
        raise UnreachableError("No Neo4j to use. Run `kithgraph up`, or set NEO4J_URI.") from None
