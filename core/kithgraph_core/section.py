"""The base of every table in `kithgraph.toml`."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from kithgraph_core.errors import ConfigError, near_miss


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
        """Validates `given`. A mistake raises a one-line `ConfigError` that starts with `source`."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(part for part in first["loc"] if isinstance(part, str) and "[" not in part)
            reason = first["msg"].removeprefix("Value error, ")
            if first["type"] != "value_error":
                reason = f"{reason[0].lower()}{reason[1:]}, not {first['input']!r}."
            raise ConfigError(": ".join(filter(None, (source, place, reason)))) from None

    def updated(self, given: dict[str, Any]) -> Self:
        """Gives a copy with the user's `given` settings, after validating them."""
        return self.checked(self.model_dump() | given, "")

    def changed(self, **values: Any) -> Self:
        """Gives a copy with `values`, without validating them."""
        return self.model_copy(update=values)
