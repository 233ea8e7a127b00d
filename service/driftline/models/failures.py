"""What a failed call means: whether to try again, and when."""

import math
import time
from email.utils import parsedate_to_datetime

import httpx

from driftline_evaluators import ModelError

UNREACHABLE = "unreachable"

OUTAGES = frozenset({UNREACHABLE, "timeout", "connection_lost", "rate_limited", "unavailable"})
"""Reasons that say the endpoint is away. Any other may be the fault of the one request."""

RETRIED = OUTAGES | {"server_error", "invalid_reply"}

_BY_STATUS = {
    **dict.fromkeys((502, 503, 504, 529), "unavailable"),
    **dict.fromkeys((401, 403), "unauthorized"),
    402: "quota",
    404: "not_found",
    408: "timeout",
    409: "server_error",
    429: "rate_limited",
}


class CallError(ModelError):
    """`wait` is how many seconds the endpoint asked to be left alone."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


def from_status(status: int, headers: httpx.Headers, body: bytes) -> CallError:
    if status == 429 and b"insufficient_quota" in body:
        return CallError("quota")
    reason = _BY_STATUS.get(status, "server_error" if status >= 500 else "bad_request")
    return CallError(reason, _asked_wait(headers))


def _asked_wait(headers: httpx.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers[name]) * unit
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    try:
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    except (KeyError, ValueError):
        return None
