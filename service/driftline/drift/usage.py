"""Watches production's latency and cost for each call, as if they were scores. Neither ever pages."""

from collections.abc import Callable
from statistics import median
from typing import TYPE_CHECKING

from msgspec import Struct, field

from driftline.drift.causes import Conclusion
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.gate import Item
from driftline.drift.incident import Incident, Measure, as_score
from driftline.drift.release import Facets
from driftline.drift.watch import Watch
from driftline.models import prices
from driftline.stats.detector import Margin, Mark
from driftline.store.samples import Scored
from driftline.traces import SampleFacts

if TYPE_CHECKING:
    from driftline.drift.series import Follower

MEDIAN_OF = 200

Reading = Callable[[SampleFacts], float | None]


def _cost(facts: SampleFacts) -> float | None:
    model = facts.facets.get("model")
    return prices.cost(model, facts.input_tokens, facts.output_tokens) if model else None


READINGS: dict[Measure, Reading] = {"latency": lambda facts: facts.latency_s, "cost": _cost}


class Usage(Struct):
    """`first` holds the readings until there are enough to freeze their median."""

    first: list[Item] = []
    median: float | None = None
    watch: Watch = field(default_factory=Watch)


class Meter:
    """Feeds one Usage, and is its watch's Surroundings."""

    margin = Margin(0.10, fixed=True)
    rises_matter = False

    def __init__(self, follower: "Follower", measure: Measure, reading: Reading) -> None:
        self._follower, self._reading = follower, reading
        self._measure: Measure = measure
        self._usage = follower.state.usage.setdefault(measure, Usage())
        self.threshold, self.close = follower.threshold, follower.close

    def read(self, scored: Scored) -> None:
        usage, facts = self._usage, scored.facts
        if not (value := self._reading(facts)):
            return
        usage.first.append(Item(value, Mark(scored.seq, facts.trace_id, facts.time), (), facts.facets))
        if usage.median is None:
            if len(usage.first) < MEDIAN_OF:
                return
            usage.median = median(item.x for item in usage.first)
        for item in usage.first:
            usage.watch.feed(Item(as_score(item.x, usage.median), item.mark, (), item.facets), self)
        usage.first.clear()

    def diagnosis(self, began: Mark, samples: int) -> Diagnosis:
        return Diagnosis(began, samples, conclusion=Conclusion(fallback="unverified"))

    def open(
        self, in_slice: str | None, triggered: Mark, before: float, after: float, diagnosis: Diagnosis
    ) -> Incident:
        incident = self._follower.open(in_slice, triggered, before, after, diagnosis, self._measure)
        incident.measure, incident.median = self._measure, self._usage.median
        return incident

    def facets(self, in_slice: str | None, began: Mark, last: Mark) -> Facets:
        def score(scored: Scored) -> float | None:
            value = self._reading(scored.facts)
            return as_score(value, self._usage.median or value) if value else None

        return self._follower.facets(in_slice, began, last, score)
