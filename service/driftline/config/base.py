"""What the sections of the config share."""

import difflib
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from driftline.errors import ConfigError

T = TypeVar("T")

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def problem(message: str, *path: str | int) -> PydanticCustomError:
    """An error about the key at `path`, below the section that raises it."""
    return PydanticCustomError("config", "{message}", {"message": message, "path": path})


def nearest(word: str, known: Iterable[str]) -> str:
    known = list(known)
    if not known:
        return "none is defined"
    return f"the nearest is '{difflib.get_close_matches(word, known, 1, 0)[0]}' (known: {', '.join(known)})"


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def secret(environ: Mapping[str, str], variable: str, key: str) -> str:
    """The value of the environment variable that the config names at `key`."""
    if value := environ.get(variable, "").strip():
        return value
    raise ConfigError(f"{key}: the environment variable {variable} is not set")


def _seconds(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise problem("expected a duration such as 30s, 15m, 24h or 45d")
    if not isinstance(value, str):
        raise problem(f"a duration needs a unit, such as {value}s or {value}d")
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])", value.strip()):
        return float(match[1]) * _UNITS[match[2]]
    raise problem("expected a duration such as 30s, 15m, 24h or 45d")


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w .:+@-]{0,63}", value):
        raise problem("a name is 1 to 64 letters, digits, spaces and . : + @ - _, and starts with no sign")
    return value


def _variable(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
        raise problem("expected the name of an environment variable, not its value")
    return value


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Name = Annotated[str, AfterValidator(_name)]
Variable = Annotated[str, AfterValidator(_variable)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0, strict=True)]
OneOrMany = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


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
