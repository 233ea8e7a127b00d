"""kafka-python's connection settings, from the config and the environment."""

import ssl
from collections.abc import Mapping
from typing import Any

from driftline.config import KafkaConfig
from driftline.config.base import secret
from driftline.config.kafka import TlsConfig
from driftline.errors import ConfigError


def connection_settings(config: KafkaConfig, environ: Mapping[str, str]) -> dict[str, Any]:
    """What a consumer, a producer and an admin client have in common."""
    transport = "SSL" if config.tls else "PLAINTEXT"
    settings: dict[str, Any] = {
        "bootstrap_servers": config.bootstrap_servers,
        "client_id": "driftline",
        "security_protocol": f"SASL_{transport}" if config.sasl else transport,
        "bootstrap_timeout_ms": 3000,
        "reconnect_backoff_max_ms": 5000,
    }
    if config.tls:
        settings["ssl_context"] = _tls_context(config.tls, environ)
        settings["ssl_check_hostname"] = config.tls.check_hostname
    if config.sasl:
        settings["sasl_mechanism"] = config.sasl.mechanism
        settings["sasl_plain_username"] = config.sasl.username
        settings["sasl_plain_password"] = secret(environ, config.sasl.password_env, "kafka.sasl.password_env")
    return settings


def _tls_context(tls: TlsConfig, environ: Mapping[str, str]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except OSError as error:
        raise ConfigError(f"kafka.tls.ca_file: can't load {tls.ca_file}: {error.strerror}") from None
    context.check_hostname = tls.check_hostname
    if tls.cert_file:
        variable = tls.key_password_env
        password = secret(environ, variable, "kafka.tls.key_password_env") if variable else ""
        try:
            context.load_cert_chain(tls.cert_file, tls.key_file, password)
        except OSError as error:
            raise ConfigError(f"kafka.tls.cert_file: can't load it and its key: {error.strerror}") from None
    return context


def explain(error: Exception) -> str:
    """Why the broker can't be used, in words that hold no record and no secret."""
    kind = type(error).__name__
    if "Authentication" in kind:
        return "the broker refused the user name or password"
    if "Authorization" in kind:
        return f"the broker denies access ({kind})"
    return "no broker answers" if "Timeout" in kind or "Connection" in kind else kind
