"""A benchmark's samples, and one with each evaluator's score and reason."""

from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Path, Query, Request, Response

from driftline.batches import batched
from driftline.config import SERVED
from driftline.config.base import nearest
from driftline.errors import NotFoundError
from driftline.reports.conversations import question_of, readable
from driftline.reports.words import brief
from driftline.store import Store, browsing
from driftline.store.browsing import Search
from driftline.store.samples import answers_of, each_trace, traces_of
from driftline.traces import Trace
from driftline.traces.values import as_time
from driftline.web.pages.rendering import render
from driftline.web.pages.site import Benchmark, Here, PageRoute, Site
from driftline_evaluators import Answer

PAGE = 50
_MOST_COUNTED = 10_000
_AT_ONCE = 5  # texts in memory

router = APIRouter(route_class=PageRoute)


class _Excerpt(NamedTuple):
    question: str
    answer: str


@router.get("/samples/{benchmark:path}")
def samples(
    site: Here,
    request: Request,
    name: Benchmark,
    result: Literal["failed", "passed", "unscored", ""] = "",
    evaluator: str = "",
    model: str = SERVED,
    slice: str = "",
    trace: str = "",
    since: str = "",
    before: Annotated[int | None, Query(ge=1)] = None,
) -> Response:
    """`model` is served, a control, or a name that production's traces give. `since` is an incident."""
    asked = {"result": result, "evaluator": evaluator, "model": model, "slice": slice, "trace": trace}
    store, position, view = site.store, site.ledger.position, site.monitor.views.get(name)
    if (plan := position.plans.get(name)) is None:
        site.sets.summary(name)  # raises unless it is an offline benchmark
    every, last = (*plan.series, *plan.feedback) if plan else (), position.totals.last_seq
    evaluators = list(dict.fromkeys(s.evaluator for s in every))
    if evaluator and evaluator not in evaluators:
        raise NotFoundError(f"{name} has no evaluator '{evaluator}' now; {nearest(evaluator, evaluators)}")
    models = list(dict.fromkeys([SERVED, *(s.model for s in every)]))
    whose, real_name = (model, None) if model in models else (SERVED, model)
    series = [s for s in every if s.model == whose and evaluator in ("", s.evaluator)]

    newest = _newest_with(store, trace.strip(), last)
    search = _for_trace(store, name, trace.strip(), newest)
    # Most traces get no feedback, and none of them is unscored for that.
    keys = [s.key for s in series if result != "unscored" or (plan and s in plan.series)]
    search = search._replace(series=keys, result=result or None, slice=slice, model=real_name)
    search = _since(site, search, since) if since else search
    matching = browsing.find(store, search, newest, _MOST_COUNTED + 1)
    seqs = browsing.find(store, search, min(newest, before - 1), PAGE + 1) if before else matching
    shown = seqs[:PAGE]
    # A trace that isn't listed may be hidden by a filter, or be another benchmark's.
    hidden = _for_trace(store, None, trace.strip(), newest) if trace.strip() and not matching else None
    elsewhere = browsing.find(store, hidden, newest, 5) if hidden else []

    slices = {each for score in (view.scores if view else ()) for each in score.slices}
    falls = [i for i in (view.incidents if view else ()) if i.found_by == "traffic"]
    return render(
        request,
        "samples",
        benchmark=name,
        asked=asked | {"since": since},
        evaluators=evaluators,
        models=list(dict.fromkeys([*models, *browsing.model_names(store, name, last), model or SERVED])),
        slices=sorted((slices | {slice}) - {""}),
        falls=[i for i in falls[::-1] if i.severity != "none" or i.id == since],
        series=series,
        count=min(len(matching), _MOST_COUNTED),
        more=len(matching) > _MOST_COUNTED,
        samples=browsing.stored(store, shown),
        excerpts=_excerpts(store, shown, whose),
        elsewhere=browsing.stored(store, elsewhere),
        newer=before is not None,
        older=shown[-1] if len(seqs) > PAGE else None,
    )


@router.get("/sample/{seq}")
def sample(site: Here, request: Request, seq: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
    for found in browsing.stored(site.store, [seq]):
        plan = site.ledger.position.plans.get(found.benchmark)
        trace = traces_of(site.store, [seq]).get(seq)
        return render(
            request,
            "sample",
            benchmark=found.benchmark,
            sample=found,
            series=(*plan.series, *plan.feedback) if plan else (),
            trace=trace,
            attributes=_unshown(trace) if trace else {},
            answers={model: answer for (_, model), answer in answers_of(site.store, [seq]).items()},
        )
    raise NotFoundError("there is no such sample; it may have expired")


def _unshown(trace: Trace) -> dict[str, object]:
    """Its attributes, less a native request's copies of what the page shows already."""
    shown = {"steps": trace.steps, "documents": trace.documents}
    return {name: value for name, value in trace.attributes.items() if not shown.get(name)}


def _for_trace(store: Store, benchmark: str | None, id: str, last: int) -> Search:
    """By the whole id if a sample has it, else by its start, since lists and logs cut ids."""
    whole = Search(benchmark, trace_id=id)
    if not id or browsing.find(store, whole, last, 1):
        return whole
    return _by_start(benchmark, id)


def _by_start(benchmark: str | None, id: str) -> Search:
    return Search(benchmark, trace_id=id.rstrip(".…") or id, cut=True)


def _newest_with(store: Store, id: str, last: int) -> int:
    """No later sample can be found by this id, so the searches that follow read none of them again."""
    return max(browsing.find(store, _by_start(None, id), last, 1), default=0) if id else last


def _since(site: Site, search: Search, id: str) -> Search:
    """From the incident's first trace, or from its time if it has expired or was never sampled."""
    for name, view in site.monitor.views.items():
        for incident in view.incidents:
            if incident.id == id and incident.found_by == "traffic":
                began, last = Search(name, trace_id=incident.began_at), site.ledger.position.totals.last_seq
                if incident.began_at and (found := browsing.find(site.store, began, last, 1)):
                    return search._replace(first=found[0])
                return search._replace(since=as_time(incident.began_time))
    raise NotFoundError("no recent incident of this name began in the traffic")


def _excerpts(store: Store, seqs: list[int], model: str) -> dict[int, _Excerpt]:
    """Of the samples that still have their text."""
    found = {}
    for few in map(dict, batched(each_trace(store, seqs), _AT_ONCE)):
        answers = answers_of(store, list(few)) if model != SERVED else {}
        for seq, trace in few.items():
            reply = trace.answer() if model == SERVED else answers.get((seq, model), Answer())
            said = reply.text or reply.error or ", ".join(call.name for call in reply.tool_calls)
            found[seq] = _Excerpt(brief(readable(question_of(trace.messages))), brief(readable(said)))
    return found
