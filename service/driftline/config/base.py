"""What the sections of the config share."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from driftline.errors import ConfigError
from driftline_evaluators.settings import Count as Count
from driftline_evaluators.settings import Duration as Duration
from driftline_evaluators.settings import OneOrMany as OneOrMany
from driftline_evaluators.settings import Share as Share
from driftline_evaluators.settings import nearest as nearest


def problem(message: str, *path: str | int) -> PydanticCustomError:
    """An error about the key at `path`, below the section that raises it."""
    return PydanticCustomError("config", "{message}", {"message": message, "path": path})


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def secret(environ: Mapping[str, str], variable: str, key: str) -> str:
    """The value of the environment variable that the config names at `key`."""
    if value := environ.get(variable, "").strip():
        return value
    if not re.fullmatch(r"[A-Z][A-Z\d_]*|[a-z][a-z_]*", variable):  # it may be the secret itself
        raise ConfigError(f"{key}: no such environment variable is set; give its name, not its value")
    raise ConfigError(f"{key}: the environment variable {variable} is not set")


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w .:+@-]{0,63}", value):
        raise problem("a name is 1 to 64 letters, digits, spaces and . : + @ - _, and starts with no sign")
    return value


def _variable(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
        raise problem("expected the name of an environment variable, not its value")
    return value


def _params(params: dict[str, Any]) -> dict[str, Any]:
    for key in ("model", "messages", "stream"):
        if key in params:
            raise problem("Driftline sets this itself", key)
    return params


Params = Annotated[dict[str, Any], AfterValidator(_params)]
Name = Annotated[str, AfterValidator(_name)]
Variable = Annotated[str, AfterValidator(_variable)]


class Section(BaseModel):
    """A mapping with known keys. One that is left empty takes its defaults."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if isinstance(data, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise problem(f"unknown key; {nearest(str(key), known)}", key)
        return data
