"""Scheduled passes over the anchors, which watch a benchmark that has little traffic, or none."""

from statistics import fmean

from msgspec import Struct

from driftline.drift.incident import Incident
from driftline.drift.inquiry import Scores, compare
from driftline.stats.detector import MIN_THRESHOLD, Detector, Mark, history_of
from driftline.stats.intervals import Z95


class Alarm(Struct, frozen=True):
    rose: bool
    began: Mark
    triggered: Mark


class PassWatch(Struct):
    """One model and evaluator. Each anchor is a stratum, and starts with its scores in `baseline`."""

    baseline: int
    detector: Detector

    @classmethod
    def starting_from(cls, baseline: int, stored: Scores) -> "PassWatch":
        return cls(baseline, Detector(history_of((str(at), x) for at, xs in stored.items() for x in xs)))

    def feed(self, fresh: Scores, marks: dict[int, Mark], rises_matter: bool) -> Alarm | None:
        """There is no margin: the anchors are fixed, so no wobble of the traffic needs one."""
        detector = self.detector
        for at, scores in fresh.items():
            detector.update(scores[0], marks[at], str(at))
            if (change := detector.change(MIN_THRESHOLD)) and (rises_matter or not change.rose):
                return Alarm(change.rose, change.start, marks[at])
        detector.trim(keep_rises=rises_matter)
        return None


def levels(stored: Scores, fresh: Scores) -> tuple[float, float]:
    """The means before and now, over the anchors that have both."""
    both = stored.keys() & fresh.keys() or fresh.keys()
    return fmean(fmean(stored.get(at) or fresh[at]) for at in both), fmean(fmean(fresh[at]) for at in both)


def follow_up(incident: Incident, stored: Scores, fresh: Scores) -> bool:
    """Measure an incident that a pass found on a later pass. Return whether it is over."""
    change, sign = compare(stored, fresh), 1 if incident.rose else -1
    if change.n < len(stored) / 2:
        return False
    if sign * change.z < Z95 and sign * change.effect < abs(incident.before - incident.after) / 2:
        return True
    incident.drop, incident.confirmed = -change.effect, incident.confirmed or sign * change.z >= 3
    incident.assess()
    return False
