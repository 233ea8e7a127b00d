"""The `kafka` section."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, field_validator

from driftline.config.base import OneOrMany, Section, Variable, problem

Topic = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class TlsConfig(Section):
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password_env: Variable | None = None
    check_hostname: bool = True


class SaslConfig(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    username: str
    password_env: Variable


class KafkaConfig(Section):
    bootstrap_servers: OneOrMany[str] = Field(["localhost:9092"], min_length=1)
    topics: OneOrMany[Topic] = Field(["llm-traces"], min_length=1)
    group: str = Field("driftline", min_length=1)
    samples_topic: Topic = "driftline-samples"
    tls: TlsConfig | None = None
    sasl: SaslConfig | None = None

    @field_validator("tls", mode="before")
    @classmethod
    def _switch(cls, value: object) -> object:
        # A bare `tls:` must not quietly mean plain text.
        return None if value is False else {} if value is True or value is None else value

    @field_validator("bootstrap_servers")
    @classmethod
    def _addresses(cls, entries: list[str]) -> list[str]:
        servers = [server.strip() for entry in entries for server in entry.split(",")]
        for server in servers:
            host, _, port = server.rpartition(":")
            if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
                raise problem("expected host:port, such as localhost:9092")
        return servers
