"""kafka-python's connection settings, from the config and the environment."""

import re
import ssl
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

from kafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailedError
from kafka.net import KafkaConnectionManager, NetworkSelector

from driftline.config import KafkaConfig
from driftline.config.base import secret
from driftline.config.kafka import TlsConfig
from driftline.errors import ConfigError

SIGN_IN_MS = 3000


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


def sign_in(settings: Mapping[str, Any]) -> None:
    """Connect to one broker, or raise the most telling failure. Call it before making a client.

    A client's own first connection hides each failure, even a wrong password, behind a timeout, and then
    leaves its thread running.
    """
    failures: list[Exception] = []
    with (
        closing(NetworkSelector()) as network,
        closing(KafkaConnectionManager(network, **settings)) as manager,
    ):

        async def connect(node: str) -> None:
            connection = manager.get_connection(node, SIGN_IN_MS, refresh_metadata_on_err=False)
            try:
                await manager.wait_for(connection.init_future, SIGN_IN_MS)
            except KafkaConnectionError:
                # A broker refuses and hangs up. A client that reads both at once drops the refusal.
                if connection.sasl_enabled and connection.broker_version_data:
                    raise SaslAuthenticationFailedError from None
                raise

        for broker in manager.cluster.bootstrap_brokers():
            try:
                network.run(connect, broker.node_id)
                return
            except KafkaError as error:
                failures.append(error)
    raise min(failures, key=lambda error: diagnose(error) is _NO_ANSWER)


class Fault(NamedTuple):
    """Why the broker can't be used, in words that hold no record and no secret."""

    what: str
    fix: str


_LISTENER = "check that kafka.tls and kafka.sasl are what the listener on this port wants"
_NO_ANSWER = Fault(
    "no broker answers",
    "check kafka.bootstrap_servers, and that the brokers' advertised.listeners can be reached from here; "
    "a listener that wants kafka.sasl is silent without it",
)
# The first whose pattern is in the error's type or text.
_FAULTS = {
    "UnsupportedSaslMechanism": Fault(
        "the broker doesn't offer this SASL mechanism", "change kafka.sasl.mechanism"
    ),
    "IllegalSaslState": Fault("this listener takes no SASL", _LISTENER),
    "Authentication": Fault(
        "the broker refused the user name or password",
        "check kafka.sasl.username, the variable that password_env names, and the mechanism",
    ),
    "TopicAuthorization": Fault("the broker denies access to a topic", "allow this user to Read each topic"),
    "GroupAuthorization": Fault(
        "the broker denies access to the group", "allow this user to Read kafka.group"
    ),
    "Authorization": Fault("the broker denies access", "look at this user's ACLs"),
    "(Hostname|IP address) mismatch": Fault(
        "the broker's certificate is for another host",
        "in kafka.bootstrap_servers, use a name that the certificate holds",
    ),
    "certificate has expired": Fault("the broker's certificate has expired", "renew it"),
    "CERTIFICATE_VERIFY_FAILED": Fault(
        "the broker's certificate is not trusted", "name its authority's certificate in kafka.tls.ca_file"
    ),
    "CERTIFICATE_REQUIRED|BAD_CERTIFICATE": Fault(
        "the broker wants a client certificate that it trusts", "set kafka.tls.cert_file and key_file"
    ),
    "Handshake failed": Fault("the TLS handshake failed", _LISTENER),
    "DNS Resolution": Fault("the broker's host name is not known", "check kafka.bootstrap_servers"),
    "InvalidReceive|Invalid frame|disconnected|reset by peer": Fault("the broker hung up", _LISTENER),
    "Timeout|Connection": _NO_ANSWER,
}


def diagnose(error: Exception) -> Fault:
    kind = type(error).__name__
    known = (fault for pattern, fault in _FAULTS.items() if re.search(pattern, f"{kind} {error}"))
    return next(known, Fault(kind, "check that kafka.bootstrap_servers names brokers, and read their logs"))


def explain(error: Exception) -> str:
    return diagnose(error).what
