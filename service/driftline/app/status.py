"""Gathers the status from the parts."""

from typing import TYPE_CHECKING

from driftline.drift.status import Status, TraceCounts
from driftline.ingest.traffic import Traffic
from driftline.traces import NO_TEXT_HINT

if TYPE_CHECKING:
    from driftline.app.service import App


def status_of(app: "App") -> Status:
    # In this order, so that a `pending` of 0 comes with views that miss nothing.
    joining = app.receiver.waiting + (app.kafka.waiting if app.kafka else 0)
    seen, position = app.monitor.seen, app.ledger.position
    pending = joining + position.backlog.total() + app.runs.pending
    pending += seen != (position.revision, app.runs.revision)
    traffic = app.ingestor.traffic
    problems = app.unready()
    if app.kafka and app.kafka.problem:
        problems.append(app.kafka.problem)
    problems += [f"model {name} is down: {e.last_failure}" for name, e in app.endpoints.items() if not e.up]
    problems += [
        f"model {name} has spent its daily budget" for name, e in app.endpoints.items() if e.budget.is_spent
    ]
    problems += [f"model {name} broke its pin: {reason}" for name, reason in app.pins.broken.items()]
    if traffic.textless * 2 > traffic.read:
        problems.append(NO_TEXT_HINT)
    views = app.monitor.views
    problems += [
        f"the anchors of {name} {view.anchor_set.problem}"
        for name, view in views.items()
        if view.anchor_set and view.anchor_set.problem
    ]
    return Status(trace_counts(traffic), pending, views, app.catching_up, problems)


def trace_counts(traffic: Traffic) -> TraceCounts:
    return TraceCounts(
        traffic.read, sum(dict(traffic.rejected).values()), traffic.duplicates, traffic.unmatched
    )
