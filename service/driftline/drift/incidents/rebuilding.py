"""Fits a series that is read anew to the incidents that it has had, so that none opens twice."""

from driftline.drift.detection.series import EVERY_SLICE, WatchedSeries
from driftline.drift.detection.watch import Fall
from driftline.drift.incidents.journal import Journal


def resume(series: WatchedSeries, journal: Journal, last_seq: int) -> None:
    """Have it pass over the samples of each known fall, and take up those that are open."""
    over = series.passed_over
    for incident in journal.all.values():
        if (
            incident.closed_by
            and not (incident.anchored or incident.canary)
            and series.has(incident.measure, incident.evaluator, incident.model)
        ):
            if incident.closed_by in ("recovered", "rolled_back", "gone"):
                over.append(
                    (incident.slice, range(incident.began.position, min(incident.until, last_seq) + 1))
                )
            else:  # the level since the change became the normal one
                whole = incident.closed_by == "accepted" and incident.slice is None
                over.append(
                    (
                        EVERY_SLICE if whole else incident.slice,
                        range(min(incident.diagnosis.since.position, last_seq)),
                    )
                )
    for in_slice, incident in journal.in_traffic(series.series.key).items():
        assert incident.measurement
        watch, measurement, diagnosis = series.watch(in_slice), incident.measurement, incident.diagnosis
        n, time = diagnosis.at_trigger + measurement.drops.n, incident.triggered.time
        watch.fall = Fall(measurement.reference, incident.rose, diagnosis.since.time, n, n * incident.after)
        watch.fall.paged = incident.severity == "page"
        watch.fall.held = watch.fall.paged or incident.lasted != "none"
        watch.times, series.state.median = [] if time is None else [time], incident.median
        over.append((in_slice, range(min(incident.until, last_seq) + 1)))
