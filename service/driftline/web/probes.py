"""The three open routes. They run on the event loop, so that busy ingest threads can't starve them."""

from collections.abc import Callable

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from driftline.web.replies import reply

Problems = Callable[[], list[str]]


def probe_routes(registry: CollectorRegistry, fatal: Problems, unready: Problems) -> APIRouter:
    router = APIRouter()

    @router.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @router.get("/healthz")
    async def healthz() -> Response:
        return _verdict(fatal())

    @router.get("/readyz")
    async def readyz() -> Response:
        return _verdict(unready())

    return router


def _verdict(problems: list[str]) -> Response:
    return reply({"ok": not problems, "problems": problems}, 503 if problems else 200)
