"""One HTTP exchange, under a deadline."""

import asyncio
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from anyio.from_thread import BlockingPortal

from driftline.models.failures import STOPPED, UNREACHABLE, CallError, from_status

MAX_REPLY_BYTES = 16 * 2**20


def new_client(transport: httpx.AsyncBaseTransport | None, tls: ssl.SSLContext) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        transport=transport,
        verify=tls,
        timeout=httpx.Timeout(None, connect=10),
        # No cookie is kept: one that fits no header would fail every later call.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"response": [_refuse_redirect]},
    )


async def _refuse_redirect(response: httpx.Response) -> None:
    """Following one would hand the key to another address. This runs before httpx parses that address."""
    if response.is_redirect:
        raise CallError("not_found")


class Line:
    """The requests run on an event loop, because only there can a whole call be given a deadline or be
    cancelled: httpx's own timeouts start again at each read."""

    def __init__(
        self,
        url: str,
        headers: dict[str, str],
        timeout: float,
        portal: BlockingPortal,
        new_client: Callable[[], httpx.AsyncClient],
    ) -> None:
        self._url, self._timeout = httpx.URL(url), timeout
        self._headers = {"content-type": "application/json"} | headers
        # The portal's own `call` has the two threads wake each other twice as often.
        self._loop, self._new_client = portal.call(asyncio.get_running_loop), new_client
        self._stopped, self._starting = False, threading.Lock()
        # A client for each call in flight: httpx's pool takes quadratic time in its connections.
        self._idle_clients: list[httpx.AsyncClient] = []
        self._in_flight = 0
        self._silent_since: float | None = None

    @property
    def silent_s(self) -> float:
        """For how long calls have gone without any response. One that times out doesn't end that."""
        since = self._silent_since
        return time.monotonic() - since if self._in_flight and since is not None else 0.0

    def post(self, body: bytes) -> tuple[bytes, float]:
        """The body of a 200, and the seconds that it took. Anything else raises CallError."""
        try:
            with self._starting:
                if self._stopped:
                    raise CallError(STOPPED)
                exchange = asyncio.run_coroutine_threadsafe(self._post(body), self._loop)
            return exchange.result()
        except (CancelledError, RuntimeError):
            raise CallError(STOPPED) from None

    def stop(self) -> None:
        """Call it before the loop ends. The loop cancels what has begun, and would never answer the rest."""
        with self._starting:
            self._stopped = True

    async def close(self) -> None:
        while self._idle_clients:
            await self._idle_clients.pop().aclose()

    async def _post(self, body: bytes) -> tuple[bytes, float]:
        client = self._idle_clients.pop() if self._idle_clients else self._new_client()
        started, content = time.monotonic(), bytearray()
        self._in_flight, self._silent_since = self._in_flight + 1, self._silent_since or started
        try:
            async with (
                asyncio.timeout(self._timeout),
                client.stream("POST", self._url, content=body, headers=self._headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise CallError("invalid_reply", final=True)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise CallError(UNREACHABLE) from None
        except (TimeoutError, httpx.TimeoutException):
            raise CallError("timeout") from None
        except (httpx.HTTPError, OSError):
            raise CallError("connection_lost") from None
        finally:
            self._idle_clients.append(client)
            self._in_flight -= 1
            if time.monotonic() - started < self._timeout:
                self._silent_since = time.monotonic() if self._in_flight else None
        # Its stream points back at it, which would keep the prompt in memory until a garbage collection.
        response.stream = httpx.ByteStream(b"")
        if response.status_code != 200:
            raise from_status(response.status_code, response.headers, bytes(content))
        return bytes(content), time.monotonic() - started
