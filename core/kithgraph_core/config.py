"""`kithgraph.toml`. Every key is optional, and an unknown key is an error."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from kithgraph_core.errors import ConfigError, near_miss

CONFIG_FILE = Path("kithgraph.toml")

Task = Literal["regression", "classification"]
Preset = Literal["auto", "paper"]
Aggregation = Literal["sum", "mean", "symmetric"]
Direction = Literal["undirected", "in", "out", "both"]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_near_miss(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting '{name}'. {near_miss(name, cls.model_fields)}")
        return given

    @classmethod
    def checked(cls, given: dict[str, Any], source: str) -> Self:
        """Validate `given`; a mistake becomes one line that starts with `source`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(part for part in first["loc"] if isinstance(part, str) and "[" not in part)
            reason = first["msg"].removeprefix("Value error, ")
            if first["type"] != "value_error":
                reason = f"{reason[0].lower()}{reason[1:]}, not {first['input']!r}."
            raise ConfigError(": ".join(filter(None, (source, place, reason)))) from None


class GraphConfig(Section):
    label: Names = ()
    key: str | None = None
    relationships: Names | None = None
    people_query: str | None = None
    relationships_query: str | None = None


class ModelConfig(Section):
    """What is set here is not searched."""

    preset: Preset = "auto"
    seed: int = Field(0, ge=0, lt=2**31)
    blend: bool = True
    layers: int | None = Field(None, ge=1)
    hidden: int | None = Field(None, ge=1, le=4096)
    residual: bool | None = None
    aggregation: Aggregation | None = None
    self_weight: Annotated[float, Field(ge=0)] | Literal["learned"] | None = None
    direction: Direction | None = None
    weight: str | None = None
    dropout: float | None = Field(None, ge=0, le=0.95)
    learning_rate: float | None = Field(None, gt=0, le=1)
    epochs: int | None = Field(None, ge=1)


class TargetConfig(Section):
    features: Names | None = None
    include: Names = ()
    exclude: Names = ()
    relationships: Names | None = None
    task: Task | None = None
    absent: bool | int | str | None = None
    split: str | None = None
    model: ModelConfig = ModelConfig()


class ServeConfig(Section):
    cron: str | None = None
    retrain_on_change: bool = True


class StoreConfig(Section):
    url: str | None = None
    keep: int = Field(5, ge=1)


class Config(Section):
    graph: GraphConfig = GraphConfig()
    targets: dict[str, TargetConfig] = Field(default_factory=dict)
    serve: ServeConfig = ServeConfig()
    store: StoreConfig = StoreConfig()


def load_config(path: Path = CONFIG_FILE) -> Config:
    """The config in `path`, or the defaults where there is no such file."""
    if not path.exists():
        return Config()
    try:
        return Config.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.name)
    except UnicodeDecodeError:
        raise ConfigError(f"{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path.name} is not valid TOML: {error}.") from None
