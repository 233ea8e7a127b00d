"""One benchmark's incidents, and each of their transitions."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from driftline.clock import Clock
from driftline.config import SERVED, Series
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.detection.watch import End, Progress, Report, Trigger, Watch
from driftline.drift.diagnosis.causes import BY_NAME
from driftline.drift.diagnosis.causes.release import LONG_BEFORE, Facets
from driftline.drift.diagnosis.conclusion import Conclusion
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.edits import CHECKED_AFTER, SETTLED_FROM, Read, check_prompts
from driftline.drift.diagnosis.facts import Stage
from driftline.drift.diagnosis.state import Diagnosis
from driftline.drift.incidents.incident import MOVES_THE_REFERENCE, Incident
from driftline.drift.incidents.measurement import Measurement
from driftline.drift.incidents.recurring import recurrences_of
from driftline.stats.detector import Mark, count, mean
from driftline.stats.paired import Difference

log = logging.getLogger(__name__)

_FAULTS_KEPT = 8


class Journal:
    """`all` and `open` are by id, oldest first. `unsaved` are the ones changed since their reader cleared it.

    Unless `diagnosable`, no diagnosis could name a cause, and none is waited for. Without `read`, no
    prompts are compared.
    """

    def __init__(self, stored: Iterable[Incident], next_number: Callable[[], int], clock: Clock) -> None:
        self._next_number, self._clock = next_number, clock
        self.all = {
            incident.id: incident for incident in sorted(stored, key=lambda incident: incident.number)
        }
        self.open = {name: incident for name, incident in self.all.items() if incident.closed_at is None}
        self.unsaved: dict[str, Incident] = {}
        self.diagnosable, self.revision = False, 0
        self.read: Read | None = None
        self.fell_again: list[Incident] = []
        """Those that nobody had been told of by then, until their reader clears it."""

    def in_traffic(self, key: str) -> dict[str | None, Incident]:
        """The open incidents of the series with this key, by slice."""
        return {i.slice: i for i in self.open.values() if i.measurement and i.measurement.series == key}

    def falls_of(self, evaluator: str) -> list[Incident]:
        """The open incidents in its scores that the anchors can say something of."""
        own = (i for i in self.open.values() if (i.evaluator, i.measure) == (evaluator, "score"))
        return [incident for incident in own if not incident.canary]

    def take(self, series: WatchedSeries, reports: list[Report]) -> None:
        """Act on what a series has reported."""
        own = self.in_traffic(series.series.key) if reports else {}
        for report in reports:
            match report:
                case Trigger():
                    own[report.slice] = self._triggered(series, report, own.get(report.slice))
                case Progress():
                    incident = self.changed(own[report.slice])
                    if incident.measurement and incident.measurement.drops.n + 1 in CHECKED_AFTER:
                        self._check_prompts(series, incident, report.item.mark.position)
                    incident.add(report)
                    for part in own.values() if report.slice is None else ():
                        if part is not incident:
                            self.changed(part).add_beside(incident, report.item)
                    if fall := series.watch(report.slice).fall:
                        fall.paged = fall.paged or incident.severity == "page"
                        fall.recurs = not fall.paged and incident.lasted != "none" and bool(incident.usual)
                        fall.held = fall.held or fall.paged or fall.recurs
                case End():
                    incident = own.pop(report.slice)
                    if report.by != "accepted":
                        _note_fault(series.watch(report.slice), incident)
                    self.close(incident, report.by)
        for incident in [i for i in own.values() if i.is_rolled_back]:
            assert incident.measurement
            incident.measurement.earlier_changes = incident.measurement.blamed
            incident.assess()
            self.take(series, series.retire(series.watch(incident.slice), "rolled_back"))

    def fell(
        self,
        series: Series,
        earlier: Incident | None,
        diagnosis: Diagnosis,
        triggered: Mark,
        levels: tuple[float, float],
        in_slice: str | None = None,
    ) -> Incident:
        """Open an incident with these levels before and after, or take a second fall of an `earlier` one."""
        if earlier:
            earlier.after, earlier.retriggered = levels[1], triggered.position
            self.fell_again += [earlier] if earlier.severity == "none" else []
            earlier.fall_again(diagnosis)
            return self.changed(earlier)
        name, place = f"i{self._next_number()}", (series.benchmark, series.evaluator, series.model)
        log.info("incident %s opened on %s/%s/%s", name, *place)
        incident = Incident(
            name, *place, in_slice, diagnosis.since, triggered, self._clock(), *levels, diagnosis
        )
        incident.rose, incident.pairwise = levels[1] > levels[0], series.against is not None
        self.all[name] = self.open[name] = incident
        return self.changed(incident)

    def measured(self, incident: Incident, change: Difference) -> None:
        """A later pass still shows the change that an earlier one found."""
        incident.drop = -change.effect
        incident.confirmed = incident.confirmed or (change.z if incident.rose else -change.z) >= 3
        self.changed(incident).assess()

    def mended(self, incident: Incident, is_mended: bool) -> None:
        """Later anchors have cleared the served model that it blames, or not. Its cause stays."""
        self.diagnosed(incident, replace(incident.diagnosis, mended=is_mended), incident.context)

    def diagnosed(self, incident: Incident, diagnosis: Diagnosis, context: Context | None) -> None:
        if (diagnosis, context) != (incident.diagnosis, incident.context):
            self.changed(incident).take(diagnosis, context)

    def out_of_time(self, incident: Incident) -> None:
        """The input has ended during this fall, so nothing can show it to be a passing one."""
        if incident.confirmed and incident.lasted == "none":
            incident.lasted = "ticket"
            self.changed(incident).assess()

    def close(self, incident: Incident, by: str) -> None:
        incident.closed_at, incident.closed_by, incident.measurement = self._clock(), by, None
        incident.causes = incident.causes or ["unverified"]  # it ended before its diagnosis did
        del self.open[self.changed(incident).id]
        log.info("incident %s closed: %s", incident.name, by)

    def _triggered(self, series: WatchedSeries, trigger: Trigger, earlier: Incident | None) -> Incident:
        change, usage = trigger.change, series.measure != "score"
        before, after, reference = mean(change.before), mean(trigger.recent), change.before
        if earlier and earlier.measurement and MOVES_THE_REFERENCE.isdisjoint(earlier.causes):
            reference = earlier.measurement.reference
        conclusion = Conclusion(fallback=None if self.diagnosable and not usage else "unverified")
        diagnosis = Diagnosis(change.start, count(trigger.recent), after - before, conclusion=conclusion)
        incident = self.fell(series.series, earlier, diagnosis, trigger.mark, (before, after), trigger.slice)
        long_before = partial(series.before, change.start.position, trigger.slice, LONG_BEFORE)
        facets = Facets.around(
            *series.around(change.start, trigger.mark.position, trigger.slice), long_before
        )
        incident.measurement = Measurement(series.series.key, reference, facets, incident.changes)
        incident.rose, incident.until = change.rose, max(incident.until, trigger.mark.position)
        incident.measure, incident.median = series.measure, series.state.median
        incident.prompts = replace(incident.prompts, has_template=False, unedited_at=0)
        if earlier is None:
            incident.recurrences = recurrences_of(incident, self.all.values())
        self._check_prompts(series, incident, trigger.mark.position)
        incident.assess()
        return incident

    def _check_prompts(self, series: WatchedSeries, incident: Incident, now: int) -> None:
        """An edit that was found stays, since a rollback hides it from later checks.

        A tentative one gives way to a plain one, as when its roll-out ends.
        """
        settled = incident.prompts.is_plain and incident.prompts.has_template
        if self.read and incident.model == SERVED and not settled:
            assert incident.measurement
            began, unedited_at = incident.diagnosis.since.position, incident.prompts.unedited_at
            since = partial(series.scores, began, in_slice=incident.slice)
            check = check_prompts(series.before(began, incident.slice), since, now, self.read, unedited_at)
            is_sure = incident.confirmed and incident.measurement.drops.n + 1 >= SETTLED_FROM
            if unedited_at or (is_sure and check.has_template and not check.is_plain):
                check = replace(check, has_template=True, unedited_at=unedited_at or now)
            incident.prompts = check if check.edit or not incident.prompts.edit else incident.prompts

    def changed(self, incident: Incident) -> Incident:
        self.unsaved[incident.id] = incident
        self.revision += 1
        return incident


def _note_fault(watch: Watch, ended: Incident) -> None:
    """Later falls are held against the time without it. A hard spell is part of what is normal."""
    span = ended.began.position, ended.until
    if was_undone := ended.measurement and ended.measurement.undone.n:
        watch.rolled_back = span
    if was_undone or ended.severity == "page" or not ended.is_blameless:
        watch.faults = [*watch.faults, span][-_FAULTS_KEPT:]


def is_harmless(incident: Incident) -> bool:
    """A control that rose with easier traffic would otherwise stay an incident for ever."""
    diagnosis = incident.diagnosis
    ended = diagnosis.phase == "tested" and diagnosis.reached == Stage.LAST
    return incident.rose and ended and incident.severity == "none"


def new_normal(incident: Incident) -> dict[str, int]:
    """By model, the runs whose answers are normal once it is accepted; 0 where there is none."""
    inquiry = incident.diagnosis.inquiry
    normal = dict(inquiry.rejudged) if inquiry and "judge" in incident.causes else {}
    changed = [f.model for f in incident.diagnosis.held if f.model and BY_NAME[f.cause].of_a_model]
    return normal | {
        model: inquiry.fresh.get(model, 0) if inquiry else 0 for model in (incident.model, *changed)
    }
