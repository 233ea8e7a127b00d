"""Routes for the pins of controls and judges."""

from fastapi import APIRouter, Response

from driftline.scoring.pins import Pins
from driftline.web.replies import reply


def pin_routes(pins: Pins) -> APIRouter:
    router = APIRouter(prefix="/api/v1/pins")

    @router.get("")
    async def get_pins() -> Response:
        return reply({"pins": pins.views()})

    @router.post("/{model}/reset")
    def reset(model: str) -> Response:
        return reply({"pins": [pins.reset(model)]})

    return router
