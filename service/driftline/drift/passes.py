"""Reads the scheduled passes over the anchors, which watch a benchmark that has little traffic, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from msgspec import Struct

from driftline.config import SERVED, Plan, Series
from driftline.drift.anchors import Bench
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.incident import Incident
from driftline.drift.inquiry import Scores, compare, scores_of
from driftline.drift.journal import Journal
from driftline.evalsets import Run
from driftline.stats.detector import MIN_THRESHOLD, Detector, Mark, history_of
from driftline.stats.intervals import Z95


class PassWatch(Struct):
    """One model and evaluator. Each anchor is a stratum, begun with its scores in the run `reference`."""

    reference: int
    finished_at: float | None
    detector: Detector

    def feed(self, fresh: Scores, marks: dict[int, Mark], rises_matter: bool) -> tuple[Mark, Mark] | None:
        """Where a change began and was found. There is no margin, since the anchors don't wobble."""
        detector = self.detector
        for at, scores in fresh.items():
            detector.update(scores[0], marks[at], str(at))
            if (change := detector.change(MIN_THRESHOLD)) and (rises_matter or not change.rose):
                return change.start, marks[at]
        detector.trim(keep_rises=rises_matter)
        return None


PassWatches = dict[str, PassWatch]
"""By series key. They are large and change once a pass, so they are stored apart from the anchors' state."""


@dataclass(frozen=True)
class PassReader:
    bench: Bench
    plan: Plan
    watches: PassWatches
    journal: Journal

    def read(
        self,
        model: str,
        baseline: Run,
        run: Run,
        last_seq: int,
        in_traffic: Sequence[Incident],
        found: list[Incident],
    ) -> dict[str, float]:
        """Open and close incidents in `found`. Return the change since the baseline, by evaluator."""
        old, new, changes = self.bench.runs.cells(baseline), self.bench.runs.cells(run), {}
        for series in self.plan.series:
            evaluator = series.evaluator
            if series.model != model or run.evaluators.get(evaluator) != baseline.evaluators.get(evaluator):
                continue
            stored, fresh = scores_of(old, evaluator), scores_of(new, evaluator)
            if stored.keys().isdisjoint(fresh):
                continue
            changes[evaluator] = compare(stored, fresh).effect
            own = next((i for i in found if (i.evaluator, i.model) == (evaluator, model)), None)
            if own and _is_over(own, stored, fresh):
                found.remove(own)
                self.journal.close(own, "recovered")
            elif reference := self._reference(series, baseline, [*in_traffic, *found]):
                found += self._watch(series, reference, run, fresh, last_seq, own)
        return changes

    def _reference(self, series: Series, baseline: Run, incidents: Sequence[Incident]) -> Run | None:
        """What to hold a pass against; nothing while an open incident blames this model, or may yet.

        After a change that was put down to something else, it is the answers of that diagnosis, so that a
        model that breaks next is still found.
        """
        reference = baseline
        for incident in (i for i in incidents if i.evaluator == series.evaluator):
            diagnosis = incident.diagnosis
            held = [f for f in diagnosis.conclusion.findings if f.holds and f.cause != "traffic"]
            if not diagnosis.tested or any(finding.model == series.model for finding in held):
                return None
            if diagnosis.inquiry and (incident.anchored or "judge" in incident.causes):
                fresh = self.bench.runs.all.get(diagnosis.inquiry.fresh.get(series.model, 0))
                if fresh and fresh.version == baseline.version and fresh.number > reference.number:
                    reference = fresh
        return reference

    def _watch(
        self, series: Series, reference: Run, run: Run, fresh: Scores, last_seq: int, own: Incident | None
    ) -> list[Incident]:
        """The incident that this pass opens, if any. With `own` open, a change is its second fall."""
        stored, watch = (
            scores_of(self.bench.runs.cells(reference), series.evaluator),
            self.watches.get(series.key),
        )
        if watch is None or (watch.reference, watch.finished_at) != (reference.number, reference.finished_at):
            history = history_of((str(at), x) for at, scores in stored.items() for x in scores)
            watch = self.watches[series.key] = PassWatch(
                reference.number, reference.finished_at, Detector(history)
            )
        items = self.bench.versions.items(run.version)
        marks = {at: Mark(last_seq, item.id, run.started_at) for at, item in items.items()}
        both = stored.keys() & fresh.keys()
        if not (both and (alarm := watch.feed(fresh, marks, series.model != SERVED))):
            return []
        del self.watches[series.key]
        before, after = (fmean(fmean(scores[at]) for at in both) for scores in (stored, fresh))
        if series.model == SERVED and after >= before:  # a run of anchors fell, and the whole didn't
            return []
        diagnosis = Diagnosis(alarm[0], size=after - before, after_run=run.number)
        if own:
            own.after = after
            own.fall_again(diagnosis)
            return []
        incident = self.journal.open(series, None, alarm[1], before, after, diagnosis)
        incident.rose = after > before
        return [incident]


def _is_over(incident: Incident, stored: Scores, fresh: Scores) -> bool:
    """Measures an incident that a pass found on a later pass."""
    change, sign = compare(stored, fresh), 1 if incident.rose else -1
    if change.n < len(stored) / 2:
        return False
    if sign * change.z < Z95 and sign * change.effect <= abs(incident.before - incident.after) / 2:
        return True
    incident.drop, incident.confirmed = -change.effect, incident.confirmed or sign * change.z >= 3
    incident.assess()
    return False
