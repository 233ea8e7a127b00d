"""What a scheduled pass over the anchors means for the incidents."""

from collections.abc import Iterable

from driftline.config import SERVED
from driftline.drift.anchors.passes import Pass
from driftline.drift.anchors.pool import Pool
from driftline.drift.diagnosis.state import Diagnosis
from driftline.drift.incidents.incident import Incident
from driftline.drift.incidents.journal import Journal
from driftline.evalsets import Run, Runs
from driftline.stats.intervals import Z95
from driftline.stats.paired import Difference


def take_pass(journal: Journal, pool: Pool, done: Pass, last_seq: int) -> None:
    """Close or measure the incident that an earlier pass found, and look for a new fall."""
    series, change = done.series, done.change
    alike = journal.falls_of(series.evaluator)
    own = next((i for i in alike if i.anchored and i.model == series.model), None)
    # What it took the whole pool to find, the first anchors can't show to be over.
    if (
        own
        and change.n >= len(done.stored) / 2
        and not (own.diagnosis.is_worse and own.model == SERVED and pool.is_grown)
    ):
        if has_recovered(own, change):
            journal.close(own, "recovered")
            return
        journal.measured(own, change)
    if series.model == SERVED and not pool.is_grown and change.n >= len(done.stored) / 2:
        for incident in (i for i in alike if "served" in i.causes and not (i.anchored or i.slice)):
            if done.run.number > max(incident.diagnosis.runs, default=0):
                journal.mended(incident, has_recovered(incident, change))
    reference = _reference(done, alike, pool.replays.runs)
    if reference and (alarm := pool.alarm(done, reference, last_seq)):
        diagnosis = Diagnosis(alarm.began, size=alarm.after - alarm.before, after_run=done.run.number)
        journal.fell(series, own, diagnosis, alarm.triggered, (alarm.before, alarm.after))


def has_recovered(incident: Incident, change: Difference) -> bool:
    sign = 1 if incident.rose else -1
    return sign * change.z < Z95 and sign * change.effect <= abs(incident.before - incident.after) / 2


def _reference(done: Pass, incidents: Iterable[Incident], runs: Runs) -> Run | None:
    """What to hold a pass against; nothing while an open incident blames this model, or may yet.

    After a change that was put down to something else, it is the answers of that diagnosis, so that a
    model that breaks next is still found.
    """
    reference, model = done.baseline, done.series.model
    for incident in incidents:
        diagnosis = incident.diagnosis
        if not diagnosis.is_tested or any(f.model == model and f.cause != "traffic" for f in diagnosis.held):
            return None
        if diagnosis.inquiry and (incident.anchored or "judge" in incident.causes):
            fresh = runs.all.get(diagnosis.inquiry.fresh.get(model, 0))
            if fresh and fresh.version == done.baseline.version and fresh.number > reference.number:
                reference = fresh
    return reference
