"""The settings in `kithgraph.toml`. Every key is optional, and an unknown key is an error."""

import tomllib
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field

from kithgraph_core.errors import ConfigError, near_miss
from kithgraph_core.forecast import days_of
from kithgraph_core.measure import Measure
from kithgraph_core.section import Section
from kithgraph_core.serve_config import ServeConfig, StoreConfig

CONFIG_FILE = Path("kithgraph.toml")

Preset = Literal["auto", "thorough", "paper"]
Aggregation = Literal["sum", "mean", "symmetric"]
Direction = Literal["undirected", "in", "out", "both"]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


def _as_list(given: Any) -> Any:
    items = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(item, bool | int | float | str | date) for item in items):
        raise ValueError("give a value or a list of values: text, numbers, booleans or dates.")
    return [str(item) if isinstance(item, date) else item for item in items]


def _as_lists(given: Any) -> Any:
    return {name: _as_list(each) for name, each in given.items()} if isinstance(given, dict) else _as_list(given)


def _span_in_days(given: str) -> str:
    return f"{days_of(given)}d"


def _as_condition(given: str) -> str:
    name, _, value = (part.strip() for part in given.partition("="))
    if not (name and value):
        raise ValueError(f"give PROPERTY=VALUE, such as exit_type=Resigned, not {given!r}.")
    return f"{name}={value}"


Scalars = tuple[bool | int | float | str, ...]


class GraphConfig(Section):
    label: Names = ()
    key: str | None = None
    relationships: Names | None = None
    audit: Names = ()
    start: str | None = None
    time: Names = ()
    until: Names = ()
    """For a forecast, `start` names the date of a person's arrival, and `time` and `until` a tie's start and end."""
    end: str | None = None
    """The date of a person's exit, by which leavers are left out of totals. By default it is found by its name."""
    people_query: str | None = None
    relationships_query: str | None = None


class ModelConfig(Section):
    """The model's settings. A hyperparameter that is set here is fixed, and is left out of any search."""

    preset: Preset = "auto"
    seed: int = Field(0, ge=0, lt=2**31)
    blend: bool = True
    trials: int = Field(20, ge=1, le=1000)
    """How many networks each search of `thorough` trains."""
    layers: int | None = Field(None, ge=1)
    hidden: int | None = Field(None, ge=1, le=4096)
    residual: bool | None = None
    aggregation: Aggregation | None = None
    self_weight: Annotated[float, Field(ge=0)] | Literal["learned"] | None = None
    direction: Direction | None = None
    weight: str | None = None
    dropout: float | None = Field(None, ge=0, le=0.95)
    input_dropout: float | None = Field(None, ge=0, le=0.95)
    learning_rate: float | None = Field(None, gt=0, le=1)
    l2: float | None = Field(None, ge=0, le=1)
    epochs: int | None = Field(None, ge=1)
    memory_gb: float | None = Field(None, gt=0)
    device: Literal["auto", "cpu", "cuda"] = "auto"


class TargetConfig(Section):
    features: Names | None = None
    include: Names = ()
    exclude: Names = ()
    relationships: Names | None = None
    audit: Names = ()
    embed: Names = ()
    embed_model: str = Field("sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """The name of a model on Hugging Face, or a folder that holds one."""
    task: str | None = None
    absent: bool | int | str | None = None
    missing: Annotated[Scalars | dict[str, Scalars], BeforeValidator(_as_lists)] = Field(default_factory=dict)
    """The values that mean "unknown", as one list or by property. For a property with no list they are guessed."""
    where: dict[str, Annotated[Scalars, BeforeValidator(_as_list), Field(min_length=1)]] = Field(default_factory=dict)
    split: str | None = None
    event: str | None = None
    when: Annotated[str, AfterValidator(_as_condition)] | None = None
    silent: str | None = None
    forecast: Annotated[str, AfterValidator(lambda text: str(Measure.parse(text)))] | None = None
    within: Annotated[str, AfterValidator(_span_in_days)] | None = None
    as_of: date | None = None
    by: Names | None = None
    model: ModelConfig = ModelConfig()

    @property
    def measure(self) -> Measure | None:
        return Measure.parse(self.forecast) if self.forecast else None

    @property
    def is_forecast(self) -> bool:
        return bool(self.event or self.silent or self.forecast)

    def learnt_from(self, target: str) -> str:
        """Gives the name of the property or relationship type that holds the target's true values."""
        measured = (self.measure.type or self.measure.name) if self.measure else None
        return self.event or self.silent or measured or target

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Adds target or model `settings`. Earlier exclusions and inclusions stay, but `include` lifts an exclusion."""
        own = {name: value for name, value in settings.items() if name in TargetConfig.model_fields}
        if unknown := settings.keys() - own.keys() - ModelConfig.model_fields.keys():
            known = [*TargetConfig.model_fields, *ModelConfig.model_fields]
            raise ConfigError(f"There is no setting '{min(unknown)}'. {near_miss(min(unknown), known)}")
        target = self.updated(own)
        model = target.model.updated({name: value for name, value in settings.items() if name not in own})
        asked = target.include if "include" in own else ()
        exclude = (*(name for name in self.exclude if name not in asked), *(target.exclude if "exclude" in own else ()))
        include = self.include + asked
        return target.changed(model=model, exclude=tuple(dict.fromkeys(exclude)), include=tuple(dict.fromkeys(include)))


class ComputeConfig(Section):
    scheduler: str | None = None
    """The address of a Dask scheduler, on whose workers each fold's model is trained."""


class Config(Section):
    graph: GraphConfig = GraphConfig()
    targets: dict[str, TargetConfig] = Field(default_factory=dict)
    serve: ServeConfig = ServeConfig()
    store: StoreConfig = StoreConfig()
    compute: ComputeConfig = ComputeConfig()

    def for_label(self, label: str | Sequence[str] | None) -> Self:
        """Gives a copy with `label` in place of `[graph] label`, if a label is given."""
        return self.changed(graph=self.graph.updated({"label": label})) if label else self


def load_config(path: Path = CONFIG_FILE) -> Config:
    """Reads the config in `path`, or gives the defaults if there is no such file."""
    if not path.exists():
        return Config()
    try:
        config = Config.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.name)
    except UnicodeDecodeError:
        raise ConfigError(f"{path.name} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path.name} is not valid TOML: {error}.") from None
    for name, target in config.targets.items():  # A folder is relative to the config, wherever a flow then runs.
        if (folder := path.absolute().parent / Path(target.embed_model).expanduser()).is_dir():
            config.targets[name] = target.changed(embed_model=str(folder))
    url = config.store.url
    if url and "://" not in url:
        return config.changed(store=config.store.changed(url=str(path.absolute().parent / Path(url).expanduser())))
    return config
