"""The receivers of notifications."""

import time
from collections.abc import Iterator, Mapping

from driftline.cli.checks.finding import Finding
from driftline.config import Config
from driftline.config.notify import names_of
from driftline.errors import ConfigError
from driftline.notify.message import trial_message
from driftline.notify.receivers import DEFAULT_PAGES_URL, pages_url_of, senders_of

_FIX_SETTINGS = "put it right here, and where the service runs"
_FIX_WEBHOOK = "check its URL, and that the receiver has the same secret and answers with 2xx"


def check_receivers(config: Config, environ: Mapping[str, str], *, send: bool) -> Iterator[Finding]:
    """A test may wake somebody, so none goes out unless `send`."""
    if send and not config.notify:
        yield Finding("failed", "notify", "there is no receiver to test", "add one under notify")
    for name, entry in zip(names_of(config.notify), config.notify, strict=True):
        subject = f"receiver {name}"
        try:
            senders, pages_url = senders_of(name, entry, environ), pages_url_of(environ) or DEFAULT_PAGES_URL
        except ConfigError as error:
            yield Finding("failed", subject, str(error).removeprefix(f"notify: {name}: "), _FIX_SETTINGS)
            continue
        if not (entry.apprise_env or entry.secret_env):
            yield Finding("warning", subject, "its messages are not signed", "name a secret in secret_env")
        message = trial_message(time.time())
        if not send:
            yield Finding("ok", subject, "its settings are whole; --notify sends it a test")
            continue
        fix = (
            f'see why with: apprise -vv -b test "${entry.apprise_env}"' if entry.apprise_env else _FIX_WEBHOOK
        )
        for label, sender in senders.items():
            if failure := sender(message, message.link(pages_url)):
                yield Finding("failed", f"receiver {label}", failure.reason, fix)
            else:
                yield Finding("ok", f"receiver {label}", "it took a test message")
