"""The list of incidents, and one with its evidence."""

from collections.abc import Iterable

from fastapi import APIRouter, Request, Response

from driftline.config import SERVED
from driftline.drift import SEVERITIES
from driftline.drift.views import BenchmarkView, IncidentView
from driftline.errors import NotFoundError
from driftline.web.pages.rendering import redirect, render
from driftline.web.pages.site import Here, PageRoute, Site

_CLOSED_LISTED = 100
_CHARTED = 5000  # samples

router = APIRouter(route_class=PageRoute)


@router.get("/incidents")
def incidents(site: Here, request: Request) -> Response:
    views = site.monitor.views.values()
    closed = [i for view in views for i in view.incidents if i.state == "closed" and not i.part_of]
    closed.sort(key=lambda incident: incident.closed_time or "", reverse=True)
    return render(request, "incidents", incidents=leading(views), closed=closed[:_CLOSED_LISTED])


@router.get("/incidents/{id}")
def incident(site: Here, request: Request, id: str, anchor: str = "") -> Response:
    shown = site.monitor.incident(id)
    if anchor:
        return _anchor(site, request, shown, anchor)
    status = site.status()
    view, condition = status.benchmarks.get(shown.benchmark), status.conditions.get(shown.benchmark)
    groups = [group for group in (view.related() if view else ()) if any(i.id == id for i in group)]
    charts = site.charts(shown.benchmark, [shown], _CHARTED) if shown.measure == "score" else []
    return render(
        request,
        "incident",
        incident=shown,
        concerns=condition.concerns if condition and shown.state == "open" else [],
        benchmark=shown.benchmark,
        removed=view is None,
        voted=view and any((s.evaluator, s.source) == (shown.evaluator, "feedback") for s in view.scores),
        related=[other for group in groups for other in group if other.id != id],
        # Today's scores say nothing of one that closed long ago.
        plots=[c for c in charts if c.evaluator == shown.evaluator and (c.marked or shown.state == "open")],
    )


@router.post("/incidents/{id}")
def accept(site: Here, id: str) -> Response:
    return redirect(f"/incidents/{site.monitor.accept(id).id}")


def _anchor(site: Site, request: Request, incident: IncidentView, id: str) -> Response:
    for example in incident.worse:
        if example.anchor == id:
            item, back = site.sets.anchor(incident.benchmark, id), f"/incidents/{incident.id}"
            values = {"item": item, "example": example, "heading": "An anchor that got worse", "back": back}
            return render(request, "item", benchmark=incident.benchmark, **values)
    raise NotFoundError("the incident has no such anchor, or its text is gone")


def leading(views: Iterable[BenchmarkView]) -> list[list[IncidentView]]:
    """The open incidents, in groups that show one fall, gravest first."""
    groups = [group for view in views for group in view.related() if group[0].state == "open"]
    return sorted(groups, key=lambda group: _gravity(group[0]), reverse=True)


def by_gravity(incidents: Iterable[IncidentView]) -> list[IncidentView]:
    return sorted(incidents, key=_gravity, reverse=True)


def _gravity(incident: IncidentView) -> tuple[int, bool, bool]:
    return SEVERITIES.index(incident.severity), incident.model == SERVED, incident.slice is None
