"""Stored data is reached through the HTTP API, since only one process can open the store."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec
from anyio.from_thread import start_blocking_portal

from driftline.errors import (
    ConflictError,
    DriftlineError,
    InputError,
    NotFoundError,
    ServiceError,
    StoreError,
)

if TYPE_CHECKING:
    from fastapi import FastAPI

    from driftline.config import Config

T = TypeVar("T")

_ERRORS = {400: InputError, 404: NotFoundError, 409: ConflictError, 413: InputError, 503: StoreError}
_IN_MEMORY_BYTES = 16 * 2**20


def path(benchmark: str, rest: str) -> str:
    return f"/api/v1/benchmarks/{quote(str(benchmark), safe='')}/{rest}"


class Connection:
    """Without `token`, DRIFTLINE_TOKEN is sent. The environment's proxy is not used for what is `local`."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        transport: httpx.BaseTransport | None = None,
        *,
        local: bool = False,
    ) -> None:
        if not isinstance(token, str | None):
            raise InputError(f"`token` is a string, not a {type(token).__name__}")
        self._base, self._transport = (url if "://" in url else f"http://{url}").rstrip("/"), transport
        self._url = re.sub(r"://.*@", "://", self._base)  # for messages: a proxy's password may be in it
        token = (os.environ.get("DRIFTLINE_TOKEN", "") if token is None else token).strip()
        self._headers = {b"authorization": f"Bearer {token}".encode()} if token else {}
        self._local = local

    def call(self, shape: type[T], method: str, path: str, **request: Any) -> T:
        """The reply's JSON as `shape`. `request` goes to httpx."""
        try:
            return msgspec.json.decode(self.raw(method, path, **request), type=shape)
        except (msgspec.DecodeError, UnicodeError):
            raise ServiceError(f"{self._url} doesn't answer like Driftline") from None

    def raw(self, method: str, path: str, **request: Any) -> bytes:
        return b"".join(self.stream(method, path, **request))

    def stream(self, method: str, path: str, **request: Any) -> Iterator[bytes]:
        """The reply's body, as it comes."""
        try:
            with self._client() as http, http.stream(method, self._base + path, **request) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield from response.iter_bytes()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServiceError(f"can't reach {self._url} ({type(error).__name__}); is it running?") from None

    def _client(self) -> httpx.Client:
        try:
            return httpx.Client(
                transport=self._transport, headers=self._headers, timeout=120, trust_env=not self._local
            )
        except (OSError, ImportError, ValueError) as error:
            why = f"the environment's proxy or certificates can't be used ({type(error).__name__})"
            raise ServiceError(f"can't reach {self._url}: {why}") from None

    def _refusal(self, response: httpx.Response) -> DriftlineError:
        if response.status_code == 401:
            refused = ", and refused the one that was sent" if self._headers else ""
            return ServiceError(f"{self._url} needs its token{refused}: set DRIFTLINE_TOKEN")
        try:
            message = msgspec.json.decode(response.read())["error"]
        except (ValueError, LookupError, TypeError):
            return ServiceError(f"{self._url} answered {response.status_code}")
        return _ERRORS.get(response.status_code, ServiceError)(message)


class _InProcess(httpx.BaseTransport):
    """Calls the routes on another thread, so that the caller may have an event loop of its own.

    The thread ends with the request: one that waited for `close` would keep a program from exiting.
    """

    def __init__(self, api: "FastAPI") -> None:
        self._api = api

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        # httpx would gather the body in memory, and an eval set may not fit.
        body = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

        async def routes(scope: Any, receive: Any, send: Any) -> None:
            async def divert(message: Any) -> None:
                body.write(message.pop("body", b""))
                await send(message)

            await self._api(scope, receive, divert)

        def read_back() -> Iterator[bytes]:
            with body:
                body.seek(0)
                yield from iter(lambda: body.read(2**20), b"")

        with start_blocking_portal() as portal:
            response = portal.call(httpx.ASGITransport(routes).handle_async_request, request)
        return httpx.Response(response.status_code, content=read_back())


def require_store(data_dir: Path) -> None:
    from driftline.store.database import FILE

    try:
        exists = (data_dir / FILE).exists()
    except OSError as error:
        raise StoreError(f"can't open the store in {data_dir}: {error.strerror}") from None
    if not exists:
        raise InputError(
            f"there is no store in {data_dir}; name one with --data-dir, or a service with --url"
        )


@contextmanager
def connect(
    url: str | None,
    data_dir: Path,
    config: "Config | None" = None,
    *,
    token: str | None = None,
    create: bool = False,
    runs: Mapping[str, Collection[str]] | None = None,
) -> Iterator[Connection]:
    """The service at `url`; else the one that owns `data_dir`; else the same routes, in this process.

    `runs` are the models that will be run, by benchmark. In this process, only they and those benchmarks'
    judges need their API keys.
    """
    if url:
        yield Connection(url, token)
        return
    from driftline.app import App
    from driftline.app.offline import offline_api
    from driftline.config import Config
    from driftline.store.owner import FolderInUseError

    if not create:
        require_store(data_dir)
    with ExitStack() as stack:
        try:
            if config and runs and any(runs.values()):
                api = stack.enter_context(App(_only_for(config, runs), data_dir)).api
            else:
                api = stack.enter_context(offline_api(config or Config(), data_dir, os.environ))
        except FolderInUseError as error:
            if error.url is None:
                raise
            yield Connection(error.url, token, local=True)
        else:
            yield Connection("http://localhost", token, _InProcess(api))


def _only_for(config: "Config", runs: Mapping[str, Collection[str]]) -> "Config":
    called = {
        model
        for benchmark, models in runs.items()
        for model in (*models, *(judge.model for judge in config.benchmark(benchmark).run_judges.values()))
    }
    keyless = {name: model.model_copy(update={"api_key_env": None}) for name, model in config.models.items()}
    models = {name: model if name in called else keyless[name] for name, model in config.models.items()}
    return config.model_copy(update={"models": models})
