"""One model behind one URL."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import httpx
import msgspec
import tenacity
from anyio.from_thread import BlockingPortal
from msgspec.structs import replace

from driftline.clock import Clock
from driftline.config import ModelConfig
from driftline.errors import StoreError
from driftline.models import anthropic, context, failures, openai, prices, replies, responses
from driftline.models.activity import Activity
from driftline.models.changes import Change, as_wanted, ignores_format
from driftline.models.dispatch import Queue
from driftline.models.failures import BUDGET_SPENT, PROMPT_CUT, STOPPED, UNREACHABLE, CallError, RefusedError
from driftline.models.habits import Habits
from driftline.models.limits import Budget, Pace
from driftline.models.line import Line
from driftline.models.replies import UNKNOWN, InvalidReplyError, Reply
from driftline.models.request import Json, Request, build
from driftline.traces.jsontext import parse_json
from driftline_evaluators import Answer, Message

log = logging.getLogger(__name__)

DOWN_AFTER = 5  # failed calls in a row
PAUSE_AFTER_S = 300.0
LONGEST_WAIT_S = 120.0
LONGEST_HOLD_S = 900.0


class _Api(Protocol):
    """A module that speaks one API."""

    def url(self, config: ModelConfig) -> str: ...

    def headers(self, config: ModelConfig, key: str | None) -> dict[str, str]: ...

    def changes(self, config: ModelConfig, request: Request) -> Iterator[Change]:
        """Those that the API's own definition calls for."""

    def body(self, config: ModelConfig, request: Request) -> dict[str, Any]: ...


_APIS: dict[str, _Api] = {"openai": openai, "azure": openai, "anthropic": anthropic, "responses": responses}


class Endpoint:
    """Blocking calls, at most `concurrency` at once, from any number of threads.

    The service's workers make theirs through `queue`.
    """

    def __init__(
        self,
        name: str,
        config: ModelConfig,
        api_key: str | None,
        portal: BlockingPortal,
        new_client: Callable[[], httpx.AsyncClient],
        clock: Clock,
    ) -> None:
        self.name, self.config = name, config
        self.activity = Activity()
        self.budget = Budget(name, config.budget, clock)
        self.last_failure: str | None = None
        self.queue = Queue(self, config.concurrency)
        self._api = _APIS[config.dialect]
        url, headers = self._api.url(config), self._api.headers(config, api_key)
        self.line = Line(url, headers, config.timeout, portal, new_client)
        self.habits = Habits(name, config)
        self._requests, self._tokens = Pace(config.requests_per_minute), Pace(config.tokens_per_minute)
        self._failures, self._failing_since, self._budget_noted = 0, 0.0, -1
        self._held_until, self._held_for_long = 0.0, False
        self._stopped, self._lock, self._turns = threading.Event(), threading.Lock(), threading.Condition()
        self._free, self._urgent = config.concurrency, 0

    @property
    def up(self) -> bool:
        return self._failures < DOWN_AFTER and self.last_failure != UNREACHABLE and not self._sent_away()

    @property
    def outage(self) -> str | None:
        """The reason, while work should wait."""
        failure = self.last_failure
        return failure if failure and self.is_away(failure) else None

    @property
    def silent_s(self) -> float:
        return self.line.silent_s

    def is_away(self, reason: str) -> bool:
        """Whether a call that failed for `reason` met an outage, and so is worth making again later."""
        if self.up:
            return False
        for_long = time.monotonic() - self._failing_since >= PAUSE_AFTER_S
        return reason in failures.OUTAGES or (reason in failures.LASTING and for_long)

    def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        *,
        schema: Json | None = None,
        params: Json | None = None,
        recorded: Json | None = None,
        urgent: bool = False,
    ) -> Answer:
        """Like `call`, for the answer alone."""
        return self.call(
            messages, tools, schema=schema, params=params, recorded=recorded, urgent=urgent
        ).answer

    def call(
        self,
        messages: Sequence[Message],
        tools: Sequence[Any] = (),
        *,
        schema: Json | None = None,
        params: Json | None = None,
        recorded: Json | None = None,
        urgent: bool = False,
    ) -> Reply:
        """Return the reply, or raise ModelError. Urgent calls go ahead of all that are waiting.

        `recorded` are the parameters of production's call, which the configured ones override. `params`
        override both, and None takes one away. All are in Chat Completions' names. `schema` asks for JSON
        of that shape where the endpoint can promise it, so the answer still needs checking.
        """
        with self._turn(urgent):
            try:
                reply = self._call(build(self.config, messages, tools, schema, params, recorded))
            except CallError as error:
                self._note(error.reason)
                raise
            self._note(None)
            return reply

    def probe(self, messages: Sequence[Message], params: Json) -> Reply:
        """A call that counts in the budget, but takes no turn and is not among the DOWN_AFTER."""
        try:
            reply = self._call(build(self.config, messages, params=params))
        except CallError as error:
            self._note(error.reason, tells_health=self._sent_away())
            raise
        self._note(None, tells_health=False)
        return reply

    def reported(self) -> tuple[list[str], str | None]:
        """The model's name in the last few replies, and the last `system_fingerprint`."""
        with self._lock:
            return list(self.activity.names), self.activity.fingerprint

    def forget_names(self) -> None:
        with self._lock:
            self.activity.names.clear()

    def stop(self) -> None:
        """Start no more work, and end the waits between attempts."""
        self.queue.stop()
        self._stopped.set()
        self.line.stop()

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

    def _call(self, wanted: Request) -> Reply:
        """Ask, and ask again in another way for as long as the endpoint names what it won't take."""
        request, made = self.habits.adapt(wanted, self._api.changes(self.config, wanted))
        learned: list[Change] = []
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(1 + self.config.retries if self.up else 1),
            wait=_pause,
            sleep=self._sleep,
            reraise=True,
        )
        while True:
            try:
                body = msgspec.json.encode(self._api.body(self.config, request))
                for attempt in retrying:  # as an argument, the body would stay in a reference cycle
                    with attempt:
                        reply = self._attempt(body)
                break
            except RefusedError as refusal:
                change = self.habits.change_for(refusal, request, made + learned)
                if change is None or change in learned:
                    raise CallError(refusal.reason) from None
                request = change.apply(request)
                learned.append(change)
        # Only an answer shows that the complaints were understood.
        self.habits.answered(made, learned)
        with self._lock:
            self.activity.add(reply)
        if context.was_cut(self.config, request.messages, reply):
            self.habits.show(["it cuts long prompts, so those calls are unscored; give it a longer context"])
            raise CallError(PROMPT_CUT)
        if not reply.answer.tool_calls and ignores_format(reply.answer, request):
            self.habits.show(["it took a response_format and answered in prose; its server may ignore it"])
        reply = replace(reply, answer=as_wanted(reply.answer, wanted, request))
        is_cut = self._api is anthropic and anthropic.is_cut_by_fallback(request, reply)
        return replace(reply, cut_by_fallback=is_cut)

    def _attempt(self, body: bytes) -> Reply:
        if self._sent_away():
            raise CallError("rate_limited", final=True)
        day, guess, sent = self._take_from_budget(), len(body) // prices.BYTES_A_TOKEN, False
        try:
            self._wait_for_limits(guess)
            sent = True
            reply = self._exchange(body)
        except CallError as error:
            if sent and (error.reason in failures.MAYBE_BILLED or error.reason == STOPPED):
                self._pay(error.billed if isinstance(error, InvalidReplyError) else UNKNOWN, guess)
            else:
                self.budget.give_back(day)
            if sent and error.wait:
                self._hold(error)
            raise
        self._pay(reply, guess)
        return reply

    def _exchange(self, body: bytes) -> Reply:
        """Whatever the endpoint sends, this raises nothing but CallError."""
        billed = UNKNOWN
        try:
            content, seconds = self.line.post(body)
            billed = self._priced(replies.billed(data := parse_json(content)))
            return replies.read(data, seconds, billed)
        except Exception as error:
            if isinstance(error, CallError) and billed is UNKNOWN:
                raise
            raise InvalidReplyError(billed) from None

    def _priced(self, reply: Reply) -> Reply:
        usd = prices.cost(
            self.config,
            reply.input_tokens,
            reply.output_tokens,
            cached_tokens=reply.cached_tokens,
            written_tokens=reply.written_tokens,
            written_for_an_hour=reply.written_for_an_hour,
            reported=reply.model,
        )
        return replace(reply, cost=usd)

    def _take_from_budget(self) -> int:
        try:
            return self.budget.take()
        except StoreError:
            self._sleep(1.0)
            raise CallError(STOPPED) from None  # a call that can't be counted waits for the store

    def _pay(self, reply: Reply, guess: int) -> None:
        """A call whose cost isn't known is charged by a guess at its tokens, or it would be free."""
        tokens_in = guess if reply.input_tokens is None else reply.input_tokens
        tokens_out = reply.output_tokens or len(reply.answer.text or "") // prices.BYTES_A_TOKEN
        tokens_out = max(tokens_out, reply.total_tokens - tokens_in)
        # An absurd count must not hold back all calls for days.
        most = (self.config.tokens_per_minute or 0) * LONGEST_HOLD_S / 60
        self._tokens.take(min(tokens_in + tokens_out - guess, most))
        if self.config.budget.usd_per_day:
            usd = prices.cost(self.config, tokens_in, tokens_out) if reply.cost is None else reply.cost
            with suppress(StoreError):  # the next call writes it, or isn't made
                self.budget.pay(usd or 0.0)

    def _wait_for_limits(self, tokens: int) -> None:
        while (held := self._held_until - time.monotonic()) > 0:
            if self._held_for_long:
                raise CallError("rate_limited", final=True)
            self._sleep(held)
        self._sleep(max(self._requests.take(1), self._tokens.take(tokens)))

    def _hold(self, error: CallError) -> None:
        """A rate limit is the whole endpoint's, so every call waits. Past LONGEST_WAIT_S it is an outage."""
        until = time.monotonic() + min(error.wait or 0.0, LONGEST_HOLD_S)
        with self._lock:
            if error.reason == "rate_limited" and until > self._held_until:
                self._held_for_long = self._sent_away() or (error.wait or 0.0) > LONGEST_WAIT_S
                self._held_until = until

    def _sent_away(self) -> bool:
        return self._held_for_long and time.monotonic() < self._held_until

    def _sleep(self, seconds: float) -> None:
        if self._stopped.is_set() or (seconds > 0 and self._stopped.wait(seconds)):
            raise CallError(STOPPED)

    def _note(self, failure: str | None, *, tells_health: bool = True) -> None:
        if failure == STOPPED:
            return
        with self._lock:
            self.activity.calls[failure or "ok"] += 1
            if not tells_health or failure in failures.UNFAIR:
                return
            if failure == BUDGET_SPENT:
                if self._budget_noted != (day := self.budget.today.day):
                    self._budget_noted = day
                    log.warning(
                        "model %s has spent its budget; its work is unscored until 00:00 UTC", self.name
                    )
                return
            if failure in failures.OF_THE_REQUEST:
                failure = None
            was_up = self.last_failure != UNREACHABLE and self._failures < DOWN_AFTER
            if not self._failures:
                self._failing_since = time.monotonic()
            self._failures = max(self._failures + 1, DOWN_AFTER * self._sent_away()) if failure else 0
            self.last_failure = failure
            if was_up and failure and not self.up:
                log.warning("model %s is down (%s) at %s", self.name, failure, self.config.base_url)
            elif self.up and not was_up:
                log.info("model %s is back", self.name)


_backoff = tenacity.wait_exponential(0.25, 8) + tenacity.wait_random(0, 0.25)


def _worth_retrying(error: BaseException) -> bool:
    if not isinstance(error, CallError) or error.final:
        return False
    return error.reason in failures.RETRIED and (error.wait or 0.0) <= LONGEST_WAIT_S


def _pause(state: tenacity.RetryCallState) -> float:
    asked: float | None = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return _backoff(state) if asked is None else asked
