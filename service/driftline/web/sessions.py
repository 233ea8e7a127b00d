"""A browser's sign-in: a cookie that the token signs, so it outlasts a restart and ends with the token."""

import hmac
import secrets
import time

from starlette.datastructures import Headers
from starlette.requests import cookie_parser

from driftline.clock import DAY, Clock

COOKIE = "driftline_session"
LIFETIME_S = int(7 * DAY)


class Sessions:
    def __init__(self, token: bytes, clock: Clock = time.time) -> None:
        self._token, self._clock = token, clock
        self.needed = bool(token)
        self._ended: set[str] = set()

    def begin(self, token: str) -> str | None:
        """The cookie's value, if `token` is right."""
        if not self._token or not hmac.compare_digest(token.strip().encode(), self._token):
            return None
        return self._signed(f"{int(self._clock()) + LIFETIME_S}.{secrets.token_hex(16)}")

    def of(self, headers: Headers) -> str | None:
        """The request's session, if it holds."""
        value = cookie_parser("; ".join(headers.getlist("cookie"))).get(COOKIE, "")
        expected = self._signed(value.rpartition(".")[0])
        if not self._token or not hmac.compare_digest(value.encode(), expected.encode()):
            return None
        return value if value not in self._ended and self._clock() < int(value.partition(".")[0]) else None

    def end(self, headers: Headers) -> None:
        if session := self.of(headers):
            self._ended.add(session)

    def _signed(self, claim: str) -> str:
        return f"{claim}.{hmac.digest(self._token, f'session {claim}'.encode(), 'sha256').hex()}"
