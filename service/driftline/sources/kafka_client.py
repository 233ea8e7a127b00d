"""kafka-python's connection settings, from the config and the environment."""

import importlib
import re
import ssl
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from kafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailedError
from kafka.net import KafkaConnectionManager, NetworkSelector

from driftline.config import KafkaConfig
from driftline.config.base import secret
from driftline.config.kafka import SaslConfig, TlsConfig
from driftline.errors import ConfigError
from driftline.sources.kafka_internals import CreatesNoTopic
from driftline.sources.kafka_oauth import TokenError, Tokens

SIGN_IN_MS = 3000
_LIBRARIES = {"AWS_MSK_IAM": ("botocore", "msk"), "GSSAPI": ("gssapi", "kerberos")}


def connection_settings(config: KafkaConfig, environ: Mapping[str, str]) -> dict[str, Any]:
    """What a consumer, a producer and an admin client have in common."""
    transport = "SSL" if config.tls else "PLAINTEXT"
    settings: dict[str, Any] = {
        "bootstrap_servers": config.bootstrap_servers,
        "client_id": "driftline",
        "kafka_client": CreatesNoTopic,
        "security_protocol": f"SASL_{transport}" if config.sasl else transport,
        "bootstrap_timeout_ms": 3000,
        "reconnect_backoff_max_ms": 5000,
        # Event Hubs drops a connection after four idle minutes, and doesn't say so.
        "connections_max_idle_ms": 180_000,
        "metadata_max_age_ms": 10_000,  # how soon a new topic or partition is noticed
    }
    if config.tls:
        settings["ssl_context"] = _tls_context(config.tls, environ)
        settings["ssl_check_hostname"] = config.tls.check_hostname
    if config.sasl:
        settings |= {"sasl_mechanism": config.sasl.mechanism, **_sasl_settings(config.sasl, environ)}
    return settings


def _sasl_settings(sasl: SaslConfig, environ: Mapping[str, str]) -> dict[str, Any]:
    if sasl.password_env:
        password = secret(environ, sasl.password_env, "kafka.sasl.password_env")
        return {"sasl_plain_username": sasl.username, "sasl_plain_password": password}
    if sasl.client_secret_env:
        client_secret = secret(environ, sasl.client_secret_env, "kafka.sasl.client_secret_env")
        tls = _trusting(sasl.token_ca_file, "kafka.sasl.token_ca_file")
        return {"sasl_oauth_token_provider": Tokens(sasl, client_secret, tls)}
    library, extra = _LIBRARIES[sasl.mechanism]
    try:
        importlib.import_module(library)
    except ImportError:
        raise ConfigError(
            f"kafka.sasl.mechanism: {sasl.mechanism} needs {library}; pip install 'driftline[{extra}]'"
        ) from None
    return {"sasl_kerberos_service_name": sasl.service_name}


def _trusting(ca_file: Path | None, key: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ConfigError(f"{key}: can't load {ca_file}: {error.strerror}") from None


def _tls_context(tls: TlsConfig, environ: Mapping[str, str]) -> ssl.SSLContext:
    context = _trusting(tls.ca_file, "kafka.tls.ca_file")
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
    if tokens := settings.get("sasl_oauth_token_provider"):
        tokens.token(doubted=True)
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
            except Exception as error:  # whatever the mechanism's own library raises
                failures.append(KafkaError(type(error).__module__, type(error).__name__, str(error)))
    failure = min(failures, key=lambda error: diagnose(error) is _NO_ANSWER)
    if isinstance(failure, SaslAuthenticationFailedError):
        raise SaslAuthenticationFailedError(settings["sasl_mechanism"])
    raise failure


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
    "Authentication.*OAUTHBEARER": Fault(
        "the broker refused the token",
        "check kafka.sasl.scope, audience and extensions, and that the broker trusts the token's issuer",
    ),
    "Authentication.*AWS_MSK_IAM": Fault(
        "the broker refused the AWS credentials", "allow this role kafka-cluster:Connect on the cluster"
    ),
    "Authentication.*GSSAPI": Fault(
        "the broker refused the Kerberos ticket", "check kafka.sasl.service_name, and both machines' clocks"
    ),
    "gssapi": Fault(
        "Kerberos gives no ticket for the broker",
        "name a keytab in KRB5_CLIENT_KTNAME; check krb5.conf, service_name and the broker's host name",
    ),
    "botocore|get_frozen_credentials": Fault(
        "no AWS credentials can be had", "give the pod or machine an IAM role, or set AWS_PROFILE"
    ),
    "AWS_DEFAULT_REGION": Fault("the AWS region is not known", "set AWS_DEFAULT_REGION"),
    "Authentication": Fault(
        "the broker refused the user name or password",
        "check kafka.sasl.username, the variable that password_env names, and the mechanism",
    ),
    "TopicAuthorization": Fault("the broker denies access to a topic", "allow this user to Read each topic"),
    "GroupAuthorization": Fault(
        "the broker denies access to the group", "allow this user to Read kafka.group"
    ),
    "Authorization": Fault("the broker denies access", "look at this user's ACLs"),
    "CoordinatorNotAvailable": Fault(
        "the group has no coordinator", "see that every partition of __consumer_offsets has a leader"
    ),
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
    if isinstance(error, TokenError):
        return Fault(
            error.args[0], "check kafka.sasl.token_url, client_id, client_secret_env and token_ca_file"
        )
    kind = type(error).__name__
    known = (fault for pattern, fault in _FAULTS.items() if re.search(pattern, f"{kind} {error}"))
    return next(known, Fault(kind, "check that kafka.bootstrap_servers names brokers, and read their logs"))


def explain(error: Exception) -> str:
    return diagnose(error).what
