"""An entry of the `notify` section."""

from collections.abc import Sequence
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from driftline.config.base import Duration, Name, OneOrMany, Section, Variable, problem


class ReceiverConfig(Section):
    """Who is told of incidents. It has one of `webhook`, `webhook_env` and `apprise_env`."""

    webhook: str | None = Field(None, repr=False, description="The URL that messages are posted to.")
    webhook_env: Variable | None = Field(None, description="The variable that holds a webhook's URL.")
    secret_env: Variable | None = Field(None, description="The variable whose secret signs a webhook.")
    apprise_env: Variable | None = Field(None, description="The variable that holds an Apprise URL.")
    severity: Literal["ticket", "page"] = Field("ticket", description="The least that it is told of.")
    updates: bool = Field(False, description="Also tell of a new cause or place, and of a lower severity.")
    benchmarks: OneOrMany[str] | None = Field(None, description="Only these benchmarks' incidents.")
    name: Name | None = Field(None, description="Its name in the status, the log and the metrics.")
    timeout: Duration = Field(15.0, description="How long one attempt may take.")

    @field_validator("webhook")
    @classmethod
    def _web_address(cls, value: str | None) -> str | None:
        if value is not None and not is_web_address(value := value.strip()):
            raise problem("expected a URL such as https://example.org/hook; a variable goes in webhook_env")
        return value

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if len([given for given in (self.webhook, self.webhook_env, self.apprise_env) if given]) != 1:
            raise problem("give exactly one of webhook, webhook_env and apprise_env")
        if self.apprise_env and self.secret_env:
            raise problem("only a webhook is signed", "secret_env")
        if self.benchmarks is not None and not self.benchmarks:
            raise problem("this names no benchmark; leave it out for all", "benchmarks")
        return self


def names_of(receivers: Sequence[ReceiverConfig]) -> list[str]:
    """One without a name is called after its place, since any part of a URL may be a secret."""
    return [
        receiver.name or f"{'apprise' if receiver.apprise_env else 'webhook'}-{place}"
        for place, receiver in enumerate(receivers, 1)
    ]


def is_web_address(text: str) -> bool:
    try:
        parts = urlsplit(text)
        whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # its message quotes the URL
        return False
    return whole and text.isprintable() and " " not in text
