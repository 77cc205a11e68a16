"""The `[serve]` and `[store]` tables of `kithgraph.toml`."""

from pydantic import Field

from kithgraph_core.section import Section


class ServeConfig(Section):
    cron: str | None = None
    retrain_on_change: bool = True


class StoreConfig(Section):
    url: str | None = None
    keep: int = Field(5, ge=1)
