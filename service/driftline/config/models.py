"""An entry of the `models` section."""

from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from driftline.config.base import Count, Duration, Params, Section, Variable, problem

Api = Literal["openai", "azure", "anthropic", "responses"]

_AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")


class PriceConfig(Section):
    """US dollars for a million tokens. Without it, the price is the installed genai-prices' for the
    address and the reported name; nothing is fetched. At an unknown address only GPT, o-series, Claude,
    Gemini and Grok models get their vendor's price, since any other may be self-hosted. An unknown price
    is never 0: such calls are counted apart. Calls are priced at the standard rate, whatever their
    `service_tier`, so set it for another tier."""

    input: float = Field(ge=0)
    """Of the prompt."""
    output: float = Field(ge=0)
    """Also for tokens that show only in `total_tokens`, as Gemini's thinking does."""
    cache_read: float | None = Field(None, ge=0)
    """By default `input`."""
    cache_write: float | None = Field(None, ge=0)
    """By default `input`."""


class BudgetConfig(Section):
    """It is for one model in one data folder, survives a restart, and starts again at 00:00 UTC. Past it,
    samples are unscored as `budget_spent`, and runs on anchors and eval sets wait for the next day.

    Every request that may be billed counts, retries and probes too; one that got an error status doesn't. A
    call that times out or reports no tokens is charged a token for every 4 bytes. Spending is written 1%
    ahead, so a crash can waste that much.
    """

    calls_per_day: Count | None = None
    """An exact limit."""
    usd_per_day: float | None = Field(None, gt=0)
    """Calls in flight can pass it. It needs a known price."""


class PinConfig(Section):
    """A pin shows when another model answers to the name of a control or a judge. `pin: false` switches it
    off."""

    probes: bool = True
    """Whether to ask it six fixed questions, besides reading the name in its replies."""
    every: Duration = 6 * 3600.0
    """How often, and 30 seconds after each start."""


class ModelConfig(Section):
    """An endpoint that Driftline calls: as a control, as a judge, or to put anchors and eval sets to the
    served model. A change of `model` or `params` starts new series and a new pin; a change of address
    keeps both."""

    base_url: str
    """Such as `http://localhost:8000/v1`."""
    model: str = Field(min_length=1)
    """The name to ask for; on Azure, the deployment's."""
    api: Api | None = None
    """`openai` (`/chat/completions`), `responses` (`/responses`), `azure` (`/openai/v1/chat/completions`)
    or `anthropic` (`/v1/messages`). By default what the address implies, else `openai`."""
    api_version: str | None = Field(None, pattern=r"^[A-Za-z0-9._-]+$")
    """On Azure it selects `/openai/deployments/MODEL/chat/completions`. Anthropic's is `2023-06-01` unless
    set, because `2026-10-21` takes no `temperature`."""
    api_key_env: Variable | None = None
    """The variable that holds the key. Keys and error bodies never reach logs, metrics or the status."""
    params: Params = {}
    """Sent with every request, over production's own; `null` takes one away. No temperature is added."""
    structured_output: bool = True
    """Judges ask for their JSON by schema, unless the endpoint refuses that by name. Set `false` for one
    that answers nothing instead."""
    concurrency: Count = Field(8, le=512)
    """Calls at once, which hold at most 8 MiB of text together, or one larger text. One pin probe may run
    beside them."""
    timeout: Duration = 120.0
    """For the whole of one attempt, however slowly its bytes come."""
    retries: int = Field(3, ge=0, le=10)
    """Further attempts."""
    backlog: Count = 10_000
    """Jobs that may wait. Past it, the oldest are unscored as `shed`."""
    requests_per_minute: Count | None = None
    """Calls are spaced evenly, with no bursts."""
    tokens_per_minute: Count | None = None
    """Likewise. Tokens count both ways."""
    budget: BudgetConfig = BudgetConfig()
    price: PriceConfig | None = None
    pin: PinConfig | None = PinConfig()
    private_items: bool = True
    """With `false` it is refused any run on a private eval set. As a control it still answers the samples,
    from which candidates are picked."""

    @model_validator(mode="before")
    @classmethod
    def _api_from_path(cls, data: Any) -> Any:
        if isinstance(data, dict) and str(data.get("base_url")).rstrip("/ ").endswith("/responses"):
            return {"api": "responses"} | data
        return data

    @field_validator("base_url")
    @classmethod
    def _web_address(cls, value: str) -> str:
        parts = urlsplit(value := value.strip())
        bad_character = " " in value or not value.isprintable()
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or bad_character:
            raise problem("expected a URL such as http://localhost:8000/v1")
        if parts.username or parts.password:
            raise problem("a URL must hold no password; name a variable in api_key_env")
        if "?" in value or "#" in value:
            raise problem("a URL must hold no '?' or '#'; see api_version and api_key_env")
        return (
            value.rstrip("/")
            .removesuffix("/chat/completions")
            .removesuffix("/messages")
            .removesuffix("/responses")
        )

    @field_validator("api_version", mode="before")
    @classmethod
    def _date_as_text(cls, value: object) -> object:
        return value and str(value)

    @field_validator("pin", mode="before")
    @classmethod
    def _switch(cls, value: object) -> object:
        if value is False or value == "off":
            return None
        return {} if value is True or value is None else value

    @model_validator(mode="after")
    def _version_fits(self) -> Self:
        if self.api_version and self.dialect in ("openai", "responses"):
            raise problem("this needs `api: azure` or `api: anthropic`", "api_version")
        if self.dialect == "azure" and "/deployments/" in self.base_url and not self.api_version:
            raise problem("a deployment's URL needs an api_version, such as 2024-10-21", "base_url")
        return self

    @property
    def dialect(self) -> Api:
        """`api`, or else what the address implies."""
        if self.api:
            return self.api
        parts = urlsplit(self.base_url)
        host = parts.hostname or ""
        if host == "api.anthropic.com" or parts.path.removesuffix("/v1").endswith("/anthropic"):
            return "anthropic"
        return "azure" if host.endswith(_AZURE_HOSTS) else "openai"

    @property
    def is_on_azure(self) -> bool:
        on_its_host = (urlsplit(self.base_url).hostname or "").endswith(_AZURE_HOSTS)
        return self.dialect == "azure" or (self.dialect == "responses" and on_its_host)

    @property
    def may_store(self) -> bool:
        """Whether the provider is known to keep a call unless it is told not to."""
        host = urlsplit(self.base_url).hostname or ""
        return self.dialect in ("responses", "azure") or host.endswith(".openai.com")

    def identity(self) -> object:
        """What decides the answers. The address is left out, so that moving a server keeps its series."""
        return {"model": self.model, "params": self.params}
