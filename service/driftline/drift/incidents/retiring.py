"""Closes the incidents that a new plan leaves without scores, since nothing else would."""

from collections.abc import Container

from driftline.config import Plan
from driftline.drift.incidents.incident import Incident
from driftline.drift.incidents.journal import Journal

Replayed = Container[tuple[str, str]] | None
"""Each evaluator and model that the anchors test, or None in a process that doesn't ask them."""


def retire_unwatched(journal: Journal, plan: Plan | None, keys: Container[str], replayed: Replayed) -> None:
    """`keys` are those of the series that read samples."""
    for incident in list(journal.open.values()):
        if not _is_watched(incident, plan, keys, replayed):
            journal.close(incident, "retired")


def _is_watched(incident: Incident, plan: Plan | None, keys: Container[str], replayed: Replayed) -> bool:
    if incident.canary:
        return incident.canary.series in keys
    if incident.measurement:
        return plan is not None and plan.watches(incident.slice) and incident.measurement.series in keys
    if incident.voted:
        feedback = plan.feedback if plan and plan.watches(incident.slice) else ()
        return any(one.key == incident.voted.series for one in feedback)
    if plan and incident.triggered.position < plan.units.since:
        return False
    return replayed is None or (incident.evaluator, incident.model) in replayed
