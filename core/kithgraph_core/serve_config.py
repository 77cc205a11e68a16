"""The `[serve]` and `[store]` tables of `kithgraph.toml`."""

import re
from zoneinfo import available_timezones

from pydantic import Field, field_validator

from kithgraph_core.errors import near_miss
from kithgraph_core.section import Section


class ServeConfig(Section):
    name: str | None = Field(None, pattern=r"^[\w .-]+$")
    cron: str | None = None
    timezone: str = "UTC"
    retrain_on_change: bool = True
    """Whether to poll Neo4j. `kithgraph notify` is heard either way."""
    poll_seconds: float = Field(2, gt=0)
    quiet_seconds: float = Field(10, ge=0)
    check_seconds: float = Field(15, ge=0)
    longest_wait_seconds: float = Field(600, gt=0)
    retrain_share: float = Field(0.05, ge=0)
    retrain_known_share: float = Field(0.02, ge=0)
    retrain_after_hours: float = Field(24, ge=0, le=24 * 366)
    lock_seconds: float = Field(30, ge=2, le=3600)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name != "UTC" and name not in (known := available_timezones()):
            raise ValueError(f"there is no time zone '{name}'. {near_miss(name, known)}")
        return name


class StoreConfig(Section):
    url: str | None = None
    keep: int = Field(5, ge=1)

    @field_validator("url")
    @classmethod
    def _no_credentials(cls, url: str | None) -> str | None:
        # Not parsed as a URL: a secret may hold any character, and `/` or `#` would hide it from a parser.
        if re.search(r"://.*(:.*@|\?)", url or "", re.DOTALL):
            raise ValueError("it is shown in Prefect, so it must hold no credentials. Put them in the environment.")
        return url
