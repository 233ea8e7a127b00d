"""One series as the monitor follows it: its totals, its window and its watches."""

from collections import deque
from collections.abc import Callable, Iterable
from operator import attrgetter

from msgspec import Struct, field
from msgspec.structs import replace

from driftline.config import SERVED, Plan, Series
from driftline.drift.causes import Conclusion
from driftline.drift.diagnosis import Diagnosis
from driftline.drift.gate import Gate, Item
from driftline.drift.incident import Incident
from driftline.drift.journal import Journal
from driftline.drift.release import SAMPLES_BEFORE, Facets
from driftline.drift.usage import READINGS, Meter, Usage
from driftline.drift.watch import Watch
from driftline.stats.detector import Detector, Margin, Mark, threshold_for
from driftline.store import Store
from driftline.store.samples import Scored, latest_scores

TREND_POINTS = 24
_MOST_SINCE_CHANGE = 5000


class Trend(Struct):
    """[count, total] for runs of `width` scores. The runs widen up to the window, and then roll on."""

    width: int = 1
    runs: list[list[float]] = []

    def add(self, x: float, window: int) -> None:
        if not self.runs or self.runs[-1][0] >= self.width:
            if len(self.runs) == TREND_POINTS and self.width < window:
                self.width *= 2
                self.runs = [
                    [a[0] + b[0], a[1] + b[1]] for a, b in zip(self.runs[::2], self.runs[1::2], strict=True)
                ]
            self.runs = [*self.runs[1 - TREND_POINTS :], [0, 0.0]]
        self.runs[-1][0] += 1
        self.runs[-1][1] += x

    def means(self) -> list[float]:
        return [round(total / n, 4) for n, total in self.runs if 2 * n >= self.width]


class SeriesState(Struct):
    """All that follows from the scores up to `cursor`. It is saved whole, so the two always agree."""

    cursor: int = 0
    scored: int = 0
    total: float = 0.0
    unscored: dict[str, int] = {}
    trend: Trend = field(default_factory=Trend)
    gate: Gate = field(default_factory=Gate)
    overall: Watch = field(default_factory=Watch)
    slices: dict[str, Watch] = {}
    usage: dict[str, Usage] = {}


class Follower:
    """Feeds a series' watches, and is their Surroundings.

    `examined` says that an Examiner will look for its incidents' causes. The first series of a benchmark
    also carries the watches of latency and cost.
    """

    def __init__(
        self,
        series: Series,
        plan: Plan,
        state: SeriesState,
        store: Store,
        journal: Journal,
    ) -> None:
        self.series, self.state, self._store, self._journal = series, state, store, journal
        self.threshold, self.margin, self._size = (
            threshold_for(plan.per_hour),
            Margin(plan.margin),
            plan.window,
        )
        self.rises_matter, self.examined = series.model != SERVED, False
        self.window = deque(self.scores(0, state.cursor, plan.window) if state.cursor else [], plan.window)
        self._meters = [Meter(self, *entry) for entry in READINGS.items() if series == plan.series[0]]

    def score_watches(self) -> list[Watch]:
        return [self.state.overall, *self.state.slices.values()]

    def watches(self) -> list[Watch]:
        return self.score_watches() + [usage.watch for usage in self.state.usage.values()]

    def incidents(self) -> list[Incident]:
        return [watch.episode.incident for watch in self.watches() if watch.episode]

    def scores(self, first: int, last: int, limit: int, in_slice: str | None = None) -> list[Scored]:
        """The newest `limit` among the samples in [first, last], from the store."""
        return latest_scores(self._store, self.series.key, last, limit, first=first, in_slice=in_slice)

    def around(
        self, began: Mark, last: int, in_slice: str | None, before: int = SAMPLES_BEFORE
    ) -> tuple[list[Scored], list[Scored]]:
        """The scores before a change point, and those from it to `last`."""
        earlier = self.scores(0, began.position - 1, before, in_slice)
        return earlier, self.scores(began.position, last, _MOST_SINCE_CHANGE, in_slice)

    def read(self, scores: list[Scored], up_to: int) -> None:
        state = self.state
        for scored in scores:
            for meter in self._meters:
                meter.read(scored)
            if scored.value is None:
                state.unscored[scored.reason] = state.unscored.get(scored.reason, 0) + 1
                continue
            state.scored += 1
            state.total += scored.value
            state.trend.add(scored.value, self._size)
            self.feed(state.gate.offer(scored, scored.value))
        self.window.extend(scores)
        state.cursor = up_to

    def feed(self, items: Iterable[Item]) -> None:
        slices = self.state.slices
        for item in items:
            self.state.overall.feed(item, self)
            for name in item.slices:
                (slices.get(name) or slices.setdefault(name, Watch(name))).feed(item, self)

    def accept(self, incident: Incident) -> None:
        """End the incident if it is this series', with all others that watch the same fall."""
        series = self.series
        whole = incident.measure == "score" and incident.slice is None
        if whole and (incident.evaluator, incident.model) == (series.evaluator, series.model):
            for watch in self.score_watches():
                if watch.episode is None:  # its history holds the old level, so it would trigger next
                    watch.detector, watch.pooled_until = Detector(), None
                watch.end(self, "accepted")
        for watch in self.watches():
            if watch.episode and watch.episode.incident is incident:
                watch.end(self, "accepted")

    def diagnosis(self, began: Mark, samples: int) -> Diagnosis:
        return Diagnosis(
            began, samples, conclusion=Conclusion(fallback=None if self.examined else "unverified")
        )

    def open(
        self,
        in_slice: str | None,
        triggered: Mark,
        before: float,
        after: float,
        diagnosis: Diagnosis,
        evaluator: str | None = None,
    ) -> Incident:
        series = replace(self.series, evaluator=evaluator) if evaluator else self.series
        return self._journal.open(series, in_slice, triggered, before, after, diagnosis)

    def close(self, incident: Incident, by: str) -> None:
        self._journal.close(incident, by)

    def facets(
        self,
        in_slice: str | None,
        began: Mark,
        last: Mark,
        score: Callable[[Scored], float | None] = attrgetter("value"),
    ) -> Facets:
        earlier, since = self.around(began, last.position, in_slice)
        facets = Facets.against([scored.facts.facets for scored in earlier if score(scored) is not None])
        for scored in since:
            if (x := score(scored)) is not None:
                facets.add(scored.facts.facets, x)
        return facets
