"""Routes for runs on eval sets, and for comparing them."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Body, Query, Response

from driftline.errors import InputError
from driftline.evalsets.compare.facade import Comparisons
from driftline.evalsets.compare.results import Request
from driftline.web.replies import reply

_Json = Annotated[dict[str, object], Body()]


def compare_routes(comparisons: Comparisons) -> APIRouter:
    router = APIRouter(prefix="/api/v1/benchmarks/{benchmark}")

    @router.post("/runs/plan")
    def plan(benchmark: str, body: _Json) -> Response:
        return reply(comparisons.plan(benchmark, _request(body)))

    @router.post("/runs")
    def start(benchmark: str, body: _Json) -> Response:
        return reply(comparisons.start(benchmark, _request(body)))

    @router.get("/runs")
    async def runs(benchmark: str) -> Response:
        return reply(comparisons.runs(benchmark))

    @router.post("/runs/{run}/stop")
    def stop(benchmark: str, run: int) -> Response:
        return reply(comparisons.stop(benchmark, run))

    @router.get("/runs/{run}/answers")
    def answers(benchmark: str, run: int) -> Response:
        lines = msgspec.json.Encoder().encode_lines(comparisons.answers(benchmark, run))
        return Response(lines, media_type="application/x-ndjson")

    @router.get("/runs/{run}/outputs")
    def outputs(benchmark: str, run: int) -> Response:
        return reply(comparisons.outputs(benchmark, run))

    @router.get("/comparison")
    def comparison(
        benchmark: str, run: Annotated[list[int], Query()], evaluator: str = "", allow_mismatch: bool = False
    ) -> Response:
        return reply(comparisons.compare(benchmark, run, evaluator or None, allow_mismatch))

    return router


def _request(body: dict[str, object]) -> Request:
    try:
        return msgspec.convert(body, Request)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
