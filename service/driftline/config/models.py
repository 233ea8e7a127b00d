"""An entry of the `models` section."""

from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from driftline.config.base import Count, Duration, Section, Variable, problem


class ModelConfig(Section):
    base_url: str
    model: str = Field(min_length=1)
    api_key_env: Variable | None = None
    params: dict[str, Any] = {}
    concurrency: Count = Field(8, le=512)
    timeout: Duration = 120.0
    retries: int = Field(3, ge=0, le=10)
    backlog: Count = 10_000

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, value: str) -> str:
        parts = urlsplit(value)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise problem("expected a URL such as http://localhost:8000/v1")
        if parts.username or parts.password:
            raise problem("a URL must hold no password; name a variable in api_key_env")
        return value.rstrip("/")

    @field_validator("params")
    @classmethod
    def _not_ours(cls, params: dict[str, Any]) -> dict[str, Any]:
        for key in ("model", "messages", "stream"):
            if key in params:
                raise problem("Driftline sets this itself", key)
        return params

    def identity(self) -> object:
        """What decides the answers. The address is left out, so that moving a server keeps its series."""
        return {"model": self.model, "params": self.params}
