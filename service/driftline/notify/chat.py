"""Sends messages in words through Apprise: to Slack, Teams, e-mail, PagerDuty and others."""

import logging
from typing import Any

import apprise

from driftline.notify.message import Message
from driftline.notify.sending import Failure

# These quote URLs and replies, in which the secret may stand.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

_TYPES = {"page": apprise.NotifyType.FAILURE, "ticket": apprise.NotifyType.WARNING}


def chats_of(url: str, timeout: float) -> list["Chat"]:
    """One for each of its addresses, since Apprise doesn't say which failed, and all would get each retry.

    Raises ValueError, with words that quote nothing, unless `url` is one URL that Apprise can use.
    """
    asset = apprise.AppriseAsset(app_id="Driftline", app_desc="Driftline", service_timeout=timeout)
    whole = apprise.Apprise(asset=asset)
    if not whole.add(url):
        raise ValueError("is not a URL that Apprise can use")
    if len(whole) > 1:
        raise ValueError("holds several URLs; give each its own variable and entry")
    service: Any = whole[0]
    # Apprise's own spelling lists each address apart, but cuts a login at its @.
    targets = sorted((service.parse_url(service.url()) or {}).get("targets") or ())
    if len(service) < 2:
        return [Chat(whole, "".join(targets))]
    fields = service.parse_url(url.strip().replace("/#", "/%23")) or {}  # a channel's # begins no fragment
    parts: list[Any] = [apprise.Apprise(asset=asset) for _ in targets]
    added = all(part.add(fields | {"targets": [one]}) for part, one in zip(parts, targets, strict=True))
    alike = added and all((len(part[0]), part[0].url_id()) == (1, service.url_id()) for part in parts)
    is_split = alike and len(parts) == len(service)
    return list(map(Chat, parts, targets)) if is_split else [Chat(whole)]


class Chat:
    """`address` is the one that it sends to, if the URL lists any. It may be a secret."""

    def __init__(self, services: apprise.Apprise, address: str = "") -> None:
        self._apprise, self.address = services, address

    def __call__(self, message: Message, link: str) -> Failure | None:
        closed = message.event == "closed"
        result = self._apprise.notify(
            f"{_opening(message)}{message.incident.summary}\n\n{link}",
            _title(message),
            apprise.NotifyType.SUCCESS if closed else _TYPES.get(message.incident.severity, "info"),
            apprise.NotifyFormat.TEXT,
        )
        return None if result else Failure("Apprise could not deliver to it")


def _title(message: Message) -> str:
    """The same for all of an incident's messages: mail is threaded by it, and PagerDuty resolves by it."""
    incident = message.incident
    if message.event == "test":
        return "Driftline test"
    return f"Driftline incident {incident.id} in {incident.benchmark}"


def _opening(message: Message) -> str:
    incident = message.incident
    return {
        "opened": f"Opened as a {incident.severity}. ",
        "escalated": f"Escalated to a {incident.severity}. ",
        "updated": f"Updated; its severity is {incident.severity}. ",
        "closed": f"Closed: {incident.closed_by}. ",
    }.get(message.event, "")
