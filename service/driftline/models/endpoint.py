"""One model behind one URL."""

import asyncio
import logging
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import msgspec
import tenacity
from anyio.from_thread import BlockingPortal

from driftline.config import ModelConfig
from driftline.models import openai
from driftline.models.failures import OUTAGES, RETRIED, UNREACHABLE, CallError, from_status
from driftline_evaluators import Answer, Message, ModelError

log = logging.getLogger(__name__)

STOPPED = "stopped"
DOWN_AFTER = 5  # failed calls in a row
LONGEST_WAIT_S = 120.0
MAX_REPLY_BYTES = 16 * 2**20
LATENCY_BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0)


@dataclass
class Activity:
    """Since the process started. `calls` is by outcome: `ok`, or the reason of the failure."""

    calls: Counter[str] = field(default_factory=lambda: Counter(ok=0))
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0
    buckets: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))


class Endpoint:
    """Blocking calls, at most `concurrency` at once, from any number of threads.

    The requests run on an event loop, because only there can a whole call be given a deadline or be
    cancelled: httpx's own timeouts start again at each read.
    """

    def __init__(
        self,
        name: str,
        config: ModelConfig,
        api_key: str | None,
        portal: BlockingPortal,
        new_client: Callable[[], httpx.AsyncClient],
    ) -> None:
        self.name, self.config = name, config
        self.activity = Activity()
        self.last_failure: str | None = None
        self._failures = 0
        self._headers = {"content-type": "application/json"}
        if api_key:
            self._headers["authorization"] = f"Bearer {api_key}"
        self._portal, self._new_client = portal, new_client
        self._turns = threading.Condition()
        self._free, self._urgent = config.concurrency, 0
        # A client for each call in flight: httpx's pool takes quadratic time in its connections.
        self._idle_clients: list[httpx.AsyncClient] = []

    @property
    def up(self) -> bool:
        return self._failures < DOWN_AFTER and self.last_failure != UNREACHABLE

    def is_away(self, reason: str) -> bool:
        """Whether a call that failed for `reason` met an outage, and so is worth making again later."""
        return reason in OUTAGES and not self.up

    def ask(self, messages: Sequence[Message], tools: Sequence[Any] = (), *, urgent: bool = False) -> Answer:
        """Return the answer, or raise ModelError. Urgent calls go ahead of all that are waiting."""
        body = msgspec.json.encode(openai.request(self.config, messages, tools))
        with self._turn(urgent):
            try:
                return self._portal.call(self._call, body)
            except (CancelledError, RuntimeError):
                raise ModelError(STOPPED) from None

    async def close(self) -> None:
        while self._idle_clients:
            await self._idle_clients.pop().aclose()

    @contextmanager
    def _turn(self, urgent: bool) -> Iterator[None]:
        with self._turns:
            self._urgent += urgent
            self._turns.wait_for(lambda: self._free > 0 and (urgent or not self._urgent))
            self._urgent -= urgent
            self._free -= 1
            self._turns.notify_all()
        try:
            yield
        finally:
            with self._turns:
                self._free += 1
                self._turns.notify_all()

    async def _call(self, body: bytes) -> Answer:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, CallError) and e.reason in RETRIED),
            stop=tenacity.stop_after_attempt(1 + self.config.retries if self.up else 1),
            wait=_pause,
            reraise=True,
        )
        try:
            reply: openai.Reply = await retrying(self._attempt, body)
        except CallError as error:
            self._note(error.reason)
            raise
        self._note(None)
        seconds = reply.answer.latency_s or 0.0
        self.activity.input_tokens += reply.input_tokens
        self.activity.output_tokens += reply.output_tokens
        self.activity.seconds += seconds
        self.activity.buckets[bisect_left(LATENCY_BUCKETS, seconds)] += 1
        return reply.answer

    async def _attempt(self, body: bytes) -> openai.Reply:
        client = self._idle_clients.pop() if self._idle_clients else self._new_client()
        url, started, content = self.config.base_url + openai.PATH, time.monotonic(), bytearray()
        try:
            async with (
                asyncio.timeout(self.config.timeout),
                client.stream("POST", url, content=body, headers=self._headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise CallError("invalid_reply")
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise CallError(UNREACHABLE) from None
        except (TimeoutError, httpx.TimeoutException):
            raise CallError("timeout") from None
        except httpx.HTTPError:
            raise CallError("connection_lost") from None
        finally:
            self._idle_clients.append(client)
        if response.status_code != 200:
            raise from_status(response.status_code, response.headers, bytes(content))
        return openai.reply(bytes(content), time.monotonic() - started)

    def _note(self, failure: str | None) -> None:
        was_up = self.up
        self.activity.calls[failure or "ok"] += 1
        self._failures = self._failures + 1 if failure else 0
        self.last_failure = failure
        if was_up and not self.up:
            log.warning("model %s is down (%s) at %s", self.name, failure, self.config.base_url)
        elif self.up and not was_up:
            log.info("model %s is back", self.name)


_backoff = tenacity.wait_exponential(0.25, 8) + tenacity.wait_random(0, 0.25)


def _pause(state: tenacity.RetryCallState) -> float:
    asked: float | None = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return _backoff(state) if asked is None else min(asked, LONGEST_WAIT_S)
