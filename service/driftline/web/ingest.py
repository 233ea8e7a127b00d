"""Routes that take traces. A 2xx means that the samples are durable; `Receiver` says what may still wait."""

import uuid

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from driftline.clock import Clock
from driftline.ingest import Receipt
from driftline.ingest.receiver import Receiver
from driftline.traces import decode
from driftline.web.body import read_body
from driftline.web.otlp import otlp_routes
from driftline.web.replies import reply

ERRORS_SHOWN = 20


def ingest_routes(receiver: Receiver, clock: Clock) -> APIRouter:
    router = APIRouter()
    router.include_router(otlp_routes(receiver, clock))

    def take(body: bytes) -> Receipt:
        # A position of its own: without an id, a trace is never another request's duplicate.
        position = f"request {uuid.uuid4().hex[:16]}"
        return receiver.take(lambda joiner: decode(body, position, clock(), joiner))

    @router.post("/api/v1/traces")
    async def post_traces(request: Request) -> Response:
        receipt = await run_in_threadpool(take, await read_body(request))
        errors = [
            {"position": at, "reason": r.reason, "detail": r.detail}
            for at, r in receipt.rejected[:ERRORS_SHOWN]
        ]
        body = {
            "accepted": receipt.accepted,
            "duplicates": receipt.duplicates,
            "rejected": len(receipt.rejected),
            "errors": errors,
        }
        if receipt.accepted or not errors:
            return reply(body)
        status = 413 if errors[0]["reason"] == "too_large" else 400
        return reply({"error": f"no readable trace: {errors[0]['detail']}", **body}, status)

    return router
