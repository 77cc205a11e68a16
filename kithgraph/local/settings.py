"""The `KITHGRAPH_*` settings of the local servers, from the environment or `.env`."""

from pathlib import Path

import platformdirs
from pydantic import ByteSize, Field, ValidationError

from kithgraph_core.environment import Environment
from kithgraph_core.errors import ConfigError

NEO4J_VERSION = "5.26.30"


class Settings(Environment):
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("kithgraph"))
    maven_url: str | None = None
    java: Path | None = None
    neo4j_version: str = NEO4J_VERSION
    neo4j_heap: ByteSize | None = Field(default=None, ge=256 * 2**20)
    neo4j_page_cache: ByteSize | None = Field(default=None, ge=16 * 2**20)


def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"KITHGRAPH_{fault['loc'][0]}".upper()
        raise ConfigError(f"{name} is '{fault['input']}': {fault['msg']}. Give a size such as 2GiB.") from None
