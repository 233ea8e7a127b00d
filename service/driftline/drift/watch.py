"""One detector's life: history, trigger, confirmation, and the end of the incident."""

from typing import Protocol

from msgspec import Struct, field

from driftline.clock import HOUR
from driftline.config import SERVED
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.gate import Item
from driftline.drift.incident import Incident
from driftline.drift.release import Change as FacetChange
from driftline.drift.release import Facets
from driftline.stats.detector import Change, Detector, History, Margin, Mark, count, mean, since, total
from driftline.stats.recovery import CLOSE_AT, CONFIRM_AFTER, Moments, confirms, recovery_step

WARM_AT = 1000
POOLED_FOR_S = 48 * HOUR
SMALLEST_STRATUM = 50


class Surroundings(Protocol):
    """What a watch needs from whoever feeds it. A rise is an incident only where `rises_matter`."""

    threshold: float
    margin: Margin
    rises_matter: bool

    def diagnosis(self, began: Mark, samples: int) -> Diagnosis:
        """A new diagnosis of a change that began `samples` ago."""

    def open(
        self, in_slice: str | None, triggered: Mark, before: float, after: float, diagnosis: Diagnosis
    ) -> Incident:
        """A new incident of this series."""

    def close(self, incident: Incident, by: str) -> None: ...

    def facets(self, in_slice: str | None, began: Mark, last: Mark) -> Facets:
        """The facets of the samples before `began`, and of those from it to `last`."""


class Episode(Struct):
    """An open incident, with what is needed to measure it and to see its end.

    It ends on a return to `baseline`. Its drop is measured from `reference`, which is the same unless an
    earlier fall was put down to the traffic or the judge.
    """

    incident: Incident
    baseline: History
    reference: History
    pooled_left: float
    n: int
    total: float
    facets: Facets
    earlier_changes: list[FacetChange] = []
    drops: Moments = field(default_factory=Moments)
    recovery: float = 0.0

    def add(self, item: Item) -> None:
        incident, reference = self.incident, self.reference
        self.n += 1
        self.total += item.x
        known = count(reference, item.stratum) >= SMALLEST_STRATUM
        levels = [item.x, incident.before, self.total / self.n]
        levels.append(mean(reference, item.stratum) if known else mean(reference))
        x, before, after, usual = [1 - level for level in levels] if incident.rose else levels
        self.drops.add(usual - x)
        self.recovery = recovery_step(self.recovery, x, before, after)
        if self.recovery == 0:  # otherwise a recovery may have begun, and would flatter the low level
            incident.after = self.total / self.n
        if self.drops.n >= CONFIRM_AFTER:
            incident.drop = -self.drops.mean if incident.rose else self.drops.mean
            incident.confirmed = incident.confirmed or confirms(self.drops)
        self.facets.add(item.facets, item.x)
        self.assess()

    def assess(self) -> None:
        if self.incident.model == SERVED:
            fresh = self.facets.changes(mean(self.reference))
            self.incident.changes = list(dict.fromkeys(self.earlier_changes + fresh))
        self.incident.assess()


class Watch(Struct):
    """During an incident, `detector` holds the samples since the trigger, so a second fall is seen."""

    slice: str | None = None
    detector: Detector = field(default_factory=Detector)
    pooled_until: float | None = None
    episode: Episode | None = None

    @property
    def history(self) -> int:
        return count(self.detector.history)

    def feed(self, item: Item, around: Surroundings) -> None:
        time = item.mark.time
        if time is not None and (self.pooled_until is None or time < self.pooled_until - 2 * POOLED_FOR_S):
            self.pooled_until = time + POOLED_FOR_S  # the second case: the first time was far in the future
        pooled = time is not None and time < (self.pooled_until or 0.0)
        self.detector.update(item.x, item.mark, item.stratum, around.margin, pooled)
        if episode := self.episode:
            episode.add(item)
            if episode.recovery >= CLOSE_AT:
                around.close(episode.incident, "recovered")
                self.episode, self.detector = None, Detector(episode.baseline)
                self.pooled_until = None if time is None else time + episode.pooled_left
                return
        if change := self.detector.change(around.threshold):
            recent = since(self.detector.history, change.before)
            matters = (
                change.rose == episode.incident.rose if episode else around.rises_matter or not change.rose
            )
            if matters:
                self._trigger(change, recent, item.mark, around)
            # After a rise the new level is the one to hold, or 0.70 to 0.90 to 0.78 would never be found.
            self.detector, self.pooled_until = Detector({} if matters else recent), None

    def end(self, around: Surroundings, by: str) -> None:
        """Close the incident, and take the level since its trigger as normal."""
        if self.episode:
            around.close(self.episode.incident, by)
            self.episode = None

    def _trigger(self, change: Change, recent: History, mark: Mark, around: Surroundings) -> None:
        facets = around.facets(self.slice, change.start, mark)
        diagnosis = around.diagnosis(change.start, count(recent))
        diagnosis.size = mean(recent) - mean(change.before)
        if earlier := self.episode:
            incident, baseline, pooled_left = earlier.incident, earlier.baseline, earlier.pooled_left
            not_the_model = not {"traffic", "judge"}.isdisjoint(incident.causes)
            reference = change.before if not_the_model else earlier.reference
            incident.after = mean(recent)
            incident.fall_again(diagnosis)
        else:
            incident = around.open(self.slice, mark, mean(change.before), mean(recent), diagnosis)
            incident.rose, baseline, reference = change.rose, change.before, change.before
            pooled_left = max(0.0, (self.pooled_until or 0.0) - (change.start.time or 0.0))
        self.episode = Episode(
            incident,
            baseline,
            reference,
            min(pooled_left, POOLED_FOR_S),
            count(recent),
            total(recent),
            facets,
            incident.changes,
        )
        self.episode.assess()
