"""Routes for scores and incidents."""

from collections.abc import Callable

from fastapi import APIRouter, Response

from driftline.drift import Monitor
from driftline.drift.status import Status
from driftline.web.replies import reply


def status_routes(status: Callable[[], Status], monitor: Monitor) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    @router.get("/status")
    async def get_status() -> Response:
        return reply(status())

    @router.get("/incidents/{incident}")
    def get_incident(incident: str) -> Response:
        return reply(monitor.incident(incident))

    @router.post("/incidents/{incident}/accept")
    def accept(incident: str) -> Response:
        return reply(monitor.accept(incident))

    return router
