"""The configured endpoints, and the event loop that they share."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial

import httpx
from anyio.from_thread import start_blocking_portal

from driftline.clock import Clock
from driftline.config import ModelConfig
from driftline.config.base import secret
from driftline.errors import ConfigError, StoreError
from driftline.models import line, prices
from driftline.models.endpoint import Endpoint
from driftline.models.limits import Book


class Endpoints(dict[str, Endpoint]):
    """`transport` replaces the network, for the demo and for tests."""

    def __init__(
        self,
        configs: Mapping[str, ModelConfig],
        environ: Mapping[str, str],
        transport: httpx.AsyncBaseTransport | None = None,
        clock: Clock = time.time,
    ) -> None:
        keys = {name: _key(name, config, environ) for name, config in configs.items()}
        for name, config in configs.items():
            if config.budget.usd_per_day and prices.cost(config, 1, 1) is None:
                raise ConfigError(
                    f"models.{name}.budget.usd_per_day: no price is known for '{config.model}'; "
                    "add `price: {input: ..., output: ...}`, in US dollars for a million tokens"
                )
        self._stack = ExitStack()
        self.like = partial(Endpoints, environ=environ, transport=transport, clock=clock)
        """Makes other endpoints, in the same surroundings."""
        if not configs:
            return
        new_client = partial(line.new_client, transport, httpx.create_ssl_context())
        portal = self._stack.enter_context(start_blocking_portal())  # its end cancels the calls in flight
        for name, config in configs.items():
            try:
                self[name] = Endpoint(name, config, keys[name], portal, new_client, clock)
            except httpx.InvalidURL:
                self._stack.close()
                raise ConfigError(f"models.{name}.base_url: this is not a valid URL") from None
            self._stack.callback(portal.call, self[name].line.close)

    def keep_budgets_in(self, book: Book) -> None:
        """Take up what was spent today, and write there from now on. Close before the book is closed."""
        for endpoint in self.values():
            endpoint.budget.keep_in(book)

    def close(self) -> None:
        """End every call at once, with the reason STOPPED. May be called again."""
        for endpoint in self.values():
            endpoint.stop()
        self._stack.close()
        for endpoint in self.values():
            with suppress(StoreError):  # what was written ahead stands
                endpoint.budget.close()


def _key(name: str, config: ModelConfig, environ: Mapping[str, str]) -> str | None:
    if not config.api_key_env:
        return None
    where = f"models.{name}.api_key_env"
    key = secret(environ, config.api_key_env, where)
    if not (key.isascii() and key.isprintable()):  # the HTTP library's own error would quote it
        raise ConfigError(
            f"{where}: {config.api_key_env} holds a line break or another character that no key has"
        )
    return key
