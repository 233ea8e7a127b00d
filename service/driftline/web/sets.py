"""Routes for the private eval set."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, NotRequired, TypedDict

from fastapi import Path, Query, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from driftline.errors import NotFoundError
from driftline.evalsets.private import EvalSets
from driftline.evalsets.private.calibrating import Calibration
from driftline.evalsets.private.cards import Card, Diff
from driftline.evalsets.private.exports import Format, Tool, export, for_tool
from driftline.evalsets.private.forgetting import Forgotten, Subjects
from driftline.evalsets.private.importing import Imported
from driftline.evalsets.private.reading import read_upload
from driftline.evalsets.private.reports import Report
from driftline.evalsets.private.reviewing import Decided, Decision
from driftline.evalsets.private.reviewsheet import SheetFormat, SheetResult
from driftline.evalsets.private.trials import TrialPicks, TrialText
from driftline.evalsets.private.views import Listing, Queue, SetView
from driftline.sources.columns import ColumnMap
from driftline.web.replies import reply_with_items
from driftline.web.routing import BENCHMARK, JSON, Router, Upload

_Positive = Annotated[int | None, Query(ge=1)]
_Rows = list[dict[str, Any]]

_MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_SHEETS = {_MEDIA_TYPES["csv"]: bytes, _MEDIA_TYPES["xlsx"]: bytes}
_FILES = _SHEETS | {_MEDIA_TYPES["jsonl"]: bytes}


class SetUpload(TypedDict):
    """Items, and a pool for few-shot prompts. A row has `input` or `messages`, and may have a `reference`."""

    items: _Rows
    examples: NotRequired[_Rows]


def set_routes(sets: EvalSets, require_key: Callable[[], None]) -> Router:
    router = Router()

    @router.on("POST", f"{BENCHMARK}/sets", takes={JSON: SetUpload | _Rows} | _FILES)
    def import_set(
        benchmark: str,
        body: Upload,
        redact: bool = False,
        columns: Annotated[list[str] | None, Query(alias="map")] = None,
    ) -> Imported:
        """Make these items, or a file's, the next version."""
        require_key()  # redaction would take a refusal for a fault in the text
        warnings: list[str] = []
        items, examples = read_upload(body, ColumnMap.parse(columns or ()), warnings)
        done = sets.import_items(benchmark, items, examples, redact=redact)
        return replace(done, warnings=warnings + done.warnings)

    @router.on("GET", BENCHMARK + "/sets/{version}", gives={JSON: SetView | _Rows} | _FILES)
    def get_set(
        benchmark: str,
        version: str,
        format: Format | Tool | None = None,
        examples: bool = False,
        array: bool = False,
    ) -> Response:
        """A version's items, or with `format` an export. A version is a number or `latest`. A data set for
        another tool is JSON Lines, or with `array` one JSON array."""
        view = sets.contents(benchmark, _number(version), examples=examples, limit=0)
        rows = sets.each_row(benchmark, view.version, examples=examples)
        if format == "inspect" or format == "promptfoo":
            rows, format = for_tool(rows, format), "json" if array else "jsonl"
        if format:
            return download(export(rows, format), f"set-v{view.version}", format)
        return reply_with_items(view, rows)

    @router.on("GET", f"{BENCHMARK}/sets")
    def list_sets(benchmark: str) -> Listing:
        """The set's summary, and every version's card."""
        return sets.listing(benchmark)

    @router.on("GET", BENCHMARK + "/sets/{version}/card")
    def get_card(benchmark: str, version: str) -> Card:
        """A version's size, sources, ages and coverage, and what it can detect."""
        return sets.card(benchmark, _number(version))

    @router.on("GET", BENCHMARK + "/sets/{version}/report")
    def get_report(benchmark: str, version: str) -> Report:
        """How the models did after the refresh that made this version."""
        return sets.report(benchmark, _number(version))

    @router.on("GET", BENCHMARK + "/sets/{version}/diff")
    def get_diff(benchmark: str, version: str, against: _Positive = None) -> Diff:
        """The ids that were added, retired or changed."""
        return sets.diff(benchmark, against, _number(version))

    @router.on("GET", f"{BENCHMARK}/review", gives={JSON: Queue} | _SHEETS)
    def get_queue(benchmark: str, limit: _Positive = None, format: SheetFormat | None = None) -> Response:
        """The candidates that wait; with `format`, as a sheet."""
        if format:
            return download([sets.sheet(benchmark, format, limit)], "review", format)
        return reply_with_items(sets.queue(benchmark, 0), sets.each_waiting(benchmark, slice(limit)))

    @router.on("POST", f"{BENCHMARK}/review", takes=_SHEETS)
    def import_sheet(
        benchmark: str,
        body: Upload,
        reviewer: str | None = None,
        name: str = "the sheet",
        skip_bad: bool = False,
    ) -> SheetResult:
        """Take the decisions in a filled-in sheet."""
        return sets.import_sheet(benchmark, body, name, reviewer, skip_bad=skip_bad)

    @router.on("POST", BENCHMARK + "/review/{id}")
    def decide(benchmark: str, id: str, decision: Decision) -> Decided:
        """Accept, reject, label or undo. 409 if the candidate's `revision` is no longer `seen`."""
        return sets.decide(benchmark, id, decision)

    @router.on("POST", f"{BENCHMARK}/refresh")
    def refresh_set(benchmark: str, after: int | None = None) -> Report:
        """Make the next version; its runs go on. 409 with nothing verified, or if `after` isn't the
        latest."""
        return sets.refresh(benchmark, after)

    @router.on("GET", BENCHMARK + "/calibration/{evaluator}")
    def calibrate(benchmark: str, evaluator: str, against: str | None = None) -> Calibration:
        """A judge against reviewers' labels, or `against` the scores of a feedback evaluator."""
        return sets.calibrate(benchmark, evaluator, against)

    @router.on("GET", f"{BENCHMARK}/trial")
    def pick_for_trial(
        benchmark: str, evaluator: str = "", limit: Annotated[int, Query(ge=1, le=10_000)] = 20
    ) -> TrialPicks:
        """The samples to try an evaluator on: those that reviewers have marked, and then the newest."""
        return sets.trial_picks(benchmark, evaluator, limit)

    @router.on("GET", BENCHMARK + "/trial/{number}")
    def get_for_trial(
        benchmark: str, number: Annotated[int, Path(ge=0, lt=2**53)], control: str | None = None
    ) -> TrialText:
        """One of those samples' text, with the answer of `control`."""
        return sets.trial_text(benchmark, number, control)

    @router.on("POST", "/forget")
    def forget(subjects: Subjects) -> Forgotten:
        """Remove the text of these users, conversations and traces."""
        return sets.forget(subjects)

    return router


def download(parts: Iterable[bytes], stem: str, form: Format) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{form}"', "Cache-Control": "no-store"}
    return StreamingResponse(parts, headers=headers, media_type=_MEDIA_TYPES[form])


def _number(version: str) -> int | None:
    if version == "latest":
        return None
    if not version.isdecimal() or len(version) > 9:
        raise NotFoundError("a version is a number, or 'latest'")
    return int(version)
