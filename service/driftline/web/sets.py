"""Routes for the private eval set."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from driftline.errors import NotFoundError
from driftline.evalsets.private import EvalSets
from driftline.evalsets.private.exports import Format, export
from driftline.evalsets.private.reading import read_upload
from driftline.sources.columns import ColumnMap
from driftline.web.body import read_body
from driftline.web.replies import reply

_BENCHMARK = "/benchmarks/{benchmark:path}"  # one that is named after a task may hold a slash
_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def set_routes(sets: EvalSets) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    @router.post(f"{_BENCHMARK}/sets")
    async def import_items(
        benchmark: str,
        request: Request,
        redact: bool = False,
        columns: Annotated[list[str] | None, Query(alias="map")] = None,
    ) -> Response:
        body, wishes = await read_body(request), ColumnMap.parse(columns or ())
        items, examples = await run_in_threadpool(read_upload, body, wishes)
        return reply(await run_in_threadpool(sets.import_items, benchmark, items, examples, redact=redact))

    @router.get(_BENCHMARK + "/sets/{version}")
    def contents(
        benchmark: str, version: str, format: Format | None = None, examples: bool = False
    ) -> Response:
        view = sets.contents(benchmark, _number(version), examples=examples)
        return download(export(view.items, format), f"set-v{view.version}", format) if format else reply(view)

    return router


def download(body: bytes, stem: str, form: Format) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{form}"', "Cache-Control": "no-store"}
    return Response(body, headers=headers, media_type=_MEDIA_TYPES[form])


def _number(version: str) -> int | None:
    if version == "latest":
        return None
    if not version.isdecimal() or len(version) > 9:
        raise NotFoundError("a version is a number, or 'latest'")
    return int(version)
