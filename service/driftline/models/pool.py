"""The configured endpoints, and the event loop that they share."""

from collections.abc import Mapping
from contextlib import ExitStack

import httpx
from anyio.from_thread import start_blocking_portal

from driftline.config import ModelConfig
from driftline.config.base import secret
from driftline.models.endpoint import Endpoint


class Endpoints(dict[str, Endpoint]):
    """`transport` replaces the network, for the demo and for tests."""

    def __init__(
        self,
        configs: Mapping[str, ModelConfig],
        environ: Mapping[str, str],
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        keys = {
            name: secret(environ, config.api_key_env, f"models.{name}.api_key_env")
            for name, config in configs.items()
            if config.api_key_env
        }
        self._stack = ExitStack()
        if not configs:
            return
        tls = httpx.create_ssl_context()

        def new_client() -> httpx.AsyncClient:
            return httpx.AsyncClient(transport=transport, verify=tls, timeout=httpx.Timeout(None, connect=10))

        portal = self._stack.enter_context(start_blocking_portal())
        self._stack.callback(portal.call, portal.stop, True)  # cancels the calls in flight
        for name, config in configs.items():
            self[name] = Endpoint(name, config, keys.get(name), portal, new_client)
            self._stack.callback(portal.call, self[name].close)

    def close(self) -> None:
        """End every call at once, with the reason STOPPED."""
        self._stack.close()
